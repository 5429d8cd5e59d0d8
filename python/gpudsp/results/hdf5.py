# SPDX-License-Identifier: GPL-3.0-or-later
"""A filterbank in HDF5, laid out as blimpy reads it."""

import json
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np

from ..packages import imported
from ..recordings.sigmf_export import FORMAT_VERSION
from ..samples import Array
from .filterbank import Header, Row
from .hdf5_storage import Hdf5Storage
from .model import Run

#: blimpy opens no file with fewer.
FEWEST_ROWS = 3
#: Rows are saved one by one while that takes less than this share of the time, and a little more.
_SHARE, _ALLOWANCE = 0.05, 0.2
#: Otherwise they wait for so many seconds, or until there are so many bins.
_LONGEST_WAIT, _MOST_WAITING = 0.1, 1 << 21
_CHUNK = 1 << 15
#: What a row in a gap has, if it is not 0.
_FILL = {"mask": 1, "time": np.nan}


def _h5py() -> Any:
    return imported("h5py", "writing .h5")


def _arrays(row: Row) -> dict[str, Array]:
    return {
        "data": row.power[None],
        "mask": row.missing[None].astype(np.uint8),
        **row.extras,
        "time": np.array(row.time),
        "frames": np.array(row.frames, np.int64),
    }


class Hdf5File:
    def __init__(self, path: Path, header: Header, run: Run) -> None:
        self._path, self._header = path, header
        self._storage = Hdf5Storage(path)
        self._file = _h5py().File(self._storage, "w", libver="earliest", rdcc_nbytes=0)
        self._file.attrs.update(
            CLASS="FILTERBANK",
            VERSION="1.0",
            format_version=FORMAT_VERSION,
            settings=json.dumps(run.settings),
        )
        self._datasets: dict[str, Any] = {}
        self._waiting: list[Row] = []
        self._rows = 0
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._began, self._spent = time.monotonic(), 0.0
        #: After it nothing more is written, so the file stays as it was.
        self._failure: Exception | None = None

    @staticmethod
    def check() -> None:
        _h5py()

    def add(self, row: Row) -> None:
        with self._lock:
            self._waiting.append(row)
            at_leisure = self._spent <= _ALLOWANCE + _SHARE * (time.monotonic() - self._began)
            if at_leisure or self._failure or len(self._waiting) * len(row.power) >= _MOST_WAITING:
                self._save()
            elif not self._timer:
                self._timer = threading.Timer(_LONGEST_WAIT, self._save_what_waits)
                self._timer.start()

    def close(self) -> None:
        with self._lock, closing(self._storage):
            try:
                self._save()
            finally:
                self._file.close()
        if 0 < self._rows < FEWEST_ROWS:
            few = f"blimpy opens no .h5 of fewer than {FEWEST_ROWS} rows"
            warn(f"{few}, so masked rows of 0 are added; a .fil needs none", stacklevel=1)

    def _save_what_waits(self) -> None:
        with self._lock, suppress(Exception):  # The next row, or the end, raises it.
            self._save()

    def _save(self) -> None:
        if self._timer:
            self._timer.cancel()
        rows, self._waiting, self._timer = self._waiting, [], None
        if self._failure:
            raise self._failure
        if not rows:
            return
        began = time.monotonic()
        try:
            self._store(rows)
            self._file.flush()
            self._storage.commit()
        except Exception as fault:
            self._failure = fault
            if not self._rows:
                self._path.write_bytes(b"")
            raise
        self._rows = rows[-1].number + 1
        self._spent += time.monotonic() - began

    def _store(self, rows: list[Row]) -> None:
        if not self._datasets:
            self._datasets = {
                name: self._new(name, like) for name, like in _arrays(rows[0]).items()
            }
            self._datasets["data"].attrs.update(self._header)
        numbers, arrays = np.array([row.number for row in rows]), list(map(_arrays, rows))
        unbroken = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(numbers) > 1) + 1)
        for name, dataset in self._datasets.items():
            dataset.resize(max(numbers[-1] + 1, FEWEST_ROWS), axis=0)
            for which in unbroken:
                first = numbers[which[0]]
                dataset[first : first + len(which)] = np.stack([arrays[i][name] for i in which])

    def _new(self, name: str, like: Array) -> Any:
        chunk = [min(size, _CHUNK) for size in like.shape]
        dataset = self._file.create_dataset(
            name,
            (0, *like.shape),
            like.dtype,
            maxshape=(None, *like.shape),
            chunks=(max(1, min(_CHUNK // like.size, 1024)), *chunk),
            fillvalue=_FILL.get(name, 0),
        )
        if like.ndim == 2:
            for axis, label in zip(dataset.dims, ("time", "feed_id", "frequency"), strict=True):
                axis.label = label
        return dataset
