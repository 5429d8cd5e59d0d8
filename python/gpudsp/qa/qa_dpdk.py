# SPDX-License-Identifier: GPL-3.0-or-later
"""dpdk_source on DPDK's pcap-file and ring devices. No network is touched."""

import gc
import itertools
import os
import struct
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.samples import FORMATS, encode

from support import noise, python, run_chain, tags_of, until, wait

EAL = "--no-huge -m 256 --no-pci --no-telemetry --no-shconf --vdev=net_ring0"
RATE, EPOCH = 1e6, 1700000000
NAMES = (f"net_pcap{number}" for number in itertools.count())


@pytest.fixture
def dpdk():
    if not find_spec("gnuradio.gpudsp._dpdk"):
        required = os.environ.get("GPUDSP_REQUIRE_DPDK") == "1"
        (pytest.fail if required else pytest.skip)("built without DPDK")
    yield
    gc.collect()  # A block holds DPDK's memory for as long as it lives.


def frame(payload, port=4991):
    ip = struct.pack(">BBH4xBBH8x", 0x45, 0, 28 + len(payload), 64, 17, 0)
    checksum = struct.pack(">H", 0xFFFF - sum(struct.unpack(">10H", ip)) % 0xFFFF)
    udp = struct.pack(">HHHH", 1, port, 8 + len(payload), 0)
    return bytes(12) + b"\x08\x00" + ip[:10] + checksum + ip[12:] + udp + payload


def vita(index, samples, stream=7):
    """With a stream, UTC seconds and picoseconds."""
    data = samples.byteswap().tobytes()
    header = 0x10600000 | index % 16 << 16 | 5 + len(data) // 4
    seconds, sample = divmod(index * len(samples), int(RATE))
    return frame(struct.pack(">IIIQ", header, stream, EPOCH + seconds, sample * 10**6) + data)


def source_of(folder, frames, name=None, **options):
    records = (struct.pack("<4I", 0, 0, len(one), len(one)) + one for one in frames)
    header = struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    (folder / "in.pcap").write_bytes(header + b"".join(records))
    device = f"{name or next(NAMES)},rx_pcap={folder / 'in.pcap'}"
    return gpudsp.dpdk_source(device, RATE, eal_arguments=EAL, **options)


def received(source, count):
    """The bytes that have come once there are `count` samples, and their tags."""
    item = source.output_signature().sizeof_stream_item(0)
    graph, sink = gr.top_block(), blocks.vector_sink_b(item)
    graph.connect(source, sink)
    graph.start()
    try:
        until(lambda: sink.nitems_read(0) >= count, 10)
    finally:
        graph.stop()
        wait(graph)
    assert source.error() == ""
    return bytes(sink.data()), tags_of(sink)


@pytest.mark.parametrize("format", FORMATS)
def test_samples_arrive_unchanged_in_every_format(dpdk, tmp_path, format):
    x = encode(noise(40000), format)
    frames = [vita(i, part) for i, part in enumerate(np.split(x, 40))]
    source = source_of(tmp_path, frames, format=format, center_frequency=1e8)
    source.set_max_noutput_items(777)  # Packets straddle calls.
    data, tags = received(source, len(x))
    assert data == x.tobytes()
    assert tags == [(0, "rx_freq", 1e8), (0, "rx_rate", RATE), (0, "rx_time", (EPOCH, 0.0))]


def test_loss_and_reordering_become_gaps_and_bad_packets_are_counted(dpdk, tmp_path):
    parts = np.split(encode(noise(10000), "ci16"), 100)
    good = [vita(i, part) for i, part in enumerate(parts)]
    frames = [
        *good[:10],
        good[10][:-9],  # Cut short, and so lost.
        *good[11:20],
        frame(b"hello", port=53),
        vita(20, parts[0], stream=8),
        frame(bytes(3000)),  # Longer than the MTU.
        *(good[21], good[20], good[21]),
        *good[22:50],
        *good[82:],  # A multiple of 16 is lost, which the packet count alone would hide.
    ]
    kept = [i for i in range(100) if i not in (10, 20, *range(50, 82))]
    source = source_of(tmp_path, frames, mtu=1500)
    data, tags = received(source, 100 * len(kept))
    assert data == np.concatenate([parts[i] for i in kept]).tobytes()
    assert [(at, value) for at, key, value in tags if key == "rx_time"] == [
        (100 * kept.index(i), (EPOCH, pytest.approx(i * 1e-4, abs=1e-15))) for i in (0, 11, 21, 82)
    ]
    wanted = {"accepted": 66, "malformed": 2, "late": 2, "ignored": 2, "overflows": 0}
    assert source.counts() == wanted | {"gaps": 3, "samples_lost": 3400}

    averager = gpudsp.spectrum_averager(64, 1, format="ci16")
    averager.end_after(6600)
    run_chain(source_of(tmp_path, frames, mtu=1500), averager, blocks.null_sink(4 * 64))
    assert (averager.gaps(), averager.samples_lost(), averager.retunes()) == (3, 3400, 0)


