id: gpudsp_channelizer
label: Polyphase Channelizer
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
- id: channels
  label: Channels
  dtype: int
  default: '64'
- id: keep
  label: Keep (channels from the lowest, [] for all)
  dtype: int_vector
  default: '[32]'
- id: oversampling
  label: Oversampling
  dtype: int
  default: '1'
  options: ['1', '2']
  option_labels: [Critically sampled, By two]
- id: taps_per_channel
  label: Taps per Channel
  dtype: int
  default: '8'
- id: window
  label: Window
  dtype: enum
  options: ['kaiser:6', 'kaiser:9', 'kaiser:12']
  option_labels: [Kaiser 6 (60 dB rejection), Kaiser 9 (90 dB), Kaiser 12 (115 dB)]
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
  vlen: ${ 1 if len(keep) else channels if str(format)[0] == 'c' else channels // 2 + 1 }
  multiplicity: ${ max(len(keep), 1) }

# Companion shows the text of a failed assertion, so each begins with a sentence.
asserts:
- ${ 'Channels must be from 2 to 65536.' and 2 <= channels <= 65536 }
- ${ 'Taps per Channel must be from 2 to 64.' and 2 <= taps_per_channel <= 64 }
- ${ 'Oversampling must be 1, or 2 with an even number of channels.' and (oversampling == 1 or oversampling == 2 and channels % 2 == 0) }
- ${ 'Keep counts from 0 to Channels - 1, or to Channels / 2 for real input.' and min([0, *keep]) == 0 and max([0, *keep]) <= (channels - 1 if str(format)[0] == 'c' else channels // 2) }
- ${ 'Keep takes up to 1024 channels, each once.' and len(set(keep)) == len(keep) <= 1024 }
- ${ 'Sample Rate must be above 0.' and sample_rate > 0 }
- ${ 'Back End must be auto, cpu, cuda or cuda:N.' and (backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit()) }
- ${ 'CPU Threads must be from 1 to 256.' and 1 <= threads <= 256 }
- ${ 'Settling Time must be from 0 to 3600 s.' and 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.channelizer(
        channels=${channels}, taps_per_channel=${taps_per_channel}, oversampling=${oversampling},
        keep=${keep}, window="${window}", sample_rate=${sample_rate}, format="${format}",
        backend=${backend}, threads=${threads}, settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/channelizer.h>']
  declarations: 'gpudsp::channelizer::sptr ${id};'
  make: |-
    this->${id} = gpudsp::channelizer::make({${channels}, ${taps_per_channel}, ${oversampling}, {${', '.join(str(each) for each in keep())}}, "${window}", double(${sample_rate}), gpudsp::sample_format::${format}}, {"${backend()}", ${threads}, double(${settling_time})});
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Splits the band into Channels of equal width. Each channel in Keep is a complex stream of
  Sample Rate * Oversampling / Channels, with its own time, rate and frequency tags. If Keep is [],
  the output is a vector of all channels.

  Channels count from the lowest frequency: of 64, channel 32 is the centre of complex input. Real
  input has Channels / 2 + 1, from 0 Hz.

  Critically sampled channels cross at -6 dB. Oversampled ones are flat to their edges, and free of
  aliases. A window with more rejection needs more taps for that: 12 for Kaiser 9, 16 for Kaiser 12.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
