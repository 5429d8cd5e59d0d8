find_package(Boost REQUIRED COMPONENTS context)
find_package(PkgConfig REQUIRED)
pkg_check_modules(emulator_fftw REQUIRED IMPORTED_TARGET GLOBAL fftw3f)

add_library(cuda_emulator STATIC copies.cc guarded_memory.cc scheduler.cc streams.cc)
set_target_properties(cuda_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(cuda_emulator SYSTEM PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(cuda_emulator PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing)
target_link_libraries(cuda_emulator PUBLIC PkgConfig::emulator_fftw PRIVATE Boost::context)
