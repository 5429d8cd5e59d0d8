# SPDX-License-Identifier: GPL-3.0-or-later
"""SIGPROC's filterbank format: keywords with their values, and then rows of floats."""

import json
import os
import struct
from contextlib import suppress
from pathlib import Path

from .files import write_at
from .filterbank import Header, Row
from .model import Run


def _packed(value: str | int | float) -> bytes:
    if isinstance(value, str):
        return struct.pack("<i", len(value)) + value.encode()
    return struct.pack("<d" if isinstance(value, float) else "<i", value)


class SigprocFile:
    def __init__(self, path: Path, header: Header, run: Run) -> None:
        # Readers stop at a keyword that they do not know, or at an empty text.
        pairs = (_packed(key) + _packed(value) for key, value in header.items() if value != "")
        self._header = b"".join([_packed("HEADER_START"), *pairs, _packed("HEADER_END")])
        self._descriptor, self._size = os.open(path, os.O_WRONLY), 0
        with suppress(OSError):
            os.setxattr(path, "user.gpudsp.settings", json.dumps(run.settings).encode())

    @staticmethod
    def check() -> None:
        pass

    def add(self, row: Row) -> None:
        offset = len(self._header) + row.number * row.power.nbytes
        try:
            if not self._size:
                write_at(self._descriptor, 0, self._header)
            write_at(self._descriptor, offset, row.power.tobytes())
        except OSError:
            os.ftruncate(self._descriptor, self._size)  # A full disk leaves no part of a row.
            raise
        self._size = offset + row.power.nbytes

    def close(self) -> None:
        try:
            os.fsync(self._descriptor)
        finally:
            os.close(self._descriptor)
