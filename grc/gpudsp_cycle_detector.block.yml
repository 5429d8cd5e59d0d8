id: gpudsp_cycle_detector
label: Cycle Detector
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
- id: window_size
  label: Window (samples)
  dtype: int
  default: '16384'
- id: averages
  label: Averages (windows)
  dtype: int
  default: '16'
- id: conjugate
  label: Conjugate
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  option_attributes:
    cpp: ['false', 'true']
- id: false_alarm_rate
  label: False Alarms per Report
  dtype: real
  default: 1e-3
- id: zoom
  label: Symbol Rate First
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  option_attributes:
    cpp: ['false', 'true']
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
- domain: message
  id: cycles
  optional: true

asserts:
- ${ 1024 <= window_size <= 2**20 and window_size & (window_size - 1) == 0 }
- ${ averages >= 1 }
- ${ 1e-12 <= false_alarm_rate <= 10 }
- ${ sample_rate > 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.cycle_detector(
        sample_rate=${sample_rate}, window_size=${window_size}, averages=${averages},
        conjugate=${conjugate}, false_alarm_rate=${false_alarm_rate}, format="${format}",
        backend=${backend}, threads=${threads}, settling_time=${settling_time}, zoom=${zoom})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/cycle_detector.h>']
  declarations: 'gpudsp::cycle_detector::sptr ${id};'
  make: |-
    {
        gpudsp::cycle_config config;
        config.window_size = ${window_size};
        config.averages = ${averages};
        config.conjugate = ${conjugate.cpp};
        config.false_alarm_rate = ${false_alarm_rate};
        config.zoom = ${zoom.cpp};
        config.format = gpudsp::sample_format::${format};
        this->${id} = gpudsp::cycle_detector::make(config, ${sample_rate}, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Finds the cycle frequencies that stationary noise would not show, whatever its spectrum. A symbol
  rate is one. With Conjugate, so is twice the carrier of BPSK or AM.

  Each is a dictionary on the port cycles: alpha (Hz), strength, margin (dB over the threshold), and
  the time of its report. A report covers Averages windows, which overlap by half.

  A longer window finds weaker signals, as long as their symbol clock holds over it.

  Symbol Rate First also examines the strongest band of each report at every resolution. That takes
  up to a few seconds of CPU time for each, so choose long reports. It excludes Conjugate.

  Back End is auto, cpu, cuda or cuda:N. No report spans a gap or a retune.

file_format: 1
