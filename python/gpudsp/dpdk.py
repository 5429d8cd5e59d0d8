# SPDX-License-Identifier: GPL-3.0-or-later
"""The DPDK source. Its extension is loaded on use, so that nothing else needs DPDK."""

from importlib import import_module
from typing import Any


def dpdk_source(
    device: str,
    sample_rate: float,
    udp_port: int = 4991,
    protocol: str = "vita49",
    format: str = "ci16",
    byte_order: str = "auto",
    stream_id: int = -1,
    center_frequency: float | None = None,
    core: int = -1,
    mtu: int = 9000,
    eal_arguments: str = "--in-memory --no-telemetry",
) -> Any:
    """A block that polls a network port for samples in UDP packets, and tags their time.

    Lost and overtaken packets become gaps. Its `counts()` says what became of the packets.

    Args:
        device: As DPDK names it: "0000:3b:00.0", or "net_pcap0,rx_pcap=FILE".
        sample_rate: Hz.
        udp_port: The packets' destination.
        protocol: vita49, or counter for a 64-bit count of packets before the samples.
        format: Of the samples, in the packets and on the output.
        byte_order: big or little. auto is big for vita49 and little for counter, but finds
            out which it is in DIFI packets, since gr-difi departs from the standard.
        stream_id: VITA-49's, or -1 for the first that is seen.
        center_frequency: Hz, for the rx_freq tag.
        core: The core that polls, or -1 to leave that to the system.
        mtu: Bytes in the longest IP packet.
        eal_arguments: DPDK's own command line, the same for all blocks of a process.
    """
    try:
        extension = import_module("._dpdk", __package__)
    except ModuleNotFoundError as missing:
        raise RuntimeError(
            "dpdk_source: gr-gpudsp was built without DPDK; install libdpdk-dev and build it again"
        ) from missing
    except ImportError as failure:
        raise RuntimeError(f"dpdk_source: DPDK cannot be loaded: {failure}") from failure
    return extension.dpdk_source(
        *(device, sample_rate, udp_port, protocol, format, byte_order, stream_id),
        *(center_frequency, core, mtu, eal_arguments),
    )
