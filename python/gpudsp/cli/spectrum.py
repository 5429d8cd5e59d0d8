# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the spectrum of INPUT and lists its peaks, strongest first, and its noise floor.

Frequencies are in hertz from the centre, and levels in dB relative to full scale, or in dBm with
--calibration. With --averages there is a list for each spectrum in turn.
"""

import argparse
from pathlib import Path

import numpy as np

from .._blocks import spectrum_averager
from .._engines import WindowLobe
from ..results import Curve
from ..samples import Array
from ..sinks import Tags
from . import options, plots
from .jobs import AT_BREAKS, Analysis, Grid, Job, Receive
from .means import Mean
from .options import BlockFlags, flag
from .output import open_output
from .spectrum_report import MEASURING_WINDOW, SpectrumReport, fields, level_unit
from .stream import Stream
from .waterfall import ROWS, Waterfall

#: The mean of all frames is put together from stretches this long, so a NaN costs only one.
STRETCH_SAMPLES, STRETCH_FRAMES = 2**22, 16
LEAST_STRETCHES = 16
#: A waterfall's stretches are no longer than this, so a burst is not averaged away.
WATERFALL_SAMPLES = 2**15
#: Each thread has frames and sums of its own, so by default all have at most this many bins.
THREADS_BINS = 2**25

_HOLDS: dict[str, np.ufunc] = {"max_hold": np.maximum, "min_hold": np.minimum}

FLAGS = BlockFlags(
    spectrum_averager,
    fft_size=flag(options.count, "N"),
    averages=flag(options.count, "M", default=None, note="Default: all."),
    overlap=flag(options.number, "FRACTION", default=None, note="Default: 0; waterfall: 0.5."),
    window=flag(default=None, help=f"Default: hann, or {MEASURING_WINDOW} to measure."),
    averaging=flag(),
    taps_per_channel=flag(options.between(1, 32), "N"),
    excision=flag(options.positive, "RATE", default=None, note="Needs --averages."),
    calibration=flag(options.number, "DBM", default=None),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    FLAGS.add_to(parser)
    parser.add_argument("--peaks", type=options.count, default=10, metavar="N")
    parser.add_argument(
        "--measure",
        action="store_true",
        help="SNR, SINAD, SFDR, THD and ENOB of the strongest tone",
    )
    parser.add_argument(
        "--harmonics",
        type=options.between(2, 100),
        default=10,
        metavar="N",
        help="the last in THD (default 10)",
    )
    parser.add_argument(
        "--waterfall",
        type=options.picture,
        nargs="?",
        const=True,
        metavar="PNG",
        help="draw time against frequency, here or in place of the spectrum of --plot",
    )


def _check_modes(arguments: argparse.Namespace) -> None:
    if arguments.averaging == "exponential" and not arguments.averages:
        raise ValueError("--averaging exponential needs --averages, which sets its time constant")
    if arguments.excision and not arguments.averages:
        raise ValueError("--excision judges each spectrum by its frames, so it needs --averages")
    if arguments.measure and (arguments.excision or arguments.averaging in _HOLDS):
        raise ValueError("--measure needs a mean of all the power, without a hold or --excision")


def _fill_in_defaults(arguments: argparse.Namespace) -> None:
    if arguments.waterfall is True:
        if not arguments.plot:
            raise ValueError("--waterfall needs a file to draw in: its own, or that of --plot")
        arguments.waterfall, arguments.plot = arguments.plot, None
    if arguments.window is None:
        arguments.window = MEASURING_WINDOW if arguments.measure else "hann"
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


def _plot(path: Path, title: str, spectrum: Curve, unit: str) -> None:
    with plots.figure(path) as figure:
        axes = figure.subplots()
        axes.plot(*plots.thinned(spectrum.axis(), spectrum.values), linewidth=0.8)
        axes.set(title=title, xlabel="frequency from the centre", ylabel=unit)
        plots.hertz_ticks(axes.xaxis)


def _open(arguments: argparse.Namespace) -> Stream:
    _check_modes(arguments)
    _fill_in_defaults(arguments)
    stream = Stream(arguments, most_threads=THREADS_BINS // arguments.fft_size)
    arguments.hop = max(1, arguments.fft_size - int(arguments.overlap * arguments.fft_size))
    arguments.row_frames = _frames_in_a_row(arguments, stream.count, arguments.hop)
    return stream


def _grid(arguments: argparse.Namespace, stream: Stream) -> Grid:
    """Whole rows, unless a row that is shown remembers those before it."""
    if arguments.averaging != "linear" and (arguments.averages or arguments.waterfall):
        return AT_BREAKS
    frame = arguments.fft_size * arguments.taps_per_channel
    return Grid(arguments.row_frames * arguments.hop, frame - arguments.hop)


def _analysis(arguments: argparse.Namespace, stream: Stream) -> Analysis:
    averager = spectrum_averager(
        **FLAGS.settings(arguments) | {"averages": arguments.row_frames},
        decibels=False,
        partial=arguments.averages is None,
        **stream.block_options,
    )

    def analyse(receive: Receive) -> int:
        def add(rows: Array, tags: list[Tags]) -> None:
            for row, about in zip(rows, tags, strict=True):
                receive({**about, "row": row})

        stream.on_rows(averager, averager.bins(), add)
        return stream.run(averager)

    return analyse


def _report(arguments: argparse.Namespace, stream: Stream, analyse: Analysis) -> None:
    size, averages, taps = arguments.fft_size, arguments.averages, arguments.taps_per_channel
    waterfall = Waterfall(size, arguments.hop) if arguments.waterfall else None
    # A CSV file has one kind of row, and measurements matter more than the bins behind them.
    records_only = arguments.measure and str(arguments.output).lower().endswith(".csv")
    curve = None if records_only else ("frequency", "level")
    with open_output(arguments, stream, fields(arguments), curve) as output:
        lobe = WindowLobe(arguments.window, size, taps)
        report = SpectrumReport(arguments, stream, output, lobe, arguments.hop)
        watch = waterfall.add if waterfall else None
        mean = Mean(report.add, averages is not None, watch, _HOLDS.get(arguments.averaging))
        analyse(lambda found: mean.add(found.pop("row")[None], [found]))
        needed = f"--fft-size {size}" + (f" --averages {averages}" if averages else "")
        needed += f" --taps-per-channel {taps}" if taps > 1 else ""
        mean.close(stream.name, f"too few unbroken samples for {needed}")
        report.close()
    if arguments.plot:
        _plot(arguments.plot, stream.name, report.last, level_unit(arguments))
    if waterfall:
        waterfall.draw(arguments.waterfall, stream.name, unit=level_unit(arguments))


JOB = Job(_analysis, _report, fields, _grid, _open)
run = JOB.run
