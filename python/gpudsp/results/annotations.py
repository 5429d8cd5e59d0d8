# SPDX-License-Identifier: GPL-3.0-or-later
"""Results as SigMF annotations of the input."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..files import replacing
from .lines import finite
from .model import FORMAT_VERSION, Record, Run, Writer
from .spool import RecordSpool

_EXTENSION = {"name": "gpudsp", "version": f"{FORMAT_VERSION}.0.0", "optional": True}


class _Collector(Writer):
    def __init__(self, records: RecordSpool) -> None:
        self._records = records

    def add(self, record: Record) -> None:
        super().add(record)
        self._records.add(record)


def _identity(annotation: Record) -> tuple[Any, ...]:
    return tuple(annotation.get(f"core:{key}") for key in ("generator", "label", "sample_start"))


@contextmanager
def annotation_writer(path: Path, run: Run) -> Iterator[Writer]:
    if run.annotate is None or run.metadata is None:
        raise ValueError(f"{path}: {run.command} has no events to annotate; use .npz or .csv")
    metadata = run.metadata(path)
    with tempfile.TemporaryFile(dir=path.parent) as scratch:
        records = RecordSpool(scratch)
        collector = _Collector(records)
        yield collector
        found = [
            {
                **run.annotate(record),
                "core:generator": f"gpudsp {run.command}",
                **{f"gpudsp:{field}": value for field, value in finite(record).items()},
            }
            for record in records
        ]
    if collector.partial:
        path = collector.destination(path)
        metadata = run.metadata(path)
    # Annotations that the recording has stay, except those that this run has found again.
    again = set(map(_identity, found))
    kept = [old for old in metadata.get("annotations", []) if _identity(old) not in again]
    metadata["annotations"] = sorted(kept + found, key=lambda one: one["core:sample_start"])
    extensions = metadata["global"].get("core:extensions", [])
    others = [one for one in extensions if one.get("name") != _EXTENSION["name"]]
    metadata["global"]["core:extensions"] = [*others, _EXTENSION]
    with replacing(path) as file:
        file.write(json.dumps(metadata, indent=2).encode() + b"\n")
