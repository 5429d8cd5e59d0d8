# SPDX-License-Identifier: GPL-3.0-or-later
"""The widgets that the displays share."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PyQt5 import QtCore, QtWidgets

# isort: split
# pyqtgraph uses whichever Qt binding is already imported, and GNU Radio's is PyQt5.
import pyqtgraph

from ..samples import Array

Span = tuple[float, float]
_REFRESH_MILLISECONDS = 100
_MARGIN = 0.01  # Of the picture, on each side: the axes would cover its outermost pixels.


def refresh_timer(
    widget: QtWidgets.QWidget, refresh: Callable[[], None], share: float = 1.0
) -> None:
    """Calls `refresh` in Qt's thread, the only one that may draw, as long as `widget` lives.

    A slow `refresh` is called less often, so that it takes no more than `share` of the time.
    """
    due = 0.0

    def refresh_if_due() -> None:
        nonlocal due
        if (began := time.monotonic()) >= due:
            refresh()
            due = began + (time.monotonic() - began) / share

    timer = QtCore.QTimer(widget)
    timer.timeout.connect(refresh_if_due)
    timer.start(_REFRESH_MILLISECONDS)


def pooled(values: Array, most: int, axis: int = 0, by: Any = np.fmax) -> Array:
    """At most `most` values along `axis`, each the maximum of its stretch, or what `by` gives."""
    size = values.shape[axis]
    if size <= most:
        return values
    return np.asarray(by.reduceat(values, np.arange(most) * size // most, axis=axis))


def in_view(span: Span, size: int, view: Span) -> tuple[slice, Span]:
    """Of `size` cells that fill `span`, those that `view` touches, and what they fill."""
    step = (span[1] - span[0]) / size
    first = int(np.clip(np.floor((view[0] - span[0]) / step), 0, size - 1))
    end = int(np.clip(np.ceil((view[1] - span[0]) / step), first + 1, size))
    return slice(first, end), (span[0] + first * step, span[0] + end * step)


def with_margin(span: Span) -> Span:
    margin = _MARGIN * (span[1] - span[0])
    return span[0] - margin, span[1] + margin


def label_axis(axis: pyqtgraph.AxisItem, label: str, unit: str) -> None:
    axis.setPen("k")
    axis.setTextPen("k")
    axis.setLabel(label, unit)


class Plot(pyqtgraph.PlotWidget):
    """Two axes, each given as (label, unit), whose content is drawn anew for each view.

    Qt shrinks what it draws by skipping pixels, which would hide narrow peaks. So the part in
    view is first cut down to the screen's pixels by its extremes.
    """

    def __init__(
        self,
        title: str,
        x_axis: tuple[str, str],
        y_axis: tuple[str, str],
        axis_items: dict[str, pyqtgraph.AxisItem] | None = None,
    ) -> None:
        super().__init__(background="w", axisItems=axis_items)
        self.setMinimumSize(400, 240)
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        plot = self.getPlotItem()
        if title:
            plot.setTitle(title, color="k")
        plot.hideButtons()
        plot.setContentsMargins(8, 10, 8, 4)
        label_axis(plot.getAxis("bottom"), *x_axis)
        label_axis(plot.getAxis("left"), *y_axis)
        self.view = plot.getViewBox()
        self.view.disableAutoRange()

    def pixels(self) -> tuple[int, int]:
        """The width and the height that the content surely has."""
        sides = (self.view.width(), self.view.height())
        width, height = (max(int(side * (1 - 2 * _MARGIN)) - 1, 1) for side in sides)
        return width, height


class Picture(Plot):
    """Values as colours. A pixel shows the maximum of those under it."""

    def __init__(
        self,
        title: str,
        x_axis: tuple[str, str],
        y_axis: tuple[str, str],
        axis_items: dict[str, pyqtgraph.AxisItem] | None = None,
        unit: str = "dB",
    ) -> None:
        super().__init__(title, x_axis, y_axis, axis_items)
        self.image = pyqtgraph.ImageItem(axisOrder="row-major")
        self.addItem(self.image)
        self._bar = pyqtgraph.ColorBarItem(
            colorMap=pyqtgraph.colormap.get("viridis"), interactive=False, width=14
        )
        self._bar.setImageItem(self.image, insert_in=self.getPlotItem())
        label_axis(self._bar.getAxis("right"), unit, "")

        self.values: Array | None = None
        self.spans: tuple[Span, Span] | None = None
        self._levels = (0.0, 1.0)
        self.view.sigRangeChanged.connect(self.draw)
        self.view.sigResized.connect(self.draw)

    def show_values(self, values: Array, x: Span, y: Span, levels: Span) -> None:
        """Rows run up `y`, and columns along `x`."""
        self.values, self._levels = values, levels
        self.set_spans(x, y)
        self.draw()

    def set_spans(self, x: Span, y: Span) -> None:
        """The user's zoom stays until a span changes."""
        if self.spans != (x, y):
            self.spans = (x, y)
            x, y = with_margin(x), with_margin(y)
            self.view.setLimits(xMin=x[0], xMax=x[1], yMin=y[0], yMax=y[1])
            self.view.setRange(xRange=x, yRange=y, padding=0)

    def draw(self, *_: object) -> None:
        if self.values is None or self.spans is None:
            return
        x_view, y_view = self.view.viewRange()
        columns, x = in_view(self.spans[0], self.values.shape[1], x_view)
        rows, y = in_view(self.spans[1], self.values.shape[0], y_view)
        width, height = self.pixels()
        shown = pooled(pooled(self.values[rows, columns], width, axis=1), height)
        self._paint(np.fmax(shown, self._levels[0]), x, y, self._levels)

    def _paint(self, shown: Array, x: Span, y: Span, levels: Span) -> None:
        self._bar.setLevels(levels)
        self.image.setImage(np.clip(shown, *levels), levels=levels)
        self.image.setRect(QtCore.QRectF(x[0], y[0], x[1] - x[0], y[1] - y[0]))
