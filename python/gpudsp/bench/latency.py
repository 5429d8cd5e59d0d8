# SPDX-License-Identifier: GPL-3.0-or-later
"""How long single transforms and single subframes take, and how much that varies."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from .. import _engines
from ..functions.latency import LteFrontEnd, Subframe, low_latency, set_fft_provider
from ..samples import Array
from .timing import Figure, Setup, check_close, random_samples

FFTS, FFT_SIZE = 500_000, 1024
#: Enough different subframes that none is still in a core's cache when its turn comes again.
BUFFERS = 32
NOISE_VARIANCE = 0.01


def _core() -> int:
    """The last that the process may use, which taskset chooses. The first serves interrupts."""
    return max(os.sched_getaffinity(0))


def _reference(subframe: Subframe) -> Array:
    ends = [slot * 15360 + 2208 + 2192 * symbol for slot in range(2) for symbol in range(7)]
    bodies = subframe.samples.astype(complex)[:, np.add.outer(ends, np.arange(-2048, 0))]
    y = np.fft.fft(bodies, norm="ortho")[..., np.r_[-600:0, 1:601]].transpose(2, 0, 1)
    adjoint = subframe.channel.astype(complex).conj().transpose(0, 2, 1)
    gram = adjoint @ subframe.channel + NOISE_VARIANCE * np.eye(4)
    return np.linalg.solve(gram, adjoint @ y).transpose(1, 2, 0)


class Latency:
    def __init__(self) -> None:
        self._times: dict[str, tuple[Array, str]] = {}

    def measure(self, setup: Setup) -> Iterator[Figure]:
        self._times.clear()
        for provider in _engines.fft_providers():
            before = set_fft_provider(provider)
            try:
                yield from self._ffts(provider)
                yield from self._subframes(f"subframe, cpu, {provider}", "cpu", 5_000)
            finally:
                set_fft_provider(before)
        if setup.on_gpu:
            yield from self._subframes("subframe, cuda", setup.backend, 50_000)

    def _ffts(self, provider: str) -> Iterator[Figure]:
        x = random_samples(FFT_SIZE, "cf32")
        for name, scope in (("unpinned", nullcontext()), ("pinned", low_latency(_core()))):
            with scope:
                seconds, bins = _engines.time_ffts(x, FFTS)
            check_close(provider, bins, np.fft.fft(x))
            yield from self._summary(f"FFT {FFT_SIZE}, {provider}, {name}", 1e9 * seconds, "ns")

    def _subframes(self, name: str, backend: str, count: int) -> Iterator[Figure]:
        front_end = LteFrontEnd(2048, 4, 4, NOISE_VARIANCE, buffers=BUFFERS, backend=backend)
        for seed, subframe in enumerate(front_end.buffers):
            for array, own_seed in ((subframe.samples, seed), (subframe.channel, BUFFERS + seed)):
                array[:] = random_samples(array.size, "cf32", own_seed).reshape(array.shape)
        with low_latency(_core()):
            seconds = front_end.time(count)
        for subframe in front_end.buffers:
            check_close(name, subframe.symbols, _reference(subframe))
        yield from self._summary(name, 1e6 * seconds, "us")

    def _summary(self, name: str, times: Array, unit: str) -> Iterator[Figure]:
        self._times[name] = times, unit
        yield f"{name}: mean", float(times.mean()), unit
        yield f"{name}: deviation", float(times.std()), unit
        for percent in 50, 99, 99.9:
            yield f"{name}: p{percent}", float(np.percentile(times, percent)), unit
        yield f"{name}: maximum", float(times.max()), unit

    def draw(self, _: Mapping[str, float], picture: Any) -> None:
        titles = {"ns": f"One FFT of {FFT_SIZE} points", "us": "One 20 MHz 4x4 subframe"}
        for axes, (unit, title) in zip(picture.subplots(1, 2), titles.items(), strict=True):
            shown = {name: times for name, (times, own) in self._times.items() if own == unit}
            everything = np.concatenate(list(shown.values()))
            edges = np.geomspace(max(everything.min(), 1), everything.max(), 120)
            for name, times in shown.items():
                axes.hist(times, edges, histtype="step", label=name.split(", ", 1)[1])
            axes.set(
                title=title, xlabel=f"time ({unit})", ylabel="runs", xscale="log", yscale="log"
            )
            axes.legend()
