# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of `gpudsp classify` on a crowded band, from a file in the page cache."""

import tempfile
from collections.abc import Iterator
from itertools import cycle, repeat
from pathlib import Path

import numpy as np

from ..results import Record
from ..samples import Array
from .recording import PERIOD
from .timing import Figure, Setup
from .whole_jobs import command_seconds

SAMPLE_RATE, ROLL_OFF, ES_N0 = 20e6, 0.35, 10**1.5
#: The band repeats after this many periods.
BAND_PERIODS = 4

_LEVELS = np.array([-3, -1, 1, 3])
_POINTS = {
    "bpsk": np.array([1, -1]),
    "qpsk": 1j ** np.arange(4),
    "8psk": np.exp(0.25j * np.pi * np.arange(8)),
    "qam16": (_LEVELS[:, None] + 1j * _LEVELS).ravel(),
}


def crowded_band(count: int) -> tuple[Array, list[tuple[str, float, float]]]:
    """24 steady signals of 50 to 400 kBd, which repeat without a seam, in noise of power 1. Each
    one's label, frequency and symbol rate follow, from the lowest up."""
    random, planted = np.random.default_rng(1), []
    spectrum = random.normal(0, np.sqrt(count / 2), 2 * count).view(complex)
    for centre, label in zip(np.linspace(-9.1e6, 9.3e6, 24), cycle(_POINTS)):
        symbols = int(random.uniform(50e3, 400e3) / SAMPLE_RATE * count)
        edge = int((1 + ROLL_OFF) / 2 * symbols)
        bins = np.arange(-edge, edge)
        skirt = np.clip((np.abs(bins) / symbols - 0.5) / ROLL_OFF + 0.5, 0, 1)
        band = np.fft.fft(random.choice(_POINTS[label], symbols))[bins] * np.cos(np.pi / 2 * skirt)
        gain = np.sqrt(ES_N0 * count * symbols) / np.linalg.norm(band)
        spectrum[bins + int(centre / SAMPLE_RATE * count)] += gain * band
        planted.append((label, centre, symbols / count * SAMPLE_RATE))
    return np.fft.ifft(spectrum), planted


def measure(setup: Setup) -> Iterator[Figure]:
    """The rate comes from the difference between a long and a short run."""
    x, planted = crowded_band(BAND_PERIODS * PERIOD)

    def is_right(signals: list[Record], periods: int) -> bool:
        signals = sorted(signals, key=lambda signal: signal["frequency_offset"])
        return len(signals) == len(planted) and all(
            (signal["label"], signal["count"]) == (label, periods * PERIOD)
            and abs(signal["frequency_offset"] - centre) < 0.05 * rate
            and abs(signal["symbol_rate"] / rate - 1) < 1e-3
            for signal, (label, centre, rate) in zip(signals, planted, strict=True)
        )

    few, most = (32, 256) if setup.on_gpu else (8, 8 + 24 * min(setup.threads, 8))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "band.ci16"
        stored = np.round(x.view(float) * 1000).astype("<i2").tobytes()
        with path.open("wb") as file:
            file.writelines(repeat(stored, most // BAND_PERIODS))
        words = ["classify", str(path), "--rate", str(SAMPLE_RATE), "--json"]
        words += ["--backend", setup.backend, "--threads", str(setup.threads)]
        seconds = command_seconds(words, is_right, [BAND_PERIODS, few, most, few, most])[1:]
    each = (min(seconds[1::2]) - min(seconds[::2])) / (most - few)
    yield "classify of a ci16 file, 24 signals in 20 MS/s", PERIOD / each / 1e6, "MS/s"
