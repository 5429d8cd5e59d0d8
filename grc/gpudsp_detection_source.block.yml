id: gpudsp_detection_source
label: Detection Source
category: '[GPU DSP]'
flags: [python]

parameters:
- id: logs
  label: Logs
  dtype: raw
  default: "['hill.jsonl', 'mill.jsonl', 'tower.jsonl']"
- id: max_delay
  label: Max Delay (s)
  dtype: real
  default: '15.0'
- id: clock_offsets
  label: Clock Offsets (s)
  dtype: raw
  default: '{}'
  hide: part
- id: keys
  label: Keys Folder
  dtype: string
  default: ''

outputs:
- id: detections
  domain: message

asserts:
- ${ not isinstance(logs, str) and len(logs) >= 3 }
- ${ 0 <= max_delay <= 86400 }

templates:
  imports: from gnuradio import gpudsp
  make: gpudsp.detection_source(logs=${logs}, max_delay=${max_delay}, clock_offsets=${clock_offsets}, keys=${keys})

documentation: |-
  Follows the logs of three or more stations from their starts, and sends their detections in order
  of time to a Tag Locator.

  Each of Logs is a file STATION.jsonl or a station's address tcp://HOST:PORT, with STATION= before
  it to give another name. A silent station is awaited for Max Delay. Clock Offsets maps stations to
  the seconds by which their clocks are ahead, if that is more than a few.

  Keys Folder holds this locator's NAME.locator.key_secret and each STATION.station.key, which
  gpudsp keys makes. Write each address as STATION=tcp://HOST:PORT with it.

file_format: 1
