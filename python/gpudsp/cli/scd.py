# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the alpha profile of INPUT and lists its cycle frequencies, strongest first.

alpha is in hertz. strength is a peak's height above the floor around it, with 1 for the maximum.
A symbol rate is such a peak; with --conjugate, so is twice the carrier of BPSK or AM.
Real input is made analytic first.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, fft
from gnuradio import filter as filters

from .. import spectral_correlation
from ..cycles import Cycle, find_cycles
from ..results import Curve
from ..samples import Array, is_complex
from ..sinks import Tags
from . import options, plots
from .means import Mean
from .output import ROW_FIELDS, Field, describe_row, open_output
from .stream import Stream

#: The negative frequencies fall by over 50 dB, except within 0.7% of the rate from the band's ends.
HILBERT_TAPS = 255
PLOTTED_FREQUENCIES, PLOTTED_ALPHAS = 128, 1024

FIELDS = {"alpha": Field("Hz", ".1f"), "strength": Field("", ".4f")} | ROW_FIELDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    count = options.count
    parser.add_argument("--channels", type=count, default=256, metavar="C", help="default 256")
    parser.add_argument("--frames", type=count, default=32, metavar="P", help="default 32")
    parser.add_argument("--conjugate", action="store_true", help="correlate x with x, not with x*")
    parser.add_argument("--peaks", type=count, default=10, metavar="N", help="default 10")


def _to_analytic(format: str) -> list[Any]:
    """The blocks that turn real samples of `format` into a complex stream."""
    hilbert = filters.hilbert_fc(HILBERT_TAPS, fft.window.WIN_HAMMING)
    if format == "ri16":
        return [blocks.short_to_float(1, 2**15), hilbert]
    if format == "ri8":
        return [blocks.char_to_float(1, 2**7), hilbert]
    return [hilbert]


def _measure(stream: Stream, arguments: argparse.Namespace) -> list[Curve]:
    """The mean profile of each tuning. For a plot, each has its mean surface as an extra."""
    channels, frames = arguments.channels, arguments.frames
    rows = min(2 * channels, PLOTTED_FREQUENCIES) if arguments.plot else 0
    columns = min(channels * frames // 2, PLOTTED_ALPHAS) if arguments.plot else 0
    real = not is_complex(stream.format)
    analyser = spectral_correlation(
        channels,
        frames,
        conjugate=arguments.conjugate,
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
    stream.run(analyser, *(mean.sink for mean in means))
    needed = f"{(frames + 3) * channels // 4} samples that --channels {channels} --frames {frames}"
    for mean in means:
        mean.close(stream.name, f"fewer than the {needed} need")

    curves = []
    for index, (profile, tags) in enumerate(profiles):
        extras = {"surface": surfaces[index].reshape(rows, columns)} if surfaces else {}
        first, step = tags["alpha_axis"]
        curves.append(Curve(first, step, profile, describe_row(tags, stream), extras))
    return curves


def _decibels(values: Array) -> Array:
    return np.asarray(10 * np.log10(np.maximum(values, max(1e-7 * values.max(), 1e-38))))


def _plot(
    path: Path, stream: Stream, profile: Array, surface: Array, cycles: list[Cycle], conjugate: bool
) -> None:
    rate, levels = stream.sample_rate, _decibels(profile)
    alphas = np.linspace(-rate, rate, len(profile), endpoint=False)
    with plots.figure(path, height=7) as figure:
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        image = above.imshow(
            _decibels(surface),
            extent=(-rate, rate, -rate / 2, rate / 2),
            origin="lower",
            aspect="auto",
            vmin=levels.max() - 40,
        )
        figure.colorbar(image, label="|S| (dB)")
        above.set(title=stream.name, ylabel="frequency")
        below.plot(*plots.thinned(alphas, levels), linewidth=0.8)
        for cycle in cycles[:5]:
            at = (cycle.alpha * rate, levels[round((cycle.alpha + 1) * len(levels) / 2)])
            below.plot(*at, "v", color="C3", markersize=4)
            below.annotate(f"{at[0]:.6g}", at, (4, 3), textcoords="offset points", fontsize=8)
        below.set(xlabel="cycle frequency", ylabel="largest |S| (dB)")
        below.set_xlim(-rate if conjugate else 0, rate)
        plots.hertz_ticks(above.yaxis)
        plots.hertz_ticks(below.xaxis)


def run(arguments: argparse.Namespace) -> None:
    stream = Stream(arguments)
    with open_output(arguments, stream, FIELDS, curve=("alpha", "magnitude")) as output:
        for curve in _measure(stream, arguments):
            output.add_curve(curve)
            cycles = find_cycles(curve.values, arguments.frames, arguments.conjugate)
            if not is_complex(stream.format):
                # What the Hilbert filter leaves real, around 0 Hz, has a conjugate cycle too.
                cycles = [cycle for cycle in cycles if abs(cycle.alpha) * len(curve.values) > 2]
            del cycles[arguments.peaks :]
            for alpha, strength in cycles:
                output.add({"alpha": -curve.first * alpha, "strength": strength, **curve.about})
    if arguments.plot:
        surface = curve.extras["surface"]
        _plot(arguments.plot, stream, curve.values, surface, cycles, arguments.conjugate)
