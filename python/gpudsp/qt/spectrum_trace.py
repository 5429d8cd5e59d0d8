# SPDX-License-Identifier: GPL-3.0-or-later
"""The upper half of spectrum_sink."""

import numpy as np
import pyqtgraph

from ..samples import Array
from .picture import Plot, Span, in_view, label_axis, pooled, with_margin
from .spectrum_axes import Scales, span_of

#: Each curve's colour, and which bin it shows where several share a pixel.
CURVES: dict[str, tuple[str, np.ufunc]] = {
    "Min hold": ("#2ca02c", np.fmin),
    "Max hold": ("#e8710a", np.fmax),
    "Level": ("#1040c0", np.fmax),
}


class Trace(Plot):
    """A spectrum and its holds. `spectra` has their bins, under the names of CURVES."""

    def __init__(self, title: str, scales: Scales) -> None:
        # pyqtgraph would put a prefix before a unit such as dB.
        level = f"Level ({scales.unit})" if scales.unit else "Level"
        super().__init__(title, scales.x_axis(), (level, ""), scales.axis_items())
        self.setMinimumHeight(180)
        self.getAxis("left").enableAutoSIPrefix(False)
        if scales.rest_frequency:
            self.showAxis("top")
            label_axis(self.getAxis("top"), "Frequency", "Hz")
        self.view.setMouseEnabled(y=False)
        self.spectra: dict[str, Array] = {}
        self.span: Span | None = None
        self.levels: Span | None = None
        self._scales = scales
        self.spread = pyqtgraph.PlotCurveItem(pen=pyqtgraph.mkPen("#c3d4f2", width=2))
        self.curves = {name: pyqtgraph.PlotCurveItem(pen=pen) for name, (pen, _) in CURVES.items()}
        self.missing = pyqtgraph.PlotCurveItem(pen="r")
        for item in (self.spread, *self.curves.values(), self.missing):
            self.addItem(item)
        self.view.sigXRangeChanged.connect(self.draw)
        self.view.sigResized.connect(self.draw)

    def set_span(self, span: Span) -> None:
        """The user's zoom stays until the span changes."""
        if span != self.span:
            self.span = span
            low, high = with_margin(span)
            step = (span[1] - span[0]) / len(self.spectra["Level"])
            self.view.setLimits(xMin=low, xMax=high, minXRange=step)
            self.view.setXRange(low, high, padding=0)

    def bins_in_view(self) -> tuple[slice, Span]:
        assert self.span
        return in_view(self.span, len(self.spectra["Level"]), self.view.viewRange()[0])

    def draw(self, *_: object) -> None:
        if self.span is None:
            return
        bins, (left, right) = self.bins_in_view()
        count = bins.stop - bins.start
        width = min(self.pixels()[0], count)
        edges = left + (right - left) * (np.arange(width + 1) * count // width) / count
        middles = (edges[:-1] + edges[1:]) / 2

        shown = {}
        for name, curve in self.curves.items():
            if name in self.spectra and curve.isVisible():
                values = pooled(self.spectra[name][bins], width, by=CURVES[name][1])
                shown[name] = self._scales.shown(values)
                # Steps, as a line through points would not show a bin between two missing ones.
                curve.setData(edges.repeat(2)[1:-1], shown[name].repeat(2), connect="finite")
            else:
                curve.clear()

        latest = self.spectra["Level"][bins]
        lowest = self._scales.shown(pooled(latest, width, by=np.fmin))
        lacking = np.isnan(self._scales.shown(pooled(latest, width, by=np.minimum)))
        low, high = self._scale_to(span_of(lowest, *shown.values()))
        spread = shown["Level"] > lowest
        _strokes(self.spread, middles[spread], lowest[spread], shown["Level"][spread])
        _strokes(self.missing, middles[lacking], low, low + (high - low) / 40)

    def _scale_to(self, needed: Span | None) -> Span:
        """An automatic scale stays while the curves fit it and fill half of it."""
        low, high = self.view.viewRange()[1]
        if self.levels:
            low, high = self.levels
        elif needed:
            size = needed[1] - needed[0]
            if needed[0] < low or needed[1] > high or size < (high - low) / 2:
                low, high = needed[0] - size / 10, needed[1] + size / 10
        self.view.setYRange(low, high, padding=0)
        return low, high


def _strokes(
    curve: pyqtgraph.PlotCurveItem, x: Array, low: Array | float, high: Array | float
) -> None:
    y = np.empty((len(x), 2))
    y[:, 0], y[:, 1] = low, high
    curve.setData(x.repeat(2), y.ravel(), connect="pairs")
