# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of averaged spectra."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _blocks, _engines
from ..samples import Array, decode
from .timing import (
    Figure,
    LastRow,
    Setup,
    check_close,
    flowgraph_seconds,
    median_seconds,
    random_samples,
)


def _reference(samples: Array, size: int) -> Array:
    """The mean power spectrum of all frames under a Hann window, in float64."""
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(size) / size)
    frames = decode(samples).reshape(-1, size) * window
    if np.iscomplexobj(frames):
        power = np.fft.fftshift(np.mean(np.abs(np.fft.fft(frames)) ** 2, axis=0))
    else:
        power = np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0)
        power[1:-1] *= 2
    return np.asarray(power / window.sum() ** 2)


def resident(setup: Setup) -> Iterator[Figure]:
    """As the baseline: 2^27 samples in the back end's memory, to one spectrum there."""
    total = 2**27 if setup.on_gpu else 2**24
    for format in ("ri16", "cf32"):
        for exponent in (10, 12, 16, 21, 24):
            size, name = 2**exponent, f"spectrum {format} 2^{exponent}"
            pattern = random_samples(max(size, 2**22), format)
            samples = _engines.DeviceArray(np.tile(pattern, total // len(pattern)), setup.backend)
            engine = _engines.spectrum_engine(
                size, total // size, format=format, results_on_device=True, **setup._asdict()
            )
            seconds = median_seconds(partial(engine.time, samples), 7 if setup.on_gpu else 3)
            check_close(name, engine.run(samples)[0][0], _reference(pattern, size))
            yield name, total / seconds / 1e9, "GS/s"


def _streamed(
    setup: Setup, format: str, exponent: int, overlap: float = 0.0, copy: bool = False
) -> float:
    """Samples a second through the block, in a run of about half a second."""
    size = 2**exponent
    averages = 30 if exponent == 21 else max(64, 2**20 // size)
    hop = size - int(overlap * size)
    # One frame repeats, so every output is known. With overlap it has to repeat every hop.
    pattern = random_samples(hop, format)
    if setup.on_gpu:
        total = (2**32 if copy else 2**34) // pattern[:1].nbytes
    else:
        total = 2**27 * setup.threads
    outputs = max(2, total // (averages * hop))
    total = outputs * averages * hop + size - hop

    source = _blocks.replay_source(np.tile(pattern, max(1, 2**18 // hop)), total, copy)
    block = _blocks.spectrum_averager(
        size, averages, overlap, decibels=False, format=format, **setup._asdict()
    )
    last = LastRow(block.bins())
    seconds = flowgraph_seconds(source, block, last)
    name = f"spectrum {format} 2^{exponent} in a flowgraph"
    if last.nitems_read(0) != outputs:
        raise RuntimeError(f"{name}: {last.nitems_read(0)} outputs, but {outputs} were due")
    check_close(name, last.row, _reference(np.tile(pattern, size // hop), size)[: block.bins()])
    return float(total / seconds)


def in_flowgraph(setup: Setup) -> Iterator[Figure]:
    """From a source that does not copy, as a digitizer that writes by DMA."""
    yield "spectrum flowgraph ri16 2^21", _streamed(setup, "ri16", 21) / 1e9, "GS/s"
