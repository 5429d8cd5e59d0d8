id: gpudsp_code_correlator
label: Code Correlator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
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

inputs:
- label: d
  domain: stream
  dtype: float
- label: u
  domain: stream
  dtype: float
- id: command
  domain: message
  optional: true

outputs:
- id: peaks
  domain: message

asserts:
- ${ len(codes_file if source == 'file' else codes) > 0 or source != 'file' and longest_code > 0 }
- ${ longest_code == 0 or 8 <= longest_code <= 32768 }
- ${ source == 'file' or all(8 <= len(bits) <= 32768 and set(bits) == {0, 1} for bits in codes.values()) }
- ${ bit_rate > 0 and 2 <= sample_rate / bit_rate <= 3000 }
- ${ modulation != 'fsk' or 0 < deviation < sample_rate / 2 }
- ${ bt == 0 or 0.2 <= bt <= 10 }
- ${ criterion != 'rate' or 0 < false_alarm_rate <= bit_rate / 100 }
- ${ criterion != 'threshold' or 0 < threshold <= 1 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.code_correlator(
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
    % if criterion == 'rate':
        false_alarm_rate=${false_alarm_rate},
    % else:
        threshold=${threshold},
    % endif
        longest_code=${longest_code},
        backend=${backend},
        threads=${threads})
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/code_correlator.h>']
  declarations: 'gpudsp::code_correlator::sptr ${id};'
  make: |-
    <%
        import json
        from gnuradio import gpudsp
        listed = gpudsp.read_codes(codes_file()) if source == 'file' else codes()
    %>\
    {
        gpudsp::code_search_config config;
    % for name, bits in listed.items():
        config.codes.push_back({${json.dumps(name, ensure_ascii=False)}, {${','.join(str(int(bit)) for bit in bits)}}});
    % endfor
        config.signal.sample_rate = ${sample_rate};
        config.signal.bit_rate = ${bit_rate};
        config.signal.modulation = gpudsp::keying::${modulation};
    % if modulation == 'fsk':
        config.signal.deviation = ${deviation};
        config.signal.bt = ${bt};
    % endif
    % if criterion == 'rate':
        config.false_alarm_rate = ${false_alarm_rate};
    % else:
        config.threshold = ${threshold};
    % endif
        config.longest_code = ${longest_code};
        this->${id} = gpudsp::code_correlator::make(config, {"${backend()}", ${threads}});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Searches the outputs of an FSK Demodulator for many codes at once, and sends each packet's
  correlation peak to a TOA Estimator. Give all three the same rates and deviation.

  A codes file has one name and one hexadecimal code a line. A dictionary maps names to sequences
  of 0 and 1. Codes have 8 to 32768 bits. A C++ flowgraph has them compiled in.

  The false-alarm rate is for each code. For a short sync word, detect by threshold: a correlation
  coefficient such as 0.85. Either value may change while the flowgraph runs.

  Messages on command change the codes with no break: {add: NAME, hex: HEX}, {add: NAME, bits:
  BITS} or {remove: NAME}. Set Longest Added Code to add a code longer than all at the start.

  Back End is auto, cpu, cuda or cuda:N.

file_format: 1
