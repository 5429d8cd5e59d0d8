# SPDX-License-Identifier: GPL-3.0-or-later
"""Spectra as a filterbank: rows that lie evenly in time, on one axis, written as they come."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from warnings import warn

import numpy as np

from ..recordings.times import MJD_OF_1970
from ..samples import Array
from .destinations import growing
from .files import is_stream, printable
from .model import Curve, Run, Writer

#: A gap whose rows would take more bytes begins a new file.
LONGEST_GAP = 1 << 30

#: SIGPROC's keywords, which blimpy's HDF5 has too.
Header = dict[str, Any]


class Row(NamedTuple):
    """Its bins run from the highest frequency down, as the field's programs assume."""

    number: int
    #: 0 in a missing bin.
    power: Array
    missing: Array
    extras: dict[str, Array]
    #: Seconds from the first row's first sample to its own.
    time: float
    frames: int


class FilterbankFile(Protocol):
    def __init__(self, path: Path, header: Header, run: Run) -> None: ...

    @staticmethod
    def check() -> None:
        """Raises ValueError if the format cannot be written here."""

    def add(self, row: Row) -> None:
        """Rows that are skipped read as 0."""

    def close(self) -> None: ...


def _ascii(text: str) -> str:
    """SIGPROC has room for 79 characters."""
    return printable(text).encode("ascii", "backslashreplace").decode()[:79]


def _highest(curve: Curve) -> float:
    centre: float = curve.about["center_frequency"] or 0.0
    return centre + curve.first + curve.step * (len(curve.values) - 1)


def _header(curve: Curve, run: Run) -> Header:
    day, second = divmod(curve.about["time_seconds"], 86400)
    return {
        "rawdatafile": _ascii(str(run.settings.get("input", ""))),
        "source_name": "unknown",
        "telescope_id": 0,
        "machine_id": 0,
        "data_type": 1,
        "barycentric": 0,
        "src_raj": 0.0,
        "src_dej": 0.0,
        "az_start": 0.0,
        "za_start": 0.0,
        "nbits": 32,
        "nifs": 1,
        "nchans": len(curve.values),
        "fch1": _highest(curve) / 1e6,
        "foff": -curve.step / 1e6,
        "tstart": MJD_OF_1970 + day + (second + curve.about["time_fraction"]) / 86400,
        "tsamp": float(curve.interval),
    }


class _Filterbank(Writer):
    """Begins a further file wherever a spectrum does not fit the rows before it."""

    def __init__(self, kind: type[FilterbankFile], path: Path, run: Run, names: ExitStack) -> None:
        self._kind, self._path, self._run, self._names = kind, path, run, names
        self._file: FilterbankFile | None = None
        self._first: Curve
        self._parts = self._rows = self.filled = 0

    def add_curve(self, curve: Curve) -> None:
        assert curve.linear is not None
        if not self._file:
            self._begin(curve)
        elif cause := self._misfit(curve):
            self._begin(curve)
            warn(f"{cause}, so the spectra go on in {self._name()}", stacklevel=1)
        assert self._file
        time = self._time_of(curve)
        number = max(round(time / curve.interval), self._rows)
        with np.errstate(over="ignore"):
            power = curve.linear[::-1].astype("<f4")
        missing = ~np.isfinite(power)
        power[missing] = 0
        extras = {name: array[..., ::-1].astype(np.float32) for name, array in curve.extras.items()}
        self._file.add(Row(number, power, missing, extras, time, curve.about["frames"]))
        self.filled += number - self._rows
        self._rows = number + 1
        super().add_curve(curve)

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _time_of(self, curve: Curve) -> float:
        parts = ("time_seconds", "time_fraction")
        return float(sum(curve.about[part] - self._first.about[part] for part in parts))

    def _misfit(self, curve: Curve) -> str | None:
        first = self._first
        if (_highest(curve), curve.step) != (_highest(first), first.step):
            return "the frequency or the rate changes"
        skipped = self._time_of(curve) / first.interval - self._rows
        if skipped <= -1 or 4 * skipped * len(curve.values) > LONGEST_GAP:
            return "the time jumps"
        return None if isclose(curve.interval, first.interval) else "the rows change their length"

    def _name(self) -> Path:
        return self._path.with_stem(self._path.stem + f".part{self._parts}" * (self._parts > 1))

    def _begin(self, curve: Curve) -> None:
        self.close()
        self._parts += 1
        path, run = self._name(), self._run
        draft = self._names.enter_context(
            growing(path, run.live, lambda: self.partial, run.salvage)
        )
        self._first, self._rows = curve, 0
        self._file = self._kind(draft, _header(curve, run), run)


@contextmanager
def filterbank_writer(kind: type[FilterbankFile], path: Path, run: Run) -> Iterator[Writer]:
    kind.check()
    if is_stream(path):
        raise ValueError(f"{path} is not a plain file, so it cannot hold a filterbank")
    with ExitStack() as names:
        writer = _Filterbank(kind, path, run, names)
        try:
            yield writer
        finally:
            writer.close()
    if writer.filled:
        warn(f"{path}: rows that lie in gaps are 0: {writer.filled}", stacklevel=1)
