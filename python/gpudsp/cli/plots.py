# SPDX-License-Identifier: GPL-3.0-or-later
"""What the commands' pictures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..results.destinations import writing
from ..results.files import printable
from ..samples import Array


@contextmanager
def figure(path: Path, height: float = 4.5) -> Iterator[Any]:
    """A Matplotlib figure that is saved to `path` on leaving. It needs no display.

    Titles and labels hold users' names, so none is read as a formula.
    """
    try:
        from matplotlib.figure import Figure
        from matplotlib.text import Text
    except ImportError:
        raise ValueError("drawing needs the Python package matplotlib") from None
    drawing = Figure(figsize=(10, height), dpi=110, layout="constrained")
    yield drawing
    for text in drawing.findobj(Text):
        text.set_text(printable(text.get_text()).replace("$", r"\$"))
    with writing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        drawing.savefig(file, format=path.suffix[1:] or "png")


def hertz_ticks(axis: Any) -> None:
    from matplotlib.ticker import EngFormatter

    axis.set_major_formatter(EngFormatter(unit="Hz"))


def thinned(x: Array, y: Array, points: int = 4000) -> tuple[Array, Array]:
    """A long curve cut down for drawing. It keeps each stretch's maximum, so no peak is lost."""
    starts = np.arange(0, len(y), max(1, len(y) // points))
    return x[starts], np.fmax.reduceat(y, starts)
