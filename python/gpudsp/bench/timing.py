# SPDX-License-Identifier: GPL-3.0-or-later
"""What the benchmarks share: random input, medians, and checks of the timed output."""

import os
import statistics
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .. import _engines
from ..samples import Array, item_type

#: Name, value and unit.
Figure = tuple[str, float, str]


class Setup(NamedTuple):
    backend: str
    threads: int

    @property
    def on_gpu(self) -> bool:
        return self.backend != "cpu"


def thread_counts(most: int = 16) -> list[int]:
    """1, 2, 4, ... up to `most`, and up to the cores that this process may use."""
    return [2**i for i in range(min(len(os.sched_getaffinity(0)), most).bit_length())]


def random_samples(count: int, format: str, seed: int = 1) -> Array:
    """Uniform noise at a quarter of full scale."""
    item, random = item_type(format), np.random.default_rng(seed)
    if item.base.kind in "iu":
        reach = 2 ** (8 * item.base.itemsize - 3)
        centre = 4 * reach if item.base.kind == "u" else 0
        return random.integers(centre - reach, centre + reach, (count, *item.shape), item.base)
    values = random.random(count * item.itemsize // 4, np.float32)
    values -= 0.5
    values *= 0.5
    return values.view(item)


def median_seconds(timed: Callable[[], float], repeats: int = 7) -> float:
    """The median of what `timed` returns, after one run to warm up."""
    timed()
    return statistics.median(timed() for _ in range(repeats))


def link_rate(setup: Setup) -> float:
    """Bytes a second from pinned memory to the GPU."""
    size = 2**28
    return size / float(np.median(_engines.time_uploads(setup.backend, size, 8)[1:]))


def link_shares(setup: Setup) -> Callable[[str, float, int], Iterator[Figure]]:
    """A function of a name, MS/s and bytes a sample. It gives that figure and, on a GPU, its share
    of the link as measured now."""
    link = link_rate(setup) if setup.on_gpu else None

    def figures(name: str, rate: float, sample_size: int) -> Iterator[Figure]:
        yield name, rate, "MS/s"
        if link:
            yield f"{name}, of the link", 1e8 * rate * sample_size / link, "%"

    return figures


def check_close(name: str, got: Array, wanted: Array) -> None:
    """Stops the benchmark unless the norm of the error over the norm is within 1e-5."""
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    if not error <= 1e-5:
        raise RuntimeError(f"{name}: the timed output is wrong, by {error:.2g} of its norm")
