# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a log from getting rows again when the input that gave them is read again."""

import csv
import json
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..text.decoding import streamed
from .lines import spreadsheet_text
from .model import Record, Run, Writer

#: Rows that are closer than this many seconds are one transmission, which was written twice.
_SHORTEST_PERIOD = 1e-3


def which_is_repeated(times: Sequence[float], time: float, tolerance: float) -> int | None:
    """The index of the one among a tag's sorted `times` that is the transmission at `time`.

    Other stations give it another time, within `tolerance`. But a tag may send more often than
    that, so a row reaches only half as far as its nearest neighbour is from it.
    """
    after = bisect_left(times, time)
    either = range(len(times))[max(after - 1, 0) : after + 1]
    if not either:
        return None
    index = min(either, key=lambda each: abs(times[each] - time))
    gaps = (abs(other - times[index]) for other in times[max(index - 1, 0) : index + 2])
    reach = min([tolerance, *(gap / 2 for gap in gaps if gap > _SHORTEST_PERIOD)])
    return index if abs(times[index] - time) <= reach else None


def _rows(path: Path) -> Iterator[Any]:
    """Each line's fields, with the code as a CSV file has it."""
    with streamed(path) as file:
        if path.suffix.lower() == ".csv":
            with suppress(csv.Error):
                yield from csv.DictReader(file)
            return
        for line in file:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                row = json.loads(line)
                yield row | {"code": spreadsheet_text(row["code"])}


def seconds_of(row: Record) -> float:
    return float(row["time_seconds"]) + float(row["time_fraction"])


def _has_place(row: Record) -> bool:
    return row.get("latitude") not in (None, "")


class _WithoutRepeats(Writer):
    def __init__(self, writer: Writer, path: Path, run: Run) -> None:
        self._writer, self._tolerance, self.repeats = writer, run.repeats_within or 0, 0
        self._times: dict[tuple[str, bool], array[float]] = defaultdict(lambda: array("d"))
        #: The row that the last record of each kind repeated.
        self._repeated: dict[tuple[str, bool], int] = {}
        for row in _rows(path) if path.is_file() else ():
            if ("latitude" in row) != ("latitude" in run.fields):
                raise ValueError(f"{path} is a log of another kind, so it cannot be added to")
            with suppress(KeyError, TypeError, ValueError):
                self._times[row["code"], _has_place(row)].append(seconds_of(row))
        for times in self._times.values():
            np.frombuffer(times).sort()

    def add(self, record: Record) -> None:
        super().add(record)
        if self._is_logged(record, True) or (
            not _has_place(record) and self._is_logged(record, False)
        ):
            self.repeats += 1
        else:
            self._writer.add(record)

    def _is_logged(self, record: Record, with_place: bool) -> bool:
        kind, time = (spreadsheet_text(record["code"]), with_place), seconds_of(record)
        index = which_is_repeated(self._times[kind], time, self._tolerance)
        if index is None or (
            index == self._repeated.get(kind) and self._times[kind][index] != time
        ):
            return False
        self._repeated[kind] = index
        return True


@contextmanager
def without_repeats(writer: Writer, path: Path, run: Run) -> Iterator[Writer]:
    """Passes on each record unless `path` began with it. A fix is no repeat of a failed one."""
    fresh = _WithoutRepeats(writer, path, run)
    yield fresh
    if fresh.repeats:
        warn(f"{path} had {fresh.repeats} of these rows, so they are not added again", stacklevel=1)
