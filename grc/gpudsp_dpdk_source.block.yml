id: gpudsp_dpdk_source
label: DPDK Source
category: '[GPU DSP]'
flags: [python, throttle]

parameters:
- id: device
  label: Device
  dtype: string
  default: '0000:3b:00.0'
- id: format
  label: Format
  dtype: enum
  options: [cf32, ci16, ci8, cu8, rf32, ri16, ri8]
  option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8, Real float32, Real int16, Real int8]
  default: ci16
  option_attributes:
    port: [complex, sc16, sc8, sc8, float, short, byte]
  hide: part
- id: sample_rate
  label: Sample Rate (Hz)
  dtype: real
  default: samp_rate
- id: udp_port
  label: UDP Port
  dtype: int
  default: '4991'
- id: protocol
  label: Protocol
  dtype: enum
  options: [vita49, counter]
  option_labels: [VITA-49, Counter]
- id: byte_order
  label: Byte Order
  dtype: enum
  options: [auto, big, little]
  option_labels: [Automatic, Big-endian, Little-endian]
  hide: part
- id: stream_id
  label: Stream ID (-1 for the first)
  dtype: int
  default: '-1'
  hide: ${ 'part' if protocol == 'vita49' else 'all' }
- id: center_frequency
  label: Center Frequency (Hz)
  dtype: raw
  default: None
  hide: part
- id: core
  label: Core (-1 for any)
  dtype: int
  default: '-1'
- id: mtu
  label: MTU
  dtype: int
  default: '9000'
  hide: part
- id: eal_arguments
  label: EAL Arguments
  dtype: string
  default: --in-memory --no-telemetry
  hide: part

outputs:
- domain: stream
  dtype: ${ format.port }

asserts:
- ${ 1 <= sample_rate <= 1e12 }
- ${ 1 <= udp_port <= 65535 }
- ${ -1 <= stream_id < 2**32 }
- ${ core >= -1 }
- ${ 576 <= mtu <= 16000 }

templates:
  imports: from gnuradio import gpudsp
  make: |-
    gpudsp.dpdk_source(
        device=${device},
        sample_rate=${sample_rate},
        udp_port=${udp_port},
        protocol="${protocol}",
        format="${format}",
        byte_order="${byte_order}",
    % if protocol == 'vita49':
        stream_id=${stream_id},
    % endif
        center_frequency=${center_frequency},
        core=${core},
        mtu=${mtu},
        eal_arguments=${eal_arguments})

documentation: |-
  Polls a network port through DPDK for samples in UDP packets, and tags their time. Lost and
  overtaken packets become gaps; malformed ones are counted and dropped.

  Device is a PCI address, or a virtual device such as net_pcap0,rx_pcap=FILE. The block takes all
  of one core. It needs a build of gr-gpudsp with DPDK.

file_format: 1
