find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET GLOBAL fftw3f fftw3)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET GLOBAL libhwy>=1.0)

# What the libraries and their tests share, and users do not see.
add_library(gpudsp-internals INTERFACE)
target_include_directories(gpudsp-internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gpudsp-internals INTERFACE PkgConfig::hwy Threads::Threads)
target_compile_definitions(gpudsp-internals INTERFACE
    $<$<BOOL:${GPUDSP_WITH_CUDA}>:GPUDSP_WITH_CUDA> "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")

add_library(gpudsp-engines SHARED)
target_include_directories(gpudsp-engines PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gpudsp-engines PUBLIC cxx_std_17)
target_link_libraries(gpudsp-engines PRIVATE gpudsp-internals PkgConfig::fftw ${GPUDSP_CUDA_LIBRARIES})
set_target_properties(gpudsp-engines PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

if(GPUDSP_TESTS)
    add_executable(qa_engines)
    target_link_libraries(qa_engines PRIVATE gpudsp-engines gpudsp-internals GTest::gtest_main)
    target_compile_options(qa_engines PRIVATE -O1)
    include(GoogleTest)
    gtest_discover_tests(qa_engines DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
        PROPERTIES TIMEOUT 300 ENVIRONMENT GPUDSP_FFT_MEASURE=0)
    add_test(NAME measured_fft_plans COMMAND qa_engines --gtest_filter=fft_provider.*:spectrum_on_*/cpu)
endif()

# Sorts a folder's files: qa_* into the test program, the rest into the engines.
function(gpudsp_engine_sources)
    foreach(source ${ARGN})
        if(source MATCHES "^qa_")
            if(GPUDSP_TESTS)
                target_sources(qa_engines PRIVATE ${source})
            endif()
        elseif(GPUDSP_WITH_CUDA OR NOT source MATCHES "\\.cu$")
            target_sources(gpudsp-engines PRIVATE ${source})
            if(GPUDSP_CUDA STREQUAL "EMULATE" AND source MATCHES "\\.cu$")
                set_source_files_properties(${source} TARGET_DIRECTORY gpudsp-engines
                    PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-O1;-Wno-unknown-pragmas;-fno-strict-aliasing")
            endif()
        endif()
    endforeach()
endfunction()

add_subdirectory(core)
add_subdirectory(dsp)
add_subdirectory(spectrum)
add_subdirectory(cyclo)
add_subdirectory(correlate)
add_subdirectory(baseband)
add_subdirectory(classify)
add_subdirectory(filter)
add_subdirectory(packets)
add_subdirectory(recording)
add_subdirectory(codes)
add_subdirectory(locate)
add_subdirectory(cellular)

if(GPUDSP_BLOCKS)
    add_subdirectory(blocks)
    add_subdirectory(dpdk)
endif()
