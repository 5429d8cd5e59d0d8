id: gpudsp_tag_locator
label: Tag Locator
category: '[GPU DSP]'
flags: [python, cpp]

parameters:
- id: stations
  label: Stations
  dtype: raw
  default: "{'hill': (33.08, 35.57, 60), 'mill': (33.08, 35.63, 25), 'tower': (33.13, 35.6, 80)}"
- id: beacons
  label: Beacons
  dtype: raw
  default: "{'b1': (33.1, 35.6, 30)}"
- id: tag_height
  label: Tag Height (m)
  dtype: real
  default: '0.0'
- id: height_sigma
  label: Height Sigma (m)
  dtype: real
  default: '0.0'
- id: max_clock_error
  label: Max Clock Error (s)
  dtype: real
  default: '0.4'
  hide: part
- id: clock_span
  label: Clock Span (s)
  dtype: real
  default: '5.0'
  hide: part
- id: clock_wander
  label: Clock Wander
  dtype: real
  default: '1e-9'
  hide: part
- id: timing_error
  label: Timing Error (s)
  dtype: real
  default: '1e-9'
  hide: part
- id: max_error
  label: Max Error (m)
  dtype: real
  default: '100.0'
  hide: part
- id: max_delay
  label: Max Delay (s)
  dtype: real
  default: '15.0'
  hide: part
- id: refractive_index
  label: Refractive Index
  dtype: real
  default: '1.0003'
  hide: part
- id: max_variance_factor
  label: Max Variance Factor
  dtype: real
  default: '1e6'
  hide: part

inputs:
- id: detections
  domain: message
  optional: true

outputs:
- id: positions
  domain: message
  optional: true

asserts:
- ${ len(stations) >= 3 and all(len(place) in (3, 4) for place in stations.values()) }
- ${ all(len(place) == 3 for place in beacons.values()) }
- ${ -1000 <= tag_height <= 100000 }
- ${ 0 <= height_sigma <= 10000 }
- ${ 0.001 <= max_clock_error <= 60 }
- ${ 0.01 <= clock_span <= 600 }
- ${ 0 <= clock_wander <= 1e-6 }
- ${ 0 <= timing_error <= 1e-6 }
- ${ max_error > 0 }
- ${ 0 <= max_delay <= 86400 }
- ${ 1 <= refractive_index <= 1.01 }
- ${ 1 <= max_variance_factor <= 1e12 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.tag_locator(
        stations=${stations},
        beacons=${beacons},
        tag_height=${tag_height},
        height_sigma=${height_sigma},
        max_clock_error=${max_clock_error},
        clock_span=${clock_span},
        clock_wander=${clock_wander},
        timing_error=${timing_error},
        max_error=${max_error},
        max_delay=${max_delay},
        refractive_index=${refractive_index},
        max_variance_factor=${max_variance_factor})

cpp_templates:
  includes: ['#include <gnuradio/gpudsp/tag_locator.h>']
  declarations: 'gpudsp::tag_locator::sptr ${id};'
  make: |-
    <%
        import json
        def numbers(values):
            return ', '.join(map(repr, map(float, values)))
    %>\
    {
        gpudsp::locator_config config;
    % for name, place in stations().items():
        config.stations.push_back({${json.dumps(name, ensure_ascii=False)}, {${numbers(place[:3])}}, ${numbers(place[3:] or [0])}});
    % endfor
    % for name, place in beacons().items():
        config.beacons.push_back({${json.dumps(name, ensure_ascii=False)}, {${numbers(place)}}});
    % endfor
        config.tag_height = ${tag_height};
        config.height_sigma = ${height_sigma};
        config.max_clock_error = ${max_clock_error};
        config.clock_span = ${clock_span};
        config.clock_wander = ${clock_wander};
        config.timing_error = ${timing_error};
        config.max_error = ${max_error};
        config.max_delay = ${max_delay};
        config.refractive_index = ${refractive_index};
        config.max_variance_factor = ${max_variance_factor};
        this->${id} = gpudsp::tag_locator::make(config);
    }
  packages: [gnuradio-gpudsp]
  link: ['gnuradio::gnuradio-gpudsp']

documentation: |-
  Turns the detections of several stations into positions of tags, with their 95% ellipses.
  Each detection needs the key station, beside code, time_seconds, time_fraction and time_sigma.
  A Detection Source or a Detection Publisher gives such messages.

  Stations and Beacons map names to (latitude, longitude, height), in degrees and metres on WGS84.
  A beacon's name is that of its code. With no beacons, {}, the clocks must agree, as GPS makes them.
  Tags are taken to be at the Tag Height, give or take Height Sigma, until their times show otherwise.

  Positions come Max Delay + Clock Span seconds behind the detections. The rest come when all
  senders have ended, or on the symbol drain.

file_format: 1
