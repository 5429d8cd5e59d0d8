# A conda package with the CPU back end. docs/install.md has the command that builds it.
package:
  name: gnuradio-gpudsp
  version: 0.2.0

source:
  path: ../..

build:
  number: 0
  script:
    - >-
      cmake -S . -B build-conda -G Ninja $CMAKE_ARGS
      -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_INSTALL_LIBDIR=lib -DPython_EXECUTABLE=$PYTHON
      -DGPUDSP_CUDA=OFF -DGPUDSP_TESTS=OFF
    - cmake --build build-conda --parallel $CPU_COUNT
    - cmake --install build-conda

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - cmake
    - ninja
    - pkg-config
  host:
    - gnuradio-core 3.10.12.*
    - dlpack
    - eigen >=3.4
    - charset-normalizer # The build imports the package, to write its type stubs.
    - fftw
    - fmt
    - gmp
    - libboost-devel
    - libhwy
    - numpy
    - pybind11
    - pybind11-abi
    - python
    - spdlog
    - volk
  run:
    - charset-normalizer
    - numpy
    - python

tests:
  - script:
      - python -c "from gnuradio import gpudsp; gpudsp.spectrum_averager(1024, 1)"
      - gpudsp info
  - package_contents:
      files:
        - lib/cmake/gnuradio-gpudsp/gnuradio-gpudspConfig.cmake
        - share/gnuradio/grc/blocks/gpudsp_spectrum_averager.block.yml

about:
  summary: Spectra, cyclostationary analysis and code search for GNU Radio
  license: GPL-3.0-or-later
  license_file: LICENSE
