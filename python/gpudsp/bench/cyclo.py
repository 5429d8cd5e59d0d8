# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of alpha profiles."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from gnuradio import blocks

from .. import _blocks, _engines
from ..samples import Array, decode
from .timing import (
    Figure,
    Setup,
    check_close,
    flowgraph_seconds,
    median_seconds,
    random_samples,
)


def reference_profile(x: Array, channels: int, frames: int) -> Array:
    """The alpha profile of the first window of `x` under a Hamming window, in float64."""
    hop, reach = channels // 4, frames // 4
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(channels) / channels)
    frame, channel = np.arange(frames)[:, None], np.arange(channels)
    spectra = np.fft.fftshift(np.fft.fft(decode(x)[hop * frame + channel] * window), axes=1)
    rows = (spectra * np.exp(-0.5j * np.pi * frame * channel)).T
    bins = np.arange(-reach, reach + 1)
    profile = np.zeros(2 * hop * frames + 1)
    for distance in range(channels):
        products = rows[distance:] * rows[: channels - distance].conj()
        peaks = np.abs(np.fft.fft(products)[:, bins]).max(axis=0)
        np.maximum.at(profile, hop * frames + distance * reach + bins, peaks)
    return np.asarray(np.maximum(profile, profile[::-1])[:-1] / (frames * np.sum(window**2)))


def resident(setup: Setup) -> Iterator[Figure]:
    """As the baseline: samples in the back end's memory, to finished profiles there."""
    total = 2**25 if setup.on_gpu else 2**19 * min(setup.threads, 32)
    for channels, frames in ((256, 32), (64, 1024)):
        name, stride = f"fam alpha profile {channels}x{frames}", channels * frames // 4
        span = stride + 3 * channels // 4
        x = random_samples(total - stride + span, "cf32")
        samples = _engines.DeviceArray(x, setup.backend)
        engine = _engines.cyclo_engine(channels, frames, results_on_device=True, **setup._asdict())
        seconds = median_seconds(partial(engine.time, samples))
        profiles = engine.run(samples)[0]
        check_close(name, profiles[0], reference_profile(x[:span], channels, frames))
        check_close(name, profiles[-1], reference_profile(x[-span:], channels, frames))
        yield name, len(profiles) / seconds, "profiles/s"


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
