id: gpudsp_spectrum_averager
label: Spectrum Averager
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
    divisor: [1, 1, 1, 1, 2, 2, 2]
  hide: part
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: fft_size
  label: FFT Size
  dtype: int
  default: '4096'
- id: averages
  label: Averages (frames)
  dtype: int
  default: '16'
- id: overlap
  label: Overlap (0 to 1)
  dtype: real
  default: '0.0'
  hide: ${ 'part' if overlap == 0 else 'none' }
- id: window
  label: Window
  dtype: enum
  default: hann
  options: [rectangular, hann, hamming, blackman_harris, flattop, kaiser]
  option_labels: [Rectangular, Hann, Hamming, Blackman-Harris, Flat top, Kaiser]
- id: scaling
  label: Scaling
  dtype: enum
  options: [power, density, rms, amplitude]
  option_labels: [Power, Power per hertz, RMS, Peak amplitude]
- id: decibels
  label: Unit
  dtype: enum
  options: ['True', 'False']
  option_labels: [dB, Linear]
  option_attributes:
    cpp: ['true', 'false']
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
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }

asserts:
- ${ 16 <= fft_size <= 2**24 }
- ${ averages >= 1 }
- ${ 0 <= overlap < 1 }
- ${ sample_rate > 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.spectrum_averager(
        fft_size=${fft_size}, averages=${averages}, overlap=${overlap}, window="${window}",
        scaling="${scaling}", decibels=${decibels}, sample_rate=${sample_rate}, format="${format}",
        backend=${backend}, threads=${threads}, settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/spectrum_averager.h>']
  declarations: 'gpudsp::spectrum_averager::sptr ${id};'
  make: |-
    {
        gpudsp::spectrum_config config;
        config.fft_size = ${fft_size};
        config.averages = ${averages};
        config.overlap = ${overlap};
        config.window = "${window}";
        config.scaling = gpudsp::spectrum_scaling::${scaling};
        config.decibels = ${decibels.cpp};
        config.sample_rate = ${sample_rate};
        config.format = gpudsp::sample_format::${format};
        this->${id} = gpudsp::spectrum_averager::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Averaged power spectra: one vector for every Averages frames, and no frame is skipped.

  Complex input gives FFT Size bins from -rate/2 upward. Real input gives FFT Size / 2 bins from 0.
  Power is averaged before the logarithm, and 0 dB is full scale.

  Back End is auto, cpu, cuda or cuda:N. Integer samples reach the GPU as they are.

  The block follows rx_time, rx_rate and rx_freq. No average spans a gap or a retune, and
  Settling Time is discarded after each.

file_format: 1
