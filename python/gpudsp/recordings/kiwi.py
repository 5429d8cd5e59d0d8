# SPDX-License-Identifier: GPL-3.0-or-later
"""KiwiSDR's GPS stamps, one for the first sample of each data chunk of a WAV file."""

import struct
import warnings
from typing import NamedTuple

from .segments import Segment
from .times import SECOND, duration

_WEEK = 604_800 * SECOND
_GPS_EPOCH = 315_964_800 * SECOND
_LAST_LEAP_SECOND = 1_483_228_800 * SECOND
#: The age of the last GPS solution, in seconds, stops counting here.
_NO_FIX = 252
#: A recording opens with stamps left from an earlier connection, but with fewer than this.
_STALE_RUN = 4


class _Stamp(NamedTuple):
    sample: int
    time: int
    age: int


def stamped(segments: list[Segment], chunks: list[bytes], rate: float, name: str) -> list[Segment]:
    """The segments with their fresh stamps and the rate that those measure.

    The header's `rate` is rounded to hertz. The first segment's time, from the file's name, picks
    the GPS week; without it, times are seconds of the week.
    """
    runs = _fresh(_runs(_read(segments, chunks), rate), rate)
    stamps = [stamp for run in runs for stamp in run]
    if all(stamp.age >= _NO_FIX for stamp in stamps):
        warnings.warn(f"{name}: the receiver had no GPS fix, so times are not exact", stacklevel=2)
    if not stamps:
        return segments
    samples = sum(run[-1].sample - run[0].sample for run in runs)
    measured = samples * SECOND / sum(run[-1].time - run[0].time for run in runs)
    shift = _shift(stamps[0], segments[0].time, measured)
    times = {stamp.sample: stamp.time + shift for stamp in stamps}
    return [each._replace(sample_rate=measured, time=times.get(each.start)) for each in segments]


def _read(segments: list[Segment], chunks: list[bytes]) -> list[_Stamp]:
    stamps = []
    for segment, chunk in zip(segments, chunks, strict=True):
        if len(chunk) >= 10 and any(chunk[2:10]):
            age, seconds, nanoseconds = struct.unpack_from("<BxII", chunk)
            stamps.append(_Stamp(segment.start, seconds * SECOND + nanoseconds * 10**9, age))
    # Counting from a stamp in the middle, the turn of the week is no jump.
    earliest = stamps[len(stamps) // 2].time - _WEEK // 2 if stamps else 0
    return [each._replace(time=earliest + (each.time - earliest) % _WEEK) for each in stamps]


def _lead(before: _Stamp, stamp: _Stamp, rate: float) -> float:
    """Samples by which `stamp` is later than `before` predicts."""
    return (stamp.time - before.time) * rate / SECOND - (stamp.sample - before.sample)


def _runs(stamps: list[_Stamp], rate: float) -> list[list[_Stamp]]:
    """Splits the stamps wherever one does not follow from the last."""
    runs: list[list[_Stamp]] = []
    for stamp in stamps:
        if runs and stamp.time > runs[-1][-1].time and abs(_lead(runs[-1][-1], stamp, rate)) < 0.5:
            runs[-1].append(stamp)
        else:
            runs.append([stamp])
    return [run for run in runs if len(run) == 1 or run[-1].sample > run[0].sample]


def _fresh(runs: list[list[_Stamp]], rate: float) -> list[list[_Stamp]]:
    enough = max(2, min(_STALE_RUN, max(map(len, runs), default=0)))
    fresh: list[list[_Stamp]] = []
    for index, run in enumerate(runs):
        if not fresh:
            keep = len(run) >= enough
        else:  # A lone stamp is a block between two losses if time still moves forward.
            fits_next = index + 1 == len(runs) or _lead(run[0], runs[index + 1][0], rate) > 0
            keep = len(run) > 1 or (_lead(fresh[-1][-1], run[0], rate) > 0 and fits_next)
        if keep:
            fresh.append(run)
    return fresh


def _shift(first: _Stamp, named: int | None, rate: float) -> int:
    """What turns the stamps into UTC, given about when the recording began."""
    began = first.time - duration(first.sample, rate)
    if named is None:
        return -(began // _WEEK) * _WEEK
    epoch = _GPS_EPOCH - (18 if named >= _LAST_LEAP_SECOND else 17) * SECOND
    shift = epoch + (named - epoch - began + _WEEK // 2) // _WEEK * _WEEK
    never_set = first.age >= _NO_FIX and abs(began + shift - named) > 3600 * SECOND
    return named - began if never_set else shift
