# SPDX-License-Identifier: GPL-3.0-or-later
"""Memory in use, on the host and on a GPU, and a GPU's energy, from the driver's libraries."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .. import _engines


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


def _call(quantity: str, library: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := getattr(library, function)(*arguments):
        raise RuntimeError(f"{quantity} cannot be measured: {function} gave error {status}")


@contextmanager
def gpu_memory_meter(backend: str) -> Iterator[Callable[[], int]]:
    """A function for this thread that gives the bytes in use on `cuda:N`, by all processes."""
    call = partial(_call, "GPU memory")
    cuda, device, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
    call(cuda, "cuInit", 0)
    call(cuda, "cuDeviceGet", ctypes.byref(device), int(backend.removeprefix("cuda:")))
    call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)

    def used() -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        call(cuda, "cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return total.value - free.value

    try:
        call(cuda, "cuCtxSetCurrent", context)
        yield used
    finally:
        cuda.cuDevicePrimaryCtxRelease_v2(device)


@contextmanager
def energy_meter(backend: str) -> Iterator[Callable[[], float]]:
    """A function that gives the joules which the board has used since its driver was loaded."""
    call = partial(_call, "energy")
    backend = _engines.resolve_backend(backend)
    if backend == "cpu":
        raise ValueError("energy is measured only on a GPU, but the backend is cpu")
    try:
        cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
    except OSError as error:
        raise RuntimeError(f"energy cannot be measured: {error}") from None

    # CUDA and NVML number GPUs differently, but agree on bus addresses.
    device, address, board = ctypes.c_int(), ctypes.create_string_buffer(32), ctypes.c_void_p()
    call(cuda, "cuInit", 0)
    call(cuda, "cuDeviceGet", ctypes.byref(device), int(backend.removeprefix("cuda:")))
    call(cuda, "cuDeviceGetPCIBusId", address, len(address), device)

    def joules() -> float:
        millijoules = ctypes.c_ulonglong()
        call(nvml, "nvmlDeviceGetTotalEnergyConsumption", board, ctypes.byref(millijoules))
        return millijoules.value / 1000

    call(nvml, "nvmlInit_v2")
    try:
        call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", address, ctypes.byref(board))
        yield joules
    finally:
        nvml.nvmlShutdown()
