# SPDX-License-Identifier: GPL-3.0-or-later
"""The figures of a converter or receiver that is fed one tone, as IEEE 1241 defines them."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from ..samples import Array
from .lobe import Lobe
from .peaks import LEAST_POWER, noise_floor, strongest_tones

#: Sidelobes of -155 dB lie below the rounding of a single-precision FFT.
WINDOW = "kaiser:20"

_NOISE, _DC, _TONE, _HARMONIC, _SKIRT = range(5)


class UnmeasurableError(ValueError):
    """The spectrum has no tone that can be told from the rest."""


@dataclass(frozen=True)
class Measurement:
    """Positions are in bins. Powers are mean squares over the whole band; full scale is 1."""

    position: float
    tone: float
    noise: float
    harmonics: float
    #: Harmonics weaker than this are lost in the noise.
    least_harmonics: float
    spur_position: float
    spur: float
    components: int

    def figures(self) -> dict[str, float]:
        unwanted = self.noise + self.harmonics
        # An ideal converter of N bits over [-1, 1) adds (2 / 2^N)^2 / 12 to each of I and Q.
        bits = -0.5 * math.log2(3 * unwanted / self.components)
        return {
            "snr": 10 * math.log10(self.tone / self.noise),
            "sinad": 10 * math.log10(self.tone / unwanted),
            "sfdr": 10 * math.log10(self.tone / self.spur),
            "thd": 10 * math.log10(max(self.harmonics, self.least_harmonics) / self.tone),
            "enob": bits,
        }


class _Bins:
    """What each bin is counted as. The first claim on a bin stands."""

    def __init__(self, count: int, fft_size: int, circular: bool) -> None:
        self.role = np.full(count, _NOISE, np.int8)
        self.dc = fft_size // 2 if circular else 0
        self._size, self._circular = fft_size, circular

    def alias(self, frequency: float) -> float:
        """Where a tone appears that lies `frequency` bins from DC."""
        if self._circular:
            return (frequency + self.dc) % self._size
        return abs((frequency + self._size / 2) % self._size - self._size / 2)

    def near(self, position: float, reach: int) -> Array:
        at = round(position) + np.arange(-reach, reach + 1)
        return at % self._size if self._circular else at[(at >= 0) & (at < len(self.role))]

    def claim(self, position: float, reach: int, role: int) -> None:
        at = self.near(position, reach)
        self.role[at[self.role[at] == _NOISE]] = role


def measure(
    power: Array, fft_size: int, circular: bool, lobe: Lobe, frames: float, last_harmonic: int = 10
) -> Measurement:
    """Measures the strongest tone beside DC, in the mean of `frames` independent power spectra."""
    bins, floor = _Bins(len(power), fft_size, circular), noise_floor(power, frames)
    bins.claim(bins.dc, lobe.half_width, _DC)
    position, height = _find_tone(power, bins, lobe, floor, circular)
    bins.claim(position, lobe.half_width, _TONE)
    _claim_harmonics(bins, position - bins.dc, last_harmonic, lobe, circular)
    leakage = height * lobe.leakage(position - round(position))
    reach = _skirt(leakage, floor * len(power) / lobe.enbw, lobe, len(power))
    bins.claim(position, reach, _SKIRT)

    noise_bins = power[bins.role == _NOISE]
    if len(noise_bins) < len(power) / 8:
        raise UnmeasurableError("the tone and its harmonics cover the band; raise --fft-size")
    # Noise lies under the tones too: it is taken off them, and added to the rest. Spurs are not.
    quiet = noise_bins[noise_bins <= 20 * max(floor, float(np.median(noise_bins)))]
    in_a_bin = max(float(quiet.mean()), LEAST_POWER)
    covered = in_a_bin * (len(power) - len(noise_bins))
    noise = (float(noise_bins.sum()) + covered) / lobe.enbw
    if leakage[reach] > 0.05 * noise:
        warnings.warn(f"the window's leakage counts as noise; use --window {WINDOW}", stacklevel=1)

    def excess(*roles: int) -> float:
        return float((power[np.isin(bins.role, roles)] - in_a_bin).sum()) / lobe.enbw

    rest = np.where(np.isin(bins.role, (_NOISE, _HARMONIC)), power, 0)
    spurs = strongest_tones(rest, 1, lobe, floor, circular) or [(position, LEAST_POWER)]
    harmonic_bins = max(1, int((bins.role == _HARMONIC).sum()))
    return Measurement(
        position,
        max(excess(_TONE, _SKIRT), LEAST_POWER),
        noise,
        max(excess(_HARMONIC), 0),
        in_a_bin * math.sqrt(harmonic_bins / (lobe.enbw * frames)),
        *spurs[0],
        components=2 if circular else 1,
    )


def _find_tone(
    power: Array, bins: _Bins, lobe: Lobe, floor: float, circular: bool
) -> tuple[float, float]:
    peaks = strongest_tones(power, 4, lobe, floor, circular)
    beside_dc = [peak for peak in peaks if abs(peak[0] - bins.dc) > 0.5]
    if not beside_dc or beside_dc[0][1] < 30 * floor:
        raise UnmeasurableError("no tone stands 15 dB above the noise floor")
    lobe_bins = bins.near(beside_dc[0][0], lobe.half_width)
    if len(lobe_bins) <= 2 * lobe.half_width or (bins.role[lobe_bins] == _DC).any():
        raise UnmeasurableError("the tone is too near DC or the band's edge; raise --fft-size")
    return beside_dc[0]


def _claim_harmonics(bins: _Bins, frequency: float, last: int, lobe: Lobe, circular: bool) -> None:
    """Distortion of I and Q apart puts harmonics on both sides of DC."""
    for order in range(2, last + 1):
        for sign in (1, -1) if circular else (1,):
            position = bins.alias(sign * order * frequency)
            if np.isin(bins.role[bins.near(position, 0)], (_DC, _TONE)).any():
                warnings.warn(
                    "a harmonic is hidden under DC or the tone; move the tone", stacklevel=1
                )
            bins.claim(position, lobe.half_width, _HARMONIC)


def _skirt(leakage: Array, noise: float, lobe: Lobe, bins: int) -> int:
    """How far from the tone to go for its leakage to be a hundredth of the noise, within reason."""
    needed = int(np.count_nonzero(leakage > noise / 100))
    return min(max(lobe.half_width, min(needed, bins // 16)), len(leakage) - 1)
