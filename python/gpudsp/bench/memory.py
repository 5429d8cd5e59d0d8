# SPDX-License-Identifier: GPL-3.0-or-later
"""How much memory is in use, on the host and on a GPU."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def host_memory() -> int:
    """Resident bytes, less GNU Radio's buffers: those have a fixed size, but fill slowly."""
    total, is_buffer = 0, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        first, _, rest = line.partition(" ")
        if not first.endswith(":"):
            is_buffer = "/SYSV" in rest or "/gnuradio-" in rest
        elif first == "Rss:" and not is_buffer:
            total += 1024 * int(rest.split()[0])
    return total


def _call(cuda: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := getattr(cuda, function)(*arguments):
        raise RuntimeError(f"GPU memory cannot be measured: {function} gave error {status}")


@contextmanager
def gpu_memory_meter(backend: str) -> Iterator[Callable[[], int]]:
    """A function for this thread that gives the bytes in use on `cuda:N`, by all processes."""
    cuda, device, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
    _call(cuda, "cuInit", 0)
    _call(cuda, "cuDeviceGet", ctypes.byref(device), int(backend.removeprefix("cuda:")))
    _call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)

    def used() -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        _call(cuda, "cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return total.value - free.value

    try:
        _call(cuda, "cuCtxSetCurrent", context)
        yield used
    finally:
        cuda.cuDevicePrimaryCtxRelease_v2(device)
