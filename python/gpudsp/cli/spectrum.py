# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the spectrum of INPUT and lists its peaks, strongest first.

Frequencies are in hertz from the centre, and levels in dB relative to full scale.
"""

import argparse

import numpy as np

from .. import spectrum_averager
from ..peaks import strongest_peaks
from ..samples import Array, is_complex
from ..sinks import RowSink, Tags
from . import options, plots
from .report import Report
from .stream import Stream

ALL_FRAMES = 2**38


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    parser.add_argument("--fft-size", type=options.count, default=4096, metavar="N")
    parser.add_argument("--averages", type=options.count, metavar="M", help="default: all frames")
    parser.add_argument("--overlap", type=options.number, default=0.0, metavar="FRACTION")
    parser.add_argument("--window", default="hann")
    parser.add_argument("--peaks", type=options.count, default=10, metavar="N")


def run(arguments: argparse.Namespace) -> None:
    stream = Stream(arguments)
    averager = spectrum_averager(
        arguments.fft_size,
        arguments.averages or ALL_FRAMES,
        arguments.overlap,
        arguments.window,
        decibels=False,
        sample_rate=stream.sample_rate,
        partial=True,
        **stream.block_options,
    )
    total, frames = np.zeros(averager.bins()), 0

    def add(rows: Array, tags: list[Tags]) -> None:
        nonlocal total, frames
        weights = np.array([row["frames"] for row in tags])
        total += weights @ rows
        frames += weights.sum()

    sink = RowSink(averager.bins(), add)
    stream.graph.connect(stream.source, averager, sink)
    stream.run(averager, sink)
    if frames == 0:
        raise ValueError(f"{stream.name}: fewer samples than --fft-size {arguments.fft_size}")
    levels = 10 * np.log10(np.maximum(total / frames, 1e-30))
    step = stream.sample_rate / arguments.fft_size
    first = -(arguments.fft_size // 2) * step if is_complex(stream.format) else 0.0
    report = Report(arguments.json, {"frequency": ".1f", "level": ".2f"})
    for position, level in strongest_peaks(levels, arguments.peaks, is_complex(stream.format)):
        report.add({"frequency": first + position * step, "level": level})
    report.close()
    if arguments.plot:
        with plots.figure(arguments.plot) as figure:
            axes = figure.subplots()
            axes.plot(*plots.thinned(first + step * np.arange(len(levels)), levels), linewidth=0.8)
            axes.set(title=stream.name, ylabel="dBFS")
            plots.hertz_ticks(axes.xaxis)
