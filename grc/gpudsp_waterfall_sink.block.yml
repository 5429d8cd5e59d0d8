id: gpudsp_waterfall_sink
label: QT GUI Spectrum Waterfall
category: '[GPU DSP]'
flags: [python, need_qt_gui]

parameters:
- id: size
  label: Size (bins)
  dtype: int
  default: '4096'
- id: rows
  label: History (spectra)
  dtype: int
  default: '200'
- id: minimum
  label: Minimum (dB)
  dtype: real
  default: '-120'
- id: maximum
  label: Maximum (dB)
  dtype: real
  default: '0'
- id: title
  label: Title
  dtype: string
  default: ''
  hide: part
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: stream
  dtype: float
  vlen: ${ size }

asserts:
- ${ 1 <= size <= 2**16 }
- ${ 1 <= rows and rows * size <= 2**24 }
- ${ minimum < maximum }

templates:
  imports: from gnuradio.gpudsp import qt as gpudsp_qt
  make: |-
    gpudsp_qt.waterfall_sink(
        size=${size}, rows=${rows}, minimum=${minimum}, maximum=${maximum}, title=${title})
    ${gui_hint() % ('self.%s.qwidget()' % id)}
  callbacks:
  - set_levels(${minimum}, ${maximum})

documentation: |-
  Shows the latest outputs of a Spectrum Averager, in dB, with the newest on top. Put a Peak
  Reducer before it for more than a few thousand bins.

  The frequency axis follows the stream's tags, and a retune clears the picture. A pixel shows the
  maximum of the bins under it. The wheel zooms, and dragging pans.

file_format: 1
