id: gpudsp_recording_source
label: Recording Source
category: '[GPU DSP]'
flags: [python]

parameters:
- id: path
  label: File
  dtype: file_open
- id: format
  label: Output Format
  dtype: enum
  options: [cf32, ci16, ci8, cu8, rf32, ri16, ri8]
  option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8, Real float32, Real int16, Real int8]
  option_attributes:
    port: [complex, sc16, sc8, sc8, float, short, byte]
- id: force
  label: If the File Differs
  dtype: enum
  options: [output, format]
  option_labels: [Stop with an error, Read it as this format]
  hide: part
- id: sample_rate
  label: Sample Rate (Hz, 0 = file's)
  dtype: real
  default: '0'
  hide: ${ 'none' if sample_rate else 'part' }
- id: center_frequency
  label: Frequency (Hz, 0 = file's)
  dtype: real
  default: '0'
  hide: ${ 'none' if center_frequency else 'part' }
- id: channel
  label: Channel
  dtype: int
  default: '0'
  hide: ${ 'none' if channel else 'part' }
- id: start
  label: Start (samples)
  dtype: int
  default: '0'
  hide: ${ 'none' if start else 'part' }
- id: count
  label: Count (samples, 0 = all)
  dtype: int
  default: '0'
  hide: ${ 'none' if count else 'part' }
- id: repeat
  label: Repeat
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: verify
  label: Verify Checksum
  dtype: enum
  options: ['False', 'True']
  option_labels: [If that is quick, Always]
  hide: part

outputs:
- domain: stream
  dtype: ${ format.port }

asserts:
- ${ sample_rate >= 0 }
- ${ channel >= 0 }
- ${ start >= 0 }
- ${ count >= 0 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.recording_source(
        ${path}, ${force}="${format}", sample_rate=(${sample_rate}) or None,
        center_frequency=(${center_frequency}) or None, channel=${channel}, start=${start},
        count=(${count}) or None, repeat=${repeat}, verify=${verify})

documentation: |-
  Plays a SigMF, WAV, .sdriq, File Meta, .npy, VDIF, DADA, GUPPI or raw file, or standard input if
  File is "-".

  Output Format is what "gpudsp info FILE" prints. Wider types become float32. For a raw file whose
  name does not tell its format, set If the File Differs to "Read it as this format".

  Sends rx_time, rx_rate and rx_freq at the start and at each capture, header or GPS stamp. With
  Repeat, time runs on from one lap to the next.

  A SigMF checksum is verified beside the run, up to 512 MiB, and a mismatch is a warning. With
  Always it is verified at any size, and a mismatch stops the stream with an error.

  The block runs as fast as the flowgraph takes samples: add a Throttle to watch in real time.
  It is written in Python, so a C++ flowgraph cannot use it.

file_format: 1
