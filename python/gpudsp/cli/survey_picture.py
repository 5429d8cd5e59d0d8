# SPDX-License-Identifier: GPL-3.0-or-later
"""A picture of how much of the time each frequency was in use, in fixed memory."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..functions.modulations import Signal
from ..results import Record
from ..samples import Array
from ..survey.emitter import Span
from ..survey.grouping import OTHERS
from ..survey.looks import Look
from . import plots
from .stream import Stream

#: Fewer than the axes have pixels, so that drawing drops no cell.
ROWS, COLUMNS = 360, 400
#: Percent. Whatever was on at all is drawn at this or more.
_LEAST = 0.01
#: Names that fit side by side.
_NAMES = 55
#: A sweep's tuning that has more columns shows its centre as not observed.
_FEWEST_BESIDE_A_CENTRE = 16


def _percent(busy: Array, observed: Array) -> Array:
    """NaN where nothing was observed."""
    with np.errstate(invalid="ignore", divide="ignore"):
        share = np.where(observed > 0, 100 * busy / observed, np.nan)
    return np.where(share > 0, np.clip(share, _LEAST, 100), share)


class Occupancy:
    """Cells hold the seconds that were busy and observed. They double when the picture is full."""

    def __init__(self, stream: Stream, band: Span) -> None:
        self._title = stream.name
        self._low, self._high = band
        self._is_tuned = stream.center_frequency is not None
        self._cells = np.zeros((2, ROWS, COLUMNS))
        self._cell_seconds = 64 / stream.sample_rate
        self._end = 0.0

    def add(self, signal: Signal, look: Look) -> None:
        centre, half = signal["center_frequency"], signal["bandwidth"] / 2
        band = max(centre - half, look.tuning.low), min(centre + half, look.tuning.high)
        end = signal["start"] + signal["count"]
        self._fill(0, look.seconds_to(signal["start"]), look.seconds_to(end), *band)

    def observe(self, look: Look) -> None:
        low, high, hidden = look.tuning.low, look.tuning.high, look.tuning.widest_hidden
        self._fill(1, look.began, look.ended, low, high)
        if hidden and self._column(high) - self._column(low) > _FEWEST_BESIDE_A_CENTRE:
            centre = (low + high) / 2
            self._fill(1, look.began, look.ended, centre - hidden / 2, centre + hidden / 2, -1)

    def _fill(
        self, plane: int, begin: float, end: float, low: float, high: float, sign: int = 1
    ) -> None:
        self._end = max(self._end, end)
        while end > ROWS * self._cell_seconds:
            halved = self._cells[:, ::2] + self._cells[:, 1::2]
            self._cells = np.concatenate([halved, np.zeros_like(halved)], axis=1)
            self._cell_seconds *= 2
        first, last = max(int(begin / self._cell_seconds), 0), math.ceil(end / self._cell_seconds)
        seconds = np.diff(np.clip(np.arange(first, last + 1) * self._cell_seconds, begin, end))
        left, right = (self._column(hertz) for hertz in (low, high))
        if right >= 0:
            self._cells[plane, first:last, max(left, 0) : right + 1] += sign * seconds[:, None]

    def _column(self, hertz: float) -> int:
        return math.floor((hertz - self._low) / (self._high - self._low) * COLUMNS)

    def draw(self, path: Path, emitters: Sequence[Record]) -> None:
        from matplotlib import colormaps
        from matplotlib.colors import LogNorm

        rows = math.ceil(self._end / self._cell_seconds)
        busy, observed = self._cells[:, :rows]
        colours = colormaps["viridis_r"].with_extremes(under="white", bad="0.8")
        with plots.figure(path, height=8.5) as figure:
            above, below = figure.subplots(2, sharex=True, height_ratios=(1, 2.6))
            self._draw_totals(above, _percent(np.minimum(busy, observed).sum(0), observed.sum(0)))
            self._name(above, emitters)
            image = below.imshow(
                np.maximum(_percent(busy, observed), _LEAST / 10),
                extent=(self._low, self._high, rows * self._cell_seconds, 0),
                aspect="auto",
                interpolation="nearest",
                cmap=colours,
                norm=LogNorm(_LEAST * 0.999, 100),
            )
            tuned = "frequency" if self._is_tuned else "frequency from the centre"
            below.set(xlabel=tuned, ylabel="seconds from the start", xlim=(self._low, self._high))
            below.set_ylim(self._end, np.flatnonzero(observed.any(1))[0] * self._cell_seconds)
            plots.hertz_ticks(below.xaxis)
            below.locator_params(axis="x", nbins=6)
            label = "% of the time in use (white: free, grey: not observed)"
            figure.colorbar(image, ax=below, label=label, fraction=0.03, pad=0.02, format="%g")
            figure.suptitle(self._title if len(self._title) < 90 else f"{self._title[:87]}...")

    def _draw_totals(self, axes: Any, percent: Array) -> None:
        edges, floor = np.linspace(self._low, self._high, COLUMNS + 1), _LEAST / 2
        axes.stairs(np.where(np.isnan(percent), 150, floor), edges, fill=True, color="0.8")
        axes.stairs(np.fmax(percent, floor), edges, fill=True, color="tab:blue")
        axes.set(yscale="log", ylim=(floor * 1.1, 150), ylabel="% of the time in use")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(axis="y", alpha=0.3)

    def _name(self, axes: Any, emitters: Sequence[Record]) -> None:
        """What is new comes first, then what is busiest. A name that finds no room is left out."""
        room, named = (self._high - self._low) / _NAMES, [-math.inf]
        ranked = sorted(emitters, key=lambda each: (not each.get("new"), -each["duty_cycle"]))
        for emitter in ranked:
            centre, is_new = emitter["center_frequency"], emitter.get("new")
            if emitter["label"] == OTHERS or not self._low <= centre <= self._high:
                continue
            style = {"color": "tab:red" if is_new else "black", "clip_on": False}
            style["transform"] = axes.get_xaxis_transform()
            axes.plot(centre, 1.03, "v", markersize=3, **style)
            if min(abs(centre - other) for other in named) > room:
                named.append(centre)
                name = emitter["label"][:16] + " (new)" * bool(is_new)
                axes.text(
                    centre, 1.08, name, rotation=90, ha="center", va="bottom", size=9, **style
                )
