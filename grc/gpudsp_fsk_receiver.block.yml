id: gpudsp_fsk_receiver
label: FSK Receiver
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

asserts:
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
    gpudsp.fsk_receiver(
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
        longest_code=${longest_code},
        backend=${backend},
        threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/fsk_receiver.h>']
  declarations: 'gpudsp::fsk_receiver::sptr ${id};'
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
        config.signal.offset = ${offset};
        config.other_offsets = {${', '.join(repr(float(each)) for each in other_offsets())}};
        if ((${max_offset}) != 0)
            config.max_offset = ${max_offset};
        config.refine = gpudsp::refinement::${refine};
        config.signal.format = gpudsp::sample_format::${format};
    % if criterion == 'rate':
        config.false_alarm_rate = ${false_alarm_rate};
    % else:
        config.threshold = ${threshold};
    % endif
        config.longest_code = ${longest_code};
        this->${id} = gpudsp::fsk_receiver::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Finds FSK or PSK packets of many codes at once: FSK Demodulator, Code Correlator and TOA Estimator in
  one faster block. Each packet gives a dictionary:
  code, sample, time_seconds, time_fraction, time_sigma (s), score, polarity, snr (dB), power (dB),
  frequency_offset, bit_rate_error (ppm), middle_shift (s) and middle_sigma (s).

  A 1 is sent at Offset + Deviation and a 0 at Offset - Deviation. A bit lasts 2 to 3000 samples,
  whole or not. Every code is also sought at each of the Other Offsets, and within Carrier Error
  of each.

  Coherent refinement times the first path beside its echoes, against the packet's complex replica.
  It measures the carrier and the bit rate too. Plain is quicker on a CPU.

  A codes file has one name and one hexadecimal code a line. A dictionary maps names to sequences
  of 0 and 1. Codes have 8 to 32768 bits. A C++ flowgraph has them compiled in.

  The false-alarm rate is for each code. For a short sync word, detect by threshold: a correlation
  coefficient such as 0.85. Either value may change while the flowgraph runs.

  Messages on command change the codes with no break: {add: NAME, hex: HEX}, {add: NAME, bits:
  BITS} or {remove: NAME}. Set Longest Added Code to add a code longer than all at the start.

  Back End is auto, cpu, cuda or cuda:N. The block follows rx_time, rx_rate and rx_freq.

file_format: 1
