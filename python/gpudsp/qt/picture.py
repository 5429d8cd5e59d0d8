# SPDX-License-Identifier: GPL-3.0-or-later
"""The widget that the picture sinks share."""

from collections.abc import Callable

import numpy as np
from PyQt5 import QtCore, QtWidgets

# isort: split
# pyqtgraph uses whichever Qt binding is already imported, and GNU Radio's is PyQt5.
import pyqtgraph

from ..samples import Array

Span = tuple[float, float]
_REFRESH_MILLISECONDS = 100
_MARGIN = 0.01  # Of the picture, on each side: the axes would cover its outermost pixels.


def refresh_timer(widget: QtWidgets.QWidget, refresh: Callable[[], None]) -> None:
    """Calls `refresh` in Qt's thread, the only one that may draw, as long as `widget` lives."""
    timer = QtCore.QTimer(widget)
    timer.timeout.connect(refresh)
    timer.start(_REFRESH_MILLISECONDS)


def pooled(values: Array, most: int, axis: int) -> Array:
    """At most `most` values along `axis`, each the maximum of its stretch."""
    size = values.shape[axis]
    if size <= most:
        return values
    return np.asarray(np.fmax.reduceat(values, np.arange(most) * size // most, axis=axis))


def _in_view(span: Span, size: int, view: Span) -> tuple[slice, Span]:
    """Of `size` cells that fill `span`, those that `view` touches, and what they fill."""
    step = (span[1] - span[0]) / size
    first = int(np.clip(np.floor((view[0] - span[0]) / step), 0, size - 1))
    end = int(np.clip(np.ceil((view[1] - span[0]) / step), first + 1, size))
    return slice(first, end), (span[0] + first * step, span[0] + end * step)


def _with_margin(span: Span) -> Span:
    margin = _MARGIN * (span[1] - span[0])
    return span[0] - margin, span[1] + margin


class Picture(pyqtgraph.PlotWidget):
    """Decibels as colours over two axes, each given as (label, unit).

    Qt shrinks an image by skipping pixels, which would hide narrow peaks. So the part in view is
    first cut down to the screen's pixels by its maxima.
    """

    def __init__(self, title: str, x_axis: tuple[str, str], y_axis: tuple[str, str]) -> None:
        super().__init__(background="w")
        self.setMinimumSize(400, 240)
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        plot = self.getPlotItem()
        if title:
            plot.setTitle(title, color="k")
        self.image = pyqtgraph.ImageItem(axisOrder="row-major")
        plot.addItem(self.image)
        plot.hideButtons()
        plot.setContentsMargins(8, 10, 8, 4)
        self._bar = pyqtgraph.ColorBarItem(
            colorMap=pyqtgraph.colormap.get("viridis"), interactive=False, width=14
        )
        self._bar.setImageItem(self.image, insert_in=plot)
        for axis, label in [
            (plot.getAxis("bottom"), x_axis),
            (plot.getAxis("left"), y_axis),
            (self._bar.getAxis("right"), ("dB", "")),
        ]:
            axis.setPen("k")
            axis.setTextPen("k")
            axis.setLabel(*label)

        self.values: Array | None = None
        self.spans: tuple[Span, Span] | None = None
        self._levels = (0.0, 1.0)
        self._view = plot.getViewBox()
        self._view.disableAutoRange()
        self._view.sigRangeChanged.connect(self._draw)
        self._view.sigResized.connect(self._draw)

    def show_values(self, values: Array, x: Span, y: Span, levels: Span) -> None:
        """Rows run up `y`, and columns along `x`. The user's zoom stays until a span changes."""
        moved = self.spans != (x, y)
        self.values, self.spans, self._levels = values, (x, y), levels
        self._bar.setLevels(levels)
        if moved:
            x, y = _with_margin(x), _with_margin(y)
            self._view.setLimits(xMin=x[0], xMax=x[1], yMin=y[0], yMax=y[1])
            self._view.setRange(xRange=x, yRange=y, padding=0)
        self._draw()

    def _draw(self, *_: object) -> None:
        if self.values is None or self.spans is None:
            return
        x_view, y_view = self._view.viewRange()
        columns, x = _in_view(self.spans[0], self.values.shape[1], x_view)
        rows, y = _in_view(self.spans[1], self.values.shape[0], y_view)
        sides = (self._view.width(), self._view.height())
        width, height = (max(int(side * (1 - 2 * _MARGIN)) - 1, 1) for side in sides)
        shown = pooled(pooled(self.values[rows, columns], width, axis=1), height, axis=0)
        low, high = self._levels
        self.image.setImage(np.fmin(np.fmax(shown, low), high), levels=self._levels)
        self.image.setRect(QtCore.QRectF(x[0], y[0], x[1] - x[0], y[1] - y[0]))
