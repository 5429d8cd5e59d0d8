# SPDX-License-Identifier: GPL-3.0-or-later
"""Averaged spectra of arrays."""

from typing import NamedTuple

from .. import _engines
from ..samples import Window
from .arrays import AnyArray, Needs, run_rows


class CrossSpectrum(NamedTuple):
    """Arrays of [outputs, bins]."""

    first: AnyArray
    second: AnyArray
    #: The mean of conj(X) Y, as a complex power or density.
    cross: AnyArray
    #: Magnitude squared, from 0 to 1.
    coherence: AnyArray


def _needs(fft_size: int, averages: int, overlap: float, taps_per_channel: int) -> Needs:
    return Needs(
        lambda: fft_size * taps_per_channel + (averages - 1) * (fft_size - int(overlap * fft_size)),
        f"fft_size {fft_size}, averages {averages}",
    )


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
    averaging: str = "linear",
    taps_per_channel: int = 1,
    excision: float = 0.0,
    calibration: float = 0.0,
) -> AnyArray:
    """Linear spectra as [outputs, bins], one output for every `averages` frames of `x`.

    Complex input gives fft_size bins from -sample_rate / 2 upward, real input fft_size // 2 + 1
    from 0. The arguments are those of the block `spectrum_averager`. The type of `x` tells its
    format: complex, float, int16 or int8, or [samples, 2] integers for I and Q.
    """
    return run_rows(
        _engines.spectrum_engine,
        [x],
        *(fft_size, averages, overlap, window, scaling, sample_rate),
        needs=_needs(fft_size, averages, overlap, taps_per_channel),
        format=format,
        backend=backend,
        threads=threads,
        averaging=averaging,
        taps_per_channel=taps_per_channel,
        excision=excision,
        calibration=calibration,
    )[0]


def cross_spectrum(
    x: AnyArray,
    y: AnyArray,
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
    taps_per_channel: int = 1,
) -> CrossSpectrum:
    """The spectra of `x` and `y` as `averaged_spectrum` gives them, with their cross-spectrum and
    coherence. The two have the same length and format."""
    planes = run_rows(
        _engines.spectrum_engine,
        [x, y],
        *(fft_size, averages, overlap, window, scaling, sample_rate),
        needs=_needs(fft_size, averages, overlap, taps_per_channel),
        complex_planes=[2],
        format=format,
        backend=backend,
        threads=threads,
        taps_per_channel=taps_per_channel,
        inputs=2,
    )
    return CrossSpectrum(*planes)


def spectral_kurtosis(
    x: AnyArray,
    fft_size: int,
    averages: int,
    window: Window = "hann",
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
    taps_per_channel: int = 1,
) -> AnyArray:
    """Spectral kurtosis on the bins of `averaged_spectrum`: about 1 for Gaussian noise, 0 for a
    steady carrier, and above 1 for bursts."""
    return run_rows(
        _engines.spectrum_engine,
        [x],
        *(fft_size, averages, 0.0, window),
        needs=_needs(fft_size, averages, 0.0, taps_per_channel),
        format=format,
        backend=backend,
        threads=threads,
        taps_per_channel=taps_per_channel,
        kurtosis=True,
    )[1]
