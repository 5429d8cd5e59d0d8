# SPDX-License-Identifier: GPL-3.0-or-later
"""The stretches of a recording, and the one clock that runs through them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from . import times


class Segment(NamedTuple):
    """Samples that lie together in the file, up to the next segment. None means as before."""

    start: int
    first_byte: int
    sample_rate: float | None = None
    frequency: float | None = None
    time: int | None = None
    #: `time` was rounded to so many ticks, so a smaller jump is no gap.
    resolution: int = 0
    #: Samples that the file says were lost before this segment.
    lost: int = 0

    def time_of(self, sample: int) -> int | None:
        if self.time is None or self.sample_rate is None:
            return self.time if sample == self.start else None
        return self.time + times.duration(sample - self.start, self.sample_rate)


def plausible_rate(rate: float | None) -> float | None:
    return float(rate) if rate is not None and 1e-6 <= rate <= 1e12 else None


def plausible_frequency(frequency: float | None) -> float | None:
    return float(frequency) if frequency is not None and abs(frequency) <= 1e12 else None


def resolved(
    stated: Sequence[Segment], sample_rate: float | None, frequency: float | None
) -> list[Segment]:
    """The segments with all that can be known filled in, and the user's values applied."""
    own_rate = next((each.sample_rate for each in stated if each.sample_rate), None)
    segments = _forward_filled(stated, own_rate or sample_rate)
    if sample_rate and own_rate:
        segments = _at_rate(segments, sample_rate)
    if frequency is not None:
        segments = _at_frequency(segments, frequency)
    filled = [each for each, after in pairwise(segments) if after.start > each.start]
    return [*filled, segments[-1]]


def _forward_filled(stated: Sequence[Segment], rate: float | None) -> list[Segment]:
    first = stated[0]._replace(sample_rate=stated[0].sample_rate or rate)
    segments = [first._replace(time=_first_time(stated, rate))]
    for segment in stated[1:]:
        before = segments[-1]
        time = before.time_of(segment.start + segment.lost)
        if segment.time is not None and (
            time is None or abs(segment.time - time) >= segment.resolution
        ):
            time = segment.time
        frequency = before.frequency if segment.frequency is None else segment.frequency
        rate = segment.sample_rate or before.sample_rate
        segments.append(Segment(segment.start, segment.first_byte, rate, frequency, time))
    return segments


def _first_time(stated: Sequence[Segment], rate: float | None) -> int | None:
    """Counts back from the first stamp. Without one, time begins at 0."""
    if rate is None:
        return stated[0].time
    lost = 0
    for segment in stated:
        lost += segment.lost
        if segment.time is not None:
            return segment.time - times.duration(segment.start + lost, rate)
    return 0


def _at_rate(segments: list[Segment], rate: float) -> list[Segment]:
    """Another rate must not turn every stamp into a gap, nor hide the true ones."""
    half_sample = times.duration(1, rate) // 2
    result = [segments[0]._replace(sample_rate=rate)]
    for before, segment in pairwise(segments):
        stamp = segment.time or 0
        jump = stamp - (before.time_of(segment.start) or 0)
        time = (result[-1].time_of(segment.start) or 0) + jump
        if abs(stamp - time) < half_sample // 2 or abs(jump) > half_sample:
            time = stamp
        result.append(segment._replace(sample_rate=rate, time=time))
    return result


def _at_frequency(segments: list[Segment], frequency: float) -> list[Segment]:
    """`frequency` replaces the first one. Retunes keep their distance from it."""
    first = next((each.frequency for each in segments if each.frequency is not None), 0.0)
    return [
        each._replace(
            frequency=frequency + (0 if each.frequency is None else each.frequency - first)
        )
        for each in segments
    ]
