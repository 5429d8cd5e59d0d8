# SPDX-License-Identifier: GPL-3.0-or-later
"""VDIF files: frames of packed numbers, each with its thread and its time."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..packages import imported
from . import times
from .encoding import Encoding
from .recording import PackedFrames, Recording, Selection, bytes_at, check_channel
from .segments import Segment
from .telescope import parsing
from .vdif_index import NUMBER_BITS, Index, first_frame, first_threads, index_of, key_of

SUFFIXES = (".vdif", ".vdf")
#: The first frame is looked for in so many bytes.
_HEAD = 1 << 21


def begins(path: Path) -> bool:
    """VDIF has no mark, but headers that agree with each other."""
    return first_frame(bytes_at(path, 0, _HEAD)) == 0


def describe(path: Path, channel: int, sample_rate: float | None) -> Recording:
    """Channels count through each thread in turn. `sample_rate` serves if the file tells none."""
    baseband = imported("baseband.vdif", "reading VDIF")
    head, status = bytes_at(path, 0, _HEAD), path.stat()
    if (at := first_frame(head)) is None:
        raise ValueError("it has no whole VDIF frame; if it is bare samples, give --format")
    with parsing("VDIF"):
        header = baseband.VDIFHeader.fromfile(io.BytesIO(head[at : at + 32]), verify=False)
        in_frame, bits = header.samples_per_frame, header.bps
        stated = float(header.sample_rate.to_value("Hz")) if hasattr(header, "sample_rate") else 0
        origin = _origin(header)
    if bits not in (1, 2, 4, 8):
        raise ValueError(f"it has {bits} bits, but only VDIF of 1, 2, 4 or 8 is read")
    if in_frame < 1:
        raise ValueError("the VDIF header is damaged: a frame holds no whole sample")
    like = head[at : at + 16]
    threads = first_threads(path, like)
    if not threads:
        raise ValueError("it has no whole VDIF frame")
    check_channel(channel, len(threads) * header.nchan)
    thread, within = divmod(channel, header.nchan)
    stamp = status.st_ino, status.st_size, status.st_mtime_ns
    index = index_of(path.absolute(), like, threads[thread], stamp)
    if not index.frames:
        raise ValueError(f"every frame of thread {threads[thread]} is marked as invalid")
    if index.stray_bytes:
        stray = f"{index.stray_bytes} bytes are in no whole frame, and are left out"
        warnings.warn(f"{path.name}: {stray}", stacklevel=2)
    if late := sorted(index.threads.difference(threads)):
        warnings.warn(f"{path.name}: threads {late} begin late, and are no channels", stacklevel=2)
    encoding = Encoding(bool(header.complex_data), "f", 4)
    rate = stated or sample_rate or float((index.frame_rate or 0) * in_frame)
    runs = index.runs + np.array([0, header.nbytes, 0])
    frames = PackedFrames(runs, in_frame, bits, _levels(baseband, header), header.nchan, within)
    return Recording(
        path,
        encoding,
        index.frames * in_frame,
        _segments(index, in_frame, encoding.frame, rate, origin) if rate else [Segment(0, 0)],
        selection=Selection(len(threads) * header.nchan, 0, frames=frames),
    )


def _origin(header: Any) -> int:
    """The time of key 0. A header's seconds include the leap seconds since its epoch."""
    from astropy.utils import iers

    second = header.copy()
    second["frame_nr"] = 0
    with iers.conf.set_temp("auto_download", False):  # It would fetch a table of leap seconds.
        utc = round(float(second.get_time().unix))
    seconds = int(key_of(*np.array(second.words[:2], np.int64))) >> NUMBER_BITS
    return (utc - seconds) * times.SECOND


def _levels(baseband: Any, header: Any) -> list[float]:
    """The value that baseband gives to each code. The outermost is full scale."""
    codes = np.zeros((2**header.bps, 32), np.uint8)
    codes[:, 0] = np.arange(len(codes))
    with parsing("VDIF"):
        payload = baseband.VDIFPayload(codes.ravel().view("<u4"), bps=header.bps)
        if header.edv == 0xAB:  # Mark 5B's samples in VDIF's frames have their own codes.
            words = np.resize(codes.ravel().view("<u4"), header.payload_nbytes // 4)
            payload = baseband.VDIFPayload(words, header)
        levels = payload.data.ravel()[:: 256 // header.bps][: len(codes)]
    return list(map(float, levels / np.abs(levels).max()))


def _segments(index: Index, in_frame: int, size: int, rate: float, origin: int) -> list[Segment]:
    segments: list[Segment] = []
    half_sample = times.duration(1, rate) // 2
    for frame, key in index.stretches.tolist():
        second, number = divmod(key, 1 << NUMBER_BITS)
        start = frame * in_frame
        time = origin + second * times.SECOND + times.duration(number * in_frame, rate)
        if not segments or abs(time - (segments[-1].time_of(start) or 0)) > half_sample:
            segments.append(Segment(start, start * size, rate, None, time))
    return segments
