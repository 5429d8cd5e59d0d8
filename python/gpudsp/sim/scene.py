# SPDX-License-Identifier: GPL-3.0-or-later
"""A simulated scene with known truth: a tone, a BPSK carrier and FSK tags in white noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..samples import Array

#: The tags' design case, which every scene and benchmark sends.
SAMPLE_RATE, BIT_RATE, DEVIATION, BITS = 8e6, 1e6, 380e3, 8192
SAMPLES_PER_BIT, SHIFT = SAMPLE_RATE / BIT_RATE, DEVIATION / SAMPLE_RATE
PACKET_SAMPLES = int(BITS * SAMPLES_PER_BIT)

# Frequencies are fractions of the sample rate, and levels are dB relative to full scale.
NOISE_LEVEL = -26.0
TONE_FREQUENCY, TONE_LEVEL = -0.3125, -34.0
BPSK_FREQUENCY, BPSK_LEVEL, SAMPLES_PER_SYMBOL, ROLL_OFF = 0.28, -18.0, 10, 0.5
TAG_LEVEL, TAG_PERIOD = -31.0, 1_000_000
TAGS = 4
_PIECE = 100_000


def fsk_turns(bits: Array, samples_per_bit: float, deviation: float, times: Array) -> Array:
    """The phase of continuous-phase FSK at `times`, in samples from where the first bit begins.

    A 1 lies at +deviation, in cycles a sample.
    """
    turns = np.concatenate([[0], np.cumsum(2.0 * bits - 1)]) * deviation * samples_per_bit
    return np.asarray(np.interp(times / samples_per_bit, np.arange(len(turns)), turns))


def fsk_packet(bits: Array, samples_per_bit: float, deviation: float, times: Array) -> Array:
    """The samples that have those phases, and 0 outside the packet."""
    in_bits = times / samples_per_bit
    phase = fsk_turns(bits, samples_per_bit, deviation, times)
    return np.where((in_bits >= 0) & (in_bits < len(bits)), np.exp(2j * np.pi * phase), 0)


def add_fsk_packet(
    x: Array, bits: Array, samples_per_bit: float, deviation: float, start: float, amplitude: float
) -> None:
    """Adds to `x` a packet whose first bit begins at the fractional sample `start`."""
    end = int(start + len(bits) * samples_per_bit) + 1
    n = np.arange(max(int(start), 0), min(end, len(x)))
    x[n] += amplitude * fsk_packet(bits, samples_per_bit, deviation, n - start)


def add_tag_packet(x: Array, bits: Array, start: float, amplitude: float) -> None:
    add_fsk_packet(x, bits, SAMPLES_PER_BIT, SHIFT, start, amplitude)


def _amplitude(level: float) -> float:
    return float(10 ** (level / 20))


def _pulse() -> Array:
    """A root-raised-cosine pulse, scaled so that random symbols have a power of 1."""
    length = 16 * SAMPLES_PER_SYMBOL
    frequency = np.abs(np.fft.fftfreq(length, 1 / SAMPLES_PER_SYMBOL))
    slope = np.clip((frequency - (1 - ROLL_OFF) / 2) / ROLL_OFF, 0, 1)
    pulse = np.fft.fftshift(np.fft.ifft(np.cos(np.pi / 2 * slope)).real)
    return np.asarray(pulse * np.sqrt(SAMPLES_PER_SYMBOL / np.sum(pulse**2)))


@dataclass(frozen=True)
class Scene:
    sample_rate: float
    count: int
    seed: int

    def codes(self) -> dict[str, Array]:
        random = np.random.default_rng([self.seed, 0])
        return {f"tag{number}": random.integers(0, 2, BITS) for number in range(1, TAGS + 1)}

    def packets(self) -> list[tuple[str, float]]:
        """(code, fractional sample) of every packet that fits whole, in order."""
        random = np.random.default_rng([self.seed, 1])
        starts = (np.arange(TAGS) + random.uniform(0.1, 0.6, TAGS)) * TAG_PERIOD / TAGS
        return [
            (name, float(period + start))
            for period in range(0, self.count, TAG_PERIOD)
            for name, start in zip(self.codes(), starts, strict=True)
            if period + start + PACKET_SAMPLES <= self.count
        ]

    def truth(self) -> Iterator[dict[str, Any]]:
        rate = self.sample_rate
        yield {"signal": "tone", "frequency": TONE_FREQUENCY * rate, "level": TONE_LEVEL}
        yield {
            "signal": "bpsk",
            "frequency": BPSK_FREQUENCY * rate,
            "level": BPSK_LEVEL,
            "symbol_rate": rate / SAMPLES_PER_SYMBOL,
        }
        for name, start in self.packets():
            yield {
                "signal": "fsk",
                "frequency": 0.0,
                "level": TAG_LEVEL,
                "symbol_rate": rate / SAMPLES_PER_BIT,
                "deviation": SHIFT * rate,
                "code": name,
                "sample": start,
            }

    def pieces(self) -> Iterator[Array]:
        """The samples, a piece at a time, so that a long scene needs little memory."""
        random = np.random.default_rng([self.seed, 2])
        codes, packets, pulse = self.codes(), self.packets(), _pulse()
        impulses = np.zeros(len(pulse) - 1)
        for first in range(0, self.count, _PIECE):
            n = np.arange(first, first + _PIECE)
            x = random.standard_normal((_PIECE, 2)) @ [1, 1j] * _amplitude(NOISE_LEVEL) / np.sqrt(2)
            x += _amplitude(TONE_LEVEL) * np.exp(2j * np.pi * TONE_FREQUENCY * n)

            fresh = np.zeros(_PIECE)
            fresh[::SAMPLES_PER_SYMBOL] = random.choice([-1, 1], _PIECE // SAMPLES_PER_SYMBOL)
            impulses = np.concatenate([impulses[1 - len(pulse) :], fresh])
            carrier = _amplitude(BPSK_LEVEL) * np.exp(2j * np.pi * BPSK_FREQUENCY * n)
            x += np.convolve(impulses, pulse, "valid") * carrier

            for name, start in packets:
                if first - PACKET_SAMPLES < start < first + _PIECE:
                    packet = fsk_packet(codes[name], SAMPLES_PER_BIT, SHIFT, n - start)
                    x += _amplitude(TAG_LEVEL) * packet
            yield x[: self.count - first]
