# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes a GPU fail. As a program it is the gpudsp command, whose GPU is lost at SIGUSR1.

Only the CUDA emulator can lose its GPU. A real one can be filled, if GPUDSP_FILL_GPU=1 says that
nothing else is using it.
"""

import ctypes
import os
import signal
import sys
from contextlib import contextmanager

import pytest
from gnuradio.gpudsp import _engines, cli
from gnuradio.gpudsp.bench.meters import gpu_memory_meter

NONE, MEMORY_FULL, LOST = range(3)

set_fault = getattr(ctypes.CDLL(_engines.__file__), "cuda_emulator_set_fault", None)
emulated = pytest.mark.skipif(not set_fault, reason="needs the CUDA emulator")
may_fill = pytest.mark.skipif(
    not set_fault and os.environ.get("GPUDSP_FILL_GPU") != "1", reason="needs GPUDSP_FILL_GPU=1"
)


@contextmanager
def emulating(fault):
    set_fault(fault)
    try:
        yield
    finally:
        set_fault(NONE)


@contextmanager
def _all_memory_taken(gpu):
    cuda, taken = ctypes.CDLL("libcuda.so.1"), []
    with gpu_memory_meter(gpu):  # For its context.
        try:
            for size in (ctypes.c_size_t(1 << power) for power in range(34, 11, -2)):
                while cuda.cuMemAlloc_v2(ctypes.byref(address := ctypes.c_uint64()), size) == 0:
                    taken.append(address)
            yield
        finally:
            for address in taken:
                cuda.cuMemFree_v2(address)


def memory_full(gpu):
    return emulating(MEMORY_FULL) if set_fault else _all_memory_taken(gpu)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: (set_fault(LOST), print("lost", file=sys.stderr)))
    sys.exit(cli.main())
