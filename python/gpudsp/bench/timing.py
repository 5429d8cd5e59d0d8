# SPDX-License-Identifier: GPL-3.0-or-later
"""What the benchmarks share: random input, medians, and checks of the timed output."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gnuradio import gr

from ..samples import Array, item_type

#: Name, value and unit.
Figure = tuple[str, float, str]


class Setup(NamedTuple):
    backend: str
    threads: int

    @property
    def on_gpu(self) -> bool:
        return self.backend != "cpu"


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


def check_close(name: str, got: Array, wanted: Array, tolerance: float = 1e-5) -> None:
    """Stops the benchmark unless the norm of the error over the norm is within `tolerance`."""
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    if not error <= tolerance:
        raise RuntimeError(f"{name}: the timed output is wrong, by {error:.2g} of its norm")


class LastRow(gr.sync_block):
    """A sink that notes when the last of `due` vectors arrives, and keeps it. Until then, and if
    more come, `row` is NaN."""

    def __init__(self, size: int, due: int) -> None:
        gr.sync_block.__init__(self, "last_row", in_sig=[(np.float32, (size,))], out_sig=None)
        self.row: Array = np.full(size, np.nan, np.float32)
        self.arrived: float | None = None
        self._due = due

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        self._due -= len(input_items[0])
        if self._due <= 0:
            self.arrived = time.monotonic()
            self.row[:] = input_items[0][-1] if self._due == 0 else np.nan
        return len(input_items[0])


def flowgraph_seconds(source: Any, *chain: Any) -> float:
    """Seconds that a replay_source's samples take through a chain of blocks, once it is running.

    Start-up is a figure of its own. The clock starts when the first samples have been read, and
    the time of the rest is scaled up to all of them. It stops at a LastRow's last row.
    """
    graph = gr.top_block()
    graph.connect(source, *chain)
    graph.run()
    ended = getattr(chain[-1], "arrived", None) or time.monotonic()
    if hasattr(chain[0], "error") and chain[0].error():
        raise RuntimeError(chain[0].error())
    began, read_by_then = source.first_progress()
    return float((ended - began) / (1 - read_by_then / source.nitems_written(0)))