@pytest.mark.parametrize(
    "order, code, intact", [("auto", "<", 1), ("auto", ">", 1), ("big", "<", 0)]
)
def test_gr_difi_is_read_in_either_byte_order_unless_one_is_named(
    dpdk, tmp_path, order, code, intact
):
    x = encode(noise(4000), "ci16")
    frames = [
        frame(
            struct.pack(
                ">IIQIQ", 0x18E00000 | i << 16 | 407, 0, 0x6A621E << 32, EPOCH, i * 400 * 10**6
            )
            + part.astype(f"{code}i2").tobytes()
        )
        for i, part in enumerate(np.split(x, 10))
    ]
    data, _ = received(source_of(tmp_path, frames, byte_order=order), len(x))
    assert data == (x if intact else x.byteswap()).tobytes()


@pytest.mark.parametrize("order, code", [("auto", "<"), ("big", ">")])
def test_counted_packets_are_dated_by_the_host_and_their_count(dpdk, tmp_path, order, code):
    parts = np.split(noise(1000), 10)
    kept = [0, 1, 2, 6, 7, 8, 9]
    frames = [
        frame(struct.pack(f"{code}Q", 500 + i) + parts[i].astype(f"{code}c8").tobytes(), 2000)
        for i in kept
    ]
    source = source_of(
        tmp_path, frames, udp_port=2000, protocol="counter", format="cf32", byte_order=order
    )
    before = time.time()
    data, tags = received(source, 700)
    assert data == np.concatenate([parts[i] for i in kept]).tobytes()
    (_, first), (at, second) = [(at, value) for at, key, value in tags if key == "rx_time"]
    assert before <= sum(first) <= time.time()
    assert at == 300
    assert (second[0] - first[0]) + (second[1] - first[1]) == pytest.approx(6e-4, abs=1e-12)


def test_only_the_polling_thread_is_bound_to_the_core_and_a_silent_port_stops(dpdk):
    allowed = os.sched_getaffinity(0)
    source = gpudsp.dpdk_source("net_ring0", RATE, core=max(allowed), eal_arguments=EAL)
    assert os.sched_getaffinity(0) == allowed

    def pollers():
        tasks = Path("/proc/self/task").iterdir()
        named = [task for task in tasks if (task / "comm").read_text().startswith("dpdk_source")]
        return [os.sched_getaffinity(int(task.name)) for task in named]

    graph = gr.top_block()
    graph.connect(source, blocks.null_sink(4))
    for _ in range(2):
        graph.start()
        until(lambda: pollers() == [{max(allowed)}])
        graph.stop()
        wait(graph, 5)
    assert (source.error(), source.counts()["accepted"]) == ("", 0)


def test_a_device_has_one_block_at_a_time(dpdk, tmp_path):
    x = encode(noise(100), "ci16")
    first = source_of(tmp_path, [], "net_pcap_shared")
    with pytest.raises(RuntimeError, match="another block has device"):
        source_of(tmp_path, [], "net_pcap_shared")
    del first
    assert received(source_of(tmp_path, [vita(0, x)], "net_pcap_shared"), 100)[0] == x.tobytes()


@pytest.mark.parametrize(
    "arguments, error, named",
    [
        ({"sample_rate": 0}, ValueError, "sample_rate is 0"),
        ({"udp_port": 70000}, ValueError, "udp_port is 70000"),
        ({"protocol": "spead"}, ValueError, "protocol is"),
        ({"protocol": "counter", "stream_id": 3}, ValueError, "stream_id is 3"),
        ({"core": 5000}, ValueError, "core is 5000"),
        ({"mtu": 10}, ValueError, "mtu is 10"),
        ({"eal_arguments": EAL + " -v"}, ValueError, "eal_arguments is"),
        ({"device": "no_such_device"}, RuntimeError, "no_such_device"),
        ({"device": "net_pcap_x,rx_pcap=/nonexistent"}, RuntimeError, "nonexistent"),
    ],
)
def test_what_is_wrong_is_named(dpdk, tmp_path, arguments, error, named):
    source_of(tmp_path, [])
    with pytest.raises(error, match=f"dpdk_source: .*{named}"):
        gpudsp.dpdk_source(
            **{"device": "net_ring0", "sample_rate": RATE, "eal_arguments": EAL} | arguments
        )


def output_of(code):
    done = python(f"from gnuradio import gpudsp\n{code}", timeout=60)
    return done.stdout + done.stderr


def test_the_package_loads_nothing_of_dpdk_until_asked():
    printed = output_of(
        "print('loaded:', 'librte' in open('/proc/self/maps').read())\n"
        "import sys; sys.modules['gnuradio.gpudsp._dpdk'] = None\n"
        "gpudsp.dpdk_source('net_ring0', 1e6)"
    )
    assert "loaded: False" in printed
    assert "RuntimeError: dpdk_source: gr-gpudsp was built without DPDK" in printed


def test_dpdks_refusal_to_start_is_an_error_and_not_an_exit(dpdk):
    printed = output_of("gpudsp.dpdk_source('net_ring0', 1e6, eal_arguments='--no-pci --nonsense')")
    assert "RuntimeError: dpdk_source: DPDK failed to start" in printed
