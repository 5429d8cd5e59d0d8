# SPDX-License-Identifier: GPL-3.0-or-later
"""The bands that a survey observed, and where an earlier one can be compared with it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .emitter import Span, Traits, union
from .looks import Tuning

EVERYWHERE = -math.inf, math.inf


def observed_bands(tunings: list[Tuning], within: Span = EVERYWHERE) -> list[Span]:
    """In whole hertz, so that tunings which abut are one band."""
    parts = ((max(each.low, within[0]), min(each.high, within[1])) for each in tunings)
    return union([(math.floor(low), math.ceil(high)) for low, high in parts if low < high])


def overlap(a: Span, b: Span) -> bool:
    return a[0] < b[1] and b[0] < a[1]


def is_within(bands: Sequence[Span], low: float, high: float) -> bool:
    return any(band[0] <= low and high <= band[1] for band in bands)


def _is_untuned(bands: Sequence[Span]) -> bool:
    """An input with no centre frequency lies around 0 Hz."""
    return bool(bands) and bands[0][0] == -bands[-1][1]


def _text(bands: Sequence[Span]) -> str:
    parts = f" in {len(bands)} parts" * (len(bands) > 1)
    return f"{bands[0][0]:.0f} to {bands[-1][1]:.0f} Hz{parts}"


@dataclass
class Known:
    """An earlier survey, or a user's own list. Methods take the bands that are observed `now`."""

    emitters: list[Traits]
    #: What it says that it observed, if it does.
    bands: list[Span]
    is_survey: bool = False
    #: It had no room for some of its emitters.
    has_others: bool = False

    def is_comparable(self, now: Sequence[Span]) -> bool:
        """Frequencies from the centre say nothing about those on the air."""
        return not self.bands or _is_untuned(self.bands) == _is_untuned(now)

    def covered(self, now: Sequence[Span]) -> list[Span]:
        """Where an emitter that it lacks is new."""
        if self.bands:
            return self.bands
        heard = [(each.low, each.high) for each in self.emitters]
        if self.is_survey and not all(any(overlap(a, b) for b in now) for a in heard):
            return [self._extent()]  # It was of another band, which held at least this.
        return [EVERYWHERE]

    def mismatch(self, now: Sequence[Span]) -> str | None:
        """Why no emitter can be a known one. The text follows the file's name."""
        if not self.emitters:
            return "lists no emitters, so all are new"
        if not self.is_comparable(now):
            if _is_untuned(now):
                cause = f"covers {_text(self.bands)}, but this input has no centre frequency"
                return f"{cause}, so `new` is unknown; give --freq"
            cause = "was made with no centre frequency, but this input has one"
            return f"{cause}, so `new` is unknown; survey both with --freq, or neither"
        theirs = self.bands or [self._extent()]
        if any(overlap(a, b) for a in theirs for b in now):
            return None
        verb = "covers" if self.bands else "lists emitters from"
        outcome = "`new` is unknown" if self.bands or self.is_survey else "all are new"
        return f"{verb} {_text(theirs)}, but this input is {_text(now)}, so {outcome}; check --freq"

    def gap(self, now: Sequence[Span], count: int) -> str:
        """Why `count` emitters could not be compared. The text follows the file's name."""
        verb = "covers" if self.bands else "lists emitters from"
        return (
            f"{verb} {_text(self.bands or [self._extent()])}, and this survey {_text(now)}, so "
            f"`new` is unknown for {count} emitter{'s' * (count > 1)} not wholly in both"
        )

    def _extent(self) -> Span:
        return min(each.low for each in self.emitters), max(each.high for each in self.emitters)
