# SPDX-License-Identifier: GPL-3.0-or-later
"""The path that every array function takes: arrays of any library in, an answer in kind out."""

import math
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import _engines
from ..samples import as_samples, format_of, item_type, single_precision
from ..signatures import configured
from .engine_cache import borrowed_engine
from .libraries import Library, gpu_of, library_of

#: An array of NumPy, CuPy, PyTorch or another library that speaks DLPack, or a sequence of numbers.
AnyArray = Any
_Result = TypeVar("_Result")


class Needs(NamedTuple):
    """The fewest samples that can give a result, and the arguments that make it so."""

    samples: Callable[[], float]
    cause: str


def array_function(
    factory: Any, without: str = "", keywords: str | None = None, **defaults: Any
) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """As `configured`, for a function whose arrays tell their own format and memory."""
    keywords = keywords and f"format threads {keywords}"
    return configured(factory, f"{without} results_on_device", keywords, format=None, **defaults)


def _depth_of_caller() -> int:
    """The `stacklevel` of the nearest code outside this folder and the decorators."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    ours = os.path.dirname(__file__) + os.sep, configured.__code__.co_filename
    return 1 + len(list(takewhile(lambda file: file.startswith(ours), files)))


def explain_no_result(count: int, needs: Needs) -> None:
    if count < (needed := math.ceil(needs.samples())):
        warnings.warn(
            f"there is no result: x has {count} samples, but one needs {needed} ({needs.cause})",
            stacklevel=_depth_of_caller(),
        )


def _length(samples: Any, format: str) -> int:
    size: int = math.prod(samples.shape) * np.dtype(samples.dtype).itemsize
    return size // item_type(format).itemsize


def run_rows(
    make: Callable[..., Any],
    inputs: Sequence[AnyArray],
    /,
    needs: Needs,
    complex_planes: Collection[int] = (),
    row_axes: Sequence[int] = (),
    **options: Any,
) -> list[AnyArray]:
    """Each output of the row engine `make(**options)`, as arrays like `inputs[0]`.

    `options` must hold `format`, which may be None, and `backend`. The outputs numbered in
    `complex_planes` hold real and imaginary parts in turn, and come back as complex64. The first
    output's rows are split into axes of the sizes `row_axes`, and one for the rest.
    """
    with _prepared(inputs, options) as (samples, settled, on_gpu):
        with borrowed_engine(make, **settled, results_on_device=True) as engine:
            planes = engine.run_resident(*samples) if on_gpu else engine.run(*samples)
        if not planes[0].shape[0]:
            explain_no_result(_length(samples[0], settled["format"]), needs)
        for index in complex_planes:
            planes[index] = planes[index].as_complex() if on_gpu else planes[index].view("c8")
        if row_axes:
            rows, size = planes[0].shape
            planes[0] = planes[0].reshape((rows, *row_axes, size // math.prod(row_axes)))
        return [library_of(inputs[0]).adopt(plane) for plane in planes]


def run_into_array(
    make: Callable[..., Any], x: AnyArray, /, needs: Needs, **options: Any
) -> AnyArray:
    """As `run_rows`, for an engine with one complex output that it can write in place."""
    library = library_of(x)
    with (
        _prepared([x], options) as ([samples], settled, on_gpu),
        borrowed_engine(make, **settled, results_on_device=True) as engine,
    ):
        count, backend = _length(samples, settled["format"]), settled["backend"]
        explain_no_result(count, needs)
        if not on_gpu and backend != "cpu":
            return library.adopt(engine.run(samples)[0].view("c8"))
        shape = engine.shape_for(count)
        out = library.empty(shape, backend) if on_gpu else np.empty(shape, "c8")
        if shape[0]:
            engine.run_into(out, samples)
        return out if on_gpu else library.adopt(out)


def run_rows_of_signals(
    make: Callable[..., Any], x: AnyArray, /, needs: Needs, **options: Any
) -> AnyArray:
    """The first output of `run_rows`, for an engine that takes `signal_length`.

    The first axis of `x` may also number many signals, and is then the first of the result too.
    """
    gpu = gpu_of(x)
    library = library_of(x)
    with _current(gpu or "cpu"):
        array = (
            _engines.DeviceArray.borrow(library.plain(x))
            if gpu
            else np.asarray(library.to_numpy(x))
        )
    shape = array.shape
    if len(shape) < 2 or shape[1] <= 2:  # A second axis of two is I and Q.
        return run_rows(make, [x], needs, **options)[0]

    dtype = single_precision(getattr(array.dtype, "name", str(array.dtype)))
    format = format_of(dtype, shape[1:], options["format"])
    length = math.prod(shape[1:]) * np.dtype(dtype).itemsize // item_type(format).itemsize
    backend = _choose_backend(options["backend"], gpu)
    with _current(backend):
        if gpu:
            samples, _ = _on_gpu(x, format, axes_before=1)
        else:
            samples, _ = as_samples(array.reshape(-1, *shape[2:]), format)
        options |= {"format": format, "backend": backend, "signal_length": length}
        with borrowed_engine(make, **options, results_on_device=True) as engine:
            rows = (engine.run_resident if gpu else engine.run)(samples)[0]
        if shape[0] and not rows.shape[0]:
            explain_no_result(length, needs)
        each = rows.shape[0] // max(shape[0], 1)
        return library.adopt(rows.reshape((shape[0], each, rows.shape[1])))


def run_records(
    make: Callable[..., Any], x: AnyArray, needs: Needs, **options: Any
) -> list[dict[str, Any]]:
    """As `run_rows`, for an engine whose `run` gives a list of dictionaries."""
    with (
        _prepared([x], options) as (samples, settled, _),
        borrowed_engine(make, **settled) as engine,
    ):
        if not (records := list(engine.run(*samples))):
            explain_no_result(_length(samples[0], settled["format"]), needs)
        return records


class WholeArrays(NamedTuple):
    """Dense arrays that are all on the host, or all on the back end's GPU."""

    arrays: list[Any]
    shapes: list[tuple[int, ...]]
    dtypes: list[str]
    backend: str
    library: Library
    on_gpu: bool

    def engine(self, make: Callable[..., Any], settings: dict[str, Any]) -> Any:
        return borrowed_engine(make, **settings | {"backend": self.backend})

    def answer(self, result: Any) -> AnyArray:
        """A DeviceArray as the caller's kind of array."""
        return self.library.adopt(result if self.on_gpu else result.to_numpy())


