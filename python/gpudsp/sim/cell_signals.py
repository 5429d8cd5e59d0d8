# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated GPS, UMTS and LTE signals, for benchmarks and tests.

They are written from the specifications in another way than the engines' codes, so that each
checks the other. Every function gives `count` samples at `rate` Hz, with a period or frame that
starts at sample `start`.
"""

from functools import cache

import numpy as np

from ..samples import Array

#: The two stages of G2 that each PRN adds (IS-GPS-200).
_G2_STAGES = "26 37 48 59 19 2A 18 29 3A 23 34 56 67 78 89 9A 14 25 36 47 58 69 13 46 57 68 79 8A 16 27 38 49"  # noqa: E501
UMTS_CHIPS = 38400


def _sequence(start: list[int], taps: tuple[int, ...], length: int) -> Array:
    bits = list(start)
    for i in range(length - len(start)):
        bits.append(sum(bits[i + tap] for tap in taps) % 2)
    return np.asarray(1 - 2 * np.array(bits))


def gps_code(prn: int) -> Array:
    g1, g2, chips = [1] * 10, [1] * 10, []
    first, second = (int(digit, 16) - 1 for digit in _G2_STAGES.split()[prn - 1])
    for _ in range(1023):
        chips.append(g1[9] ^ g2[first] ^ g2[second])
        g1 = [g1[2] ^ g1[9], *g1[:9]]
        g2 = [g2[1] ^ g2[2] ^ g2[5] ^ g2[7] ^ g2[8] ^ g2[9], *g2[:9]]
    return np.asarray(1 - 2 * np.array(chips))


def gps_signal(prn: int, rate: float, count: int, start: float, doppler: float) -> Array:
    """Of power 1, with data bits."""
    chip = (np.arange(count) - start) / rate * 1.023e6 * (1 + doppler / 1575.42e6)
    whole = np.floor(chip).astype(int)
    data = 1 - 2 * ((whole // 1023 + 3 * prn) // 20 % 2)
    carrier = np.exp(2j * np.pi * doppler / rate * np.arange(count))
    return np.asarray(gps_code(prn)[whole % 1023] * data * carrier)


@cache
def _umts_sequences() -> tuple[Array, Array]:
    length = 131072 + UMTS_CHIPS + 8192
    return _sequence([1] + [0] * 17, (0, 7), length), _sequence([1] * 18, (0, 5, 7, 10), length)


def umts_code(primary: int) -> Array:
    x, y = _umts_sequences()
    chip = np.arange(UMTS_CHIPS) + np.array([[0], [131072]])
    return np.asarray([1, 1j] @ (x[chip + 16 * primary] * y[chip]))


def umts_pilot(primary: int, rate: float, count: int, start: float) -> Array:
    """Of power 1. `rate` is a multiple of 100 Hz."""
    size = round(rate / 100)
    harmonic = np.arange(-UMTS_CHIPS, UMTS_CHIPS)
    beyond = np.clip((abs(harmonic) / UMTS_CHIPS - 0.39) / 0.22, 0, 1)
    lines = np.fft.fft(umts_code(primary))[harmonic] * np.cos(np.pi / 2 * beyond)
    spectrum = np.zeros(size, complex)
    np.add.at(spectrum, harmonic % size, lines * np.exp(-2j * np.pi * harmonic * start / size))
    return np.resize(np.fft.ifft(spectrum) * size / UMTS_CHIPS / np.sqrt(2), count)


def lte_primary(cell: int) -> Array:
    n = np.delete(np.arange(63), 31)
    return np.asarray(np.exp(-1j * np.pi * (25, 29, 34)[cell % 3] * n * (n + 1) / 63))


def lte_secondary(cell: int, half: int) -> Array:
    s, c, z = (_sequence([0, 0, 0, 0, 1], taps, 31) for taps in [(0, 2), (0, 3), (0, 1, 2, 4)])
    # The specification's table lists the pairs by their distance.
    pair = [(m, m + apart) for apart in range(1, 8) for m in range(31 - apart)][cell // 3]
    even, odd = pair[half], pair[1 - half]
    evens = np.roll(s, -even) * np.roll(c, -(cell % 3))
    odds = np.roll(s, -odd) * np.roll(c, -(cell % 3) - 3) * np.roll(z, -(even % 8))
    return np.ravel([evens, odds], order="F")


def lte_signal(
    cell: int, rate: float, count: int, start: float, tdd: bool = False, extended: bool = False
) -> Array:
    """Of power 1: 72 subcarriers, full of random data."""
    prefixes = [32] * 6 if extended else [10] + [9] * 6
    in_slot = len(prefixes)
    time = (np.arange(count) - start) / rate * 1.92e6
    time -= time[0] // 19200 * 19200
    halves = int(time[-1] // 9600) + 1
    ends = np.cumsum(np.tile(np.add(prefixes, 128), 10 * halves))
    grid = np.exp(0.5j * np.pi * np.random.default_rng(cell).integers(0, 4, (len(ends), 72)))
    secondary, primary = (2 * in_slot - 1, 2 * in_slot + 2) if tdd else (in_slot - 2, in_slot - 1)
    for half in range(halves):
        grid[half * 10 * in_slot + secondary] = np.pad(lte_secondary(cell, half % 2), 5)
        grid[half * 10 * in_slot + primary] = np.pad(lte_primary(cell), 5)
    symbol = np.searchsorted(ends, time, side="right")
    turn = np.exp(2j * np.pi * (time - ends[symbol]) / 128)
    x = np.zeros(count, complex)
    for values in np.insert(grid, 36, 0, axis=1).T[::-1]:
        x = x * turn + values[symbol]
    return np.asarray(x * turn**-36 / np.sqrt(72))
