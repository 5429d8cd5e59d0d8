# SPDX-License-Identifier: GPL-3.0-or-later
"""What the benchmarks share: random input, medians, and checks of the timed output."""

import statistics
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


def flowgraph_seconds(source: Any, block: Any, *rest: Any) -> float:
    """Seconds from a replay_source's first sample to the end of the chain of blocks."""
    graph = gr.top_block()
    graph.connect(source, block, *rest)
    graph.run()
    seconds = float(source.elapsed())
    if hasattr(block, "error") and block.error():
        raise RuntimeError(block.error())
    return seconds


class LastRow(gr.sync_block):
    """A sink that keeps only the last vector."""

    def __init__(self, size: int) -> None:
        gr.sync_block.__init__(self, "last_row", in_sig=[(np.float32, (size,))], out_sig=None)
        self.row: Array = np.full(size, np.nan, np.float32)

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        self.row[:] = input_items[0][-1]
        return len(input_items[0])
