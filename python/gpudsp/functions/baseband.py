# SPDX-License-Identifier: GPL-3.0-or-later
"""LTE's OFDM, MIMO detection, and the small matrices under it, on arrays."""

from typing import Any

from .. import _engines
from ..samples import format_of
from .arrays import AnyArray, Needs, array_function, explain_no_result, whole_arrays

LARGEST_SIDE = 8
_METHOD = _engines.front_end.__fields__["method"].default


@array_function(_engines.ofdm_demodulator, without="antennas format")
def ofdm_demodulate(x: AnyArray, **settings: Any) -> AnyArray:
    """[symbols, subcarriers] of every whole symbol in `x`, which begins with a subframe.

    `x` is complex [samples], or [samples, 2] of int16, int8 or uint8. A first axis of antennas
    carries over to the result.
    """
    with whole_arrays([x], settings["backend"], integers=True) as given:
        [shape], [dtype] = given.shapes, given.dtypes
        paired = dtype != "complex64"
        axes = shape[: len(shape) - paired]
        if len(axes) not in (1, 2) or (paired and shape[-1] != 2):
            raise ValueError(
                f"ofdm_demodulate: x is {dtype} {shape}, but must be [antennas, samples] or "
                "[samples], with a last axis of I and Q for integers"
            )
        settings["format"] = format_of(dtype, shape[len(axes) - 1 :], None)
        settings["antennas"] = axes[0] if len(axes) == 2 else 1
        with given.engine(_engines.ofdm_demodulator, settings) as engine:
            grid = engine.demodulate(*given.arrays)
        if not grid.shape[1]:
            size = settings["fft_size"]
            symbol = size + size * (5 if settings["prefix"] == "normal" else 16) // 64
            explain_no_result(axes[-1], Needs(lambda: symbol, "a symbol and its prefix"))
        return given.answer(grid.reshape(grid.shape[2 - len(axes) :]))


@array_function(_engines.ofdm_modulator, without="antennas subcarriers format")
def ofdm_modulate(grid: AnyArray, **settings: Any) -> AnyArray:
    """The samples of [symbols, subcarriers], whose first symbol begins a subframe.

    A first axis of antennas carries over to the result.
    """
    with whole_arrays([grid], settings["backend"]) as given:
        [shape] = given.shapes
        if len(shape) not in (2, 3) or shape[-1] == 0:
            raise ValueError(
                f"ofdm_modulate: grid has the shape {shape}, but must be "
                "[antennas, symbols, subcarriers] or [symbols, subcarriers]"
            )
        settings |= {"antennas": shape[0] if len(shape) == 3 else 1, "subcarriers": shape[-1]}
        with given.engine(_engines.ofdm_modulator, settings) as engine:
            x = engine.modulate(*given.arrays)
        return given.answer(x.reshape(x.shape[3 - len(shape) :]))


@array_function(_engines.matrices)
def mimo_detect(
    y: AnyArray, channel: AnyArray, noise_variance: float, method: str = _METHOD, **settings: Any
) -> tuple[AnyArray, AnyArray]:
    """The symbols, [layers, symbols, subcarriers], and their linear SINR, [subcarriers, layers].

    `y` is [antennas, symbols, subcarriers], and `channel` is [subcarriers, antennas, layers].
    With a further first axis, the channel changes after equal runs of symbols, and the SINR has
    that axis too. `method` is mmse, or zf for zero forcing.
    """
    with whole_arrays([y, channel], settings["backend"]) as given:
        got, known = given.shapes
        if len(got) != 3 or len(known) not in (3, 4) or known[-3:-1] != (got[2], got[0]):
            raise ValueError(
                f"mimo_detect: y is {got} and channel is {known}, but they must be "
                "[antennas, symbols, subcarriers] and [subcarriers, antennas, layers]"
            )
        if len(known) == 4 and (known[0] == 0 or got[1] % known[0]):
            raise ValueError(f"mimo_detect: {known[0]} channels cannot share {got[1]} symbols")
        sizes = {"antennas": got[0], "layers": known[-1], "subcarriers": got[2]}
        sizes["symbols"] = got[1] // (known[0] if len(known) == 4 else 1)
        with given.engine(_engines.matrices, settings) as engine:
            symbols, sinr = engine.detect(
                *given.arrays, noise_variance=noise_variance, method=method, **sizes
            )
        return given.answer(symbols), given.answer(sinr)


@array_function(_engines.matrices)
def batched_matmul(a: AnyArray, b: AnyArray, **settings: Any) -> AnyArray:
    """a @ b for complex matrices of up to 8 by 8, whose other axes are the same."""
    with whole_arrays([a, b], settings["backend"]) as given:
        left, right = (_matrices("batched_matmul", shape) for shape in given.shapes)
        if left[:-2] + left[-1:] != right[:-1]:
            raise ValueError(f"batched_matmul: the shapes {left} and {right} do not match")
        with given.engine(_engines.matrices, settings) as engine:
            return given.answer(engine.multiply(*given.arrays))


@array_function(_engines.matrices)
def batched_inverse(a: AnyArray, **settings: Any) -> AnyArray:
    """The inverse of each complex matrix of up to 8 by 8, or the left inverse of a tall one.

    Singular values under a millionth of a matrix's largest element are damped, so the result is
    finite for a singular matrix too.
    """
    with whole_arrays([a], settings["backend"]) as given:
        *_, rows, columns = _matrices("batched_inverse", given.shapes[0])
        if columns > rows:
            raise ValueError(f"batched_inverse: a matrix of {rows} by {columns} is too wide")
        with given.engine(_engines.matrices, settings) as engine:
            return given.answer(engine.invert(*given.arrays))


def _matrices(owner: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) < 2 or not all(1 <= side <= LARGEST_SIDE for side in shape[-2:]):
        raise ValueError(f"{owner}: the shape {shape} must end in two axes of 1 to {LARGEST_SIDE}")
    return shape
