id: gpudsp_detection_table
label: QT GUI Detection Table
category: '[GPU DSP]'
flags: [python, need_qt_gui]

parameters:
- id: rows
  label: History (detections)
  dtype: int
  default: '100'
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- id: in
  domain: message

asserts:
- ${ 1 <= rows <= 10000 }

templates:
  imports: from gnuradio.gpudsp import qt as gpudsp_qt
  make: |-
    gpudsp_qt.detection_table(rows=${rows})
    ${gui_hint() % ('self.%s.qwidget()' % id)}

documentation: |-
  Lists the latest detections of an FSK Receiver or a TOA Estimator, with the newest on top.

file_format: 1
