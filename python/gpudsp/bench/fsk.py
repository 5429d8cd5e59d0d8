# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the tag search: 8192-bit codes at 1 Mb/s in 8 MS/s, demodulation included."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _engines
from ..scene import add_fsk_packet
from .timing import Figure, Setup, median_seconds, random_samples

SAMPLE_RATE, BIT_RATE, DEVIATION, BITS = 8e6, 1e6, 380e3, 8192

#: The samples that the baselines count as 100 ms.
WINDOW = 819200


def tags_in_half_of_real_time(setup: Setup, count: int) -> float:
    """From samples in the back end's memory to peaks on the host, with a packet in each window.

    Only samples that the stream advances by are counted, so the overlap of windows is paid for.
    """
    windows = 64 if setup.on_gpu else 4
    bits = np.random.default_rng(1).integers(0, 2, (count, BITS), np.uint8)
    codes = {str(index): code for index, code in enumerate(bits)}
    x = random_samples(windows * WINDOW, "cf32")
    planted = [(str(7 * i % count), i * WINDOW + 10007.3 * (i + 1)) for i in range(windows)]
    for name, start in planted:
        add_fsk_packet(x, codes[name], SAMPLE_RATE / BIT_RATE, DEVIATION / SAMPLE_RATE, start, 0.06)

    samples = _engines.DeviceArray(x, setup.backend)
    search = _engines.FskSearch(codes, SAMPLE_RATE, BIT_RATE, DEVIATION, **setup._asdict())
    seconds = median_seconds(partial(search.time, samples))
    found = search.run(samples)
    for name, start in planted:
        if sum(one["code"] == name and abs(one["sample"] - start) < 1 for one in found) != 1:
            raise RuntimeError(f"fsk search: the timed output lacks the packet at {start}")
    expected_false_alarms = 1e-4 * count * len(x) / SAMPLE_RATE
    if len(found) > windows + 3 + 3 * expected_false_alarms:
        raise RuntimeError(f"fsk search: {len(found)} detections of {windows} packets")
    return 0.05 * count * windows / seconds


def resident(setup: Setup) -> Iterator[Figure]:
    """Under the name that each back end's baseline has."""
    name = "fsk search, 128 codes" if setup.on_gpu else "fsk search"
    yield name, tags_in_half_of_real_time(setup, 128), "tags"


def by_code_count(setup: Setup) -> Iterator[Figure]:
    for count in (1, 16, 1024, 8192) if setup.on_gpu else (1, 16):
        yield f"fsk search with {count} codes", tags_in_half_of_real_time(setup, count), "tags"
