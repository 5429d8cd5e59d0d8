# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectral correlation of arrays."""

from .. import _engines
from ..samples import Window
from .arrays import AnyArray, Needs, run_rows_of_signals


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
    method: str = "fam",
    averages: int = 1,
    frequency_range: tuple[float, float] | None = None,
    alpha_range: tuple[float, float] | None = None,
    sample_rate: float = 1.0,
) -> AnyArray:
    """Alpha profiles as [windows, 2N], one for every N = frames * channels / 4 samples of `x`.

    Value i is the largest |S| over all frequencies at (i - N) / N * sample_rate. A window reads
    N + 3 * channels / 4 samples, or N + channels - 1 with the method "ssca". The arguments are
    those of the block `spectral_correlation`. The type of `x` tells its format: complex, float,
    int16 or int8, or [samples, 2] integers.

    With one more axis in front, `x` is many signals, and the result is [signals, windows, 2N].
    """
    return run_rows_of_signals(
        _engines.cyclo_engine,
        x,
        *(channels, frames, window, conjugate, coherence),
        needs=Needs(
            lambda: (
                averages * frames * channels // 4
                + (channels - 1 if method == "ssca" else 3 * channels // 4)
            ),
            f"channels {channels}, frames {frames}, averages {averages}",
        ),
        format=format,
        backend=backend,
        threads=threads,
        method=method,
        averages=averages,
        frequency_range=frequency_range,
        alpha_range=alpha_range,
        sample_rate=sample_rate,
    )
