# SPDX-License-Identifier: GPL-3.0-or-later
"""The sample formats, as NumPy arrays.

An array of samples has one entry along its first axis for each sample. Complex integers have a
second axis, for I and Q.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Window = str | Sequence[float] | Array

FORMATS: dict[str, np.dtype[Any]] = {
    "cf32": np.dtype(np.complex64),
    "ci16": np.dtype((np.int16, 2)),
    "ci8": np.dtype((np.int8, 2)),
    "cu8": np.dtype((np.uint8, 2)),
    "rf32": np.dtype(np.float32),
    "ri16": np.dtype(np.int16),
    "ri8": np.dtype(np.int8),
}


def is_complex(format: str) -> bool:
    return format.startswith("c")


def item_type(format: str) -> np.dtype[Any]:
    if format not in FORMATS:
        raise ValueError(f'format is "{format}", but must be one of {", ".join(FORMATS)}')
    return FORMATS[format]


def as_samples(x: npt.ArrayLike, format: str | None = None) -> tuple[Array, str]:
    """`x` as a contiguous array of samples, and its format.

    Without `format` the array's type decides; with it, I and Q may also alternate along one axis.
    Floats of any width become 32-bit. Integers are never converted, since their scale matters.
    """
    array = np.asarray(x)
    if array.dtype.kind in "fc":
        single = np.complex64 if array.dtype.kind == "c" else np.float32
        array = array.astype(single, copy=False)
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if format is not None and is_complex(format) and array.ndim == 1 and array.size % 2 == 0:
        if format == "cf32" and array.dtype == np.float32:
            array = array.view(np.complex64)
        elif array.dtype.kind in "iu":
            array = array.reshape(-1, 2)
    for name in FORMATS if format is None else [format]:
        wanted = item_type(name)
        if array.dtype == wanted.base and array.shape[1:] == wanted.shape:
            return array, name
    expected = (
        "one-dimensional complex, float, int16 or int8, or [samples, 2] int16, int8 or uint8"
        if format is None
        else f"{format} samples, as format says"
    )
    raise ValueError(f"x is {array.dtype} of shape {array.shape}, but must be {expected}")


def decode(samples: Array) -> Array:
    """Samples as complex64 or float32, with integers scaled to [-1, 1)."""
    if samples.dtype.kind in "fc":
        return samples
    half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
    values: Array = samples.astype(np.float32) / np.float32(half_range)
    if samples.dtype.kind == "u":
        values -= 1
    return values.view(np.complex64)[:, 0] if samples.ndim == 2 else values


def encode(signal: Array, format: str) -> Array:
    """A signal as samples of `format`. Integers are rounded and clip at full scale."""
    wanted = item_type(format)
    if not is_complex(format):
        signal = signal.real
    if wanted.base.kind in "fc":
        return signal.astype(wanted)
    if is_complex(format):
        signal = np.stack([signal.real, signal.imag], axis=1)
    half_range = 2 ** (8 * wanted.base.itemsize - 1)
    levels: Array = np.clip(np.round(signal * half_range), -half_range, half_range - 1)
    return (levels + (half_range if wanted.base.kind == "u" else 0)).astype(wanted.base)
