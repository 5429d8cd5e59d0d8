# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the spectrum of INPUT and lists its peaks, strongest first, and its noise floor.

Frequencies are in hertz from the centre, and levels in dB relative to full scale. With --averages
there is a list for each spectrum in turn.
"""

import argparse
from pathlib import Path

from .. import distortion, spectrum_averager
from ..lobe import Lobe
from ..results import Curve
from . import options, plots
from .means import Mean
from .output import open_output
from .spectrum_report import SpectrumReport, fields
from .stream import Stream
from .waterfall import ROWS, Waterfall

#: The mean of all frames is put together from stretches this long, so a NaN costs only one.
STRETCH_SAMPLES, STRETCH_FRAMES = 2**22, 16
LEAST_STRETCHES = 16
#: A waterfall's stretches are no longer than this, so a burst is not averaged away.
WATERFALL_SAMPLES = 2**15


def _harmonics(text: str) -> int:
    if not 2 <= options.whole(text) <= 100:
        raise argparse.ArgumentTypeError(f"{text} must be from 2 to 100")
    return options.whole(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    parser.add_argument("--fft-size", type=options.count, default=4096, metavar="N")
    parser.add_argument("--averages", type=options.count, metavar="M", help="default: all frames")
    parser.add_argument(
        "--overlap", type=options.number, metavar="FRACTION", help="default: 0; waterfall: 0.5"
    )
    parser.add_argument("--window", help=f"default: hann, or {distortion.WINDOW} to measure")
    parser.add_argument("--peaks", type=options.count, default=10, metavar="N")
    parser.add_argument(
        "--measure",
        action="store_true",
        help="SNR, SINAD, SFDR, THD and ENOB of the strongest tone",
    )
    parser.add_argument(
        "--harmonics", type=_harmonics, default=10, metavar="N", help="the last in THD (default 10)"
    )
    parser.add_argument(
        "--waterfall",
        type=options.picture,
        nargs="?",
        const=True,
        metavar="PNG",
        help="draw time against frequency, here or in place of the spectrum of --plot",
    )


def _settle_defaults(arguments: argparse.Namespace) -> None:
    if arguments.waterfall is True:
        if not arguments.plot:
            raise ValueError("--waterfall needs a file to draw in: its own, or that of --plot")
        arguments.waterfall, arguments.plot = arguments.plot, None
    if arguments.window is None:
        arguments.window = distortion.WINDOW if arguments.measure else "hann"
    if arguments.overlap is None:
        # Without overlap the window would hide a burst that falls between two frames.
        arguments.overlap = 0.5 if arguments.waterfall and not arguments.averages else 0.0


def _frames_in_a_row(arguments: argparse.Namespace, samples: int | None, hop: int) -> int:
    if arguments.averages:
        return int(arguments.averages)
    if arguments.waterfall:
        return max(1, min(WATERFALL_SAMPLES, samples // ROWS if samples else 2**12) // hop)
    longest = max(STRETCH_SAMPLES // int(arguments.fft_size), STRETCH_FRAMES)
    return max(1, min(longest, samples // hop // LEAST_STRETCHES)) if samples else longest


def _plot(path: Path, title: str, spectrum: Curve) -> None:
    with plots.figure(path) as figure:
        axes = figure.subplots()
        axes.plot(*plots.thinned(spectrum.axis(), spectrum.values), linewidth=0.8)
        axes.set(title=title, xlabel="frequency from the centre", ylabel="dBFS")
        plots.hertz_ticks(axes.xaxis)


def run(arguments: argparse.Namespace) -> None:
    _settle_defaults(arguments)
    stream = Stream(arguments)
    size, averages = arguments.fft_size, arguments.averages
    hop = max(1, size - int(arguments.overlap * size))
    averager = spectrum_averager(
        size,
        _frames_in_a_row(arguments, stream.count, hop),
        arguments.overlap,
        arguments.window,
        decibels=False,
        sample_rate=stream.sample_rate,
        partial=averages is None,
        **stream.block_options,
    )
    waterfall = Waterfall(size, hop) if arguments.waterfall else None
    # A CSV file has one kind of row, and measurements matter more than the bins behind them.
    records_only = arguments.measure and str(arguments.output).lower().endswith(".csv")
    curve = None if records_only else ("frequency", "level")
    with open_output(arguments, stream, fields(arguments), curve) as output:
        lobe = Lobe.of_window(arguments.window, size)
        report = SpectrumReport(arguments, stream, output, lobe, hop)
        watch = waterfall.add if waterfall else None
        mean = Mean(averager.bins(), report.add, each_row=averages is not None, watch=watch)
        stream.graph.connect(stream.source, averager, mean.sink)
        stream.run(averager, mean.sink)
        needed = f"--fft-size {size}" + (f" --averages {averages}" if averages else "")
        mean.close(stream.name, f"too few unbroken samples for {needed}")
        report.close()
    if arguments.plot:
        _plot(arguments.plot, stream.name, report.last)
    if waterfall:
        waterfall.draw(arguments.waterfall, stream.name)
