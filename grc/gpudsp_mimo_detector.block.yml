id: gpudsp_mimo_detector
label: MIMO Detector
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: antennas
  label: Antennas
  dtype: int
  default: '2'
- id: layers
  label: Layers
  dtype: int
  default: '2'
- id: noise_variance
  label: Noise Variance
  dtype: real
  default: '0.01'
- id: method
  label: Method
  dtype: enum
  options: [mmse, zf]
  option_labels: [MMSE, Zero forcing]
  option_attributes:
    cpp: [mmse, zero_forcing]
- id: subcarriers
  label: Subcarriers
  dtype: int
  default: '1200'
- id: symbols
  label: Symbols
  dtype: int
  default: '14'
  hide: part
- id: backend
  label: Back End
  dtype: string
  default: auto
  options: [auto, cpu, cuda]
  hide: part
- id: threads
  label: CPU Threads
  dtype: int
  default: '1'
  hide: part

inputs:
- label: y
  domain: stream
  dtype: complex
  vlen: ${ symbols * subcarriers }
  multiplicity: ${ antennas }
- label: channel
  domain: stream
  dtype: complex
  vlen: ${ subcarriers * antennas * layers }

outputs:
- label: x
  domain: stream
  dtype: complex
  vlen: ${ symbols * subcarriers }
  multiplicity: ${ layers }
- label: sinr
  domain: stream
  dtype: float
  vlen: ${ subcarriers * layers }
  optional: true

asserts:
- ${ 1 <= layers <= antennas <= 8 }
- ${ noise_variance > 0 }
- ${ subcarriers > 0 and symbols > 0 and subcarriers * symbols <= 2**24 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.mimo_detector(
        antennas=${antennas},
        layers=${layers},
        noise_variance=${noise_variance},
        method="${method}",
        subcarriers=${subcarriers},
        symbols=${symbols},
        backend=${backend},
        threads=${threads})
  callbacks:
  - set_noise_variance(${noise_variance})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/mimo_detector.h>']
  declarations: 'gpudsp::mimo_detector::sptr ${id};'
  make: |-
    this->${id} = gpudsp::mimo_detector::make({${antennas}, ${layers}, double(${noise_variance}), gpudsp::mimo_method::${method.cpp}, ${subcarriers}, ${symbols}}, {"${backend()}", ${threads}});
  callbacks:
  - set_noise_variance(${noise_variance})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Separates the layers that several antennas received, one subframe to a vector. The channel has a
  matrix for each subcarrier, antenna by antenna. The SINR is linear, with each subcarrier's layers
  side by side.

  The noise variance is for symbols of mean power 1, and may change while the flowgraph runs.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
