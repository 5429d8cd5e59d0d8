# SPDX-License-Identifier: GPL-3.0-or-later
"""What a spectrum's trace and its waterfall both show: frequency, velocity and level."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph

from ..samples import LIGHT_SPEED, Array, decibels, radio_velocity
from .picture import Span


@dataclass(frozen=True)
class Scales:
    unit: str
    to_decibels: bool
    rest_frequency: float

    def shown(self, values: Array) -> Array:
        """This keeps the order of values, so it can follow their reduction to pixels."""
        return decibels(np.where(values > 0, values, np.nan), 0) if self.to_decibels else values

    def level_text(self, value: float) -> str:
        level = self.shown(np.array(value))
        return "missing" if np.isnan(level) else f"{level:.5g} {self.unit}"

    def velocity(self, frequency: float) -> float:
        return float(radio_velocity(frequency, self.rest_frequency))

    def frequency(self, velocity: float) -> float:
        return self.rest_frequency * (1 - velocity / LIGHT_SPEED)

    def place_text(self, frequency: float, step: float) -> str:
        """With enough digits to tell bins apart."""
        text = f"{_to_within(frequency / 1e6, step / 1e7)} MHz"
        if self.rest_frequency:
            within = LIGHT_SPEED * step / self.rest_frequency / 10
            text += f"   {_to_within(self.velocity(frequency), within)} km/s"
        return text

    def x_axis(self) -> tuple[str, str]:
        return ("Radio velocity (km/s)", "") if self.rest_frequency else ("Frequency", "Hz")

    def axis_items(self) -> dict[str, pyqtgraph.AxisItem]:
        return {"bottom": _VelocityAxis(self)} if self.rest_frequency else {}


class _VelocityAxis(pyqtgraph.AxisItem):
    """Marks round velocities along a view whose coordinate is frequency."""

    def __init__(self, scales: Scales) -> None:
        super().__init__("bottom")
        self._scales = scales
        self.autoSIPrefix = False

    def updateAutoSIPrefix(self) -> None:
        self._updateLabel()

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        ticks = super().tickValues(self._scales.velocity(high), self._scales.velocity(low), size)
        return [(step, [*map(self._scales.frequency, values)]) for step, values in ticks]

    def tickStrings(self, values: list[float], scale: Any, spacing: float) -> list[str]:
        return [_to_within(self._scales.velocity(value), spacing) for value in values]


def _to_within(value: float, step: float) -> str:
    places = max(0, math.ceil(-math.log10(step) - 1e-9))
    return f"{round(value, places) + 0.0:.{places}f}"  # The sum turns -0 into 0.


def span_of(*values: Array) -> Span | None:
    """From the least to the greatest that is not NaN, and never empty."""
    known = np.concatenate([each[~np.isnan(each)] for each in values])
    if not known.size:
        return None
    low, high = float(known.min()), float(known.max())
    room = 0.0 if low < high else abs(low) / 100 or 1.0
    return low - room, high + room
