# SPDX-License-Identifier: GPL-3.0-or-later
"""Inputs and float64 answers for the tests of array libraries. Nothing here needs GNU Radio."""

from importlib import import_module

import numpy as np

from either_package import gpudsp

samples = import_module(f"{gpudsp.__name__}.samples")
scene = import_module(f"{gpudsp.__name__}.sim.scene")

SIZE, AVERAGES = 256, 4
CODES = {"owl": np.random.default_rng(3).integers(0, 2, 256)}


def signal(count=4096, format="cf32", seed=1):
    noise = 0.05 * np.random.default_rng(seed).standard_normal((count, 2)) @ [1, 1j]
    return samples.encode(noise + 0.5 * np.exp(0.77j * np.arange(count)), format)


def spectra(x, **options):
    return gpudsp.averaged_spectrum(x, SIZE, AVERAGES, **options)


def assert_spectra_of(x, got):
    x = samples.decode(x)
    window = np.hanning(SIZE + 1)[:-1]
    frames = x[: len(x) - len(x) % (SIZE * AVERAGES)].reshape(-1, AVERAGES, SIZE)
    power = (np.abs(np.fft.fft(frames * window) / window.sum()) ** 2).mean(axis=1)
    if np.iscomplexobj(x):
        wanted = np.fft.fftshift(power, axes=1)
    else:
        wanted = power[:, : SIZE // 2 + 1] * np.r_[1, [2] * (SIZE // 2 - 1), 1]
    assert (got.dtype, got.shape) == (np.float32, wanted.shape)
    np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-9)


def packet_at(start):
    x = signal(12000) * np.float32(0.05)
    scene.add_fsk_packet(x, CODES["owl"], 8.0, 0.05, start, 0.5)
    return x


def packet_starts(x, **options):
    return [
        one["sample"] for one in gpudsp.find_fsk_packets(x, CODES, 8, 1, 0.4, 0, 1e-9, **options)
    ]
