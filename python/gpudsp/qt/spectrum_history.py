# SPDX-License-Identifier: GPL-3.0-or-later
"""The lower half of spectrum_sink."""

import math
from collections import deque
from typing import Any

import numpy as np
import pyqtgraph

from ..samples import Array
from .picture import Picture, Span, in_view
from .spectrum_axes import Scales, span_of

#: The first bin in view, the end of them, and how many pixels they have.
Columns = tuple[int, int, int]


class _Line:
    """A collector's waterfall line, which remembers its pixels for the latest view."""

    def __init__(self, line: Any) -> None:
        self.begin, self.end, self.gap = line.begin, line.end, line.gap
        self._strips = [line.band, line.detail]
        self._columns: Columns | None = None

    def pixels(self, columns: Columns) -> Array:
        if columns != self._columns:
            first, end, width = self._columns = columns
            edges = first + np.arange(width + 1) * (end - first) // width
            self._pixels: Array = np.empty(width, np.float32)
            for strip in self._strips:
                inside = np.flatnonzero((edges >= strip.first) & (edges <= strip.end))
                if len(inside) > 1:
                    self._pixels[inside[:-1]] = _maxima_between(strip, edges[inside])
        return self._pixels


def _maxima_between(strip: Any, edges: Array) -> Array:
    """From each edge to the next, the maximum of all the strip's stretches that hold those bins."""
    maxima = strip.maxima
    first, last = (
        ((bins - strip.first + 1) * len(maxima) - 1) // (strip.end - strip.first)
        for bins in (edges[:-1], edges[1:] - 1)
    )
    return np.asarray(np.fmax(np.fmax.reduceat(maxima[: last[-1] + 1], first), maxima[last]))


class History(Picture):
    """A waterfall whose lines lie at their true times. `values` is the part in view."""

    def __init__(self, bins: int, seconds: float, scales: Scales) -> None:
        y_axis = ("Time from the latest", "s")
        super().__init__("", scales.x_axis(), y_axis, scales.axis_items(), scales.unit)
        self.setMinimumHeight(140)
        self.view.setBackgroundColor("#d0d0d0")
        self.levels: Span | None = None
        self.gaps = pyqtgraph.ScatterPlotItem(symbol="t2", size=11, pen="w", brush="r")
        self.addItem(self.gaps)
        self._bins, self._seconds, self._scales = bins, seconds, scales
        self._lines: deque[_Line] = deque()
        self._painted: tuple[Span, Span] | None = None

    def add(self, lines: list[Any], retuned: bool, span: Span) -> None:
        if retuned:
            self._lines.clear()
        elif self._lines:
            self._lines.pop()  # It was unfinished, and has come again.
        self._lines.extend(map(_Line, lines))
        while self._lines[0].end < self._lines[-1].end - self._seconds:
            self._lines.popleft()
        self.set_spans(span, (-self._seconds, 0.0))

    def value_at(self, x: float, y: float) -> float:
        if self.values is None or self._painted is None:
            return math.nan
        (left, right), (bottom, top) = self._painted
        if not (left <= x < right and bottom <= y < top):
            return math.nan
        rows, columns = self.values.shape
        row, column = (y - bottom) / (top - bottom) * rows, (x - left) / (right - left) * columns
        return float(self.values[int(row), int(column)])

    def draw(self, *_: object) -> None:
        if self.spans is None:
            return
        x_view, y_view = self.view.viewRange()
        bins, x = in_view(self.spans[0], self._bins, x_view)
        bottom, top = max(y_view[0], -self._seconds), min(y_view[1], 0.0)
        if bottom >= top:
            return
        width, height = self.pixels()
        columns = (bins.start, bins.stop, min(width, bins.stop - bins.start))
        now = self._lines[-1].end
        origin, scale = now + bottom, height / (top - bottom)
        values = np.full((height, columns[2]), np.nan, np.float32)
        for line in self._lines:
            begin, end = (line.begin - origin) * scale, (line.end - origin) * scale
            if end > 0 and begin < height + 0.5:
                first = min(max(round(begin), 0), height - 1)
                rows = values[first : max(round(end), first + 1)]
                np.fmax(rows, line.pixels(columns), out=rows)
        self.values, self._painted = values, (x, (bottom, top))

        shown = self._scales.shown(values)
        self._paint(shown, *self._painted, self.levels or _colour_levels(shown))
        gaps = [line.gap - now for line in self._lines if line.gap is not None]
        inset = (x_view[1] - x_view[0]) / 150
        left = x_view[1] - inset if self.view.xInverted() else x_view[0] + inset
        self.gaps.setData([left] * len(gaps), gaps)


def _colour_levels(shown: Array) -> Span:
    """The lowest hundredth is left out, so that a few deep nulls do not pale the rest."""
    known = shown[~np.isnan(shown)]
    ends = [np.percentile(known[::7], 1), known.max()] if known.size else []
    return span_of(np.array(ends)) or (0.0, 1.0)
