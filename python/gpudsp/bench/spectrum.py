# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of averaged spectra."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _engines
from ..samples import Array, decode
from .timing import Figure, Setup, check_close, median_seconds, random_samples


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


def resident(setup: Setup) -> Iterator[Figure]:
    """As the baseline: 2^27 samples in the back end's memory, to one spectrum there."""
    total = 2**27 if setup.on_gpu else 2**24
    for format in ("ri16", "cf32"):
        for exponent in (10, 12, 16, 21, 24):
            size, name = 2**exponent, f"spectrum {format} 2^{exponent}"
            pattern = random_samples(max(size, 2**22), format)
            samples = _engines.DeviceArray(np.tile(pattern, total // len(pattern)), setup.backend)
            engine = _engines.spectrum_engine(
                size, total // size, format=format, results_on_device=True, **setup._asdict()
            )
            seconds = median_seconds(partial(engine.time, samples), 7 if setup.on_gpu else 3)
            check_close(name, engine.run(samples)[0][0], reference_spectrum(pattern, size))
            yield name, total / seconds / 1e9, "GS/s"
