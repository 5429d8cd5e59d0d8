id: gpudsp_emitter_table
label: QT GUI Emitter Table
category: '[GPU DSP]'
flags: [python, need_qt_gui]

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
- id: rows
  label: Most Emitters
  dtype: int
  default: '200'
- id: known
  label: Known Emitters
  dtype: file_open
  hide: ${ 'none' if known else 'part' }
- id: settling_time
  label: Settling Time (s)
  dtype: real
  default: '0.0'
  hide: part
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: stream
  dtype: ${ format.port }
- id: signals
  domain: message

asserts:
- ${ sample_rate > 0 }
- ${ 1 <= rows <= 10000 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio.gpudsp import qt as gpudsp_qt
  make: |-
    gpudsp_qt.emitter_table(
        sample_rate=${sample_rate},
        format="${format}",
        rows=${rows},
        known=${known},
        settling_time=${settling_time})
    ${gui_hint() % ('self.%s.qwidget()' % id)}
  callbacks:
  - set_sample_rate(${sample_rate})

documentation: |-
  Lists the emitters that a Modulation Classifier has found, one row for each, as gpudsp survey does.
  A click on a heading sorts by it.

  Connect the classifier's signals, and also the stream that the classifier reads: duty cycles are
  shares of the time in which a frequency was observed. Input Format, Sample Rate and Settling Time
  are the classifier's.

  Known Emitters is a file of gpudsp survey -o. What it does not list is shown in red. Beyond Most
  Emitters, the least active are summed up in the row (others).

file_format: 1
