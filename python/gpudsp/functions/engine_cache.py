# SPDX-License-Identifier: GPL-3.0-or-later
"""The engines that array functions used last, so that a loop plans and allocates only once."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

MOST_ENGINES = 4
_SCALARS = str, int, float, type(None)

#: Oldest first. An engine in use is not here, so no two threads ever share one.
_idle: list[tuple[object, Any]] = []
_lock = threading.RLock()


def clear_cache() -> int:
    """Frees the engines that the array functions keep for reuse, and returns how many."""
    with _lock:
        count = len(_idle)
        _idle.clear()
    return count


@contextmanager
def borrowed_engine(make: Callable[..., Any], **options: Any) -> Iterator[Any]:
    """`make(**options)`, or an idle engine made so. One that fails is not kept."""
    key = (make, *options, *map(_frozen, options.values()))
    engine = _take(key)
    if engine is None:
        try:
            engine = make(**options)
        except (RuntimeError, MemoryError):
            if not clear_cache():  # The idle engines may hold the memory that this one lacks.
                raise
            engine = make(**options)
    yield engine
    with _lock:
        _idle.append((key, engine))
        del _idle[:-MOST_ENGINES]


def _take(key: object) -> Any:
    with _lock:
        for index, (kept, _) in enumerate(_idle):
            if kept == key:
                return _idle.pop(index)[1]
    return None


def _frozen(value: Any) -> object:
    """A snapshot by value, since a caller may change its window or its codes in place."""
    if isinstance(value, _SCALARS):
        return type(value), value
    if isinstance(value, Mapping):
        return tuple((_frozen(name), _frozen(entry)) for name, entry in value.items())
    if hasattr(value, "_asdict"):
        return type(value), _frozen(value._asdict())
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return object()  # Equal to nothing: the engine will say what is wrong with it.
    if array.dtype.hasobject:
        return object()
    return type(value), array.dtype.str, array.shape, array.tobytes()


def _before_fork() -> None:
    """A child would inherit engines without their threads, and wait for those for ever."""
    _lock.acquire()
    clear_cache()


def _after_fork_in_child() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(
    before=_before_fork,
    after_in_parent=lambda: _lock.release(),
    after_in_child=_after_fork_in_child,
)
atexit.register(clear_cache)
