id: gpudsp_fir_filter
label: FIR Filter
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
- id: taps
  label: Taps
  dtype: complex_vector
  default: firdes.low_pass(1, samp_rate, samp_rate / 8, samp_rate / 16)
- id: decimation
  label: Decimation
  dtype: int
  default: '1'
- id: offset
  label: Offset (Hz)
  dtype: real
  default: '0.0'
- id: method
  label: Method
  dtype: enum
  options: [auto, direct, fft]
  option_labels: [The faster, Direct, FFT]
  hide: part
- id: most_taps
  label: Room for Taps (0 for default)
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
- id: settling_time
  label: Settling Time (s)
  dtype: real
  default: '0.0'
  hide: part

inputs:
- domain: stream
  dtype: ${ format.port }

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 1 <= len(taps) <= (most_taps or 2**20) <= 2**20 }
- ${ 1 <= decimation <= 2**20 }
- ${ sample_rate > 0 and abs(offset) <= sample_rate / 2 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: |-
    from gnuradio import gpudsp
    from gnuradio.filter import firdes
  make: |-
    gpudsp.fir_filter(
        format="${format}",
        taps=${taps},
        decimation=${decimation},
        offset=${offset},
        sample_rate=${sample_rate},
        method="${method}",
        most_taps=${most_taps},
        backend=${backend},
        threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_taps(${taps})
  - set_offset(${offset})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/fir_filter.h>']
  declarations: 'gpudsp::fir_filter::sptr ${id};'
  make: |-
    <% values = ", ".join("{%r, %r}" % (complex(tap).real, complex(tap).imag) for tap in taps()) %>\
    this->${id} = gpudsp::fir_filter::make({gpudsp::filter_taps{${values}}, ${decimation}, double(${offset}), double(${sample_rate}), gpudsp::sample_format::${format}, gpudsp::parse_filter_method("${method}"), ${most_taps}}, {"${backend()}", ${threads}, double(${settling_time})});
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_offset(${offset})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Moves Offset to 0 Hz, filters, and keeps one sample in Decimation, as the Frequency Xlating FIR
  Filter does. The taps may be real or complex. Long filters are computed by FFT.

  Taps and Offset can change while it runs. There is room for twice the first taps, or 2048 if that
  is more; Room for Taps sets another limit.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
