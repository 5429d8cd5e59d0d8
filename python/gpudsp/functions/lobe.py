# SPDX-License-Identifier: GPL-3.0-or-later
"""The shape that a window gives to a tone, and to noise, in a power spectrum."""

import math

import numpy as np

from .. import _engines
from ..samples import Array

#: Measured in bins, a window's shape no longer changes above this size.
_MODEL_SIZE = 4096
#: Offsets tried between one bin and the next.
_STEPS = 1024


class Lobe:
    """For frames of `size` samples under `taps`, of which a filter bank has several a bin."""

    def __init__(self, taps: Array, size: int) -> None:
        self._taps, self._size = taps / taps.sum(), size
        #: The equivalent noise bandwidth, in bins.
        self.enbw = float(size * (self._taps**2).sum())
        reach = max(1, math.ceil(self.enbw - 0.6))
        #: The bins that `fit` reads, counted from the highest.
        self.fitted_bins = np.arange(-reach, reach + 1)
        self._gain = self._response(min(size // 2, 24) + 1)
        self._offsets = np.arange(-3 * _STEPS // 4, 3 * _STEPS // 4 + 1) / _STEPS
        shapes = self.gain(self.fitted_bins[:, None] - self._offsets)
        self._shapes = shapes / np.linalg.norm(shapes, axis=0)
        nulls = np.flatnonzero((np.diff(self._gain) > 0) & (self._gain[:-1] < 0.1))
        #: The main lobe lies within this many bins of the one nearest to the tone.
        self.half_width = int(nulls[0] / _STEPS + 0.5) if len(nulls) else size // 2

    @classmethod
    def of_window(cls, window: str, fft_size: int, taps_per_channel: int = 1) -> "Lobe":
        size = min(fft_size, _MODEL_SIZE)
        length = size * taps_per_channel
        taps = np.array(_engines.window_taps(window, length))
        if taps_per_channel > 1:
            taps *= np.sinc((np.arange(length) - length / 2) / size)
        return cls(taps, size)

    def gain(self, distance: Array) -> Array:
        """The amplitude in a bin that lies `distance` bins from a tone of amplitude 1."""
        return np.interp(np.abs(distance) * _STEPS, np.arange(len(self._gain)), self._gain)

    def fit(self, amplitudes: Array) -> tuple[Array, Array]:
        """For each row of amplitudes at `fitted_bins`: the offset of the tone that fits it best
        in least squares, and the share of the row's power that this tone explains."""
        scores = amplitudes @ self._shapes
        best = scores[:, 1:-1].argmax(axis=1) + 1
        before, top, after = (scores[np.arange(len(best)), best + i] for i in (-1, 0, 1))
        bend = np.minimum(before - 2 * top + after, -1e-300)
        between = np.clip(before - after, bend, -bend) / (2 * bend)
        total = np.maximum((amplitudes**2).sum(axis=1), 1e-300)
        return self._offsets[best] + between / _STEPS, top**2 / total

    def leakage(self, offset: float) -> Array:
        """Entry i is the share of a tone's power that falls over i bins from its nearest bin."""
        turned = self._taps * np.exp(2j * np.pi * offset * np.arange(len(self._taps)) / self._size)
        power = np.abs(np.fft.fft(turned.reshape(-1, self._size).sum(axis=0))) ** 2
        bins = np.arange(self._size)
        by_distance = np.bincount(np.minimum(bins, self._size - bins), power)
        beyond: Array = np.cumsum(by_distance[:0:-1])[::-1] / power.sum()
        return beyond

    def independent_frames(self, frames: int, hop: float) -> float:
        """How many separate frames average noise as well as `frames` at `hop` frames apart."""
        taps = self._taps
        lags = np.arange(1, min(frames, math.ceil(len(taps) / (hop * self._size))))
        if len(lags) == 0:
            return frames
        likeness = np.fft.irfft(np.abs(np.fft.rfft(taps, 2 * len(taps))) ** 2)
        shared = (likeness[(lags * hop * self._size).astype(int)] / likeness[0]) ** 2
        return float(frames / (1 + 2 * ((1 - lags / frames) * shared).sum()))

    def _response(self, bins: int) -> Array:
        """|W| in `_STEPS` a bin, by the chirp z-transform: a padded FFT would be far longer."""
        taps, count = len(self._taps), bins * _STEPS
        chirp = np.exp(1j * np.pi * np.arange(1 - taps, count) ** 2 / (self._size * _STEPS))
        length = 1 << len(chirp).bit_length()
        weighted = np.fft.fft(self._taps * chirp[taps - 1 :: -1].conj(), length)
        gain: Array = np.abs(np.fft.ifft(weighted * np.fft.fft(chirp, length)))
        return gain[taps - 1 : len(chirp)]
