# SPDX-License-Identifier: GPL-3.0-or-later
"""A steady, short delay: the LTE front end, a core of its own, and the choice of FFT library."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .. import _engines
from ..samples import Array, item_type
from .engine_cache import clear_cache


class Subframe(NamedTuple):
    """Arrays over a front end's own memory. Fill the first two in place, and read the others."""

    #: [antennas, samples], with a last axis of I and Q for integers.
    samples: Array
    #: [subcarriers, antennas, layers]
    channel: Array
    #: [layers, symbols, subcarriers]
    symbols: Array
    #: [subcarriers, layers], linear.
    sinr: Array


class LteFrontEnd:
    """OFDM demodulation and MIMO detection of one subframe at a time.

    Everything is allocated and planned here, and on a GPU recorded as a CUDA graph. There are
    `buffers` subframes, so that some can fill while one is processed. The other arguments are those
    of the blocks `ofdm_demodulator` and `mimo_detector`.
    """

    def __init__(
        self,
        fft_size: int,
        antennas: int,
        layers: int,
        noise_variance: float,
        method: str = "mmse",
        prefix: str = "normal",
        subcarriers: int | None = None,
        buffers: int = 2,
        format: str = "cf32",
        backend: str = "auto",
        *,
        threads: int = 1,
    ) -> None:
        detection = fft_size, antennas, layers, noise_variance, method, prefix, subcarriers
        self._engine = _engines.FrontEnd(*detection, buffers, format, backend, threads)
        item = item_type(format)
        self.buffers = [
            Subframe(stored.view(item.base).reshape(antennas, -1, *item.shape), *others)
            for stored, *others in map(self._engine.views, range(buffers))
        ]

    def process(self, index: int = 0) -> Subframe:
        """Fills the symbols and SINR of one buffer from its samples and channel, and returns it."""
        subframe = self.buffers[index]
        self._engine.process(index % len(self.buffers))
        return subframe

    def time(self, count: int) -> Array:
        """The seconds that each of `count` runs takes, on the buffers in turn."""
        seconds: Array = self._engine.time(count)
        return seconds


@contextmanager
def low_latency(core: int | None = None) -> Iterator[bool]:
    """Keeps the calling thread on `core`, and the process's memory from being paged out.

    Enter it after making the engines. It gives whether memory is locked, and warns if not.
    """
    scope = _engines.LowLatencyScope(core)
    try:
        if scope.lock_problem:
            warnings.warn(scope.lock_problem, stacklevel=3)
        yield not scope.lock_problem
    finally:
        del scope


def set_fft_provider(name: str) -> str:
    """Chooses fftw or mkl for the CPU's transforms from now on, and returns the one before.

    Blocks that exist keep theirs. The first choice is the environment's GPUDSP_FFT, or fftw.
    """
    before = str(_engines.set_fft_provider(name))
    clear_cache()
    return before
