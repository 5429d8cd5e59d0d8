# SPDX-License-Identifier: GPL-3.0-or-later
"""Peaks of a finished curve, for reports."""

import numpy as np

from .samples import Array


def strongest_peaks(curve: Array, most: int, circular: bool = False) -> list[tuple[float, float]]:
    """(position, height) of the highest local maxima, highest first.

    A parabola through each maximum and its neighbours places it between grid points.
    """
    padded = np.pad(curve.astype(np.float64), 1, mode="wrap" if circular else "reflect")
    found = np.flatnonzero((curve > padded[:-2]) & (curve >= padded[2:]))
    found = found[np.argsort(-curve[found], kind="stable")[: 4 * most]]
    before, top, after = padded[found], padded[found + 1], padded[found + 2]
    shift = 0.5 * (before - after) / (before - 2 * top + after)
    heights = top - 0.25 * (before - after) * shift
    order = np.argsort(-heights, kind="stable")[:most]
    return [(float(found[i] + shift[i]), float(heights[i])) for i in order]
