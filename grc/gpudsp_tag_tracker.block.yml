id: gpudsp_tag_tracker
label: Tag Tracker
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
- id: source
  label: Codes From
  dtype: enum
  options: [file, dictionary]
  option_labels: [File, Dictionary]
  hide: part
- id: codes_file
  label: Codes File
  dtype: file_open
  hide: ${ 'none' if source == 'file' else 'all' }
- id: codes
  label: Codes
  dtype: raw
  default: '{}'
  hide: ${ 'part' if source == 'dictionary' else 'all' }
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: bit_rate
  label: Bit Rate (Hz)
  dtype: real
  default: 'samp_rate / 8'
- id: modulation
  label: Modulation
  dtype: enum
  options: [fsk, psk, dpsk]
  option_labels: [FSK or GFSK, BPSK, DPSK]
  hide: ${ 'part' if modulation == 'fsk' else 'none' }
- id: deviation
  label: Deviation (Hz)
  dtype: real
  default: '0.38 * samp_rate / 8'
  hide: ${ 'none' if modulation == 'fsk' else 'all' }
- id: bt
  label: Gaussian BT (0 for none)
  dtype: real
  default: '0.0'
  hide: ${ 'part' if modulation == 'fsk' else 'all' }
- id: offset
  label: Offset (Hz)
  dtype: real
  default: '0.0'
- id: other_offsets
  label: Other Offsets (Hz)
  dtype: real_vector
  default: '[]'
  hide: part
- id: max_offset
  label: Carrier Error (Hz, 0 for usual)
  dtype: real
  default: '0.0'
  hide: part
- id: refine
  label: Refinement
  dtype: enum
  options: [coherent, plain]
  option_labels: [Coherent, Plain]
  hide: part
- id: criterion
  label: Detect By
  dtype: enum
  options: [rate, threshold]
  option_labels: [False-alarm rate, Threshold]
  hide: part
- id: false_alarm_rate
  label: False Alarms (1/s)
  dtype: real
  default: '1e-4'
  hide: ${ 'none' if criterion == 'rate' else 'all' }
- id: threshold
  label: Threshold
  dtype: real
  default: '0.85'
  hide: ${ 'none' if criterion == 'threshold' else 'all' }
- id: period
  label: Period (s, 0 to learn)
  dtype: real
  default: '0.0'
- id: periods
  label: Tag Periods (s)
  dtype: raw
  default: '{}'
  hide: part
- id: margin
  label: Margin (s)
  dtype: real
  default: '2e-3'
  hide: part
- id: timeout
  label: Time-out (s)
  dtype: real
  default: '30.0'
  hide: part
- id: ring_seconds
  label: Ring (s)
  dtype: real
  default: '10.0'
  hide: part
- id: status_interval
  label: Status Interval (s)
  dtype: real
  default: '1.0'
  hide: part
- id: samples_from
  label: Samples From
  dtype: enum
  options: [auto, radio, file]
  option_labels: [Auto, Radio, File]
  hide: part
- id: longest_code
  label: Longest Added Code (bits)
  dtype: int
  default: '0'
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
- id: command
  domain: message
  optional: true

outputs:
- id: detections
  domain: message
  optional: true
- id: status
  domain: message
  optional: true

