# SPDX-License-Identifier: GPL-3.0-or-later
"""Moves a recording's samples into a buffer: unconverted ones without a copy on the way."""

import fcntl
import os
import select
from contextlib import suppress

import numpy as np

from ..samples import Array, item_type
from . import npy, sdriq, signedness, wav
from .encoding import warn_of_cut_sample
from .recording import STANDARD_INPUT, Recording
from .segments import Segment

WAIT_SECONDS = 0.1

_BYTES_A_READ = 1 << 22


class Reader:
    """Reads the samples of one segment at a time."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._frame = recording.encoding.frame
        #: The most samples that one `read` gives.
        self.most = max(1, _BYTES_A_READ // self._frame)

    def read(self, segment: Segment, position: int, out: Array) -> int | None:
        """Fills the start of `out` from sample `position` on. Returns how much, None at the end."""
        encoding, out = self._recording.encoding, out[: self.most]
        if encoding.is_native:
            stored = out.reshape(-1).view(np.uint8)
        else:
            stored = np.empty(len(out) * self._frame, np.uint8)
        first_byte = segment.first_byte + (position - segment.start) * self._frame
        count = self._read_frames(first_byte, stored.data)
        if count and not encoding.is_native:
            encoding.convert(stored[: count * self._frame], self._recording.channel, out[:count])
        return count

    def _read_frames(self, first_byte: int, into: memoryview) -> int | None:
        raise NotImplementedError


class FileReader(Reader):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._file = recording.open()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def _read_frames(self, first_byte: int, into: memoryview) -> int:
        self._file.seek(first_byte)
        count: int = self._file.readinto(into) // self._frame
        if count == 0:
            raise ValueError(f"{self._recording.path}: the file shrank while it was read")
        return count


class PipeReader(Reader):
    """Gives what has arrived, or no samples after a short wait, so that a flowgraph can stop."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._descriptor: int = (
            os.dup(0)
            if recording.path is STANDARD_INPUT
            else os.open(recording.path, os.O_RDONLY | os.O_NONBLOCK)  # Waits for no writer.
        )
        with suppress(OSError, AttributeError):  # The usual 64 KiB are 14 ms of an RTL-SDR.
            fcntl.fcntl(self._descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._poll = select.poll()
        self._poll.register(self._descriptor, select.POLLIN)
        self._bytes_read = 0
        self._partial = b""
        #: The first bytes, until there are enough to tell their sign.
        self._head = b""

    def __del__(self) -> None:
        if hasattr(self, "_descriptor"):
            os.close(self._descriptor)

    def _read_frames(self, first_byte: int, into: memoryview) -> int | None:
        if not self._poll.poll(1000 * WAIT_SECONDS):
            return 0
        to_skip, held = first_byte - self._bytes_read, len(self._partial)
        into[:held] = self._partial
        try:
            size = os.readv(self._descriptor, [into[:to_skip] if to_skip > 0 else into[held:]])
        except BlockingIOError:
            return 0
        if size == 0:
            if held and self._bytes_read > held:
                warn_of_cut_sample(held, self._recording.encoding, self._recording.name)
            return None
        if self._bytes_read == 0:
            self._refuse_header(bytes(into[: min(size, 32)]))
        if len(self._head) < signedness.FEWEST_BYTES:
            self._head += into[held : held + min(size, signedness.MOST_BYTES)]
            signedness.warn_if_wrong(self._recording.encoding, self._head, self._recording.name)
        self._bytes_read += size
        if to_skip > 0:
            return 0
        count = (held + size) // self._frame
        self._partial = bytes(into[count * self._frame : held + size])
        return count

    def _refuse_header(self, head: bytes) -> None:
        if any(container.recognises(head) for container in (wav, npy, sdriq)):
            raise ValueError(
                f"{self._recording.name}: a pipe must carry bare samples, but this has a header; "
                "name the file instead"
            )


def reader_of(recording: Recording) -> Reader:
    return PipeReader(recording) if recording.samples is None else FileReader(recording)


def read_samples(recording: Recording, segment: Segment, begin: int, end: int) -> Array:
    """The samples from `begin` up to `end`, which lie in one segment of a file."""
    reader, stored = reader_of(recording), np.empty(end - begin, item_type(recording.format))
    done = 0
    while done < len(stored):
        done += reader.read(segment, begin + done, stored[done:]) or 0
    return stored
