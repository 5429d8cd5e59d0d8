add_library(gnuradio-gpudsp SHARED
    message_outlet.cc
    replay_source_impl.cc
    row_adapter.cc
    spectral_correlation_impl.cc
    spectrum_averager_impl.cc
    stream_adapter.cc
    stream_tags.cc
)
target_link_libraries(gnuradio-gpudsp
    PUBLIC gpudsp-engines gnuradio::gnuradio-runtime
    PRIVATE gpudsp-internals gnuradio::gnuradio-fft)
set_target_properties(gnuradio-gpudsp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS gnuradio-gpudsp EXPORT gnuradio-gpudspTargets)
