# A project of its own, built against an installed gr-gpudsp.
cmake_minimum_required(VERSION 3.22)
project(gpudsp-examples LANGUAGES C CXX)

find_package(gnuradio-gpudsp 0.1 REQUIRED)
find_package(Gnuradio 3.10 REQUIRED COMPONENTS blocks)

add_executable(with_blocks with_blocks.cc)
target_link_libraries(with_blocks PRIVATE gnuradio::gnuradio-gpudsp gnuradio::gnuradio-blocks)

add_executable(with_engines with_engines.cc)
target_link_libraries(with_engines PRIVATE gnuradio::gpudsp-engines)
