# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps a log from getting rows again when the input that gave them is read again."""

import csv
import json
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from .lines import spreadsheet_text
from .model import Record, Writer


def _rows(path: Path) -> Iterator[Any]:
    """Each line's fields, with the code as a CSV file has it."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        if path.suffix.lower() == ".csv":
            with suppress(csv.Error):
                yield from csv.DictReader(file)
            return
        for line in file:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                row = json.loads(line)
                yield row | {"code": spreadsheet_text(row["code"])}


def _seconds(row: Record) -> float:
    return float(row["time_seconds"]) + float(row["time_fraction"])


class _WithoutRepeats(Writer):
    def __init__(self, writer: Writer, path: Path, tolerance: float) -> None:
        self._writer, self._tolerance, self.repeats = writer, tolerance, 0
        self._times: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for row in _rows(path) if path.is_file() else ():
            with suppress(KeyError, TypeError, ValueError):
                self._times[row["code"]].append(_seconds(row))
        for times in self._times.values():
            np.frombuffer(times).sort()

    def add(self, record: Record) -> None:
        super().add(record)
        times, time = self._times[spreadsheet_text(record["code"])], _seconds(record)
        near = bisect_left(times, time - self._tolerance)
        if near < len(times) and times[near] <= time + self._tolerance:
            self.repeats += 1
        else:
            self._writer.add(record)


@contextmanager
def without_repeats(writer: Writer, path: Path, tolerance: float) -> Iterator[Writer]:
    """Passes on each record unless `path` began with one of its code within `tolerance` seconds."""
    sieve = _WithoutRepeats(writer, path, tolerance)
    yield sieve
    if sieve.repeats:
        warn(f"{path} had {sieve.repeats} of these rows, so they are not added again", stacklevel=1)
