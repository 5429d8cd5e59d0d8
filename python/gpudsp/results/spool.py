# SPDX-License-Identifier: GPL-3.0-or-later
"""Holds records on disk until a run ends, so that memory does not grow with its length."""

import json
from collections.abc import Iterator
from typing import IO, Any

from .model import Record, Writer


class RecordSpool(Writer):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def add(self, record: Record) -> None:
        super().add(record)
        self._file.write(json.dumps(record).encode() + b"\n")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._file.seek(0)
        return map(json.loads, self._file)
