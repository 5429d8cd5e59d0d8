# SPDX-License-Identifier: GPL-3.0-or-later
"""Results as a NumPy .npz archive, which opens without pickle."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..recordings.sigmf_export import FORMAT_VERSION
from ..samples import Array
from .destinations import writing
from .model import Curve, Record, Run, Writer
from .spool import RecordSpool


class _Stack:
    """Arrays of one shape, kept on disk, that become one array with a further first axis."""

    def __init__(self, file: IO[bytes], like: Array) -> None:
        self._file, self._count = file, 0
        self._shape, self._type = like.shape, like.dtype

    def add(self, array: Array) -> None:
        self._file.write(array.astype(self._type, copy=False).tobytes())
        self._count += 1

    def save(self, member: IO[bytes]) -> None:
        shape = (self._count, *self._shape)
        header = {"descr": self._type.str, "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(member, header)  # type: ignore[no-untyped-call, unused-ignore]
        self._file.seek(0)
        shutil.copyfileobj(self._file, member)


def _columns(records: Iterable[Record], fields: Iterable[str] = ()) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {field: [] for field in fields}
    for record in records:
        for field, value in record.items():
            columns.setdefault(field, []).append(np.nan if value is None else value)
    return columns


class _Archive(Writer):
    def __init__(self, run: Run, scratch: Callable[[], IO[bytes]]) -> None:
        self._run, self._scratch = run, scratch
        self._axis, self._values = run.curve or ("", "")
        self._records, self._abouts = RecordSpool(scratch()), RecordSpool(scratch())
        self._stacks: dict[str, _Stack] = {}
        self._first_axis: dict[str, Array] = {}

    def add(self, record: Record) -> None:
        super().add(record)
        self._records.add(record)

    def add_curve(self, curve: Curve) -> None:
        super().add_curve(curve)
        self._first_axis = self._first_axis or {self._axis: curve.axis()}
        axis = {f"{self._axis}_first": curve.first, f"{self._axis}_step": curve.step}
        self._abouts.add({**curve.about, **axis})
        for name, array in {self._values: curve.values, **curve.extras}.items():
            if name not in self._stacks:
                self._stacks[name] = _Stack(self._scratch(), array)
            self._stacks[name].add(array)

    def save(self, file: IO[bytes]) -> None:
        run, prefix = self._run, "peak_" if self._run.curve else ""
        records = _columns(self._records, run.fields)
        arrays: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "command": run.command,
            "input": run.input,
            "sample_rate": run.sample_rate,
            "settings": json.dumps(run.settings),
            **self._first_axis,
            **_columns(self._abouts),
            **{prefix + field: column for field, column in records.items()},
            **{f"{field}_unit": unit for field, unit in run.fields.items() if unit},
        }
        with zipfile.ZipFile(file, "w") as archive:
            for name, value in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
            for name, stack in self._stacks.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    stack.save(member)


@contextmanager
def npz_writer(path: Path, run: Run) -> Iterator[Writer]:
    with ExitStack() as files:
        # Beside the result, since the temporary folder is often held in memory.
        archive = _Archive(
            run, lambda: files.enter_context(tempfile.TemporaryFile(dir=path.parent))
        )
        yield archive
        with writing(path, run.live, lambda: archive.partial) as file:
            archive.save(file)
