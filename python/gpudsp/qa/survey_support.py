# SPDX-License-Identifier: GPL-3.0-or-later
"""Scenes for the tests of the survey."""

import json

import numpy as np
from gnuradio.gpudsp.samples import encode

from support import noise, tone

RATE = 250e3
NOON = "2027-01-15T12:00:00Z"
NOON_SECONDS = 1_800_014_400


def qpsk(count, period, centre, seed=1):
    """Of power 1, and periodic in `count`. What lies beyond the band is cut off."""
    x = np.zeros(count, complex)
    x[::period] = 1j ** np.random.default_rng(seed).integers(4, size=len(x[::period]))
    frequency = np.fft.fftfreq(count)
    edge = np.clip((np.abs(frequency) * period - 0.5) / 0.35 + 0.5, 0, 1)
    spectrum = np.fft.fft(x) * np.cos(np.pi / 2 * edge) * period**0.5
    spectrum *= period**0.5 * (np.abs(frequency + centre) < 0.5)
    return np.fft.ifft(np.roll(spectrum, round(centre * count)))


def fsk(count, centre, seed=1):
    """50 samples a symbol, of index 2."""
    bits = np.r_[[1, 0] * 16, np.random.default_rng(seed).integers(2, size=count // 50 - 32)]
    return np.exp(2j * np.pi * np.cumsum(centre + np.repeat(bits - 0.5, 50) * 2 / 50))


BURSTS = 30_000, 120_000, 210_000


def band():
    """1.2 s: QPSK at -75 kHz, three packets of 40 ms at 25 kHz, and a carrier at 100 kHz."""
    count = 300_000
    x = noise(count, sigma=0.01) + 0.05 * qpsk(count, 16, -0.3) + tone(count, 0.4, 0.03)
    for start in BURSTS:
        x[start : start + 10_000] += 0.1 * fsk(10_000, 0.1, start)
    return x


def write_recording(stem, x, captures):
    """Returns the path of its metadata."""
    encode(x, "ci16").tofile(stem.with_suffix(".sigmf-data"))
    about = {"core:datatype": "ci16_le", "core:sample_rate": RATE, "core:version": "1.0.0"}
    captures = [{f"core:{key}": value for key, value in each.items()} for each in captures]
    meta = stem.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps({"global": about, "captures": captures, "annotations": []}))
    return meta