@contextmanager
def whole_arrays(
    inputs: Sequence[AnyArray], backend: str, integers: bool = False
) -> Iterator[WholeArrays]:
    """The inputs as complex64, for kernels that do not stream. `integers` keeps short integers."""
    gpu = _common_gpu(inputs)
    backend = _choose_backend(backend, gpu)
    kept = ("int16", "int8", "uint8") if integers else ()
    with _current(backend):
        arrays = [_dense(x, kept) for x in inputs]
        shapes, dtypes = [tuple(a.shape) for a in arrays], [str(a.dtype) for a in arrays]
        yield WholeArrays(arrays, shapes, dtypes, backend, library_of(inputs[0]), bool(gpu))


def _dense(x: AnyArray, kept: Collection[str]) -> Any:
    library = library_of(x)
    if not gpu_of(x):
        array = library.to_numpy(x)
        return np.require(array, array.dtype.name if array.dtype.name in kept else "c8", ["C", "A"])
    x = library.plain(x)
    view = _engines.DeviceArray.borrow(x)
    wanted = view.dtype if view.dtype in kept else "complex64"
    if view.dtype != wanted or not view.contiguous or view.address % 8:
        view = _engines.DeviceArray.borrow(library.copy_as(x, wanted))
    return view


@contextmanager
def _prepared(
    inputs: Sequence[AnyArray], options: dict[str, Any]
) -> Iterator[tuple[list[Any], dict[str, Any], bool]]:
    """The samples, the options with format and backend settled, and whether they are on a GPU."""
    gpu = _common_gpu(inputs)
    backend = _choose_backend(options["backend"], gpu)
    with _current(backend):
        read = _on_gpu if gpu else _on_host
        samples, formats = zip(*(read(x, options["format"]) for x in inputs), strict=True)
        _require_alike("of one format", formats)
        yield list(samples), options | {"format": formats[0], "backend": backend}, bool(gpu)


def _common_gpu(inputs: Sequence[AnyArray]) -> str | None:
    gpus = [gpu_of(x) for x in inputs]
    _require_alike("in the same memory", [gpu or "the host" for gpu in gpus])
    return gpus[0]


def _require_alike(wanted: str, found: Sequence[str]) -> None:
    if len(set(found)) > 1:
        raise ValueError(f"the inputs must be {wanted}, not {' and '.join(found)}")


def _choose_backend(request: str, gpu: str | None) -> str:
    backend = str(_engines.resolve_backend(gpu if gpu and request in ("auto", "cuda") else request))
    if gpu and backend != gpu:
        raise ValueError(
            f'x is on {gpu}, but backend is "{request}": move x there, or leave backend out'
        )
    return backend


@contextmanager
def _current(backend: str) -> Iterator[None]:
    """A thread's current GPU is shared with CuPy and PyTorch, so the caller's is put back."""
    if backend == "cpu":
        yield
        return
    before = _engines.select_gpu(int(backend.removeprefix("cuda:")))
    try:
        yield
    finally:
        _engines.select_gpu(before)


def _on_host(x: AnyArray, format: str | None) -> tuple[Any, str]:
    return as_samples(library_of(x).to_numpy(x), format)


def _on_gpu(x: AnyArray, format: str | None, axes_before: int = 0) -> tuple[Any, str]:
    library = library_of(x)
    x = library.plain(x)
    view = _engines.DeviceArray.borrow(x)
    wanted = single_precision(view.dtype)
    format = format_of(wanted, view.shape[axes_before:], format)
    # A kernel loads a whole sample at once, which CUDA allows only at a multiple of its size.
    if view.dtype != wanted or not view.contiguous or view.address % item_type(format).itemsize:
        view = _engines.DeviceArray.borrow(library.copy_as(x, wanted))
    return view, format
