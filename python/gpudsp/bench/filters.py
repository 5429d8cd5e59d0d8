# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the FIR filter, alone and beside GNU Radio's."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from gnuradio import blocks

from .. import _blocks, _engines
from ..samples import Array, decode
from .flowgraphs import LastRow, flowgraph_seconds
from .timing import Figure, Setup, check_close, median_seconds, random_samples

#: The input repeats after so many samples, so that every output is known.
PERIOD = 2**16
#: Outputs that are checked.
CHECKED = 1024


def _steady_output(pattern: Array, taps: Array, decimation: int, offset: float = 0.0) -> Array:
    """One period of the output in float64. `offset` is a whole number of turns a period."""
    turns = offset * (np.arange(PERIOD) + (len(taps) - 1) / 2)
    mixed = decode(pattern) * np.exp(-2j * np.pi * turns)
    return np.fft.ifft(np.fft.fft(mixed) * np.fft.fft(taps, PERIOD))[::decimation]


def _streamed(
    name: str,
    make: Callable[[], Any],
    pattern: Array,
    wanted: Array,
    total: int,
    copy: bool = False,
    buffer: int = 0,
) -> Figure:
    """The median of three flowgraphs. The start of the last period's output is checked."""

    def seconds() -> float:
        source, block = _blocks.replay_source(pattern, total, copy), make()
        if buffer:
            source.set_min_output_buffer(0, buffer)
            block.set_min_output_buffer(0, buffer)
        last = LastRow(2 * CHECKED, 1)
        taken = flowgraph_seconds(
            source,
            block,
            blocks.skiphead(8, (total // PERIOD - 1) * len(wanted)),
            blocks.stream_to_vector(8, CHECKED),
            blocks.head(8 * CHECKED, 1),
            last,
        )
        check_close(name, last.row.view(np.complex64), wanted[:CHECKED])
        return taken

    return name, total / float(np.median([seconds() for _ in range(3)])) / 1e6, "MS/s"


def against_stock_block(setup: Setup) -> Iterator[Figure]:
    """1024 complex taps in a flowgraph, from a source that does not copy unless it says so.
    fft_filter_ccc is given its best of several buffers, and one thread: more only slow it."""
    from gnuradio.filter import fft_filter_ccc

    taps, pattern = random_samples(1024, "cf32", seed=2), random_samples(PERIOD, "cf32")
    wanted = _steady_output(pattern, taps, 1)
    name, total = "filter flowgraph 1024 taps", 2**30 if setup.on_gpu else 2**25
    ours = partial(_blocks.fir_filter, taps, **setup._asdict())
    figure = _streamed(name, ours, pattern, wanted, total)
    yield figure

    stock = []
    for exponent in (16, 18, 20):
        label, make = f"fft_filter_ccc, buffers of 2^{exponent}", partial(fft_filter_ccc, 1, taps)
        stock.append(_streamed(label, make, pattern, wanted, 2**25, buffer=2**exponent))
        yield stock[-1]
    yield f"{name}, over the best of those", figure[1] / max(rate for _, rate, _ in stock), "times"

    yield _streamed(f"{name}, source copies", ours, pattern, wanted, total // 4, copy=True)
    pattern = random_samples(PERIOD, "ci16")
    wanted = _steady_output(pattern, taps, 16, 1001 / PERIOD)
    shifted = partial(ours, 16, 1001 / PERIOD, format="ci16")
    yield _streamed(f"{name}, ci16, shifted, 1 in 16", shifted, pattern, wanted, total)


def resident(setup: Setup) -> Iterator[Figure]:
    """Complex taps and a shift, on cf32 in the back end's memory, by each method that is close."""
    total, offset = 2**26 if setup.on_gpu else 2**22, 1001 / PERIOD
    pattern = random_samples(PERIOD, "cf32")
    twice = _engines.DeviceArray(np.tile(pattern, 2), setup.backend)
    samples = _engines.DeviceArray(np.tile(pattern, total // PERIOD), setup.backend)
    for count, decimation in [(8, 1), (16, 1), (32, 1), (128, 8), (256, 8), (1024, 1), (16384, 1)]:
        taps = random_samples(count, "cf32", seed=2)
        wanted = _steady_output(pattern, taps, decimation, offset)
        for method in ("direct", "fft") if count < 1024 else ("fft",):
            name = f"filter {count} taps, 1 in {decimation}, {method}"
            engine = _engines.filter_engine(
                taps, decimation, offset, method=method, results_on_device=True, **setup._asdict()
            )
            seconds = median_seconds(partial(engine.time, samples), 3)
            check_close(name, engine.run(twice)[0].view(np.complex64)[len(wanted) :, 0], wanted)
            yield name, total / seconds / 1e6, "MS/s"
