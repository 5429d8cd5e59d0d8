id: gpudsp_fx_correlator
label: FX Correlator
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
- id: inputs
  label: Inputs
  dtype: int
  default: '2'
- id: products
  label: Output
  dtype: enum
  options: [visibilities, stokes]
  option_labels: [Visibilities, Stokes parameters]
  option_attributes:
    port: [complex, float]
- id: fft_size
  label: FFT Size
  dtype: int
  default: '1024'
- id: integration
  label: Integration (s)
  dtype: real
  default: '0.0'
  hide: ${ 'part' if integration == 0 else 'none' }
- id: averages
  label: Averages (frames)
  dtype: int
  default: '1000'
  hide: ${ 'none' if integration == 0 else 'part' }
- id: delays
  label: Delays (s)
  dtype: real_vector
  default: '[]'
  hide: ${ 'none' if len(delays) else 'part' }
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
  options: [power, density]
  option_labels: [Power, Power per hertz]
- id: averaging
  label: Averaging
  dtype: enum
  options: [linear, exponential]
  option_labels: [Linear, Exponential]
  hide: ${ 'part' if str(averaging) == 'linear' else 'none' }
- id: taps_per_channel
  label: Filter Bank Taps per Channel
  dtype: int
  default: '1'
  hide: ${ 'part' if taps_per_channel == 1 else 'none' }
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
  multiplicity: ${ min(max(inputs, 2), 64) }
- domain: message
  id: reset
  optional: true
- domain: message
  id: switch
  optional: true

outputs:
- domain: stream
  dtype: ${ products.port }
  vlen: ${ (4 if str(products) == 'stokes' else inputs**2) * (fft_size // int(format.divisor)) }
- label: weight
  domain: stream
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }
  optional: true
  hide: ${ integration == 0 }

asserts:
- ${ 'Inputs must be from 2 to 64.' and 2 <= inputs <= 64 }
- ${ 'Stokes parameters need 2 inputs.' and (str(products) != 'stokes' or inputs == 2) }
- ${ 'FFT Size must be from 16 to 2^26 / Inputs^2.' and 16 <= fft_size and fft_size * inputs**2 <= 2**26 }
- ${ 'Averages must be 1 or more.' and averages >= 1 }
- ${ 'Integration must be 0, or from one frame to 1e7 s.' and (integration == 0 or (fft_size - int(overlap * fft_size)) * (1 - 1e-9) <= integration * sample_rate and integration <= 1e7) }
- ${ 'Delays must be empty, or have one value for each input.' and len(delays) in (0, inputs) }
- ${ 'Delays must be within 2^24 samples of each other.' and (len(delays) == 0 or (max(delays) - min(delays)) * sample_rate <= 2**24) }
- ${ 'Overlap must be at least 0 and below 1.' and 0 <= overlap < 1 }
- ${ 'Sample Rate must be above 0.' and sample_rate > 0 }
- ${ 'Taps per Channel must be from 1 to 32, and at most 2^26 / FFT Size.' and 1 <= taps_per_channel <= 32 and taps_per_channel * fft_size <= 2**26 }
- ${ 'Back End must be auto, cpu, cuda or cuda:N.' and (backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit()) }
- ${ 'CPU Threads must be from 1 to 256.' and 1 <= threads <= 256 }
- ${ 'Settling Time must be from 0 to 3600 s.' and 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.fx_correlator(
        inputs=${inputs}, fft_size=${fft_size}, averages=${averages}, integration=${integration},
        stokes=${str(products) == 'stokes'}, delays=${delays}, overlap=${overlap}, window="${window}",
        scaling="${scaling}", averaging="${averaging}", taps_per_channel=${taps_per_channel},
        sample_rate=${sample_rate}, format="${format}", backend=${backend}, threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_averages(${averages})
  - set_delays(${delays})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/fx_correlator.h>']
  declarations: 'gpudsp::fx_correlator::sptr ${id};'
  make: |-
    {
        gpudsp::fx_config config;
        config.inputs = ${inputs};
        config.products = gpudsp::spectrum_products::${products};
        config.fft_size = ${fft_size};
        config.averages = ${averages};
        config.integration = ${integration};
        config.delays = {${", ".join(repr(float(delay)) for delay in delays())}};
        config.overlap = ${overlap};
        config.window = "${window}";
        config.scaling = gpudsp::spectrum_scaling::${scaling};
        config.averaging = gpudsp::spectrum_averaging::${averaging};
        config.taps_per_channel = ${taps_per_channel};
        config.sample_rate = ${sample_rate};
        config.format = gpudsp::sample_format::${format};
        this->${id} = gpudsp::fx_correlator::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_averages(${averages})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  The cross-spectrum of every pair of inputs, which are aligned by rx_time. One vector comes for
  every Averages frames or, if Integration is not 0, for every so many seconds, gaps or not.

  Visibilities are [input i][input j][bin], the mean of conj(Xi) Xj. Stokes parameters are
  [I, Q, U, V][bin] of two linear feeds, and V is positive if the second lags the first. Vector to
  Streams takes either apart. Complex input has FFT Size bins from -rate/2 upward, and real input
  FFT Size / 2 from 0.

  Delays says how late the signal is on each input, such as [0, 12.5e-9]. They are taken out, to a
  fraction of a sample, and can change while it runs.

  Back End is auto, cpu, cuda or cuda:N. Integer samples reach the GPU as they are.

file_format: 1
