# The blocks need GNU Radio's own pybind11. Without them, one from pip comes first.
if(NOT GPUDSP_BLOCKS)
    execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
        OUTPUT_VARIABLE pybind11_from_pip OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_package(pybind11 CONFIG REQUIRED HINTS ${pybind11_from_pip})

set(python_version ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
if(GPUDSP_PYTHON_INSTALL_DIR)
    set(site ${GPUDSP_PYTHON_INSTALL_DIR})
elseif(NOT Python_SITEARCH MATCHES "dist-packages$")
    set(site lib/python${python_version}/site-packages)
elseif(CMAKE_INSTALL_PREFIX STREQUAL "/usr")
    set(site lib/python3/dist-packages)
else()
    set(site lib/python${python_version}/dist-packages)
endif()
if(GPUDSP_BLOCKS)
    set(package gnuradio/gpudsp)
else()
    set(package gpudsp)
endif()
cmake_path(SET installed_package NORMALIZE ${site}/${package})

# The build tree holds the package too, as links to the sources beside the built modules.
set(built_site ${PROJECT_BINARY_DIR}/site)
set(built_package ${built_site}/${package})
file(MAKE_DIRECTORY ${built_package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py */__init__.py)
list(TRANSFORM entries REPLACE "/.*" "")
list(FILTER entries EXCLUDE REGEX "^(qa|conftest)")
if(NOT GPUDSP_BLOCKS)
    list(FILTER entries EXCLUDE REGEX "^(bench|cli|dpdk|network|qt|radios|recordings|results|signals|sinks|training)(\\.py)?$")
endif()
# A module that has been removed leaves its link behind.
file(GLOB links ${built_package}/*.py)
file(REMOVE ${links} ${built_package}/__init__.py)
foreach(entry ${entries})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${built_package}/${entry} SYMBOLIC)
    if(entry MATCHES "\\.py$")
        install(FILES ${entry} DESTINATION ${installed_package})
    else()
        install(DIRECTORY ${entry} DESTINATION ${installed_package} PATTERN __pycache__ EXCLUDE)
    endif()
endforeach()

# Modules share types only if their pybind11 ABI tags match. conda-forge's GNU Radio blanks its
# tag, and says so only in the macros that it installs.
set(abi_definitions "")
if(EXISTS "${Gnuradio_DIR}/GrPybind.cmake")
    file(READ ${Gnuradio_DIR}/GrPybind.cmake macros)
    string(REGEX MATCHALL "PYBIND11_[A-Z_]+=\"[^\"]*\"" abi_definitions "${macros}")
endif()

if(GPUDSP_BLOCKS AND EXISTS ${Python_SITEARCH}/gnuradio/gpudsp)
    message(WARNING "Python will prefer ${Python_SITEARCH}/gnuradio/gpudsp to this build, in its "
        "tests too. Remove that installation, unless this build is about to replace it.")
endif()

function(gpudsp_python_module name library)
    list(TRANSFORM ARGN PREPEND bindings/)
    Python_add_library(${name} MODULE WITH_SOABI ${ARGN})
    target_link_libraries(${name} PRIVATE pybind11::headers ${library} gpudsp-internals)
    target_compile_definitions(${name} PRIVATE GPUDSP_VERSION="${PROJECT_VERSION}" ${abi_definitions})
    target_compile_options(${name} PRIVATE -O1)
    file(RELATIVE_PATH to_libraries /${installed_package} /${CMAKE_INSTALL_LIBDIR})
    set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${built_package} INSTALL_RPATH $ORIGIN/${to_libraries})
    if(name STREQUAL "_dpdk")
        set(component COMPONENT dpdk)
    endif()
    install(TARGETS ${name} DESTINATION ${installed_package} ${component})
endfunction()

gpudsp_python_module(_engines gpudsp-engines
    engines_module.cc
    cell_engine.cc
    baseband_arrays.cc
    low_latency.cc
    classifier_engine.cc
    cyclo_engine.cc
    device_array.cc
    filter_engine.cc
    fsk_engine.cc
    cycle_engine.cc
    link_timer.cc
    locator_engine.cc
    spectrum_engine.cc
    spectrum_measurements.cc
    template_engine.cc
)
find_package(dlpack REQUIRED)
target_link_libraries(_engines PRIVATE dlpack::dlpack)

function(gpudsp_python_tests)
    foreach(test ${ARGN})
        get_filename_component(name ${test} NAME_WE)
        add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q ${test})
        # pytest returns 5 when it skips a whole file.
        set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 5 ENVIRONMENT_MODIFICATION
            "PYTHONPATH=path_list_prepend:${built_site};PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin")
    endforeach()
endfunction()

if(NOT GPUDSP_BLOCKS)
    if(GPUDSP_TESTS)
        gpudsp_python_tests(${CMAKE_CURRENT_SOURCE_DIR}/qa/qa_arrays.py)
    endif()
    return()
endif()

gpudsp_python_module(_blocks gnuradio-gpudsp
    blocks_module.cc
    cell_blocks.cc
    baseband_blocks.cc
    classifier_block.cc
    cyclo_block.cc
    filter_block.cc
    fsk_blocks.cc
    locator_block.cc
    peak_reducer_block.cc
    tracker_block.cc
    cycle_block.cc
    spectrum_block.cc
    template_block.cc
)

if(TARGET gnuradio-gpudsp-dpdk)
    gpudsp_python_module(_dpdk gnuradio-gpudsp-dpdk dpdk_module.cc)
endif()

set(site_from_bin ../site)
configure_file(${PROJECT_SOURCE_DIR}/apps/gpudsp.in ${PROJECT_BINARY_DIR}/bin/gpudsp @ONLY)
file(RELATIVE_PATH site_from_bin /${CMAKE_INSTALL_BINDIR} /${site})
configure_file(${PROJECT_SOURCE_DIR}/apps/gpudsp.in gpudsp @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gpudsp TYPE BIN)
configure_file(${PROJECT_SOURCE_DIR}/cmake/env.sh.in env.sh @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/env.sh DESTINATION share/gr-gpudsp)

if(GPUDSP_TESTS)
    add_subdirectory(${PROJECT_SOURCE_DIR}/tools/test_radio test_radio)
    file(GLOB python_tests CONFIGURE_DEPENDS qa/qa_*.py)
    gpudsp_python_tests(${python_tests})
endif()
