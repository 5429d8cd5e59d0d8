# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of several blocks together, over that of one spectrum alone."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from gnuradio import gr

from .. import _blocks
from ..samples import Array, decode
from .flowgraphs import LastRow, run_seconds
from .spectrum import reference_spectrum
from .timing import Figure, Setup, check_close, link_shares, median_seconds, random_samples

#: Samples in each spectrum, and in the whole run.
GPU_SAMPLES, CPU_SAMPLES = (2**24, 2**33), (2**20, 2**26)
#: The input repeats after so many samples, so that the last spectrum is known.
PERIOD = 2**18


def _seconds(setup: Setup, pattern: Array, taps: Array | None, sizes: Sequence[int]) -> float:
    """A run from a source that does not copy, through a filter if there are `taps`, into a
    spectrum of each size."""
    averaged, total = GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES
    graph, source = gr.top_block(), _blocks.replay_source(pattern, total, False)
    head: Any = source
    format, signal = "ci16", pattern
    if taps is not None:
        head = _blocks.fir_filter(taps, format=format, **setup._asdict())
        graph.connect(source, head)
        format = "cf32"
        signal = np.fft.ifft(np.fft.fft(decode(pattern)) * np.fft.fft(taps, PERIOD))
    sinks = [LastRow(size, total // averaged) for size in sizes]
    spectra = [
        _blocks.spectrum_averager(
            size, averaged // size, decibels=False, format=format, **setup._asdict()
        )
        for size in sizes
    ]
    for spectrum, sink in zip(spectra, sinks, strict=True):
        graph.connect(head, spectrum, sink)
    seconds = run_seconds(graph, source, [head, *spectra], sinks)
    for size, sink in zip(sizes, sinks, strict=True):
        check_close("chain", sink.row, reference_spectrum(signal, size))
    return seconds


def measure(setup: Setup) -> Iterator[Figure]:
    pattern, total = (
        random_samples(PERIOD, "ci16"),
        (GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES)[1],
    )
    low_pass = 0.4 * np.sinc(0.4 * np.arange(-60, 61)) * np.hamming(121)

    def rate(taps: Array | None, *sizes: int) -> float:
        return total / median_seconds(partial(_seconds, setup, pattern, taps, sizes), 3) / 1e6

    alone = rate(None, 4096)
    yield from link_shares(setup)("chain: spectrum of ci16 alone", alone, 4)
    for name, taps, sizes in (
        ("chain: filter of 121 taps, then spectrum", low_pass, [4096]),
        ("chain: one source into four spectra", None, [256, 1024, 2048, 4096]),
    ):
        together = rate(taps, *sizes)
        yield name, together, "MS/s"
        yield f"{name}, of the spectrum alone", 100 * together / alone, "%"
