# SPDX-License-Identifier: GPL-3.0-or-later
"""Times a chain of blocks."""

import time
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
