id: gpudsp_peak_reducer
label: Peak Reducer
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: input_size
  label: Input Size (bins)
  dtype: int
  default: '4096'
- id: output_size
  label: Output Size (bins)
  dtype: int
  default: '1024'

inputs:
- domain: stream
  dtype: float
  vlen: ${ input_size }

outputs:
- domain: stream
  dtype: float
  vlen: ${ output_size }

asserts:
- ${ 1 <= output_size <= input_size <= 2**24 }

templates:
  imports: from gnuradio import gpudsp
  make: gpudsp.peak_reducer(input_size=${input_size}, output_size=${output_size})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/peak_reducer.h>']
  declarations: 'gpudsp::peak_reducer::sptr ${id};'
  make: this->${id} = gpudsp::peak_reducer::make(${input_size}, ${output_size});
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Shortens a spectrum or an alpha profile for display. Each output value is the maximum of a
  stretch of the input, so no narrow peak is lost, and the noise floor reads higher than in one bin.

  Tags are passed on, with frequency_axis and alpha_axis restated for the shorter vector.

file_format: 1
