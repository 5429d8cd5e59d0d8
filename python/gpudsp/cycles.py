# SPDX-License-Identifier: GPL-3.0-or-later
"""Cycle frequencies in a finished alpha profile, for reports."""

from typing import NamedTuple

import numpy as np

from .peaks import strongest_peaks
from .samples import Array

#: A peak stands this many spreads above the floor. Noise seldom gets there.
_LEAST_SPREADS = 6.0
#: The floor ripples with the spacing of the channels, and no averaging removes that.
_LEAST_RATIO = 1.7
#: How high a Hamming window lets a peak's nearest images be, and the further ones.
_NEAR_IMAGE, _FAR_IMAGE = 0.1, 0.02
#: Relative to the profile's maximum, what 32-bit floats leave of nothing.
_ROUNDING = 1e-6


class Cycle(NamedTuple):
    alpha: float  #: Cycles a sample.
    strength: float  #: The peak's height above the floor, as a fraction of the profile's maximum.


def _local_median(curve: Array, reach: int) -> Array:
    """The median within `reach` of each point, taken at intervals and interpolated."""
    centres = np.append(np.arange(0, len(curve) - 1, reach // 4), len(curve) - 1)
    stretches = np.lib.stride_tricks.sliding_window_view(
        np.pad(curve, reach, "reflect"), 2 * reach + 1
    )
    return np.interp(np.arange(len(curve)), centres, np.median(stretches[centres], axis=1))


def _highest_images(level: Array, frames: int) -> Array:
    """What a profile may leave of itself at multiples of the frame rate, `frames` points."""
    rows = level.reshape(-1, frames)
    padded = np.pad(rows, ((1, 1), (0, 0)))
    near = _NEAR_IMAGE * np.maximum(padded[:-2], padded[2:])
    return np.asarray(np.maximum(near, _FAR_IMAGE * rows.max(axis=0)).ravel())


def find_cycles(profile: Array, frames: int, conjugate: bool) -> list[Cycle]:
    """The peaks of a profile, strongest first; unless `conjugate`, those with alpha above 0.

    The floor of a profile follows the signal's spectrum, over decades, and is highest around
    alpha = 0. So a peak is judged against the floor around it, not against the other peaks.
    """
    if not profile.max() > 0:
        return []
    middle = len(profile) // 2
    level = np.maximum(profile, _ROUNDING * profile.max())
    floor = _local_median(level, min(max(frames // 8, 8), 64))
    ratio = level / floor
    spread = 1.48 * _local_median(np.abs(ratio - 1), min(128, middle))
    genuine = ratio > np.maximum(1 + _LEAST_SPREADS * spread, _LEAST_RATIO)
    genuine &= level > _highest_images(level, frames)
    genuine[: 2 if conjugate else middle + 2] = False  # The ends have a floor on one side only.
    genuine[-2:] = False
    return [
        Cycle((position - middle) / middle, strength)
        for position, strength in strongest_peaks((level - floor) / level.max(), len(level))
        if genuine[round(position)]
    ]
