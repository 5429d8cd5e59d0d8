id: gpudsp_fsk_demod
label: FSK Demodulator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: format
  label: Input Format
  dtype: enum
  options: [cf32, ci16, ci8, cu8, rf32, ri16, ri8]
  option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8, Real float32, Real int16, Real int8]
  option_attributes:
    port: [complex, sc16, sc8, sc8, float, short, byte]
  hide: part
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: bit_rate
  label: Bit Rate (Hz)
  dtype: real
  default: 'samp_rate / 8'
- id: modulation
  label: Modulation
  dtype: enum
  options: [fsk, psk, dpsk]
  option_labels: [FSK or GFSK, BPSK, DPSK]
  hide: ${ 'part' if modulation == 'fsk' else 'none' }
- id: deviation
  label: Deviation (Hz)
  dtype: real
  default: '0.38 * samp_rate / 8'
  hide: ${ 'none' if modulation == 'fsk' else 'all' }
- id: bt
  label: Gaussian BT (0 for none)
  dtype: real
  default: '0.0'
  hide: ${ 'part' if modulation == 'fsk' else 'all' }
- id: offset
  label: Offset (Hz)
  dtype: real
  default: '0.0'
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
- id: settling_time
  label: Settling Time (s)
  dtype: real
  default: '0.0'
  hide: part

inputs:
- domain: stream
  dtype: ${ format.port }

outputs:
- label: d
  domain: stream
  dtype: float
- label: u
  domain: stream
  dtype: float
  optional: true

asserts:
- ${ bit_rate > 0 and 2 <= sample_rate / bit_rate <= 3000 }
- ${ modulation != 'fsk' or 0 < deviation < sample_rate / 2 }
- ${ bt == 0 or 0.2 <= bt <= 10 }
- ${ abs(offset) <= sample_rate / 2 }
- ${ format[0] == 'c' or abs(offset) >= (deviation if modulation == 'fsk' else bit_rate / 2) }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.fsk_demod(
        format="${format}",
        sample_rate=${sample_rate},
        bit_rate=${bit_rate},
    % if modulation == 'fsk':
        deviation=${deviation},
        bt=${bt},
    % endif
        modulation="${modulation}",
        offset=${offset},
        backend=${backend},
        threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/fsk_demod.h>']
  declarations: 'gpudsp::fsk_demod::sptr ${id};'
  make: |-
    this->${id} = gpudsp::fsk_demod::make({double(${sample_rate}), double(${bit_rate}), double(${deviation if modulation == 'fsk' else 0}), double(${offset}), gpudsp::sample_format::${format}, gpudsp::keying::${modulation}, double(${bt if modulation == 'fsk' else 0})}, {"${backend()}", ${threads}, double(${settling_time})});
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Demodulates binary FSK into d = (|f1| - |f0|) / (|f1| + |f0|) and u = |f1| - |f0|, aligned with
  the input. f1 and f0 come from a band-pass and a one-bit matched filter for each tone.

  A 1 is sent at Offset + Deviation and a 0 at Offset - Deviation. A bit lasts 2 to 3000 samples,
  whole or not.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
