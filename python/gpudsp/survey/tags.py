# SPDX-License-Identifier: GPL-3.0-or-later
"""A stream's time, rate and frequency, with its breaks where the C++ blocks find them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import pmt

from ..recordings import times


class Said(NamedTuple):
    """What the tags on one sample say."""

    time: int | None = None
    sample_rate: float | None = None
    frequency: float | None = None
    #: The time is not from the radio's own clock.
    inferred: bool = False


class Change(NamedTuple):
    gap: bool = False
    retune: bool = False
    #: Samples that the gap would have held; 0 if that is unknown.
    lost: int = 0


def ticks(seconds: int, fraction: float) -> int:
    return int(seconds) * times.SECOND + round(fraction * times.SECOND)


def in_two_parts(time: int) -> tuple[int, float]:
    seconds, rest = divmod(time, times.SECOND)
    return seconds, min(rest / times.SECOND, math.nextafter(1, 0))


def _with_tag(said: Said, tag: Any) -> Said:
    key = str(tag.key)
    with suppress(TypeError, ValueError, OverflowError):  # The blocks warn of a malformed tag.
        if key == "rx_time":
            inferred = str(tag.srcid) == "gpudsp_inferred"
            return said._replace(time=ticks(*pmt.to_python(tag.value)), inferred=inferred)
        if key in ("rx_rate", "rx_freq") and math.isfinite(value := pmt.to_python(tag.value)):
            if key == "rx_freq":
                return said._replace(frequency=float(value))
            if value > 0:
                return said._replace(sample_rate=float(value))
    return said


def between_tags(block: Any, count: int) -> Iterator[tuple[int, int, Said]]:
    """Cuts the next `count` items of a block's input at its tags: begin, end, and what is said."""
    first, said = block.nitems_read(0), {0: Said()}
    for tag in block.get_tags_in_window(0, 0, count):
        said[tag.offset - first] = _with_tag(said.get(tag.offset - first, Said()), tag)
    for begin, end in pairwise([*sorted(said), count]):
        yield begin, end, said[begin]


class Follower:
    def __init__(self, sample_rate: float) -> None:
        self.sample_rate = sample_rate
        self.frequency: float | None = None
        self._position = self._time = 0
        self._stamped = self._has_clock = False

    def time_of(self, position: int) -> int:
        return self._time + times.duration(position - self._position, self.sample_rate)

    def follow(self, position: int, said: Said) -> Change:
        """What has happened just before the sample at `position`."""
        if said == Said():
            return Change()
        predicted, rate = self.time_of(position), said.sample_rate or self.sample_rate
        jump = 0.0
        if said.time is not None and (self._stamped or (said.inferred and position)):
            jump = (said.time - predicted) / times.SECOND * self.sample_rate
        retune = abs(rate / self.sample_rate - 1) > 1e-12
        retune |= said.frequency not in (None, self.frequency)
        restated = None not in (said.sample_rate, said.frequency) and not retune
        gap = abs(jump) > 0.5 or (restated and said.time is None and not self._has_clock)
        self._position, self._time = position, predicted if said.time is None else said.time
        self._stamped |= said.time is not None
        self._has_clock |= said.time is not None and not said.inferred
        self.sample_rate = rate
        self.frequency = self.frequency if said.frequency is None else said.frequency
        return Change(gap, retune, round(max(jump, 0)))
