# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the tag search: 8192-bit codes at 1 Mb/s in 8 MS/s, demodulation included."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _engines
from ..sim.scene import BIT_RATE, BITS, DEVIATION, SAMPLE_RATE, add_tag_packet
from .timing import Figure, Setup, median_seconds, random_samples, thread_counts

#: The samples that the baselines count as 100 ms.
WINDOW = 819200


class Measured(NamedTuple):
    #: Codes that could be searched for in half of real time.
    tags: float
    #: Seconds to make the engine.
    start_up: float
    #: What the GPU has less free while the engine lives, so other programs disturb it.
    gpu_bytes: int


def measure(setup: Setup, count: int, windows: int, repeats: int = 7) -> Measured:
    """From samples in the back end's memory to peaks on the host, with a packet in each window.

    Only samples that the stream advances by are counted, so the overlap of windows is paid for.
    """
    bits = np.random.default_rng(1).integers(0, 2, (count, BITS), np.uint8)
    codes = {str(index): code for index, code in enumerate(bits)}
    x = random_samples(windows * WINDOW, "cf32")
    planted = [(str(7 * i % count), i * WINDOW + 10007.3 * (i + 1)) for i in range(windows)]
    for name, start in planted:
        add_tag_packet(x, codes[name], start, 0.06)

    samples = _engines.DeviceArray(x, setup.backend)
    free, began = _engines.free_memory(setup.backend), time.monotonic()
    search = _engines.fsk_search(codes, SAMPLE_RATE, BIT_RATE, DEVIATION, **setup._asdict())
    start_up = time.monotonic() - began
    seconds = median_seconds(partial(search.time, samples), repeats)
    found = search.run(samples)
    for name, start in planted:
        if sum(one["code"] == name and abs(one["sample"] - start) < 1 for one in found) != 1:
            raise RuntimeError(f"fsk search: the timed output lacks the packet at {start}")
    expected_false_alarms = 1e-4 * count * len(x) / SAMPLE_RATE
    if len(found) > windows + 3 + 3 * expected_false_alarms:
        raise RuntimeError(f"fsk search: {len(found)} detections of {windows} packets")
    used = free - _engines.free_memory(setup.backend)
    return Measured(0.05 * count * windows / seconds, start_up, used)


def resident(setup: Setup) -> Iterator[Figure]:
    """Under the name that each back end's baseline has."""
    name = "fsk search, 128 codes" if setup.on_gpu else "fsk search"
    yield name, measure(setup, 128, 64 if setup.on_gpu else 4).tags, "tags"


def by_code_count(setup: Setup) -> Iterator[Figure]:
    for count in (1, 16, 128, 1024, 8192) if setup.on_gpu else (1, 16):
        name = f"fsk search with {count} codes"
        measured = measure(setup, count, (64 if count <= 1024 else 16) if setup.on_gpu else 4)
        yield name, measured.tags, "tags"
        yield f"{name}, start-up", measured.start_up, "s"
        if setup.on_gpu:
            yield f"{name}, memory", measured.gpu_bytes / 2**20, "MiB"


def by_threads(setup: Setup) -> Iterator[Figure]:
    """Always on the CPU, with 128 codes."""
    for threads in thread_counts():
        tags = measure(Setup("cpu", threads), 128, 4, repeats=3).tags
        yield f"fsk search on {threads} threads", tags, "tags"
