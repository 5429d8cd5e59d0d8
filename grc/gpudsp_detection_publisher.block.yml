id: gpudsp_detection_publisher
label: Detection Publisher
category: '[GPU DSP]'
flags: [python]

parameters:
- id: station
  label: Station
  dtype: string
  default: hill
- id: path
  label: Log
  dtype: file_save
  default: hill.jsonl
- id: address
  label: Address
  dtype: string
  default: ''
- id: keys
  label: Keys Folder
  dtype: string
  default: ''

inputs:
- id: detections
  domain: message

outputs:
- id: detections
  domain: message
  optional: true

asserts:
- ${ len(station) > 0 }
- ${ len(path) > 0 }

templates:
  imports: from gnuradio import gpudsp
  make: gpudsp.detection_publisher(station=${station}, log=${path}, address=${address}, keys=${keys})

documentation: |-
  Adds a receiver's detections to a station's log of JSON lines, and serves that log over ZeroMQ to
  gpudsp locate or a Detection Source. The output repeats each detection with the key station, as a
  Tag Locator needs it.

  Address is a port on loopback, tcp://HOST:PORT for the interface with that address, or empty to
  serve nothing.

  Keys Folder holds STATION.station.key_secret and each locator's NAME.locator.key, which gpudsp keys
  makes. Only those locators are served. An address beyond loopback needs it.

file_format: 1
