# SPDX-License-Identifier: GPL-3.0-or-later
"""Plain WAV: 16-bit or float, one real channel or I and Q."""

import struct
from pathlib import Path

from ..samples import item_type
from .recording import Recording

_FORMATS = {(1, 16, 1): "ri16", (1, 16, 2): "ci16", (3, 32, 1): "rf32", (3, 32, 2): "cf32"}


def recognises(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(12)
    return head[:4] == b"RIFF" and head[8:] == b"WAVE"


def describe(path: Path) -> Recording:
    format, rate = None, 0
    with path.open("rb") as file:
        position = 12
        while file.seek(position) and len(header := file.read(24)) >= 8:
            name, size = struct.unpack_from("<4sI", header)
            if name == b"fmt " and len(header) == 24:
                coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", header, 8)
                format = _FORMATS.get((coding, bits, channels))
            elif name == b"data" and format:
                size = min(size, path.stat().st_size - position - 8)
                return Recording(
                    path, format, size // item_type(format).itemsize, position + 8, rate
                )
            position += 8 + size + size % 2
    raise ValueError(f"{path}: not a 16-bit or float WAV file of one or two channels")
