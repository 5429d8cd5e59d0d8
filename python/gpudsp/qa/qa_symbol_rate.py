# SPDX-License-Identifier: GPL-3.0-or-later
"""The cycle detector's zoom, with which `gpudsp scd` gives the symbol rate first."""

import numpy as np
import pytest
from gnuradio import gpudsp

from support import noise, records, tone

COUNT = 2**15


def held(symbols, length):
    return symbols[(np.arange(int(len(symbols) * length)) / length).astype(int)]


def shaped(x, gain):
    return np.fft.ifft(np.fft.fft(x) * gain(np.fft.fftfreq(len(x))))


def smooth(symbols, length):
    """Pulses with a roll-off of about 0.4."""
    return shaped(held(symbols, length), lambda f: np.clip(1.75 - 2.5 * abs(f) * length, 0, 1))


def modulated(frequency):
    return np.exp(2j * np.pi * np.cumsum(frequency.real))


def packets(x, count):
    return np.concatenate(
        [np.r_[np.zeros(len(x) // 2 + 37 * i), x] for i in range(count)] + [0 * x]
    )


def qpsk(random, length):
    return smooth(1j ** random.integers(0, 4, max(int(COUNT / length), 400)), length)


def framed_4fsk(random, length):
    symbols = random.choice([-3, -1, 1, 3], (20, 150))
    symbols[:, :24] = random.choice([-3, 3], 24)
    return modulated(smooth(symbols.ravel(), length) * 0.135 / length)


def tdma(random, length):
    x = modulated(smooth(random.choice([-1, 1], 8000), length) / 4 / length)
    return x * (np.arange(len(x)) / length % 600 < 148)


def wide_fsk_with_preamble(random, length):
    bits = np.r_[np.arange(80) % 2, random.integers(0, 2, 100)]
    return packets(modulated(held(bits - 0.5, length) * 7.3 / length), 2)


def manchester_with_short_pulses(random, length):
    bits = random.integers(0, 2, 80)
    x = held(np.c_[bits, 1 - bits].ravel(), length)
    return packets(x * np.roll(x, int(length / 6)), 2)


def ofdm(random, length):
    """Every eighth subcarrier is a pilot."""
    size = length * 4 // 5
    grid = 1j ** random.integers(0, 4, (150, size))
    grid[:, ::8] = random.choice([-1, 1], size // 8)
    blocks = np.fft.ifft(grid * (abs(np.fft.fftfreq(size)) < 0.3), norm="ortho")
    return np.c_[blocks[:, size - length :], blocks].ravel()


def chirps(random, length):
    starts = held(np.r_[np.zeros(8), random.integers(0, 128, 90) / 128], length)
    return modulated(((np.arange(len(starts)) / length + starts) % 1 - 0.5) * 128 / length)


def short_lora_packet(random, length):
    """The preamble ends with chirps that fall, and a quarter of one."""
    phase = np.arange(length) / length
    up = [(phase + start) % 1 - 0.5 for start in np.r_[np.zeros(10), random.random(20)]]
    falling = -np.tile(up[0], 3)[: length * 9 // 4]
    return modulated(np.concatenate([*up[:10], falling, *up[10:]]) / 2)


def zoomed(x, backend="cpu", **settings):
    found = gpudsp.find_cycles(x, 1, 2048, backend=backend, zoom=True, **settings)
    return [each["alpha"] for each in found]


@pytest.mark.parametrize(
    ("signal", "length", "sigma"),
    [
        (qpsk, 2.3, 0.2),
        (qpsk, 500.4, 2),
        (framed_4fsk, 10.2, 0.05),
        (tdma, 4.3, 0.03),
        (wide_fsk_with_preamble, 50.7, 0.1),
        (manchester_with_short_pulses, 70.1, 0.1),
        (ofdm, 320, 0.2),
        (chirps, 400.5, 0.1),
        (short_lora_packet, 256, 0.1),
        (short_lora_packet, 8192, 0.03),
    ],
)
def test_the_symbol_rate_comes_first(signal, length, sigma):
    x = signal(np.random.default_rng(1), length)
    x = x * tone(len(x), 0.11) + noise(len(x), sigma=sigma)
    assert zoomed(x)[0] == pytest.approx(1 / length, rel=0.005)


NOISES = {
    "white": lambda x: x,
    "real": lambda x: x.real,
    "mostly empty": lambda x: shaped(x, lambda f: (abs(f - 0.1) < 0.025) + 1e-3),
    "two narrow bands": lambda x: shaped(x, lambda f: (abs(abs(f) - 0.1) < 0.002) + 1e-2),
    "two tones": lambda x: x + tone(len(x), 0.111, 20) + tone(len(x), 0.05, 5),
    "nothing beside a band": lambda x: shaped(x, lambda f: abs(f) < 0.02),
    "a burst": lambda x: x * (1 + 10 * (np.arange(len(x)) // 700 == 3)),
}


@pytest.mark.parametrize("kind", NOISES)
def test_the_false_alarm_rate_holds(kind):
    reports, rate = 10, 0.2
    stretches = (NOISES[kind](noise(2**13, seed)) for seed in range(reports))
    assert sum(len(zoomed(x, false_alarm_rate=rate)) for x in stretches) <= reports * rate


@pytest.mark.parametrize(
    "x", [np.zeros(4096, np.complex64), tone(4096, 0.1234), np.full(4096, np.nan)]
)
def test_what_has_no_cycle_shows_none(x):
    assert zoomed(x) == []


def test_the_command_zooms_unless_a_flag_sets_the_resolution(tmp_path):
    x = held(np.random.default_rng(1).choice([-1, 1], 200), 500) + noise(100_000)
    x[777] = np.nan
    x.astype(np.complex64).tofile(tmp_path / "slow.cf32")
    words = "scd", tmp_path / "slow.cf32", "--rate", "1M"
    found = [each["alpha"] for each in records(*words)]
    assert found[0] == pytest.approx(2000, abs=2)
    assert any(abs(alpha - 4000) < 5 for alpha in found)
    assert all(each["alpha"] > 4500 for each in records(*words, "--channels", 256))


def test_conjugate_cycles_have_no_zoom():
    with pytest.raises(ValueError, match="zoom"):
        gpudsp.cycle_detector(conjugate=True, zoom=True)
