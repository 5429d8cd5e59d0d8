# SPDX-License-Identifier: GPL-3.0-or-later
"""Notices signed bytes that are read as unsigned, and the reverse."""

import warnings
from pathlib import Path

import numpy as np

from .encoding import Encoding, of_format

#: Bytes that tell, and the most that are looked at.
FEWEST_BYTES, MOST_BYTES = 512, 1 << 16

_OTHER = {"cu8": "ci8", "ci8": "cu8"}
_WORDS = {"cu8": "unsigned (cu8)", "ci8": "signed (ci8)"}


def bytes_at(path: Path, first_byte: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(first_byte)
        return file.read(min(size, MOST_BYTES))


def corrected(encoding: Encoding, head: bytes, name: str) -> Encoding:
    """For an encoding that only the file's name suggests."""
    if not _is_wrong(encoding, head):
        return encoding
    other = _OTHER[encoding.format]
    warnings.warn(
        f"{name}: the name says {_WORDS[encoding.format]}, but the bytes are {_WORDS[other]} "
        "and are read so; --format overrides this",
        stacklevel=2,
    )
    return of_format(other)


def warn_if_wrong(encoding: Encoding, head: bytes, name: str) -> None:
    if _is_wrong(encoding, head):
        other = _OTHER[encoding.format]
        warnings.warn(
            f"{name}: the bytes are read as {_WORDS[encoding.format]}, but look {_WORDS[other]}; "
            f"try --format {other}",
            stacklevel=2,
        )


def _is_wrong(encoding: Encoding, head: bytes) -> bool:
    """Read the wrong way, a signal around zero lies near both ends of the range.

    So does one that clips, but its other values spread over the whole range: a sine wave has at
    most two thirds of them in the outer half.
    """
    if not encoding.is_native or encoding.format not in _OTHER or len(head) < FEWEST_BYTES:
        return False
    levels = np.frombuffer(head, np.uint8) ^ np.uint8(128 if encoding.kind == "i" else 0)
    counts = np.bincount(levels, minlength=256)
    unclipped, inner = counts[2:255].sum(), counts[64:192].sum()
    at_both_ends = min(counts[:16].sum(), counts[240:].sum()) > 0.02 * len(head)
    return bool(at_both_ends and unclipped > 0.005 * len(head) and inner < 0.15 * unclipped)
