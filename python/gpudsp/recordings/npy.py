# SPDX-License-Identifier: GPL-3.0-or-later
"""NumPy's .npy files."""

import ast
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import names
from .encoding import Encoding, whole_samples
from .recording import Recording
from .segments import Segment

_LARGEST_HEADER = 10_000


def recognises(head: bytes) -> bool:
    return head.startswith(b"\x93NUMPY")


def describe(path: Path, format: str | None) -> Recording:
    dtype, shape, first_byte = _header(path)
    if len(shape) > 2 or (len(shape) == 2 and 0 < shape[0] < shape[1]):
        raise ValueError("the array must be [samples] or, in C order, [samples, channels]")
    stated = _encoding(dtype, shape[1] if len(shape) == 2 else 1)
    encoding = stated.overridden(format)
    size, present = stated.frame * (shape[0] if shape else 1), path.stat().st_size - first_byte
    if present < size:
        warnings.warn(f"{path.name}: the file ends {size - present} bytes early", stacklevel=2)
    hints = names.hints(path)
    segment = Segment(0, first_byte, hints.sample_rate, hints.frequency, hints.time)
    samples = whole_samples(min(size, present), encoding, path.name)
    return Recording(path, encoding, samples, [segment])


def _header(path: Path) -> tuple[np.dtype[Any], list[int], int]:
    """The type, the shape as it lies in the file without its axes of 1, and where it begins."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(2 if file.read(8)[6:7] == b"\1" else 4), "little")
        try:
            if length > _LARGEST_HEADER:
                raise ValueError
            text = file.read(length).decode()
            fields = ast.literal_eval(re.sub(r"(?<=\d)L\b", "", text))  # Python 2 wrote 5L.
            dtype = np.dtype(fields["descr"])
            shape = [int(size) for size in fields["shape"] if size != 1]
            if min(shape, default=0) < 0:
                raise ValueError
            shape = shape[::-1] if fields["fortran_order"] else shape
        except (ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
            raise ValueError("the .npy header is damaged") from None
        return dtype, shape, file.tell()


def _encoding(dtype: np.dtype[Any], columns: int) -> Encoding:
    number, pairs = dtype, dtype.kind == "c"
    if len(dtype.names or ()) == 2 and dtype[0] == dtype[1]:
        number, pairs = dtype[0], True
    width = dtype.itemsize // (2 if pairs else 1)
    kind = "f" if dtype.kind == "c" else number.kind
    if width not in {"f": (2, 4, 8), "i": (1, 2, 4), "u": (1, 2, 4)}.get(kind, ()):
        raise ValueError(f"the array is {dtype}, not complex, float or integer of 8 to 32 bits")
    encoding = Encoding(pairs, kind, width, number.byteorder == ">", columns)
    return encoding.regrouped() if columns == 2 and not pairs else encoding
