# An environment in which ./quickstart builds and tests against conda-forge's GNU Radio.
name: gr-gpudsp
channels: [conda-forge]
dependencies:
  - gnuradio-core=3.10.12
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - fftw
  - gmp
  - gtest
  - libboost-devel
  - libhwy
  - pybind11
  - charset-normalizer
  - jsonschema
  - matplotlib-base
  - numpy
  - pip
  - pytest
  - pyzmq
  - scipy
  - soapysdr
  - tqdm
  - distributed
