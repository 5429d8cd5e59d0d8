id: gpudsp_ofdm_modulator
label: LTE OFDM Modulator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: fft_size
  label: FFT Size
  dtype: enum
  default: '2048'
  options: ['128', '256', '512', '1024', '1536', '2048']
  option_labels: [128 (1.4 MHz), 256 (3 MHz), 512 (5 MHz), 1024 (10 MHz), 1536 (15 MHz), 2048 (20 MHz)]
  option_attributes:
    used: [72, 180, 300, 600, 900, 1200]
- id: antennas
  label: Antennas
  dtype: int
  default: '1'
- id: prefix
  label: Cyclic Prefix
  dtype: enum
  options: [normal, extended]
  option_labels: [Normal, Extended]
  option_attributes:
    symbols: [14, 12]
- id: subcarriers
  label: Subcarriers (0 for LTE's)
  dtype: int
  default: '0'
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
- domain: stream
  dtype: complex
  vlen: ${ int(prefix.symbols) * (subcarriers or int(fft_size.used)) }
  multiplicity: ${ antennas }

outputs:
- domain: stream
  dtype: complex
  multiplicity: ${ antennas }

asserts:
- ${ 1 <= antennas <= 8 }
- ${ 0 <= subcarriers < int(fft_size) and subcarriers % 2 == 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.ofdm_modulator(
        fft_size=${fft_size},
        antennas=${antennas},
        prefix="${prefix}",
        subcarriers=(${subcarriers}) or None,
        backend=${backend},
        threads=${threads})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/ofdm_modulator.h>']
  declarations: 'gpudsp::ofdm_modulator::sptr ${id};'
  make: |-
    this->${id} = gpudsp::ofdm_modulator::make({${fft_size}, ${antennas}, gpudsp::cyclic_prefix::${prefix}, ${subcarriers}}, {"${backend()}", ${threads}});
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Makes LTE samples, at 15 kHz times the FFT size, from one vector for each 1 ms subframe: its
  symbols in turn, each from the lowest subcarrier up.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
