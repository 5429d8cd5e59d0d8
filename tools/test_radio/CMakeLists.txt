find_package(SoapySDR CONFIG QUIET)
if(SoapySDR_FOUND)
    add_library(gpudsp_test_radio MODULE test_radio.cc)
    target_link_libraries(gpudsp_test_radio PRIVATE SoapySDR)
    target_compile_options(gpudsp_test_radio PRIVATE -O1)
    set_target_properties(gpudsp_test_radio PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test_radio)
endif()
