id: gpudsp_umts_search
label: UMTS Search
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
- id: offset
  label: Offset (Hz)
  dtype: real
  default: '0.0'
- id: max_offset
  label: Max Offset (Hz)
  dtype: real
  default: '10e3'
- id: dwell
  label: Dwell (s)
  dtype: real
  default: '0.01'
  hide: part
- id: interval
  label: Interval (s)
  dtype: real
  default: '10.0'
- id: ids
  label: Only These Ids
  dtype: int_vector
  default: '[]'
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
- domain: message
  id: found
  optional: true

asserts:
- ${ sample_rate >= 3.84e6 * (2 if format.port in ('float', 'short', 'byte') else 1) }
- ${ max_offset < abs(offset) if format.port in ('float', 'short', 'byte') else abs(offset) <= sample_rate / 2 }
- ${ 0 <= max_offset <= 100e3 }
- ${ 0.001 <= dwell <= 0.01 }
- ${ interval >= 0 }
- ${ min(list(ids) + [0]) >= 0 and max(list(ids) + [0]) <= 511 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.umts_search(
        sample_rate=${sample_rate}, offset=${offset}, max_offset=${max_offset}, dwell=${dwell},
        interval=${interval}, ids=list(${ids}) or None, format="${format}", backend=${backend},
        threads=${threads}, settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/umts_search.h>']
  declarations: 'gpudsp::umts_search::sptr ${id};'
  make: |-
    {
        gpudsp::cell_search_config config;
        config.sample_rate = ${sample_rate};
        config.offset = ${offset};
        config.max_offset = ${max_offset};
        config.dwell = ${dwell};
        config.interval = ${interval};
        config.ids = {${','.join(str(each) for each in ids())}};
        config.format = gpudsp::sample_format::${format};
        this->${id} = gpudsp::umts_search::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Finds UMTS cells by their pilots. Each is a dictionary on the port found: id (the primary
  scrambling code), sample (where a frame starts), frequency_offset (Hz), score and ec_io (dB).

  A search reads Dwell seconds. One begins every Interval, and after each gap or retune. The stream
  waits while it runs.

  Each also has false_alarm_probability, and spectrum, which is inverted if the signal was found
  only as if I and Q were swapped.

  Offset is from the centre of the stream to the channel's; for real samples, it is the IF. Max
  Offset is how far the carrier may be from that. No ids means all.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
