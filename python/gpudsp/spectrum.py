# SPDX-License-Identifier: GPL-3.0-or-later
"""Averaged spectra of arrays."""

from . import _engines
from .arrays import AnyArray, run_rows
from .samples import Window


def averaged_spectrum(
    x: AnyArray,
    fft_size: int,
    averages: int,
    overlap: float = 0.0,
    window: Window = "hann",
    scaling: str = "power",
    sample_rate: float = 1.0,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> AnyArray:
    """Linear spectra as [outputs, bins], one output for every `averages` frames of `x`.

    Complex input gives fft_size bins from -sample_rate / 2 upward, real input fft_size // 2 + 1
    from 0. The arguments are those of the block `spectrum_averager`. The type of `x` tells its
    format: complex, float, int16 or int8, or [samples, 2] integers for I and Q.
    """
    settings = fft_size, averages, overlap, window, scaling, sample_rate
    return run_rows(
        _engines.spectrum_engine, [x], *settings, format=format, backend=backend, threads=threads
    )[0]
