add_library(gnuradio-gpudsp SHARED
    code_command.cc
    cell_search_impl.cc
    code_correlator_impl.cc
    fir_filter_impl.cc
    fsk_demod_impl.cc
    fsk_receiver_impl.cc
    cycle_detector_impl.cc
    end_upstream.cc
    input_aligner.cc
    message_outlet.cc
    message_senders.cc
    neighbours.cc
    mimo_detector_impl.cc
    modulation_classifier_impl.cc
    ofdm_demodulator_impl.cc
    ofdm_modulator_impl.cc
    peak_messages.cc
    peak_reducer_impl.cc
    radio_follower.cc
    radio_source_impl.cc
    radio_timeline.cc
    replay_source_impl.cc
    row_adapter.cc
    search_adapter.cc
    spectral_correlation_impl.cc
    spectrum_averager_impl.cc
    stream_adapter.cc
    stream_tags.cc
    tag_locator_impl.cc
    tag_tracker_impl.cc
    template_correlator_impl.cc
    toa_estimator_impl.cc
    vector_sink_copy.cc
)
target_link_libraries(gnuradio-gpudsp
    PUBLIC gpudsp-engines gnuradio::gnuradio-runtime
    PRIVATE gpudsp-internals gnuradio::gnuradio-fft)
set_target_properties(gnuradio-gpudsp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
