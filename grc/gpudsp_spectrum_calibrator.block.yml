id: gpudsp_spectrum_calibrator
label: Spectrum Calibrator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: bins
  label: Bins
  dtype: int
  default: '4096'
- id: system_temperature
  label: System Temperature (K)
  dtype: real
  default: '0.0'
- id: diode_temperature
  label: Noise Diode Temperature (K)
  dtype: real
  default: '0.0'
- id: accumulate
  label: Average
  dtype: enum
  options: ['True', 'False']
  option_labels: [All spectra since a reset, The latest spectra]
  option_attributes:
    cpp: ['true', 'false']

inputs:
- label: power
  domain: stream
  dtype: float
  vlen: ${ bins }
- label: weight
  domain: stream
  dtype: float
  vlen: ${ bins }
  optional: true
- domain: message
  id: reset
  optional: true

outputs:
- domain: stream
  dtype: float
  vlen: ${ bins }

asserts:
- ${ 1 <= bins <= 2**24 }
- ${ system_temperature >= 0 and diode_temperature >= 0 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.spectrum_calibrator(
        bins=${bins}, system_temperature=${system_temperature},
        diode_temperature=${diode_temperature}, accumulate=${accumulate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/spectrum_calibrator.h>']
  declarations: 'gpudsp::spectrum_calibrator::sptr ${id};'
  make: this->${id} = gpudsp::spectrum_calibrator::make({${bins}, double(${system_temperature}), double(${diode_temperature}), ${accumulate.cpp}});
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Gives (on - off) / off of a Spectrum Averager's linear spectra, in kelvin if a temperature is
  given. 0 stands for a temperature that is not known.

  Tell the averager what the receiver looks at, with a stream tag or a message "switch": on for the
  source, off for the reference, and diode for the reference with the noise diode. There is no
  output until it has seen on and off, and diode too if only the diode's temperature is given.

file_format: 1
