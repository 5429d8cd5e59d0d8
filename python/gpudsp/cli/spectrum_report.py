# SPDX-License-Identifier: GPL-3.0-or-later
"""What `gpudsp spectrum` says about each spectrum: its peaks, or the measurements of its tone."""

import argparse
import math
import warnings

import numpy as np

from .. import _engines
from ..results import Curve
from ..samples import Array, decibels, is_complex
from ..sinks import Tags
from .output import ROW_FIELDS, Field, Output, describe_row
from .stream import Stream

#: Sidelobes of -155 dB lie below the rounding of a single-precision FFT.
MEASURING_WINDOW = "kaiser:20"

_FIGURES = {
    "snr": Field("dB", ".2f"),
    "sinad": Field("dB", ".2f"),
    "sfdr": Field("dBc", ".2f"),
    "thd": Field("dBc", ".2f"),
    "enob": Field("bits", ".2f"),
}
_MEASURED = _FIGURES | {"spur_frequency": Field("Hz", ".1f")}


def level_unit(arguments: argparse.Namespace) -> str:
    return "dBFS" if arguments.calibration is None else "dBm"


def fields(arguments: argparse.Namespace) -> dict[str, Field]:
    unit = level_unit(arguments)
    peak = {"frequency": Field("Hz", ".1f"), "level": Field(unit, ".2f")}
    floor = {"noise_floor": Field(unit), "noise_density": Field(f"{unit}/Hz")}
    shown_sample = {"sample": Field("", "12d")} if arguments.averages else {}
    return peak | (_MEASURED if arguments.measure else {}) | floor | ROW_FIELDS | shown_sample


def measure(
    power: Array, lobe: _engines.WindowLobe, frames: float, two_sided: bool, harmonics: int = 10
) -> _engines.ToneMeasurement:
    """Measures the tone, and warns of what makes the figures doubtful."""
    found = _engines.measure_tone(power, lobe, frames, two_sided, harmonics)
    if found.harmonic_hidden:
        warnings.warn("a harmonic is hidden under DC or the tone; move the tone", stacklevel=1)
    if found.leakage_counted:
        advice = f"use --window {MEASURING_WINDOW}"
        warnings.warn(f"the window's leakage counts as noise; {advice}", stacklevel=1)
    return found


def _level(power: float) -> float:
    return 10 * math.log10(power)


class SpectrumReport:
    def __init__(
        self,
        arguments: argparse.Namespace,
        stream: Stream,
        output: Output,
        lobe: _engines.WindowLobe,
        hop: int,
    ) -> None:
        self._arguments, self._stream, self._output = arguments, stream, output
        self._lobe, self._hop = lobe, hop / arguments.fft_size
        self._two_sided = is_complex(stream.format)
        self._held = arguments.averaging.endswith("_hold")
        self._measured, self._unmeasured, self._cause = 0, 0, ""
        self._floors: dict[str, tuple[float, float]] = {}
        #: The latest spectrum, in decibels.
        self.last: Curve

    def add(self, power: Array, tags: Tags) -> None:
        first, step = tags["frequency_axis"]
        first -= tags.get("rx_freq", 0.0)
        about = describe_row(tags, self._stream)
        levels = decibels(power).astype(np.float32)
        interval = tags["frames"] * self._hop / step
        row = about | {"frames": tags["frames"]}
        self.last = Curve(first, step, levels, row, linear=power, interval=interval)
        self._output.add_curve(self.last)

        frames = self._lobe.independent_frames(tags["frames"], self._hop)
        if self._arguments.averaging == "exponential":
            frames = 2 * frames - 1
        # Held noise has no mean to correct to: its level goes on moving with the number of frames.
        floor = _engines.noise_floor(power, math.inf if self._held else frames)
        noise = {
            "noise_floor": _level(floor),
            "noise_density": math.nan if self._held else _level(floor / self._lobe.enbw / step),
        }
        for name, value in noise.items():
            low, high = self._floors.get(name, (value, value))
            self._floors[name] = min(low, value), max(high, value)
        found = (
            self._measure(power, frames) if self._arguments.measure else self._peaks(power, floor)
        )
        for record in found:
            self._output.add(record | noise | about)

    def close(self) -> None:
        if self._unmeasured and not self._measured:
            raise ValueError(f"{self._stream.name}: {self._cause}")
        if self._unmeasured:
            spectra = f"{self._unmeasured} of {self._unmeasured + self._measured} spectra"
            warnings.warn(f"{spectra} are not measured: {self._cause}", stacklevel=1)
        floor, density = (
            f"{low:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
            for low, high in self._floors.values()
        )
        unit = level_unit(self._arguments)
        if self._held:
            self._output.footnote(f"median of the held bins: {floor} {unit}")
        else:
            self._output.footnote(f"noise floor: {floor} {unit} in a bin, {density} {unit}/Hz")

    def _hertz(self, position: float) -> float:
        return self.last.first + position * self.last.step

    def _peaks(self, power: Array, floor: float) -> list[dict[str, float]]:
        most = min(self._arguments.peaks, len(power))
        peaks = _engines.strongest_peaks(power, most, self._lobe, floor, self._two_sided)
        return [{"frequency": self._hertz(at), "level": _level(height)} for at, height in peaks]

    def _measure(self, power: Array, frames: float) -> list[dict[str, float]]:
        harmonics = self._arguments.harmonics
        full_scale = 10 ** ((self._arguments.calibration or 0) / 10)  # ENOB refers to it.
        try:
            found = measure(power / full_scale, self._lobe, frames, self._two_sided, harmonics)
        except _engines.UnmeasurableError as fault:
            self._unmeasured += 1
            self._cause = str(fault).replace("fft_size", "--fft-size")
            return []
        self._measured += 1
        tone = {"frequency": self._hertz(found.position), "level": _level(found.power * full_scale)}
        figures = {name: getattr(found, name) for name in _FIGURES}
        return [tone | figures | {"spur_frequency": self._hertz(found.spur_position)}]
