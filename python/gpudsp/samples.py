# SPDX-License-Identifier: GPL-3.0-or-later
"""The sample formats, as NumPy arrays.

An array of samples has one entry along its first axis for each sample. Complex integers have a
second axis, for I and Q.
"""

from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]

FORMATS: dict[str, np.dtype[Any]] = {
    "cf32": np.dtype(np.complex64),
    "ci16": np.dtype((np.int16, 2)),
    "ci8": np.dtype((np.int8, 2)),
    "cu8": np.dtype((np.uint8, 2)),
    "rf32": np.dtype(np.float32),
    "ri16": np.dtype(np.int16),
    "ri8": np.dtype(np.int8),
}
#: An RTL-SDR has no code for zero.
CU8_ZERO = 127.5


def is_complex(format: str) -> bool:
    return format.startswith("c")


def item_type(format: str) -> np.dtype[Any]:
    if format not in FORMATS:
        raise ValueError(f'format is "{format}", but must be one of {", ".join(FORMATS)}')
    return FORMATS[format]


def single_precision(dtype: str) -> str:
    """The type in which values are read. Integers keep theirs, since their scale matters."""
    if dtype.startswith("complex"):
        return "complex64"
    return "float32" if dtype.startswith(("float", "bfloat")) else dtype


def format_of(dtype: str, shape: tuple[int, ...], format: str | None = None) -> str:
    """The format of an array of this type and shape, which must agree with `format` if given.

    With `format`, I and Q may also alternate along one axis.
    """
    for name in FORMATS if format is None else [format]:
        wanted = item_type(name)
        if shape and dtype == wanted.base.name and shape[1:] == wanted.shape:
            return name
        part = "float32" if name == "cf32" else wanted.base.name
        if format and is_complex(name) and dtype == part and len(shape) == 1 and shape[0] % 2 == 0:
            return name
    expected = (
        "one-dimensional complex, float, int16 or int8, or [samples, 2] int16, int8 or uint8"
        if format is None
        else f"{format} samples, as format says"
    )
    raise ValueError(f"x is {dtype} of shape {shape}, but must be {expected}")


def as_samples(x: npt.ArrayLike, format: str | None = None) -> tuple[Array, str]:
    """`x` as a contiguous array of samples in single precision, and its `format_of`."""
    array = np.atleast_1d(np.asarray(x))
    dtype = single_precision(array.dtype.name)
    format = format_of(dtype, array.shape, format)
    item = item_type(format)
    array = np.require(array, dtype, ["C", "A"])
    return array.view(item.base).reshape(-1, *item.shape), format


def decode(samples: Array) -> Array:
    """Samples as complex64 or float32, with integers scaled to [-1, 1)."""
    if samples.dtype.kind in "fc":
        return samples
    half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
    values: Array = samples.astype(np.float32) / np.float32(half_range)
    if samples.dtype.kind == "u":
        values -= np.float32(CU8_ZERO / half_range)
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
    limits = np.iinfo(wanted.base)
    levels = signal * 2 ** (limits.bits - 1) + (CU8_ZERO if format == "cu8" else 0)
    stored: Array = np.clip(np.round(levels), limits.min, limits.max).astype(wanted.base)
    return stored


LIGHT_SPEED = 299792.458  # km/s


def radio_velocity(frequency: Any, rest_frequency: float) -> Any:
    """In km/s, positive for a source that recedes."""
    return LIGHT_SPEED * (1 - frequency / rest_frequency)


def decibels(power: Array, floor: float = 1e-30) -> Array:
    levels: Array = 10 * np.log10(np.maximum(power, floor))
    return levels
