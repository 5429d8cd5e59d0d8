# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the spectrum of INPUT and lists its peaks, strongest first.

Frequencies are in hertz from the centre, and levels in dB relative to full scale. With --averages
there is a list for each spectrum in turn.
"""

import argparse
from pathlib import Path

import numpy as np

from .. import spectrum_averager
from ..peaks import strongest_peaks
from ..results import Curve
from ..samples import Array, is_complex
from ..sinks import Tags
from . import options, plots
from .means import Mean
from .output import ROW_FIELDS, Field, describe_row, open_output
from .stream import Stream

#: The mean of all frames is put together from stretches this long, so a NaN costs only one.
STRETCH_SAMPLES, STRETCH_FRAMES = 2**22, 16

FIELDS = {"frequency": Field("Hz", ".1f"), "level": Field("dBFS", ".2f")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    parser.add_argument("--fft-size", type=options.count, default=4096, metavar="N")
    parser.add_argument("--averages", type=options.count, metavar="M", help="default: all frames")
    parser.add_argument("--overlap", type=options.number, default=0.0, metavar="FRACTION")
    parser.add_argument("--window", default="hann")
    parser.add_argument("--peaks", type=options.count, default=10, metavar="N")


def _plot(path: Path, title: str, spectrum: Curve) -> None:
    with plots.figure(path) as figure:
        axes = figure.subplots()
        axes.plot(*plots.thinned(spectrum.axis(), spectrum.values), linewidth=0.8)
        axes.set(title=title, xlabel="frequency from the centre", ylabel="dBFS")
        plots.hertz_ticks(axes.xaxis)


def run(arguments: argparse.Namespace) -> None:
    stream = Stream(arguments)
    size, averages = arguments.fft_size, arguments.averages
    averager = spectrum_averager(
        size,
        averages or max(STRETCH_SAMPLES // size, STRETCH_FRAMES),
        arguments.overlap,
        arguments.window,
        decibels=False,
        sample_rate=stream.sample_rate,
        partial=averages is None,
        **stream.block_options,
    )
    fields = FIELDS | ROW_FIELDS | ({"sample": Field("", "12d")} if averages else {})
    last: list[Curve] = []
    with open_output(arguments, stream, fields, curve=("frequency", "level")) as output:

        def report(power: Array, tags: Tags) -> None:
            levels = (10 * np.log10(np.maximum(power, 1e-30))).astype(np.float32)
            first, step = tags["frequency_axis"]
            first -= tags.get("rx_freq", 0.0)
            about = describe_row(tags, stream)
            last[:] = [Curve(first, step, levels, about | {"frames": tags["frames"]})]
            output.add_curve(last[0])
            for at, level in strongest_peaks(levels, arguments.peaks, is_complex(stream.format)):
                output.add({"frequency": first + at * step, "level": level, **about})

        mean = Mean(averager.bins(), report, each_row=averages is not None)
        stream.graph.connect(stream.source, averager, mean.sink)
        stream.run(averager, mean.sink)
        needed = f"--fft-size {size}" + (f" --averages {averages}" if averages else "")
        mean.close(stream.name, f"too few unbroken samples for {needed}")
    if arguments.plot:
        _plot(arguments.plot, stream.name, last[0])
