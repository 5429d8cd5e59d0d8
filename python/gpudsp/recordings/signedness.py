# SPDX-License-Identifier: GPL-3.0-or-later
"""Notices signed bytes that are read as unsigned, and the reverse."""

import warnings
from pathlib import Path

import numpy as np

from .encoding import Encoding, of_format
from .recording import bytes_at

#: Bytes that tell, and the most that are looked at.
FEWEST_BYTES, MOST_BYTES = 512, 1 << 16

_OTHER = {"cu8": "ci8", "ci8": "cu8"}
_WORDS = {"cu8": "unsigned (cu8)", "ci8": "signed (ci8)"}


def corrected(encoding: Encoding, path: Path) -> Encoding:
    """For an encoding that only the file's name suggests."""
    if not _is_wrong(encoding, bytes_at(path, 0, MOST_BYTES), surely=True):
        return encoding
    other = _OTHER[encoding.format]
    warnings.warn(
        f"{path.name}: the name says {_WORDS[encoding.format]}, but the bytes are {_WORDS[other]} "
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


def _is_wrong(encoding: Encoding, head: bytes, surely: bool = False) -> bool:
    """Read the wrong way, a signal around zero lies near both ends of the range.

    So does one that clips, but its other values spread over the whole range. A sine wave at full
    scale has a third of them in the inner half, and is twice as dense near the ends as near zero.
    """
    if not encoding.is_native or encoding.format not in _OTHER or len(head) < FEWEST_BYTES:
        return False
    levels = np.frombuffer(head, np.uint8) ^ np.uint8(128 if encoding.kind == "i" else 0)
    shares = np.bincount(levels, minlength=256) / len(levels)
    unclipped = shares[2:255].sum()
    wraps = min(shares[2:6].sum(), shares[251:255].sum()) > 0.002 + 0.005 * (1 - unclipped)
    quiet = (
        wraps and shares[32:224].sum() < 0.3 * unclipped and shares[64:192].sum() < 0.1 * unclipped
    )
    if quiet or surely:
        return bool(quiet)
    # A loud signal's clipped values would lie at the very middle, so that is left out.
    near_ends = np.r_[shares[2:14], shares[243:255]].reshape(-1, 4).mean(axis=1).min()
    near_middle = np.r_[shares[110:126], shares[130:146]].mean()
    chance = 0.1 / len(levels) ** 0.5
    return bool(near_ends > 3 * near_middle + 0.002 + chance)
