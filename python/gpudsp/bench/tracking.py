# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the tracker's looks: one 8192-bit code in 12 ms of ci16 at 8 MS/s."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _engines
from ..samples import Array
from ..sim.scene import BIT_RATE, BITS, DEVIATION, PACKET_SAMPLES, SAMPLE_RATE, add_tag_packet
from .timing import Figure, Setup, median_seconds, random_samples

#: Samples from one packet of a tag to its next. It is short, to fit many packets in little memory.
PERIOD = 1_000_000
#: The first periods, in which the search finds the tags.
SEARCHED = 2


def _stream(codes: dict[str, Array], starts: Array, periods: int) -> Array:
    """The same packets in every period, in noise that differs."""
    packets = np.zeros(PERIOD, np.complex64)
    for bits, start in zip(codes.values(), starts, strict=True):
        add_tag_packet(packets, bits, start, 0.1)
    x = random_samples(periods * PERIOD, "ci16").reshape(periods, PERIOD, 2)
    x += np.round(32768 * packets.view(np.float32)).astype(np.int16).reshape(PERIOD, 2)
    return x.reshape(-1, 2)


def looks(setup: Setup) -> Iterator[Figure]:
    """The whole tracker, from samples in pageable host memory to peaks on the host.

    A run of the first periods alone is taken off, which leaves the looks, their uploads, the
    scheduling, and the copy of the stream into the ring.
    """
    # About seven of these 96 packets overlap at any time. With more, some would be lost.
    tags, periods = (96, 34) if setup.on_gpu else (16, 10)
    random = np.random.default_rng(1)
    codes = {str(tag): random.integers(0, 2, BITS, np.uint8) for tag in range(tags)}
    starts = (np.arange(tags) + random.random(tags)) * (PERIOD - PACKET_SAMPLES) / tags
    x = _stream(codes, starts, periods)
    options = {"period": PERIOD / SAMPLE_RATE, "source": "file", "format": "ci16"} | setup._asdict()
    tracker = _engines.tracking_search(codes, SAMPLE_RATE, BIT_RATE, DEVIATION, **options)
    whole = median_seconds(partial(tracker.time, x), 5)
    searching = median_seconds(partial(tracker.time, x[: SEARCHED * PERIOD]), 5)

    found = tracker.run(x)
    packets = {(one["code"], one["sample"] // PERIOD) for one in found}
    error = max(abs(one["sample"] % PERIOD - starts[int(one["code"])]) for one in found)
    if not len(found) == len(packets) == tags * periods or error > 1.5:
        raise RuntimeError(
            f"tracking: {len(found)} detections of {tags * periods} packets, "
            f"up to {error:.2g} samples off"
        )
    yield "tracking tasks", tags * (periods - SEARCHED) / (whole - searching), "tasks/s"
