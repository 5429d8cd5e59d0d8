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
- id: integration
  label: Integration (s, or 0)
  dtype: real
  default: '0.0'
- id: averages
  label: Averages (frames)
  dtype: int
  default: '16'
  hide: ${ 'all' if integration and str(averaging) != 'exponential' else 'none' }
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
- id: averaging
  label: Averaging
  dtype: enum
  options: [linear, exponential, max_hold, min_hold]
  option_labels: [Linear, Exponential, Max hold, Min hold]
  hide: ${ 'part' if str(averaging) == 'linear' else 'none' }
- id: taps_per_channel
  label: Filter Bank Taps per Channel
  dtype: int
  default: '1'
  hide: ${ 'part' if taps_per_channel == 1 else 'none' }
- id: extra
  label: Further Outputs
  dtype: enum
  options: [none, kurtosis, cross]
  option_labels: [None, Spectral kurtosis, Second input and cross-spectrum]
  option_attributes:
    inputs: [1, 1, 2]
    kurtosis: [0, 1, 0]
  hide: part
- id: excision
  label: Excision False-Alarm Rate
  dtype: real
  default: '0.0'
  hide: ${ 'part' if excision == 0 else 'none' }
- id: excision_frames
  label: Excision Block (frames)
  dtype: int
  default: '256'
  hide: ${ 'all' if excision == 0 else 'part' }
- id: calibration
  label: Full Scale (dBm)
  dtype: real
  default: '0.0'
  hide: ${ 'part' if calibration == 0 else 'none' }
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
  multiplicity: ${ extra.inputs }
- domain: message
  id: reset
  optional: true
- domain: message
  id: switch
  optional: true

outputs:
- domain: stream
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }
- label: second
  domain: stream
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }
  optional: true
  hide: ${ str(extra) == 'none' and not (excision or integration) }
- label: third
  domain: stream
  dtype: ${ 'complex' if str(extra) == 'cross' else 'float' }
  vlen: ${ fft_size // int(format.divisor) }
  optional: true
  hide: ${ str(extra) == 'none' or str(extra) == 'kurtosis' and not (excision or integration) }
- label: coherence
  domain: stream
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }
  optional: true
  hide: ${ str(extra) != 'cross' }

- label: weight
  domain: stream
  dtype: float
  vlen: ${ fft_size // int(format.divisor) }
  optional: true
  hide: ${ str(extra) != 'cross' or not integration }

asserts:
- ${ 16 <= fft_size <= 2**24 }
- ${ averages >= 1 }
- ${ 0 <= overlap < 1 }
- ${ sample_rate > 0 }
- ${ 1 <= taps_per_channel <= 32 and taps_per_channel * fft_size <= 2**26 }
- ${ excision == 0 or 1e-9 <= excision <= 0.5 and (averages >= 32 or integration > 0) and overlap == 0 }
- ${ integration >= 0 and 32 <= excision_frames <= 2**20 }
- ${ str(extra) != 'kurtosis' or averages >= 2 or integration > 0 }
- ${ str(extra) != 'cross' or excision == 0 and str(averaging) in ('linear', 'exponential') }
- ${ -200 <= calibration <= 200 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.spectrum_averager(
        fft_size=${fft_size}, averages=${averages}, overlap=${overlap}, window="${window}",
        scaling="${scaling}", decibels=${decibels}, sample_rate=${sample_rate}, format="${format}",
        backend=${backend}, threads=${threads}, settling_time=${settling_time},
        averaging="${averaging}", taps_per_channel=${taps_per_channel}, inputs=${extra.inputs},
        kurtosis=bool(${extra.kurtosis}), excision=${excision}, calibration=${calibration},
        integration=${integration} or None, excision_frames=${excision_frames})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_averages(${averages})
  - set_calibration(${calibration})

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
        config.averaging = gpudsp::spectrum_averaging::${averaging};
        config.taps_per_channel = ${taps_per_channel};
        config.inputs = ${extra.inputs};
        config.kurtosis = ${extra.kurtosis} != 0;
        config.excision = ${excision};
        config.calibration = ${calibration};
        config.integration = ${integration};
        config.excision_frames = ${excision_frames};
        this->${id} = gpudsp::spectrum_averager::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_averages(${averages})
  - set_calibration(${calibration})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Averaged power spectra: one vector for every Integration, or if that is 0 for every Averages
  frames. No frame is skipped.

  Complex input gives FFT Size bins from -rate/2 upward. Real input gives FFT Size / 2 bins from 0.
  Power is averaged before the logarithm, and 0 dB is full scale.

  Exponential averaging and the holds run on until a message arrives on reset. With 4 or more taps
  per channel, a polyphase filter bank keeps a tone out of all but its neighbouring bins.

  The further outputs are the spectral kurtosis, or the second input's spectrum, the cross-spectrum
  and the coherence. With Integration or Excision, the last one is the weight. Connect outputs from
  the top, and give one that you skip a Null Sink. Excision leaves out of each bin the short blocks
  whose kurtosis is not that of noise, and the weight is the share that is left. A bin with nothing
  left is NaN. It needs 32 frames or more, and no overlap.

  A tag or a message "switch" (on, off or diode) marks the outputs for a Spectrum Calibrator.

  Back End is auto, cpu, cuda or cuda:N. Integer samples reach the GPU as they are.

  The block follows rx_time, rx_rate and rx_freq. An integration goes on across a gap; no other
  average does. Settling Time is discarded after each gap, retune and switch.

file_format: 1
