# SPDX-License-Identifier: GPL-3.0-or-later
"""NumPy's .npy files."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import names
from .encoding import Encoding, whole_samples
from .recording import Recording, bytes_at
from .segments import Segment

_LARGEST_HEADER = 1 << 14
_FORMAT: Any = np.lib.format  # Older releases of NumPy give it no types.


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
    head = io.BytesIO(bytes_at(path, 0, _LARGEST_HEADER))
    try:
        if _FORMAT.read_magic(head)[0] == 1:
            stated, fortran_order, dtype = _FORMAT.read_array_header_1_0(head)
        else:
            stated, fortran_order, dtype = _FORMAT.read_array_header_2_0(head)
        if min(stated, default=0) < 0:
            raise ValueError
    except Exception:  # NumPy passes on what Python's tokenizer and parser raise.
        raise ValueError("the .npy header is damaged") from None
    shape = [size for size in stated if size != 1]
    return dtype, shape[::-1] if fortran_order else shape, head.tell()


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
