# SPDX-License-Identifier: GPL-3.0-or-later
"""SDRangel's .sdriq files."""

import struct
import warnings
import zlib
from pathlib import Path

from .encoding import Encoding, of_format, whole_samples
from .recording import Recording, bytes_at
from .segments import Segment, plausible_frequency, plausible_rate
from .times import SECOND

#: The rate, the centre, the Unix time, the bits of I and of Q, a filler, and a CRC-32 of those.
_HEADER = struct.Struct("<IqQI4xI")
#: By those bits. 24 lie at the low end of 32.
_ENCODINGS = {16: Encoding(True, "i", 2), 24: Encoding(True, "i", 4, headroom=8)}
#: Older releases count seconds, and newer ones milliseconds, which passed this in 1973.
_MOST_SECONDS = 10**11


def recognises(head: bytes) -> bool:
    if len(head) < _HEADER.size:
        return False
    *_, bits, checksum = _HEADER.unpack_from(head)
    return bits in _ENCODINGS and checksum == zlib.crc32(head[: _HEADER.size - 4])


def describe(path: Path, format: str | None) -> Recording:
    head = bytes_at(path, 0, _HEADER.size)
    segment = Segment(0, _HEADER.size)
    if recognises(head):
        rate, frequency, stamp, bits, _ = _HEADER.unpack(head)
        encoding = _ENCODINGS[bits].overridden(format)
        time = stamp * SECOND // (1 if stamp < _MOST_SECONDS else 1000)
        segment = segment._replace(
            sample_rate=plausible_rate(rate),
            frequency=plausible_frequency(frequency),
            time=time if time < _MOST_SECONDS * SECOND else None,
        )
    elif format is None:
        raise ValueError(
            "the .sdriq header fails its checksum, so it is damaged or very old; "
            "give --format and --rate to read the samples without it"
        )
    else:
        warnings.warn(f"{path.name}: the header fails its checksum and is ignored", stacklevel=2)
        encoding = of_format(format)
    size = max(0, path.stat().st_size - _HEADER.size)
    return Recording(path, encoding, whole_samples(size, encoding, path.name), [segment])
