# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells the C++ reader where a recording's samples lie, and reads pipes and archives for it."""

import fcntl
import os
import select
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _blocks
from ..samples import Array, item_type
from . import dada, guppi, npy, sdriq, signedness, wav
from .encoding import warn_of_cut_sample
from .recording import STANDARD_INPUT, Recording, Selection
from .segments import Segment
from .times import SECOND

_WAIT_MILLISECONDS = 100


class ArchiveReader:
    """Unpacks the samples as they are read."""

    def __init__(self, recording: Recording) -> None:
        self._path, self._file = recording.path, recording.open()

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def __call__(self, first_byte: int, into: memoryview) -> int:
        try:
            self._file.seek(first_byte)
            return int(self._file.readinto(into))
        except Exception as fault:  # Each decompressor has its own.
            raise RuntimeError(f"{self._path}: it cannot be unpacked: {fault}") from None


class PipeReader:
    """Gives what has arrived, or no samples after a short wait, so that a flowgraph can stop."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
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

    def __call__(self, first_byte: int, into: memoryview) -> int | None:
        """Returns the bytes of the whole samples that it wrote, or None at the end."""
        if not self._poll.poll(_WAIT_MILLISECONDS):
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
        whole = held + size - (held + size) % self._recording.encoding.frame
        self._partial = bytes(into[whole : held + size])
        return whole

    def _refuse_header(self, head: bytes) -> None:
        if any(container.recognises(head) for container in (wav, npy, sdriq, dada, guppi)):
            raise ValueError(
                f"{self._recording.name}: a pipe must carry bare samples, but this has a header; "
                "name the file instead"
            )


def _fields(segment: Segment) -> tuple[Any, ...]:
    time = None
    if segment.time is not None:
        seconds, ticks = divmod(segment.time, SECOND)
        time = max(-(2**62), min(seconds, 2**62)), ticks / SECOND
    return segment.start, segment.first_byte, segment.sample_rate, segment.frequency, time


def layout_of(recording: Recording) -> Any:
    """What `_blocks` needs to read the samples. A pipe or an archive is opened now."""
    is_pipe = recording.samples is None
    reader = PipeReader if is_pipe else ArchiveReader if recording.unpack else None
    selection = recording.selection or Selection(recording.channels, recording.channel)
    return _blocks.RecordingLayout(
        recording.name if is_pipe else recording.path,
        recording.encoding,
        selection.position,
        recording.samples,
        [_fields(segment) for segment in recording.segments],
        reader(recording) if reader else None,
        selection.mirrored,
        selection.frames,
    )


def read_samples(recording: Recording, segment: Segment, begin: int, end: int) -> Array:
    """The samples from `begin` up to `end`, which lie in one segment of a file."""
    first_byte = segment.first_byte + (begin - segment.start) * recording.encoding.frame
    stretch = replace(recording, samples=end, segments=[Segment(0, 0), Segment(begin, first_byte)])
    samples = np.empty(end - begin, item_type(recording.format))
    layout_of(stretch).read_into(begin, samples)
    return samples
