id: gpudsp_toa_estimator
label: TOA Estimator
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

inputs:
- id: peaks
  domain: message

outputs:
- id: detections
  domain: message
  optional: true

asserts:
- ${ bit_rate > 0 and 2 <= sample_rate / bit_rate <= 3000 }
- ${ modulation != 'fsk' or 0 < deviation < sample_rate / 2 }
- ${ bt == 0 or 0.2 <= bt <= 10 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.toa_estimator(
        format="${format}",
        sample_rate=${sample_rate},
        bit_rate=${bit_rate},
    % if modulation == 'fsk':
        deviation=${deviation},
        bt=${bt},
    % endif
        modulation="${modulation}")

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/toa_estimator.h>']
  declarations: 'gpudsp::toa_estimator::sptr ${id};'
  make: |-
    this->${id} = gpudsp::toa_estimator::make({double(${sample_rate}), double(${bit_rate}), double(${deviation if modulation == 'fsk' else 0}), 0.0, gpudsp::sample_format::${format}, gpudsp::keying::${modulation}, double(${bt if modulation == 'fsk' else 0})});
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Turns each peak of a Code Correlator into a dictionary:
  code, sample, time_seconds, time_fraction, time_sigma (s), score, polarity, snr (dB), power (dB),
  frequency_offset, bit_rate_error (ppm), middle_shift (s) and middle_sigma (s).

  The parameters are those of the FSK Demodulator.

file_format: 1
