# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectral correlation of arrays."""

from . import _engines
from .arrays import AnyArray, run_rows
from .samples import Window


def alpha_profile(
    x: AnyArray,
    channels: int = 256,
    frames: int = 32,
    window: Window = "hamming",
    conjugate: bool = False,
    coherence: bool = False,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> AnyArray:
    """Alpha profiles as [windows, 2N], one for every N = frames * channels / 4 samples of `x`.

    Value i is the largest |S| over all frequencies at (i - N) / N cycles a sample. A window reads
    N + 3 * channels / 4 samples. The arguments are those of the block `spectral_correlation`. The
    type of `x` tells its format: complex, float, int16 or int8, or [samples, 2] integers.
    """
    settings = channels, frames, window, conjugate, coherence
    return run_rows(
        _engines.cyclo_engine, [x], *settings, format=format, backend=backend, threads=threads
    )[0]
