# SPDX-License-Identifier: GPL-3.0-or-later
"""Peaks and the floor of a finished curve, for reports."""

import numpy as np

from ..samples import Array
from .lobe import Lobe

#: -300 dB, as in the blocks.
LEAST_POWER = 1e-30
#: A peak is taken for a tone if the window's lobe explains this share of its power.
_TONE_LIKE = 0.98


def decibels(power: Array) -> Array:
    levels: Array = 10 * np.log10(np.maximum(power, LEAST_POWER))
    return levels


def strongest_tones(
    power: Array, most: int, lobe: Lobe, floor: float, circular: bool
) -> list[tuple[float, float]]:
    """(bin, power) of a spectrum's highest peaks, highest first. It is one-sided unless `circular`.

    The window's own lobe is fitted to each. What is too wide for a tone gets a parabola instead.
    """
    if not circular:  # Every bin but DC was doubled, and DC's own lobe would stand above it.
        power = np.concatenate([2 * power[:1], power[1:]])
    found = _maxima(power, most, circular)
    shift, levels = _parabola(decibels(_around(power, found, np.arange(-1, 2), circular)))
    excess = np.maximum(_around(power, found, lobe.fitted_bins, circular) - floor, 0)
    offsets, explained = lobe.fit(np.sqrt(excess))
    is_tone = explained > _TONE_LIKE
    if not circular:  # There a tone merges with its mirror image.
        is_tone &= (found > 0) & (found < len(power) - 1)
    tones = floor + excess[:, excess.shape[1] // 2] / lobe.gain(offsets) ** 2
    # Beside an empty bin a parabola in decibels would overshoot without bound.
    others = np.minimum(10 ** (levels / 10), power[found] / lobe.gain(shift) ** 2)
    positions = found + np.where(is_tone, offsets, shift)
    heights = np.where(is_tone, tones, others)
    if not circular:
        heights[found == 0] /= 2
    return _highest(positions, heights, most)


def noise_floor(power: Array, frames: float) -> float:
    """The mean power of the noise in a bin, if under half of the bins hold signals.

    The median ignores those, but lies below the mean of a gamma variable of `frames` terms.
    """
    median_over_mean = 1 - 1 / (3 * frames) + 8 / (405 * frames**2) + 184 / (25515 * frames**3)
    return max(float(np.median(power)) / median_over_mean, LEAST_POWER)


def _maxima(curve: Array, most: int, circular: bool) -> Array:
    """More than `most`, since their order may change once they are placed between grid points."""
    padded = np.pad(curve, 1, mode="wrap" if circular else "reflect")
    found = np.flatnonzero((curve > padded[:-2]) & (curve >= padded[2:]))
    highest: Array = found[np.argsort(-curve[found], kind="stable")[: 4 * most + 16]]
    return highest


def _around(curve: Array, centres: Array, steps: Array, circular: bool) -> Array:
    at, last = centres[:, None] + steps, len(curve) - 1
    at = at % len(curve) if circular else np.abs(last - np.abs(last - np.abs(at)))
    return np.asarray(curve[at], np.float64)


def _parabola(triples: Array) -> tuple[Array, Array]:
    before, top, after = triples.T
    shift = 0.5 * (before - after) / np.minimum((before - top) + (after - top), -1e-300)
    return shift, top - 0.25 * (before - after) * shift


def _highest(positions: Array, heights: Array, most: int) -> list[tuple[float, float]]:
    order = np.argsort(-heights, kind="stable")[:most]
    return [(float(positions[i]), float(heights[i])) for i in order]
