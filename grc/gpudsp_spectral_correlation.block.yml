id: gpudsp_spectral_correlation
label: Spectral Correlation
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
- id: method
  label: Method
  dtype: enum
  options: [fam, ssca]
  option_labels: [FFT accumulation, Strip analyzer]
- id: channels
  label: Channels
  dtype: int
  default: '256'
- id: frames
  label: Frames
  dtype: int
  default: '32'
- id: window
  label: Window
  dtype: enum
  default: hamming
  options: [rectangular, hann, hamming, blackman_harris, flattop, kaiser]
  option_labels: [Rectangular, Hann, Hamming, Blackman-Harris, Flat top, Kaiser]
- id: conjugate
  label: Kind
  dtype: enum
  options: ['False', 'True']
  option_labels: [Plain, Conjugate]
  option_attributes:
    cpp: ['false', 'true']
- id: coherence
  label: Scale
  dtype: enum
  options: ['False', 'True']
  option_labels: [Magnitude, Coherence]
  option_attributes:
    cpp: ['false', 'true']
- id: averages
  label: Averages
  dtype: int
  default: '1'
- id: partial
  label: Partial Means
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  option_attributes:
    cpp: ['false', 'true']
  hide: part
- id: frequency_low
  label: Lowest Frequency (Hz)
  category: Region
  dtype: real
  default: '-1e12'
  hide: part
- id: frequency_high
  label: Highest Frequency (Hz)
  category: Region
  dtype: real
  default: '1e12'
  hide: part
- id: alpha_low
  label: Lowest Alpha (Hz)
  category: Region
  dtype: real
  default: '-1e12'
  hide: part
- id: alpha_high
  label: Highest Alpha (Hz)
  category: Region
  dtype: real
  default: '1e12'
  hide: part
- id: surface
  label: Surface
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part
- id: frequency_bins
  label: Frequency Bins
  dtype: int
  default: '128'
  hide: ${ 'none' if surface == 'True' else 'all' }
- id: alpha_bins
  label: Alpha Bins
  dtype: int
  default: '512'
  hide: ${ 'none' if surface == 'True' else 'all' }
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
- id: region
  domain: message
  optional: true

outputs:
- label: profile
  domain: stream
  dtype: float
  vlen: ${ channels * frames // 2 }
- label: surface
  domain: stream
  dtype: float
  vlen: ${ frequency_bins * alpha_bins }
  hide: ${ surface != 'True' }

asserts:
- ${ channels in [2**i for i in range(4, 11)] }
- ${ frames in [2**i for i in range(4, 13)] }
- ${ surface != 'True' or 1 <= frequency_bins <= 2 * channels }
- ${ surface != 'True' or 1 <= alpha_bins <= channels * frames // 2 }
- ${ surface != 'True' or frequency_bins * alpha_bins <= 2**24 }
- ${ method != 'ssca' or channels * channels * frames <= 2**27 }
- ${ 1 <= averages <= 2**24 }
- ${ frequency_low <= frequency_high }
- ${ alpha_low <= alpha_high }
- ${ sample_rate > 0 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.spectral_correlation(
        channels=${channels}, frames=${frames}, window="${window}", conjugate=${conjugate},
        coherence=${coherence}, sample_rate=${sample_rate}, format="${format}",
        method="${method}", averages=${averages}, partial=${partial},
        frequency_range=(${frequency_low}, ${frequency_high}), alpha_range=(${alpha_low}, ${alpha_high}),
    % if surface == 'True':
        frequency_bins=${frequency_bins}, alpha_bins=${alpha_bins},
    % endif
        backend=${backend}, threads=${threads}, settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_region((${frequency_low}, ${frequency_high}), (${alpha_low}, ${alpha_high}))

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/spectral_correlation.h>']
  declarations: 'gpudsp::spectral_correlation::sptr ${id};'
  make: |-
    {
        gpudsp::cyclo_config config;
        config.channels = ${channels};
        config.frames = ${frames};
        config.window = "${window}";
        config.conjugate = ${conjugate.cpp};
        config.coherence = ${coherence.cpp};
        config.format = gpudsp::sample_format::${format};
        config.method = gpudsp::cyclo_method::${method};
        config.averages = ${averages};
        config.partial = ${partial.cpp};
        config.region = {{double(${frequency_low}), double(${frequency_high})}, {double(${alpha_low}), double(${alpha_high})}};
    % if surface == 'True':
        config.frequency_bins = ${frequency_bins};
        config.alpha_bins = ${alpha_bins};
    % endif
        this->${id} = gpudsp::spectral_correlation::make(config, ${sample_rate}, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - set_region({{double(${frequency_low}), double(${frequency_high})}, {double(${alpha_low}), double(${alpha_high})}})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Spectral correlation: one alpha profile for every window of N = Channels * Frames / 4 samples,
  or the mean of Averages of them. No sample is skipped. Channels and Frames are powers of two.
  FFT accumulation is the faster method; the strip analyzer is equally sensitive at every alpha.

  Partial Means also gives the unfinished mean before a gap, a retune or the end, and leaves
  windows with a NaN or an infinity out of every mean.

  A profile has 2N values, from -rate upward in steps of rate / N. Each is the largest magnitude
  over all frequencies. A symbol rate shows as a peak; the conjugate kind shows twice the carrier
  of BPSK or AM. Coherence divides by the two channels' levels, which gives 0 to 1.

  The surface has Frequency Bins rows, from -rate/2 to rate/2, of Alpha Bins values, from -rate to
  rate. Each bin holds the largest magnitude that falls in it.

  Only the Region is computed, and the rest is 0. Its frequencies count from the stream's centre.
  A dictionary on the port region changes it: frequency_range, alpha_range or both, each two numbers.

  Back End is auto, cpu, cuda or cuda:N. Integer samples reach the GPU as they are.

  The block follows rx_time, rx_rate and rx_freq. No window spans a gap or a retune, and
  Settling Time is discarded after each.

file_format: 1
