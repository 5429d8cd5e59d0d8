# SPDX-License-Identifier: GPL-3.0-or-later
"""What the searches of a whole input add up to: each satellite or cell once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

#: The fields of one cell in one search.
Cell = dict[str, Any]

#: The chance that the first search of noise gives a cell. All later ones together add less.
FALSE_ALARMS = 1e-3
#: A score that is within 3 dB of another.
_NEARLY = math.sqrt(0.5)

_L1_CARRIER, _CODE_PERIOD = 1575.42e6, 1e-3
#: Seconds over which a code's start moves by less than half of its period.
_LONGEST_STEP = 2.0
#: Seconds by which two codes must drift apart, to be well beyond the errors of their starts.
_LEAST_DRIFT = 1e-6


class UniqueCells:
    """Keeps, for each id at each tuning, the first detection that is within 3 dB of its best.

    For a steady signal that is the first of all, and not the one that noise favoured most.
    """

    def __init__(self) -> None:
        #: For each tuning and id, the detections that may still be chosen, with rising scores.
        self._tunings: dict[float | None, dict[int, list[Cell]]] = {}

    def add(self, cell: Cell, searches_before: float) -> bool:
        """Returns whether the cell is new. A later search must give more evidence, so that false
        cells do not grow in number with the input's length."""
        number = max(math.floor(searches_before), 0) + 1
        allowed = FALSE_ALARMS / (number * (1 + math.log(number)) ** 2)
        if (cell["false_alarm_probability"] or 0) > allowed:
            return False
        cells = self._tunings.setdefault(cell.get("center_frequency"), {})
        known = cells.get(cell["id"], [])
        if not known or cell["score"] > known[-1]["score"]:
            near = [each for each in known if each["score"] >= _NEARLY * cell["score"]]
            cells[cell["id"]] = [*near, cell]
        return not known

    def best(self) -> list[Cell]:
        """Tuning after tuning, and strongest first within each."""
        return [
            kept[0]
            for cells in self._tunings.values()
            for kept in sorted(cells.values(), key=lambda kept: -kept[0]["score"])
        ]


@dataclass
class _CodeDrift:
    """Seconds by which a satellite's code has moved, and by which its Doppler shift says so."""

    last: Mapping[str, Any]
    elapsed: float = 0.0
    measured: float = 0.0
    expected: float = 0.0

    def add(self, cell: Mapping[str, Any]) -> None:
        step = sum(cell[field] - self.last[field] for field in ("time_seconds", "time_fraction"))
        if 0 < step < _LONGEST_STEP:
            doppler = (cell["frequency_offset"] + self.last["frequency_offset"]) / 2
            self.elapsed += step
            self.measured += math.remainder(step, _CODE_PERIOD)
            self.expected -= step * doppler / _L1_CARRIER
        self.last = cell


class InversionDetector:
    """Gathers the evidence that an input's spectrum is inverted."""

    def __init__(self, system: str) -> None:
        self._gps, self._found_inverted = system == "gps", False
        self._drifts: dict[int, _CodeDrift] = {}

    def add(self, cell: Mapping[str, Any]) -> None:
        self._found_inverted |= cell["spectrum"] == "inverted"
        if self._gps:
            self._drifts.setdefault(cell["id"], _CodeDrift(cell)).add(cell)

    def warning(self) -> str | None:
        cause = "I and Q are swapped" + (", or the offset has the wrong sign" if self._gps else "")
        if self._codes_drift_against_doppler():
            return (
                "the satellites' codes drift against their Doppler shifts, so frequency_offset "
                f"has the wrong sign: {cause}"
            )
        if self._found_inverted:
            return f"the spectrum is inverted, and the results are corrected for that: {cause}"
        return None

    def _codes_drift_against_doppler(self) -> bool:
        """C/A codes fit either way up. The receiver's errors cancel between two satellites."""
        followed = [drift for drift in self._drifts.values() if drift.elapsed > 0]
        longest = max((drift.elapsed for drift in followed), default=0.0)
        rates = sorted(
            (drift.expected / drift.elapsed, drift.measured / drift.elapsed)
            for drift in followed
            if drift.elapsed > longest / 2
        )
        if not rates:
            return False
        expected, measured = (high - low for low, high in zip(rates[0], rates[-1], strict=True))
        return expected * longest > _LEAST_DRIFT and abs(measured + expected) < expected / 2
