# dpdk_source has a library of its own, so that the rest loads where DPDK is not installed.
if(GPUDSP_DPDK STREQUAL "AUTO")
    pkg_check_modules(dpdk QUIET libdpdk>=21.11)
elseif(GPUDSP_DPDK)
    pkg_check_modules(dpdk REQUIRED libdpdk>=21.11)
endif()
if(NOT GPUDSP_DPDK OR NOT dpdk_FOUND)
    message(STATUS "gr-gpudsp: dpdk_source is off")
    return()
endif()

add_library(gnuradio-gpudsp-dpdk SHARED dpdk_port.cc dpdk_source_impl.cc)
target_include_directories(gnuradio-gpudsp-dpdk SYSTEM PRIVATE ${dpdk_INCLUDE_DIRS})
set_source_files_properties(dpdk_port.cc PROPERTIES COMPILE_OPTIONS "${dpdk_CFLAGS_OTHER}")
target_link_options(gnuradio-gpudsp-dpdk PRIVATE LINKER:--as-needed)
target_link_libraries(gnuradio-gpudsp-dpdk
    PUBLIC gnuradio-gpudsp PRIVATE gpudsp-internals ${dpdk_LINK_LIBRARIES})
set_target_properties(gnuradio-gpudsp-dpdk PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
