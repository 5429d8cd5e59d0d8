# SPDX-License-Identifier: GPL-3.0-or-later
"""A GPU's energy counter, through the NVML library that comes with its driver."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import _engines


def _call(library: ctypes.CDLL, function: str, *arguments: object) -> None:
    if status := getattr(library, function)(*arguments):
        raise RuntimeError(f"energy cannot be measured: {function} gave error {status}")


@contextmanager
def energy_meter(backend: str) -> Iterator[Callable[[], float]]:
    """A function that gives the joules which the board has used since its driver was loaded."""
    backend = _engines.resolve_backend(backend)
    if backend == "cpu":
        raise ValueError("energy is measured only on a GPU, but the backend is cpu")
    try:
        cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
    except OSError as error:
        raise RuntimeError(f"energy cannot be measured: {error}") from None

    # CUDA and NVML number GPUs differently, but agree on bus addresses.
    device, address, board = ctypes.c_int(), ctypes.create_string_buffer(32), ctypes.c_void_p()
    _call(cuda, "cuInit", 0)
    _call(cuda, "cuDeviceGet", ctypes.byref(device), int(backend.removeprefix("cuda:")))
    _call(cuda, "cuDeviceGetPCIBusId", address, len(address), device)

    def joules() -> float:
        millijoules = ctypes.c_ulonglong()
        _call(nvml, "nvmlDeviceGetTotalEnergyConsumption", board, ctypes.byref(millijoules))
        return millijoules.value / 1000

    _call(nvml, "nvmlInit_v2")
    try:
        _call(nvml, "nvmlDeviceGetHandleByPciBusId_v2", address, ctypes.byref(board))
        yield joules
    finally:
        nvml.nvmlShutdown()
