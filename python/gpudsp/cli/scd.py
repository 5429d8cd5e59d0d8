# SPDX-License-Identifier: GPL-3.0-or-later
"""Lists the significant cycle frequencies of INPUT, strongest first.

alpha is in hertz. strength is the spectral correlation there, with 1 for the spectrum's highest
level, and margin is in dB over the threshold. A symbol rate is such a frequency; with --conjugate,
so is twice the carrier of BPSK or AM. Real input is made analytic first.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, fft
from gnuradio import filter as filters

from .. import cycle_detector, spectral_correlation
from ..results import Curve, Record
from ..samples import Array, is_complex
from ..sinks import Tags
from . import options, plots
from .means import Mean
from .output import ROW_FIELDS, Field, describe_row, open_output
from .stream import Stream

#: The negative frequencies fall by over 50 dB, except within 0.7% of the rate from the band's ends.
HILBERT_TAPS = 255
PLOTTED_FREQUENCIES, PLOTTED_ALPHAS = 128, 1024
SHORTEST_WINDOW, ALL_WINDOWS = 1024, 2**38

FIELDS = {
    "alpha": Field("Hz", ".1f"),
    "strength": Field("", ".4f"),
    "margin": Field("dB", ".1f"),
} | ROW_FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    count = options.count
    parser.add_argument("--channels", type=count, default=256, metavar="C", help="default 256")
    parser.add_argument("--frames", type=count, default=32, metavar="P", help="default 32")
    parser.add_argument("--conjugate", action="store_true", help="correlate x with x, not with x*")
    parser.add_argument(
        "--method", choices=["fam", "ssca"], default="fam", help="for --plot and -o (default fam)"
    )
    parser.add_argument("--averages", type=count, metavar="M", help="windows a list (default: all)")
    parser.add_argument(
        "--false-alarm-rate",
        type=options.positive,
        default=1e-3,
        metavar="RATE",
        help="false cycle frequencies in a list (default 1e-3)",
    )
    parser.add_argument("--peaks", type=count, default=10, metavar="N", help="default 10")


def _to_analytic(format: str) -> list[Any]:
    """The blocks that turn real samples of `format` into a complex stream."""
    hilbert = filters.hilbert_fc(HILBERT_TAPS, fft.window.WIN_HAMMING)
    if format == "ri16":
        return [blocks.short_to_float(1, 2**15), hilbert]
    if format == "ri8":
        return [blocks.char_to_float(1, 2**7), hilbert]
    return [hilbert]


def _measure(
    stream: Stream, arguments: argparse.Namespace, report: Callable[[Record], None]
) -> list[Curve]:
    """Reports cycle frequencies as they are found, and returns the mean profile of each tuning.

    For a plot, each has its mean surface as an extra."""
    channels, frames = arguments.channels, arguments.frames
    overhang = 3 * channels // 4 if arguments.method == "fam" else channels - 1
    needed = max(channels * frames // 4 + overhang, SHORTEST_WINDOW)
    too_few = f"fewer than the {needed} samples that --channels {channels} --frames {frames} need"
    resolved = 2 * channels if arguments.method == "fam" else channels
    rows = min(resolved, PLOTTED_FREQUENCIES) if arguments.plot else 0
    columns = min(channels * frames // 2, PLOTTED_ALPHAS) if arguments.plot else 0
    real = not is_complex(stream.format)
    analyser = spectral_correlation(
        channels,
        frames,
        conjugate=arguments.conjugate,
        method=arguments.method,
        frequency_bins=rows,
        alpha_bins=columns,
        sample_rate=stream.sample_rate,
        **stream.block_options | ({"format": "cf32"} if real else {}),
    )
    profiles: list[tuple[Array, Tags]] = []
    surfaces: list[Array] = []
    means = [Mean(analyser.profile_size(), lambda *profile: profiles.append(profile))]
    if arguments.plot:
        means.append(Mean(rows * columns, lambda surface, _: surfaces.append(surface)))
    front = _to_analytic(stream.format) if real else []
    stream.graph.connect(stream.source, *front, analyser)
    for port, mean in enumerate(means):
        stream.graph.connect((analyser, port), mean.sink)
    detector = cycle_detector(
        stream.sample_rate,
        max(channels * frames // 4, SHORTEST_WINDOW),
        arguments.averages or ALL_WINDOWS,
        arguments.conjugate,
        arguments.false_alarm_rate,
        **stream.block_options,
    )
    if stream.count is not None and stream.count < needed:
        raise ValueError(f"{stream.name}: {too_few}")
    cycles = stream.listen(detector, "cycles", report)
    stream.run(detector, cycles, analyser, *(mean.sink for mean in means))
    for mean in means:
        mean.close(stream.name, too_few)

    curves = []
    for index, (profile, tags) in enumerate(profiles):
        extras = {"surface": surfaces[index].reshape(rows, columns)} if surfaces else {}
        first, step = tags["alpha_axis"]
        curves.append(Curve(first, step, profile, describe_row(tags, stream), extras))
    return curves


def _decibels(values: Array) -> Array:
    return np.asarray(10 * np.log10(np.maximum(values, max(1e-7 * values.max(), 1e-38))))


def _plot(path: Path, title: str, profile: Curve, cycles: list[float], conjugate: bool) -> None:
    rate, alphas, levels = -profile.first, profile.axis(), _decibels(profile.values)
    with plots.figure(path, height=7) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        image = above.imshow(
            _decibels(profile.extras["surface"]),
            extent=(-rate, rate, -rate / 2, rate / 2),
            origin="lower",
            aspect="auto",
            vmin=levels.max() - 40,
        )
        figure.colorbar(image, label="|S| (dB)")
        above.set(title=title, ylabel="frequency")
        below.plot(*plots.thinned(alphas, levels), linewidth=0.8)
        for alpha in cycles[:5]:
            at = (alpha, np.interp(alpha, alphas, levels))
            below.plot(*at, "v", color="C3", markersize=4)
            below.annotate(f"{at[0]:.6g}", at, (4, 3), textcoords="offset points", fontsize=8)
        below.set(xlabel="cycle frequency", ylabel="largest |S| (dB)")
        below.set_xlim(-rate if conjugate else 0, rate)
        plots.hertz_ticks(above.yaxis)
        plots.hertz_ticks(below.xaxis)


def run(arguments: argparse.Namespace) -> None:
    stream = Stream(arguments)
    fields = FIELDS | ({"sample": Field("", "12d")} if arguments.averages else {})
    latest: list[Record] = []
    with open_output(arguments, stream, fields, curve=("alpha", "magnitude")) as output:

        def report(found: Record) -> None:
            cycle = {field: found.get(field) for field in fields}
            cycle["sample"] = stream.start + found["sample"]
            if latest and latest[0]["sample"] != cycle["sample"]:
                latest.clear()
            if len(latest) < arguments.peaks:
                latest.append(cycle)
                output.add(cycle)

        profiles = _measure(stream, arguments, report)
        for profile in profiles:
            output.add_curve(profile)
    if arguments.plot:
        last = profiles[-1]
        cycles = [cycle["alpha"] for cycle in latest if cycle["sample"] >= last.about["sample"]]
        _plot(arguments.plot, stream.name, last, cycles, arguments.conjugate)
