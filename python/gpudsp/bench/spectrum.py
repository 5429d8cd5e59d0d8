# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of averaged spectra."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import _engines
from ..samples import Array, decode
from .timing import Figure, Setup, check_close, median_seconds, random_samples

GPU_SAMPLES, CPU_SAMPLES = 2**27, 2**24
#: The input repeats after about so many samples.
PERIOD = 2**22


def hann(size: int) -> Array:
    return np.hanning(size + 1)[:-1]


def reference_spectrum(samples: Array, size: int) -> Array:
    """The mean power spectrum of all frames under a Hann window, in float64."""
    window = hann(size)
    frames = decode(samples).reshape(-1, size) * window
    if np.iscomplexobj(frames):
        power = np.fft.fftshift(np.mean(np.abs(np.fft.fft(frames)) ** 2, axis=0))
    else:
        power = np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0)
        power[1:-1] *= 2
    return np.asarray(power / window.sum() ** 2)


def _timed(setup: Setup, pattern: Array, size: int, **options: Any) -> tuple[float, list[Array]]:
    """GS/s from samples in the back end's memory to results there, and the last row of each
    output. The samples are `pattern`, repeated."""
    repeats = (GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES) // len(pattern)
    lead = size * (options.get("taps_per_channel", 1) - 1)
    x = np.concatenate([pattern] * repeats + [pattern[:lead]])
    samples = _engines.DeviceArray(x, setup.backend)
    engine = _engines.spectrum_engine(
        size, (len(x) - lead) // size, results_on_device=True, **options, **setup._asdict()
    )
    seconds = median_seconds(partial(engine.time, samples), 7 if setup.on_gpu else 3)
    return len(x) / seconds / 1e9, [plane[-1] for plane in engine.run(samples)]


def _plain(setup: Setup, size: int, format: str = "cf32", gain: int = 1) -> Figure:
    exponent = size.bit_length() - 1
    name = f"spectrum {format} " + (f"2^{exponent}" if size == 2**exponent else str(size))
    name += ", beyond full scale" if gain > 1 else ""
    pattern = gain * random_samples(max(size, PERIOD // size * size), format)
    rate, rows = _timed(setup, pattern, size, format=format)
    check_close(name, rows[0], reference_spectrum(pattern, size))
    return name, rate, "GS/s"


def resident(setup: Setup) -> Iterator[Figure]:
    for format in ("ri16", "cf32"):
        for exponent in (10, 12, 16, 21, 24):
            yield _plain(setup, 2**exponent, format)


def _powers(x: Array, size: int, window: Array) -> Array:
    """[frames, bins] in float64, of a signal that repeats."""
    frames = x.astype(complex).reshape(-1, size)
    taps = window.reshape(-1, size) / window.sum()
    folded = sum(np.roll(frames, -index, axis=0) * tap for index, tap in enumerate(taps))
    return np.asarray(np.abs(np.fft.fftshift(np.fft.fft(folded), axes=1)) ** 2)


def modes(setup: Setup) -> Iterator[Figure]:
    """As `resident`, with the sizes and settings that people use beside its own."""
    for size in (2**6, 2**13, 2**14, 2**15, 2**18, 10000):
        yield _plain(setup, size)
    for size in (2**13, 10000):
        yield _plain(setup, size, gain=400)

    size, pattern = 2**12, random_samples(PERIOD, "cf32")
    powers = _powers(pattern, size, hann(size))
    prototype = hann(8 * size) * np.sinc(np.arange(8 * size) / size - 4)
    frames = (GPU_SAMPLES if setup.on_gpu else CPU_SAMPLES) // size
    spread = np.mean(powers**2, axis=0) / np.mean(powers, axis=0) ** 2 - 1
    settings: list[tuple[str, dict[str, Any], Array]] = [
        (
            "filter bank of 8 taps",
            {"taps_per_channel": 8},
            _powers(pattern, size, prototype).mean(axis=0),
        ),
        ("kurtosis", {"kurtosis": True}, (frames + 1) / (frames - 1) * spread),
        ("max hold", {"averaging": "max_hold"}, powers.max(axis=0)),
    ]
    for mode, options, wanted in settings:
        name = f"spectrum cf32 2^12, {mode}"
        rate, rows = _timed(setup, pattern, size, **options)
        check_close(name, rows[-1], wanted)
        yield name, rate, "GS/s"


def observing(setup: Setup) -> Iterator[Figure]:
    """What short integrations and excision cost, beside the plain mean."""
    for size in (2**8, 2**12):
        pattern, name = random_samples(PERIOD, "ci8"), f"spectrum ci8 2^{size.bit_length() - 1}"
        mean = reference_spectrum(pattern, size)
        yield name, _timed(setup, pattern, size, format="ci8")[0], "GS/s"
        settings: dict[str, dict[str, Any]] = {
            "integrations of 2^22 samples": {"integration": PERIOD},
            "excision": {"excision": 1e-9},
        }
        for mode, options in settings.items():
            rate, rows = _timed(setup, pattern, size, format="ci8", **options)
            check_close(f"{name}, {mode}", rows[0], mean)
            yield f"{name}, {mode}", rate, "GS/s"
