# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the blocks that take finished spectra, on the CPU: the calibrator and the live trace."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, gr

from .. import _blocks
from ..samples import Array
from .timing import Figure, Setup, check_close

BINS, ROWS = 4096, 20000


def _seconds(rows: Array, states: list[str], *chain: Any) -> float:
    """The CPU time of a flowgraph that repeats `rows`, of which each has its state."""
    tags = [
        gr.python_to_tag((row, pmt.intern("switch"), pmt.intern(state), pmt.PMT_F))
        for row, state in enumerate(states)
    ]
    graph = gr.top_block()
    source = blocks.vector_source_f(rows.ravel().tolist(), True, BINS, tags)
    graph.connect(source, blocks.head(4 * BINS, ROWS), *chain)
    began = time.process_time()
    graph.run()
    return time.process_time() - began


def measure(_: Setup) -> Iterator[Figure]:
    rows = np.random.default_rng(1).uniform(1, 2, (2, BINS)).astype(np.float32)
    last = blocks.probe_signal_vf(BINS)
    seconds = _seconds(rows, ["off", "on"], _blocks.spectrum_calibrator(BINS), last)
    check_close("calibrator", np.array(last.level()), rows[1] / rows[0] - 1)
    yield "calibrator, 4096 bins", ROWS / seconds, "spectra a CPU second"

    collector = _blocks.spectrum_collector(BINS, 60.0)
    seconds = _seconds(rows, [], collector)
    check_close("live trace", np.array(collector.take().highest), rows.max(axis=0))
    taken = ROWS - collector.rows_skipped()
    yield "live trace without its drawing, 4096 bins", taken / seconds, "spectra a CPU second"
