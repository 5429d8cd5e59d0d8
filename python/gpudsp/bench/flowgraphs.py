# SPDX-License-Identifier: GPL-3.0-or-later
"""Times a chain of blocks."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gnuradio import gr

from ..samples import Array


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


def run_seconds(graph: Any, source: Any, checked: Sequence[Any], sinks: Sequence[Any]) -> float:
    """Seconds that a replay_source's samples take through a flowgraph, once it is running.

    Start-up is a figure of its own. The clock starts when the first samples have been read, and
    the time of the rest is scaled up to all of them. It stops at the last row of LastRow sinks.
    """
    graph.run()
    ended = max(getattr(sink, "arrived", None) or time.monotonic() for sink in sinks)
    for block in checked:
        if hasattr(block, "error") and block.error():
            raise RuntimeError(block.error())
    began, read_by_then = source.first_progress()
    return float((ended - began) / (1 - read_by_then / source.nitems_written(0)))


def flowgraph_seconds(source: Any, *chain: Any) -> float:
    """`run_seconds` of blocks in a row."""
    graph = gr.top_block()
    graph.connect(source, *chain)
    return run_seconds(graph, source, chain, chain[-1:])
