# SPDX-License-Identifier: GPL-3.0-or-later
"""The chunks of a RIFF, RIFX or RF64 file, with the lengths that recorders get wrong put right."""

import os
import re
import struct
import warnings
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_LONGEST_BODY = 1 << 16
_NAME = re.compile(rb"[A-Za-z0-9_][ -~]{3}")
_UNKNOWN = 0xFFFFFFFF


class Chunk(NamedTuple):
    name: bytes
    first_byte: int
    size: int


class Riff:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name
        self._end = file.seek(0, os.SEEK_END)
        self.order = ">" if self._read(0, 4) == b"RIFX" else "<"
        self._stated_end: int = 8 + struct.unpack(self.order + "I", self._read(4, 4))[0]
        self._long_size: int | None = None

    def body(self, chunk: Chunk) -> bytes:
        """The start of a chunk, which is all that a header needs."""
        return self._read(chunk.first_byte, min(chunk.size, _LONGEST_BODY))

    def chunks(self) -> Iterator[Chunk]:
        chunk, stamped = self._chunk_at(12), False
        while chunk:
            if chunk.name == b"ds64" and len(body := self.body(chunk)) >= 16:
                riff_size, self._long_size = struct.unpack_from("<QQ", body)
                self._stated_end = 8 + riff_size
            stamped = stamped or chunk.name == b"kiwi"
            if chunk.name == b"data":
                chunk = self._within_file(chunk) if stamped else self._with_true_size(chunk)
            yield chunk
            end = chunk.first_byte + chunk.size
            chunk = self._chunk_after(chunk)
            if stamped and not chunk and self._end - end >= 8:
                self._warn(f"the file is damaged at byte {end}, and the rest is left out")

    def _read(self, position: int, size: int) -> bytes:
        self._file.seek(min(position, self._end))
        return self._file.read(size)

    def _chunk_at(self, position: int) -> Chunk | None:
        header = self._read(position, 8)
        if len(header) < 8 or not _NAME.match(header):
            return None
        return Chunk(header[:4], position + 8, struct.unpack(self.order + "I", header[4:])[0])

    def _chunk_after(self, chunk: Chunk) -> Chunk | None:
        """A byte of padding should follow an odd size, but not every writer adds it."""
        end = chunk.first_byte + chunk.size
        return self._chunk_at(end) or (self._chunk_at(end + 1) if chunk.size % 2 else None)

    def _with_true_size(self, data: Chunk) -> Chunk:
        rest, size = self._end - data.first_byte, data.size
        if size == _UNKNOWN:
            size = rest if self._long_size is None else self._long_size
        elif size < rest:  # Past 4 GiB, a length of 32 bits starts again from 0.
            size += (rest - size) >> 32 << 32
        data = data._replace(size=size)
        if size < rest and self._samples_follow(data):
            self._warn("the header's length was left unfinished, so the whole file is read")
            return data._replace(size=rest)
        return self._within_file(data)

    def _samples_follow(self, data: Chunk) -> bool:
        end = data.first_byte + data.size
        after = self._chunk_after(data)
        if after and after.first_byte + after.size <= self._end:
            return False
        tagged = self._read(end + data.size % 2, 3) in (b"ID3", b"TAG")
        return not data.size or (self._stated_end <= end + 1 < self._end and not tagged)

    def _within_file(self, data: Chunk) -> Chunk:
        missing = data.first_byte + data.size - self._end
        if missing <= 0:
            return data
        self._warn(f"the file ends {missing} bytes before its header says")
        return data._replace(size=data.size - missing)

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self._name}: {message}", stacklevel=2)
