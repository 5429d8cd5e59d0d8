# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed and latency of the spectrum block in flowgraphs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from gnuradio import blocks, fft, gr

from .. import _blocks
from ..samples import Array
from ..sinks import RowSink
from .flowgraphs import LastRow, flowgraph_seconds
from .spectrum import hann, reference_spectrum
from .timing import (
    Figure,
    Setup,
    check_close,
    link_rate,
    median_seconds,
    random_samples,
    thread_counts,
)


def _streamed(
    setup: Setup, format: str, exponent: int, overlap: float = 0.0, copy: bool = False
) -> Figure:
    size = 2**exponent
    averages = 30 if exponent == 21 else max(64, 2**20 // size)
    hop = size - int(overlap * size)
    # What repeats every hop makes all frames alike, so that every output is known.
    pattern = random_samples(hop, format)
    total = (2**32 if copy else 2**34) // pattern[:1].nbytes if setup.on_gpu else 2**27
    outputs = max(4 if setup.on_gpu else 1, total // (averages * hop))
    total = outputs * averages * hop + size - hop

    source = _blocks.replay_source(np.concatenate([pattern] * max(1, 2**18 // hop)), total, copy)
    block = _blocks.spectrum_averager(
        size, averages, overlap, decibels=False, format=format, **setup._asdict()
    )
    last = LastRow(block.bins(), outputs)
    seconds = flowgraph_seconds(source, block, last)
    name = f"spectrum flowgraph {format} 2^{exponent}"
    name += (f", {overlap:.0%} overlap" if overlap else "") + (", source copies" if copy else "")
    wanted = reference_spectrum(np.concatenate([pattern] * (size // hop)), size)
    check_close(name, last.row, wanted[: block.bins()])
    return name, total / seconds / 1e9, "GS/s"


def in_flowgraph(setup: Setup) -> Iterator[Figure]:
    """From a source that does not copy, as a digitizer that writes by DMA."""
    if setup.on_gpu:
        yield "link, pinned upload", link_rate(setup) / 1e9, "GB/s"
    for format in ("ri16", "cf32"):
        for exponent in range(10, 25) if setup.on_gpu else (10, 12, 16, 21):
            yield _streamed(setup, format, exponent)
    for exponent in (12, 21):
        yield _streamed(setup, "ri8", exponent)
        yield _streamed(setup, "ri16", exponent, overlap=0.75)
        yield _streamed(setup, "ri16", exponent, copy=True)


@contextmanager
def _on_one_core() -> Iterator[None]:
    """Threads that are started meanwhile inherit the core."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _chain_seconds(
    chain: str, size: int, averages: int, total: int, threads: int = 1, copy: bool = True
) -> float:
    """A run of cf32 through "ours", "stock" or "bare", which is the source alone."""
    pattern = random_samples(size, "cf32")
    source = _blocks.replay_source(pattern, total, copy)
    if copy:  # The same buffer for every chain, so that the source costs the same in each.
        source.set_min_output_buffer(0, 2**19)
    if chain == "bare":
        return flowgraph_seconds(source, blocks.null_sink(8))
    stages: list[Any]
    if chain == "ours":
        gain = 1.0
        stages = [
            _blocks.spectrum_averager(
                size, averages, decibels=False, backend="cpu", threads=threads
            )
        ]
    else:
        gain = averages * hann(size).sum() ** 2
        stages = [
            blocks.stream_to_vector(8, size),
            fft.fft_vcc(size, True, hann(size), True, 1),
            blocks.complex_to_mag_squared(size),
            blocks.integrate_ff(averages, size),
        ]
    last = LastRow(size, total // (size * averages))
    seconds = flowgraph_seconds(source, *stages, last)
    check_close(
        f"{chain} 2^{size.bit_length() - 1}", last.row / gain, reference_spectrum(pattern, size)
    )
    return seconds


def against_stock_blocks(setup: Setup) -> Iterator[Figure]:
    """The CPU path beside GNU Radio's own chain on one core, and then on more threads."""
    total, averages = 2**27, 256
    for exponent in (12, 16):
        name = f"spectrum cpu cf32 2^{exponent}"
        run = partial(_chain_seconds, size=2**exponent, averages=averages)
        with _on_one_core():
            # Ours goes first, or it would inherit the stock block's FFTW plan.
            ours, stock, bare = (
                median_seconds(partial(run, chain, total=total), 3)
                for chain in ("ours", "stock", "bare")
            )
        yield f"{name}, one core", total / (ours - bare) / 1e6, "MS/s"
        yield f"{name}, one core, GNU Radio's chain", total / (stock - bare) / 1e6, "MS/s"
        for threads in thread_counts():
            seconds = run("ours", total=total * threads, threads=threads, copy=False)
            yield f"{name}, threads={threads}", total * threads / seconds / 1e6, "MS/s"


class _PacedSource(gr.sync_block):
    """Sends packets of 500 samples in real time, and notes when each went."""

    def __init__(self, rate: float, count: int) -> None:
        gr.sync_block.__init__(self, "paced_source", None, [np.complex64])
        self.packet, self._rate, self._count = random_samples(500, "cf32"), rate, count
        self.sent: list[float] = []

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        if self.nitems_written(0) >= self._count:
            return int(gr.WORK_DONE)
        if self.sent:
            time.sleep(
                max(0, self.sent[0] + self.nitems_written(0) / self._rate - time.monotonic())
            )
        output_items[0][: len(self.packet)] = self.packet
        self.sent.append(time.monotonic())
        return len(self.packet)


def _longest_delay(setup: Setup) -> float:
    """From the packet with an output's last sample to that output, at 250 kS/s."""
    size, averages = 1024, 20
    source, arrived = _PacedSource(250e3, 250_000), list[float]()
    sink = RowSink(size, lambda rows, _: arrived.extend([time.monotonic()] * len(rows)))
    graph = gr.top_block()
    graph.connect(source, _blocks.spectrum_averager(size, averages, **setup._asdict()), sink)
    graph.run()
    last_samples = size * averages * np.arange(1, len(arrived) + 1) - 1
    return float(np.max(arrived - np.array(source.sent)[last_samples // len(source.packet)]))


def response(setup: Setup) -> Iterator[Figure]:
    """Start-up is from the constructor to the first sample read. The first figure includes the
    back end's own start if no other benchmark has run."""
    for size in (2**24, 10**7, 2**21, 2**16, 2**12):
        source = _blocks.replay_source(random_samples(1024, "cf32"), 1024)
        began = time.monotonic()
        block = _blocks.spectrum_averager(size, 30, **setup._asdict())
        graph = gr.top_block()
        graph.connect(source, block, blocks.null_sink(4 * size))
        graph.start()
        while block.samples_read() == 0 and not block.error():
            time.sleep(0.001)
        seconds = time.monotonic() - began
        graph.wait()
        if block.error():
            raise RuntimeError(block.error())
        yield f"spectrum start-up, {size} points", seconds, "s"
    yield "spectrum delay at 250 kS/s, longest", 1e3 * _longest_delay(setup), "ms"
