id: gpudsp_modulation_classifier
label: Modulation Classifier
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
- id: model
  label: Model File
  dtype: file_open
  hide: ${ 'none' if model else 'part' }
- id: fft_size
  label: FFT Size
  dtype: int
  default: '256'
  hide: part
- id: segment
  label: Segment (samples)
  dtype: int
  default: '2**20'
- id: report_interval
  label: Report Interval (s)
  dtype: real
  default: '1.0'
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
- id: signals
  domain: message
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ 64 <= fft_size <= 8192 and fft_size & (fft_size - 1) == 0 }
- ${ 64 * fft_size <= segment <= 2**24 }
- ${ report_interval >= 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.modulation_classifier(
        format="${format}",
        sample_rate=${sample_rate},
        model=${model},
        fft_size=${fft_size},
        segment=${segment},
        report_interval=${report_interval},
        backend=${backend},
        threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/modulation_classifier.h>']
  declarations: 'gpudsp::modulation_classifier::sptr ${id};'
  make: |-
    <% import json %>\
    {
        gpudsp::classifier_config config;
        config.sample_rate = ${sample_rate};
        config.format = gpudsp::sample_format::${format};
        config.model = ${json.dumps(model(), ensure_ascii=False)};
        config.fft_size = ${fft_size()};
        config.segment = ${segment()};
        config.report_interval = ${report_interval};
        this->${id} = gpudsp::modulation_classifier::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Finds the signals of a stream in time and frequency, and names their modulations: cw, am, fm, ook,
  2fsk, 4fsk, gmsk, bpsk, qpsk, 8psk, qam16, ofdm or unknown. Each gives a dictionary:
  label, confidence, center_frequency, bandwidth, symbol_rate, start, count, frequency_offset,
  power (dBFS), snr (dB), time_seconds and time_fraction.

  Samples are examined a Segment at a time, so a shorter one reports sooner. A signal is reported
  when it ends, and every Report Interval while it lasts; 0 waits for its end. Bursts are sought in
  FFT Size bins. Model File is a file of gpudsp train; leave it empty for the built-in model.

  Back End is auto, cpu, cuda or cuda:N. The block follows rx_time, rx_rate and rx_freq.

file_format: 1
