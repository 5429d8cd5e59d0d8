# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectral correlation of arrays."""

import numpy.typing as npt

from . import _engines
from .samples import Array, Window, as_samples


def alpha_profile(
    x: npt.ArrayLike,
    channels: int = 256,
    frames: int = 32,
    window: Window = "hamming",
    conjugate: bool = False,
    coherence: bool = False,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> Array:
    """Alpha profiles as [windows, 2N], one for every N = frames * channels / 4 samples of `x`.

    Value i is the largest |S| over all frequencies at (i - N) / N cycles a sample. A window reads
    N + 3 * channels / 4 samples. The arguments are those of the block `spectral_correlation`. The
    type of `x` tells its format: complex, float, int16 or int8, or [samples, 2] integers.
    """
    samples, format = as_samples(x, format)
    engine = _engines.cyclo_engine(
        channels, frames, window, conjugate, coherence, format, backend, threads
    )
    profiles: Array = engine.run(samples)[0]
    return profiles
