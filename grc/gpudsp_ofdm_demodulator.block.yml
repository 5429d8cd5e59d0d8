id: gpudsp_ofdm_demodulator
label: LTE OFDM Demodulator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: format
  label: Input Format
  dtype: enum
  options: [cf32, ci16, ci8, cu8]
  option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8]
  option_attributes:
    port: [complex, sc16, sc8, sc8]
  hide: part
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
- id: start
  label: First Subframe (sample)
  dtype: int
  default: '0'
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
  dtype: ${ format.port }
  multiplicity: ${ antennas }

outputs:
- domain: stream
  dtype: complex
  vlen: ${ int(prefix.symbols) * (subcarriers or int(fft_size.used)) }
  multiplicity: ${ antennas }

asserts:
- ${ 1 <= antennas <= 8 }
- ${ 0 <= subcarriers < int(fft_size) and subcarriers % 2 == 0 }
- ${ start >= 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.ofdm_demodulator(
        fft_size=${fft_size},
        antennas=${antennas},
        prefix="${prefix}",
        subcarriers=(${subcarriers}) or None,
        start=${start},
        format="${format}",
        backend=${backend},
        threads=${threads})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/ofdm_demodulator.h>']
  declarations: 'gpudsp::ofdm_demodulator::sptr ${id};'
  make: |-
    this->${id} = gpudsp::ofdm_demodulator::make({${fft_size}, ${antennas}, gpudsp::cyclic_prefix::${prefix}, ${subcarriers}, gpudsp::sample_format::${format}}, ${start}, {"${backend()}", ${threads}});
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Removes LTE's cyclic prefixes and transforms each symbol. Each antenna gives one vector for each
  1 ms subframe: its symbols in turn, each from the lowest subcarrier up.

  The sample rate must be 15 kHz times the FFT size. After a gap of known length, the block goes on
  with the next whole subframe.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
