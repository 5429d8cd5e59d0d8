# SPDX-License-Identifier: GPL-3.0-or-later
"""A file for h5py that is valid after every single write, so that a kill cannot damage it.

HDF5 updates its structures in no safe order, and does not recover from a write that fails. Its own
remedy, SWMR, leaves a mark in a killed run's file, with which other programs refuse to open it.
"""

import io
import os
from pathlib import Path
from typing import Any

from .files import write_at


class Hdf5Storage(io.RawIOBase):
    """Holds back what is written until `commit`. For HDF5's earliest format, without filters."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR)
        self._held: list[tuple[int, bytes]] = []
        self._position = self._size = self._committed = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._size = max(self._size, size or 0)
        return self._size

    def write(self, content: Any) -> int:
        self._held.append((self._position, bytes(content)))
        self.truncate(self.seek(len(content), os.SEEK_CUR))
        return len(content)

    def readinto(self, into: Any) -> int:
        memoryview(into).cast("B")[:] = self._content(self._position, len(into))
        self._position += len(into)
        return len(into)

    def commit(self) -> None:
        """Call it after a flush. Nothing comes to refer to what is not yet written."""

        def rank(write: tuple[int, bytes]) -> tuple[int, int]:
            offset, content = write
            if offset == 0:  # The superblock, which has the file's length.
                return 1, 0
            if offset >= self._committed:
                return 0, 0
            if content.startswith(b"TREE"):  # A node of an index splits only after its parent has.
                return 2, -content[5]
            return 3, -offset  # Rows, and last the datasets' lengths, which lie before them.

        os.ftruncate(self._descriptor, self._size)
        for offset, content in sorted(self._held, key=rank):
            write_at(self._descriptor, offset, self._content(offset, len(content)))
        self._held, self._committed = [], self._size

    def close(self) -> None:
        if not self.closed:
            super().close()
            try:
                os.fsync(self._descriptor)
            finally:
                os.close(self._descriptor)

    def _content(self, offset: int, size: int) -> bytes:
        content = bytearray(os.pread(self._descriptor, size, offset).ljust(size, b"\0"))
        for at, held in self._held:
            begin, end = max(at, offset), min(at + len(held), offset + size)
            if begin < end:
                content[begin - offset : end - offset] = held[begin - at : end - at]
        return bytes(content)
