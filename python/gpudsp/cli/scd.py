# SPDX-License-Identifier: GPL-3.0-or-later
"""Averages the alpha profile of INPUT and lists its cycle frequencies, strongest first.

alpha is in hertz. strength is a peak's height above the floor around it, with 1 for the maximum.
A symbol rate is such a peak; with --conjugate, so is twice the carrier of BPSK or AM.
Real input is made analytic first.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, fft
from gnuradio import filter as filters

from .. import spectral_correlation
from ..cycles import Cycle, find_cycles
from ..samples import Array, is_complex
from ..sinks import RowSink, Tags
from . import options, plots
from .report import Report
from .stream import Stream

#: The negative frequencies fall by over 50 dB, except within 0.7% of the rate from the band's ends.
HILBERT_TAPS = 255
PLOTTED_FREQUENCIES, PLOTTED_ALPHAS = 128, 1024


class Mean:
    """The mean of the rows that reach `sink`, without those that a NaN has spoilt."""

    def __init__(self, size: int) -> None:
        self.sink = RowSink(size, self._add)
        self.used = self.spoilt = 0
        self._total = np.zeros(size)

    def _add(self, rows: Array, tags: list[Tags]) -> None:
        sound = np.isfinite(rows).all(axis=1)
        self._total += rows[sound].sum(axis=0, dtype=np.float64)
        self.used += int(sound.sum())
        self.spoilt += int((~sound).sum())

    def value(self) -> Array:
        return self._total / self.used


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


def _measure(stream: Stream, arguments: argparse.Namespace) -> tuple[Array, Array | None]:
    """The mean profile and, for a plot, the mean surface."""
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
    means = [Mean(size) for size in (analyser.profile_size(), rows * columns) if size]
    front = _to_analytic(stream.format) if real else []
    stream.graph.connect(stream.source, *front, analyser)
    for port, mean in enumerate(means):
        stream.graph.connect((analyser, port), mean.sink)
    stream.run(analyser, *(mean.sink for mean in means))

    profile = means[0]
    if profile.used + profile.spoilt == 0:
        raise ValueError(
            f"{stream.name}: fewer than the {(frames + 3) * channels // 4} samples that"
            f" --channels {channels} --frames {frames} need"
        )
    if profile.used == 0:
        raise ValueError(f"{stream.name}: every window holds a NaN or an infinity")
    if profile.spoilt:
        warnings.warn(f"windows left out for a NaN or an infinity: {profile.spoilt}", stacklevel=1)
    return profile.value(), means[1].value().reshape(rows, columns) if arguments.plot else None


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
    profile, surface = _measure(stream, arguments)
    cycles = find_cycles(profile, arguments.frames, arguments.conjugate)
    if not is_complex(stream.format):
        # What the Hilbert filter leaves real, around 0 Hz, has a conjugate cycle of its own.
        cycles = [cycle for cycle in cycles if abs(cycle.alpha) * len(profile) > 2]
    report = Report(arguments.json, {"alpha": ".1f", "strength": ".4f"})
    del cycles[arguments.peaks :]
    for cycle in cycles:
        report.add({"alpha": cycle.alpha * stream.sample_rate, "strength": cycle.strength})
    report.close()
    if surface is not None:
        _plot(arguments.plot, stream, profile, surface, cycles, arguments.conjugate)
