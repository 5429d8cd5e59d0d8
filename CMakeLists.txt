cmake_minimum_required(VERSION 3.22)
project(gr-gpudsp VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Spectra, cyclostationary analysis and code search on the GPU, for GNU Radio")

set(GPUDSP_CUDA AUTO CACHE STRING "The CUDA back end: AUTO, ON, OFF, or EMULATE for tests")
set(GPUDSP_DPDK AUTO CACHE STRING "The block dpdk_source: AUTO, ON or OFF")
option(GPUDSP_BLOCKS "Build the GNU Radio blocks, not only the engines" ON)
option(GPUDSP_PYTHON "Build the Python package and the gpudsp command" ON)
option(GPUDSP_TESTS "Build the tests" ON)
set(GPUDSP_MKL_ROOT "" CACHE PATH "A prefix that holds Intel MKL, as a second CPU FFT provider")
set(GPUDSP_PYTHON_INSTALL_DIR "" CACHE STRING
    "Where Python packages go, relative to the prefix. Empty for the usual place")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-fno-math-errno>")

find_program(GPUDSP_CCACHE ccache)
foreach(language CXX CUDA)
    if(GPUDSP_CCACHE AND NOT CMAKE_${language}_COMPILER_LAUNCHER)
        set(CMAKE_${language}_COMPILER_LAUNCHER ${GPUDSP_CCACHE})
    endif()
endforeach()

include(GNUInstallDirs)
include(GpudspCuda)

if(GPUDSP_TESTS)
    enable_testing()
    find_package(GTest REQUIRED)
endif()

if(GPUDSP_BLOCKS)
    find_package(Gnuradio 3.10 REQUIRED COMPONENTS fft)
endif()

# An installation finds its own libraries wherever it is moved, and cuFFT where it was built.
set(CMAKE_INSTALL_RPATH $ORIGIN)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_subdirectory(lib)
if(GPUDSP_PYTHON)
    # GNU Radio's CMake package names the interpreter that it was built for.
    if(PYTHON_EXECUTABLE AND NOT Python_EXECUTABLE)
        set(Python_EXECUTABLE ${PYTHON_EXECUTABLE})
    endif()
    find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
    add_subdirectory(python/gpudsp)
endif()

include(GpudspInstall)
if(GPUDSP_BLOCKS AND GPUDSP_PYTHON)
    include(GpudspDeb)
endif()