asserts:
- ${ period == 0 or 4 * margin <= period <= 3600 }
- ${ 0 <= margin <= 0.25 }
- ${ 0 < timeout <= 86400 }
- ${ 0.01 <= ring_seconds <= 3600 }
- ${ 0.01 <= status_interval <= 86400 }
- ${ len(codes_file if source == 'file' else codes) > 0 or source != 'file' and longest_code > 0 }
- ${ longest_code == 0 or 8 <= longest_code <= 32768 }
- ${ source == 'file' or all(hasattr(bits, 'waveform') or 8 <= len(bits) <= 32768 and set(bits) == {0, 1} for bits in codes.values()) }
- ${ bit_rate > 0 and 2 <= sample_rate / bit_rate <= 3000 }
- ${ modulation != 'fsk' or 0 < deviation < sample_rate / 2 }
- ${ bt == 0 or 0.2 <= bt <= 10 }
- ${ abs(offset) <= sample_rate / 2 }
- ${ format[0] == 'c' or abs(offset) >= (deviation if modulation == 'fsk' else bit_rate / 2) }
- ${ 0 <= max_offset <= sample_rate / 2 }
- ${ criterion != 'rate' or 0 < false_alarm_rate <= bit_rate / 100 }
- ${ criterion != 'threshold' or 0 < threshold <= 1 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.tag_tracker(
        format="${format}",
    % if source == 'file':
        codes=gpudsp.read_codes(${codes_file}),
    % else:
        codes=${codes},
    % endif
        sample_rate=${sample_rate},
        bit_rate=${bit_rate},
    % if modulation == 'fsk':
        deviation=${deviation},
        bt=${bt},
    % endif
        modulation="${modulation}",
        offset=[${offset}, *${other_offsets}],
        max_offset=(${max_offset}) or None,
        refine="${refine}",
    % if criterion == 'rate':
        false_alarm_rate=${false_alarm_rate},
    % else:
        threshold=${threshold},
    % endif
        period=${period},
        margin=${margin},
        timeout=${timeout},
        ring_seconds=${ring_seconds},
        status_interval=${status_interval},
        periods=${periods},
        source="${samples_from}",
        longest_code=${longest_code},
        backend=${backend},
        threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/tag_tracker.h>']
  declarations: 'gpudsp::tag_tracker::sptr ${id};'
  make: |-
    <%
        import json
        from gnuradio import gpudsp
        listed = gpudsp.read_codes(codes_file()) if source == 'file' else codes()
    %>\
    {
        gpudsp::tracker_config config;
    % for name, bits in listed.items():
        config.search.codes.push_back({${json.dumps(name, ensure_ascii=False)}, {${','.join(str(int(bit)) for bit in bits)}}});
    % endfor
        config.search.signal.sample_rate = ${sample_rate};
        config.search.signal.bit_rate = ${bit_rate};
        config.search.signal.modulation = gpudsp::keying::${modulation};
    % if modulation == 'fsk':
        config.search.signal.deviation = ${deviation};
        config.search.signal.bt = ${bt};
    % endif
        config.search.signal.offset = ${offset};
        config.search.other_offsets = {${', '.join(repr(float(each)) for each in other_offsets())}};
        if ((${max_offset}) != 0)
            config.search.max_offset = ${max_offset};
        config.search.refine = gpudsp::refinement::${refine};
        config.search.signal.format = gpudsp::sample_format::${format};
    % if criterion == 'rate':
        config.search.false_alarm_rate = ${false_alarm_rate};
    % else:
        config.search.threshold = ${threshold};
    % endif
        config.search.longest_code = ${longest_code};
        config.period = ${period};
        config.margin = ${margin};
        config.timeout = ${timeout};
        config.ring_seconds = ${ring_seconds};
        config.status_interval = ${status_interval};
    % for name, seconds in periods().items():
        config.periods[${json.dumps(name, ensure_ascii=False)}] = ${float(seconds)};
    % endfor
        config.source = gpudsp::parse_tracker_source("${samples_from}");
        this->${id} = gpudsp::tag_tracker::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  An FSK Receiver for tags that send at regular times. It searches only for tags that it has not
  heard lately, and looks for the others within Margin of where their next packets are due. The
  signal's parameters, the detections and the commands are the FSK Receiver's.

  A Period of 0 is learnt for each tag, from 0.1 s to a minute. Tag Periods maps names to periods
  of their own. A tag that is missed is searched for again, and Time-out ends its track.

  Samples wait in the Ring. Under load a radio's oldest work is skipped, and a file waits. Auto
  takes a stream that gets ahead of the wall clock for a file.

  A status has sample, time_seconds, time_fraction, searching, tracked, search_coverage,
  detections, misses, skipped and timeouts.

  Back End is auto, cpu, cuda or cuda:N. The block follows rx_time, rx_rate and rx_freq.

file_format: 1
