# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of alpha profiles."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from gnuradio import blocks

from .. import _blocks, _engines
from ..functions.cyclo import alpha_profile
from ..samples import Array, decode
from .flowgraphs import flowgraph_seconds
from .meters import energy_meter
from .timing import Figure, Setup, check_close, median_seconds, random_samples, thread_counts

Range = tuple[float, float]
EVERYTHING = (-1.0, 1.0)


def hamming(size: int) -> Array:
    return np.asarray(0.54 - 0.46 * np.cos(2 * np.pi * np.arange(size) / size))


def reference_profile(
    x: Array,
    channels: int,
    frames: int,
    frequency_range: Range = EVERYTHING,
    alpha_range: Range = EVERYTHING,
) -> Array:
    """The alpha profile of the first window of `x` under a Hamming window, in float64.

    The ranges' edges must lie on the grid.
    """
    hop, reach, window = channels // 4, frames // 4, hamming(channels)
    frame, channel = np.arange(frames)[:, None], np.arange(channels)
    spectra = np.fft.fftshift(np.fft.fft(decode(x)[hop * frame + channel] * window), axes=1)
    rows = (spectra * np.exp(-0.5j * np.pi * frame * channel)).T
    bins = np.arange(-reach, reach + 1)
    profile = np.zeros(2 * hop * frames + 1)
    for distance in range(channels):
        products = rows[distance:] * rows[: channels - distance].conj()
        f = (channel[distance:] - distance / 2) / channels - 0.5
        products = products[(f >= frequency_range[0]) & (f <= frequency_range[1])]
        peaks = np.abs(np.fft.fft(products)[:, bins]).max(axis=0, initial=0)
        np.maximum.at(profile, hop * frames + distance * reach + bins, peaks)
    alpha = np.linspace(-1, 1, profile.size)
    profile = (
        np.maximum(profile, profile[::-1]) * (alpha >= alpha_range[0]) * (alpha <= alpha_range[1])
    )
    return np.asarray(profile[:-1] / (frames * np.sum(window**2)))


