id: gpudsp_template_correlator
label: Template Correlator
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
- id: templates
  label: Templates
  dtype: raw
  default: '{}'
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
  default: '0.0'
- id: circular
  label: Correlation
  dtype: enum
  options: ['False', 'True']
  option_labels: [Linear, Circular]
  option_attributes:
    cpp: ['false', 'true']
  hide: part
- id: period
  label: Period (samples)
  dtype: real
  default: '0'
  hide: part
- id: coherent
  label: Coherent Periods
  dtype: int
  default: '1'
  hide: part
- id: noncoherent
  label: Non-coherent Sums
  dtype: int
  default: '1'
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
  default: '0.5'
  hide: ${ 'none' if criterion == 'threshold' else 'all' }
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
  id: peaks
  optional: true

asserts:
- ${ len(templates) > 0 }
- ${ sample_rate > 0 }
- ${ abs(offset) <= sample_rate / 2 }
- ${ 0 <= max_offset <= sample_rate / 2 }
- ${ period >= 0 }
- ${ coherent >= 1 and 1 <= noncoherent <= 4096 }
- ${ criterion != 'rate' or false_alarm_rate > 0 }
- ${ criterion != 'threshold' or 0 < threshold <= 1 }
- ${ backend in ('auto', 'cpu', 'cuda') or backend[:5] == 'cuda:' and backend[5:].isdigit() }
- ${ 1 <= threads <= 256 }
- ${ 0 <= settling_time <= 3600 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.template_correlator(
        templates=${templates}, sample_rate=${sample_rate}, offset=${offset},
        max_offset=${max_offset}, circular=${circular}, period=${period} or None,
        coherent=${coherent}, noncoherent=${noncoherent},
    % if criterion == 'rate':
        false_alarm_rate=${false_alarm_rate},
    % else:
        threshold=${threshold},
    % endif
        format="${format}", backend=${backend}, threads=${threads},
        settling_time=${settling_time})
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/template_correlator.h>']
  declarations: 'gpudsp::template_correlator::sptr ${id};'
  make: |-
    <%
        import json
        listed = templates().items() if hasattr(templates(), 'items') else enumerate(templates())
    %>\
    {
        gpudsp::template_config config;
    % for name, values in listed:
        config.templates.push_back({${json.dumps(str(name), ensure_ascii=False)}, {${','.join('{%.8eF,%.8eF}' % (complex(z).real, complex(z).imag) for z in values)}}});
    % endfor
        config.scan.sample_rate = ${sample_rate};
        config.scan.offset = ${offset};
        config.scan.max_offset = ${max_offset};
        config.scan.circular = ${circular.cpp};
        if (${period} > 0)
            config.scan.period = ${period};
        config.scan.coherent = ${coherent};
        config.scan.noncoherent = ${noncoherent};
        config.scan.format = gpudsp::sample_format::${format};
    % if criterion == 'rate':
        config.false_alarm_rate = ${false_alarm_rate};
    % else:
        config.threshold = ${threshold};
    % endif
        this->${id} = gpudsp::template_correlator::make(config, {"${backend()}", ${threads}, double(${settling_time})});
    }
  callbacks:
  - set_sample_rate(${sample_rate})
  - ${ 'set_false_alarm_rate(%s)' % false_alarm_rate if criterion == 'rate' else 'set_threshold(%s)' % threshold }
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Searches for many complex templates at once, at every frequency within Max Offset of Offset.
  Templates maps names to sequences of complex numbers.

  Each fit is a dictionary on the port peaks: template, sample, its time, frequency_offset (Hz),
  score (the correlation coefficient, which no gain changes) and significance.

  For a signal that repeats, Coherent Periods are added with their phases, and the squared scores
  of several such sums are averaged. A Period of 0 is the length of the longest template.

  The false-alarm rate is for each template in white noise. Back End is auto, cpu, cuda or cuda:N.

file_format: 1
