id: gpudsp_spectrum_sink
label: QT GUI Spectrum Trace
category: '[GPU DSP]'
flags: [python, need_qt_gui]

parameters:
- id: bins
  label: Bins
  dtype: int
  default: '4096'
- id: unit
  label: Unit Shown
  dtype: string
  default: dBFS
- id: to_decibels
  label: Show
  dtype: enum
  options: ['False', 'True']
  option_labels: [The input as it is, Linear input in dB]
  hide: part
- id: rest_frequency
  label: Rest Frequency (Hz)
  dtype: real
  default: '0'
  hide: ${ 'part' if rest_frequency == 0 else 'none' }
- id: scale
  label: Scale
  dtype: enum
  options: [automatic, fixed]
  option_labels: [Automatic, Fixed]
  hide: part
- id: minimum
  label: Minimum
  dtype: real
  default: '-120'
  hide: ${ 'none' if str(scale) == 'fixed' else 'all' }
- id: maximum
  label: Maximum
  dtype: real
  default: '0'
  hide: ${ 'none' if str(scale) == 'fixed' else 'all' }
- id: history
  label: Waterfall (s)
  dtype: real
  default: '60'
- id: max_hold
  label: Show Max Hold
  dtype: bool
  default: 'False'
  hide: part
- id: min_hold
  label: Show Min Hold
  dtype: bool
  default: 'False'
  hide: part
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
  vlen: ${ bins }
- domain: message
  id: reset
  optional: true

asserts:
- ${ 1 <= bins <= 2**24 }
- ${ rest_frequency >= 0 }
- ${ history >= 0 }
- ${ minimum < maximum }

templates:
  imports: from gnuradio.gpudsp import qt as gpudsp_qt
  make: |-
    gpudsp_qt.spectrum_sink(
        bins=${bins}, unit=${unit}, rest_frequency=${rest_frequency}, title=${title},
        minimum=${minimum if scale == 'fixed' else None}, maximum=${maximum if scale == 'fixed' else None},
        to_decibels=${to_decibels}, history=${history}, max_hold=${max_hold}, min_hold=${min_hold})
    ${gui_hint() % ('self.%s.qwidget()' % id)}
  callbacks:
  - set_levels(${minimum if scale == 'fixed' else None}, ${maximum if scale == 'fixed' else None})

documentation: |-
  Shows a Spectrum Averager's outputs as a trace with holds, and a waterfall in true time. Connect
  it straight to the averager: no narrow line is lost, and zooming shows single bins.

  The frequency axis follows the stream's tags, and a retune clears the holds and the waterfall. A
  Rest Frequency above 0 puts radio velocity on the axis. A Waterfall of 0 s leaves that out. Any
  message on reset resets the holds.

  The wheel zooms, dragging pans, and the cursor reads the strongest bin near it. Red marks show
  missing bins (NaN) under the trace, and gaps beside the waterfall.

  Spectra that come faster than it can take them in are skipped and counted, so the stream goes on.

file_format: 1
