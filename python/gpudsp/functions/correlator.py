# SPDX-License-Identifier: GPL-3.0-or-later
"""The FX correlator for arrays."""

from typing import Any

from .. import _engines
from .arrays import AnyArray, array_function, run_rows
from .spectrum import needs_of


def _correlated(arrays: list[AnyArray], **settings: Any) -> AnyArray:
    needs = needs_of(settings)
    return run_rows(_engines.fx_engine, arrays, needs=needs, inputs=len(arrays), **settings)[0]


@array_function(_engines.fx_engine, without="inputs stokes")
def visibilities(x: AnyArray, **settings: Any) -> AnyArray:
    """The mean of conj(X_i) X_j for every pair of inputs, as [outputs, inputs, inputs, bins].

    `x` is [inputs, samples], with a last axis of I and Q for complex integers, or a list of equally
    long arrays. Bins and scale are those of `cross_spectrum`.
    """
    if not isinstance(x, list | tuple):
        shape = tuple(getattr(x, "shape", ()))
        if len(shape) < 2 or not 2 <= shape[0] <= 64:
            raise ValueError(
                f"visibilities: x has the shape {shape}, but must be [inputs, samples] with 2 to 64"
                " inputs"
            )
        x = [x[index, ...] for index in range(shape[0])]
    if len(x) < 2:
        raise ValueError(f"visibilities: x has {len(x)} inputs, but must have 2 to 64")
    return _correlated(list(x), complex_planes=[0], row_axes=[len(x)] * 2, **settings)


@array_function(_engines.fx_engine, without="inputs stokes")
def stokes(x: AnyArray, y: AnyArray, **settings: Any) -> AnyArray:
    """I, Q, U and V of the linear feeds `x` and `y`, as [outputs, 4, bins].

    I is the sum of the two powers. V is positive if `y` lags `x`.
    """
    return _correlated([x, y], row_axes=[4], stokes=True, **settings)