def reference_ssca(x: Array, channels: int, frames: int) -> Array:
    """As `reference_profile`, by the strip spectral correlation analyzer."""
    n = channels * frames // 4
    x = decode(x)[: n + channels - 1].astype(complex)
    cut = np.lib.stride_tricks.sliding_window_view(x, channels)
    spectra = np.fft.fftshift(np.fft.fft(cut * hamming(channels)), axes=1)
    cells = np.abs(np.fft.fft(spectra.T * cut[:, channels // 2].conj())) / n
    profile = np.zeros(2 * n)
    for strip in range(channels):
        at = strip * n // channels + np.arange(n)
        profile[at] = np.maximum(profile[at], cells[strip, at % n])
    return profile


class Resident:
    """Random samples in the back end's memory, for whole windows of one size."""

    def __init__(self, setup: Setup, channels: int, frames: int, method: str = "fam") -> None:
        self.setup, self.size, self.method = setup, (channels, frames), method
        self.stride = channels * frames // 4
        self.span = self.stride + (3 * channels // 4 if method == "fam" else channels - 1)
        on_cpu = (2**19 if method == "fam" else 2**14) * min(setup.threads, 32)
        self.windows = (2**25 if setup.on_gpu else on_cpu) // self.stride
        self.x = random_samples((self.windows - 1) * self.stride + self.span, "cf32")
        self.samples = _engines.DeviceArray(self.x, setup.backend)

    def checked_engine(self, name: str, averages: int = 1, **region: Range) -> Any:
        """An engine whose first and last profiles are right."""
        options = self.setup._asdict() | region | {"method": self.method, "averages": averages}
        engine = _engines.cyclo_engine(*self.size, results_on_device=True, **options)
        profiles = engine.run(self.samples)[0]
        reference: Callable[..., Array] = (
            reference_profile if self.method == "fam" else reference_ssca
        )
        for row in (0, self.windows // averages - 1):
            firsts = self.stride * (row * averages + np.arange(averages))
            wanted = [reference(self.x[at : at + self.span], *self.size, **region) for at in firsts]
            check_close(name, profiles[row], np.mean(wanted, axis=0))
        return engine

    def rate(self, name: str, averages: int = 1, **region: Range) -> float:
        """Windows a second, to finished profiles in the back end's memory."""
        engine = self.checked_engine(name, averages, **region)
        return self.windows / median_seconds(partial(engine.time, self.samples))


def resident(setup: Setup) -> Iterator[Figure]:
    """As the baseline: samples in the back end's memory, to finished profiles there."""
    for channels, frames in ((256, 32), (64, 1024)):
        name = f"fam alpha profile {channels}x{frames}"
        yield name, Resident(setup, channels, frames).rate(name), "profiles/s"


def long_windows(setup: Setup) -> Iterator[Figure]:
    """As `resident`, at finer resolutions."""
    for channels, frames in ((256, 256), (256, 2048), (64, 4096), (1024, 256)):
        name, job = f"fam alpha profile {channels}x{frames}", Resident(setup, channels, frames)
        yield name, job.rate(name) * job.stride / 1e6, "MS/s"


def strips(setup: Setup) -> Iterator[Figure]:
    """The strip analyzer, placed as `resident` is."""
    name, job = "ssca alpha profile 128x8192", Resident(setup, 128, 256, "ssca")
    yield name, job.rate(name) * job.stride / 1e6, "MS/s"


def regions(setup: Setup) -> Iterator[Figure]:
    """The cells fill a diamond. Each region, with its mirror image, holds a quarter of it."""
    for channels, frames in ((512, 32), (256, 32), (64, 1024)):
        name, job = f"fam {channels}x{frames}", Resident(setup, channels, frames)
        whole = partial(job.checked_engine(name).time, job.samples)
        yield f"{name}, whole plane", job.windows / median_seconds(whole), "profiles/s"
        middle = 1 - 0.75**0.5
        f = round(middle * channels) / (2 * channels)
        alpha = round(middle * job.stride) / job.stride
        quarters: dict[str, dict[str, Range]] = {
            "f": {"frequency_range": (-f, f)},
            "low alpha": {"alpha_range": (-alpha, alpha)},
            "high alpha": {"alpha_range": (0.5, 1)},
            "f and alpha": {"frequency_range": (-0.125, 0.125), "alpha_range": (-0.5, 0.5)},
        }
        for cut, region in quarters.items():
            part = partial(job.checked_engine(name, 1, **region).time, job.samples)
            gain = statistics.median(whole() / part() for _ in range(7))  # In turn, against drift.
            yield f"{name}, a quarter cut in {cut}", gain, "times"


def batches(setup: Setup) -> Iterator[Figure]:
    """Means of windows, and many one-window signals through `alpha_profile`."""
    name, job = "fam 256x32, means of 16", Resident(setup, 256, 32)
    yield name, job.rate(name, averages=16), "windows/s"

    def timed(arrays: list[Any]) -> float:
        began = time.perf_counter()
        for array in arrays:
            profiles = alpha_profile(array, **setup._asdict())
        seconds = time.perf_counter() - began
        profiles = profiles.to_numpy() if setup.on_gpu else profiles
        check_close(name, profiles.reshape(-1, 4096)[-1], reference_profile(signals[-1], 256, 32))
        return seconds

    signals = job.x[: min(job.windows // 2, 4096) * job.span].reshape(-1, job.span)
    for how, arrays in {"in one batch": [signals], "one by one": list(signals)}.items():
        name = f"fam 256x32, {len(signals)} signals {how}"
        placed = [_engines.DeviceArray(x, setup.backend) if setup.on_gpu else x for x in arrays]
        yield name, len(signals) / median_seconds(partial(timed, placed), 3), "signals/s"


def by_threads(setup: Setup) -> Iterator[Figure]:
    """On the CPU, whatever the back end: 1, 2, 4, ... threads, up to the cores or 32."""
    for threads in thread_counts(32):
        name = f"fam 256x32, cpu with {threads} threads"
        yield name, Resident(Setup("cpu", threads), 256, 32).rate(name), "profiles/s"
        name = f"ssca 128x8192, cpu with {threads} threads"
        job = Resident(Setup("cpu", threads), 128, 256, "ssca")
        yield name, job.rate(name) * job.stride / 1e6, "MS/s"


def energy(setup: Setup) -> Iterator[Figure]:
    """By the whole board's own meter, idle power included, over two seconds of steady work."""
    with energy_meter(setup.backend) as joules:
        name, job = "fam 256x32", Resident(setup, 256, 32)
        engine = job.checked_engine(name)

        def work(seconds: float) -> int:
            windows, end = 0, time.monotonic() + seconds
            while time.monotonic() < end:
                engine.time(job.samples)
                windows += job.windows
            return windows

        work(1)
        before, began = joules(), time.monotonic()
        windows = work(2)
        used, seconds = joules() - before, time.monotonic() - began
    yield f"{name}, energy", windows / used, "profiles/J"
    yield f"{name}, board power", used / seconds, "W"


def in_flowgraph(setup: Setup) -> Iterator[Figure]:
    """ci16 from a source that does not copy, to profiles in the next block's buffer."""
    name, stride = "fam flowgraph ci16 256x32", 2048
    windows = 2**18 if setup.on_gpu else 2**11
    pattern = random_samples(2**16, "ci16")

    def timed() -> float:
        source = _blocks.replay_source(pattern, windows * stride + 192)
        block = _blocks.spectral_correlation(format="ci16", **setup._asdict())
        last = blocks.probe_signal_vf(block.profile_size())
        seconds = flowgraph_seconds(source, block, last)
        if last.nitems_read(0) != windows:
            raise RuntimeError(f"{name}: {last.nitems_read(0)} of {windows} profiles arrived")
        ending = np.concatenate([pattern[-stride:], pattern[:192]])
        check_close(name, np.array(last.level()), reference_profile(ending, 256, 32))
        return seconds

    yield name, windows * stride / median_seconds(timed, 3) / 1e9, "GS/s"
