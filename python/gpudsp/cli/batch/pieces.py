# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts a recording into pieces whose findings, one after another, are those of the whole."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ...recordings.segments import Segment
from ...recordings.times import SECOND
from ..jobs import Finding, Grid

#: Samples by which two pieces may disagree about where an event lies. They differ by rounding.
_TOLERANCE = 1.0


class Stretch(NamedTuple):
    """Samples without a gap or a retune, as the blocks judge those."""

    begin: int
    end: int
    sample_rate: float
    #: Samples by which the clock jumps ahead at `begin`, if there is a gap.
    jump: float | None = None


class Piece(NamedTuple):
    """It reads from `begin` to `end`, and answers for the events from `low` to `high`."""

    begin: int
    end: int
    low: float = -math.inf
    high: float = math.inf


def stretches_of(segments: Sequence[Segment], begin: int, end: int) -> list[Stretch]:
    first = [segment for segment in segments if segment.start <= begin][-1]
    stretches = [Stretch(begin, end, first.sample_rate or 1.0)]
    for before, segment in pairwise(segments):
        if not begin < segment.start < end:
            continue
        old_rate, rate = stretches[-1].sample_rate, segment.sample_rate or 1.0
        jump = ((segment.time or 0) - (before.time_of(segment.start) or 0)) / SECOND * old_rate
        gap = abs(jump) > 0.5
        if gap or segment.frequency != before.frequency or abs(rate / old_rate - 1) > 1e-12:
            stretches[-1] = stretches[-1]._replace(end=segment.start)
            stretches.append(Stretch(segment.start, end, rate, jump if gap else None))
    return stretches


def split(
    stretches: Sequence[Stretch], grid: Grid, sample_rate: float, settle: float, length: int
) -> list[Piece]:
    """Pieces that advance by `length` samples or more. `grid` holds at `sample_rate` only.

    Each piece discards `settle` seconds as the whole does, so it begins that much earlier.
    """
    settling = math.floor(max(settle, 0) * sample_rate + 0.5)
    pieces: list[Piece] = []
    begin = cut = stretches[0].begin
    low = -math.inf
    for stretch in stretches:
        if stretch.begin - cut >= length:
            pieces.append(Piece(begin, stretch.begin, low))
            begin = cut = stretch.begin
            low = -math.inf
        while grid.step and stretch.sample_rate == sample_rate:
            ahead = max(cut + length - stretch.begin, grid.before)
            following = stretch.begin + -(-ahead // grid.step) * grid.step
            seam = following + settling
            if seam + grid.after >= stretch.end:
                break
            pieces.append(Piece(begin, seam + grid.after, low, seam))
            begin, cut, low = following - grid.before, following, seam
    return [*pieces, Piece(begin, stretches[-1].end, low)]


def each_event_once(
    found: Iterable[tuple[Piece, Iterable[Finding]]], event: str, origin: int
) -> Iterator[Finding]:
    """Leaves out what pieces found in their margins. A finding's sample counts from `origin`.

    An event right on a seam is taken from the first piece that has it.
    """
    on_seam: set[object] = set()
    for piece, findings in found:
        taken, on_seam = on_seam, set()
        for finding in findings:
            at, name = origin + finding["sample"], finding[event]
            if not piece.low - _TOLERANCE <= at < piece.high + _TOLERANCE:
                continue
            if at < piece.low + 2 * _TOLERANCE and name in taken:
                continue
            if at >= piece.high - 2 * _TOLERANCE:
                on_seam.add(name)
            yield finding
