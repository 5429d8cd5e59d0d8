# SPDX-License-Identifier: GPL-3.0-or-later
"""Accuracy of the tag search in its design case, with SNR per sample. Every run is seeded."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..functions.fsk import Detection, find_fsk_packets
from ..samples import Array
from ..sim import scene
from ..sim.scene import BITS, PACKET_SAMPLES, SAMPLE_RATE, SAMPLES_PER_BIT, SHIFT
from .timing import Figure, Setup

#: Each packet lies in a slot of its own, this far from both ends.
MARGIN = 4000
SLOT = PACKET_SAMPLES + 2 * MARGIN
PACKETS = 200
SNRS = (-21, -20, -19, -18, -15, -10, 0, 10, 20)
#: Below this, the packets that are found are too few, and too lucky, to measure errors on.
LEAST_MEASURED = -18
#: Hz. The carriers of the packets for coherent refinement are drawn from within this.
MAX_OFFSET = 5e3
#: Of a packet, in dBFS.
POWER = -30.0
AMPLITUDE = 10 ** (POWER / 20)


def _noise(count: int, level: float, seed: int) -> Array:
    parts = np.random.default_rng(seed).standard_normal(2 * count, np.float32)
    return parts.view(np.complex64) * np.float32(10 ** (level / 20) / math.sqrt(2))


def _codes(count: int) -> dict[str, Array]:
    codes = np.random.default_rng(1).integers(0, 2, (count, BITS))
    return {str(i): bits for i, bits in enumerate(codes)}


def _find(
    setup: Setup, x: Array, codes: Mapping[str, Array], rate: float = 1e-4, refine: str = "plain"
) -> list[Detection]:
    options = {"false_alarm_rate": rate, "refine": refine} | setup._asdict()
    return find_fsk_packets(x, codes, SAMPLE_RATE, scene.BIT_RATE, scene.DEVIATION, **options)


class _Reference:
    """The method by its definition, in float64, told where to look."""

    SIZE, TAPS, REACH = 81920, 200, 4

    def __init__(self, bits: Array) -> None:
        cutoff, bit = SHIFT + 0.5 / SAMPLES_PER_BIT, np.arange(round(SAMPLES_PER_BIT))
        low_pass = np.sinc(2 * cutoff * (np.arange(self.TAPS) - (self.TAPS - 1) / 2))
        low_pass *= np.hamming(self.TAPS)
        filters = [
            np.convolve(low_pass, np.exp(2j * np.pi * tone * bit)) for tone in (-SHIFT, SHIFT)
        ]
        self._filters, self._delay = np.fft.fft(filters, self.SIZE), (len(filters[0]) - 1) // 2
        self._replica = self._demodulate(
            scene.fsk_packet(bits, SAMPLES_PER_BIT, SHIFT, np.arange(PACKET_SAMPLES))
        )

    def _demodulate(self, x: Array) -> Array:
        filtered = np.fft.ifft(np.fft.fft(x.astype(np.complex128), self.SIZE) * self._filters)
        zero, one = np.abs(filtered[:, self._delay : self._delay + len(x)])
        return np.asarray((one - zero) / (one + zero))

    def arrival(self, slot: Array) -> float:
        d, lags = self._demodulate(slot), np.arange(MARGIN - self.REACH, MARGIN + self.REACH + 1)
        sums = np.array([d[lag : lag + PACKET_SAMPLES] @ self._replica for lag in lags])
        best = int(np.argmax(sums[1:-1])) + 1
        before, peak, after = sums[best - 1 : best + 2]
        return float(lags[best] + 0.5 * (before - after) / (before - 2 * peak + after))


def _bound(snr: float) -> float:
    """The Cramér-Rao bound on the arrival, in samples, for a packet of unknown phase."""
    return 1 / (2 * math.pi * SHIFT * math.sqrt(2 * PACKET_SAMPLES * 10 ** (snr / 10)))


def _rms(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _matched(detections: list[Detection], starts: Array) -> dict[int, Detection]:
    """Those that lie within a bit of a packet, by the packet's number."""
    by_slot = {int(one["sample"] // SLOT): one for one in detections}
    return {
        i: one for i, one in by_slot.items() if abs(one["sample"] - starts[i]) < SAMPLES_PER_BIT
    }


def _at_snr(setup: Setup, snr: int) -> Iterator[Figure]:
    codes, x = _codes(1), _noise(PACKETS * SLOT, POWER - snr, 100 + snr)
    starts = SLOT * np.arange(PACKETS) + MARGIN + (np.arange(PACKETS) + 0.5) / PACKETS
    for start in starts:
        scene.add_tag_packet(x, codes["0"], start, AMPLITUDE)
    found = _matched(_find(setup, x, codes), starts)
    yield f"found at {snr} dB", 100 * len(found) / PACKETS, "%"
    if snr < LEAST_MEASURED:
        return

    reference = _Reference(codes["0"])
    errors = np.array([one["sample"] - starts[i] for i, one in found.items()])
    theirs = [i * SLOT + reference.arrival(x[i * SLOT : (i + 1) * SLOT]) - starts[i] for i in found]
    claimed = SAMPLE_RATE * _rms([one["time_sigma"] for one in found.values()])
    yield f"RMS error at {snr} dB", _rms(errors), "samples"
    yield f"reference's RMS error at {snr} dB", _rms(theirs), "samples"
    yield f"Cramér-Rao bound at {snr} dB", _bound(snr), "samples"
    yield f"time_sigma over RMS error at {snr} dB", claimed / _rms(errors), "times"
    for field, true in (("snr", snr), ("power", POWER)):
        mean = np.mean([one[field] for one in found.values()])
        yield f"mean error of {field} at {snr} dB", float(mean - true), "dB"
    if snr == SNRS[-1]:  # The packets are in order of their fractional delay.
        biases = [tenth.mean() for tenth in np.array_split(errors, 10)]
        yield "largest bias over fractional delays", float(np.max(np.abs(biases))), "samples"
    yield from _coherent(setup, snr, x, starts)


def _coherent(setup: Setup, snr: int, x: Array, starts: Array) -> Iterator[Figure]:
    """The same packets and noise, each slot moved to a carrier of its own."""
    offsets = np.random.default_rng(2).uniform(-MAX_OFFSET, MAX_OFFSET, PACKETS)
    for slot, offset in zip(x.reshape(PACKETS, SLOT), offsets, strict=True):
        slot *= np.exp(2j * np.pi * offset / SAMPLE_RATE * np.arange(SLOT))
    found = _matched(_find(setup, x, _codes(1), refine="coherent"), starts)
    error = _rms([one["sample"] - starts[i] for i, one in found.items()])
    claimed = SAMPLE_RATE * _rms([one["time_sigma"] for one in found.values()])
    missed_by = _rms([one["frequency_offset"] - offsets[i] for i, one in found.items()])
    yield f"coherent RMS error at {snr} dB", error, "samples"
    yield f"coherent time_sigma over RMS error at {snr} dB", claimed / error, "times"
    yield f"coherent RMS error of the carrier at {snr} dB", missed_by, "Hz"


def _false_alarms(setup: Setup) -> Iterator[Figure]:
    count, rate, codes = 2**24, 10.0, _codes(32)
    x, asked = _noise(count, -50, 1), rate * len(codes) * count / SAMPLE_RATE
    yield "false alarms over those asked", len(_find(setup, x, codes, rate)) / asked, "times"

    carrier = np.tile(0.03 * np.exp(2j * np.pi * 41 / 1024 * np.arange(1024)), count // 1024)
    alarms = len(_find(setup, x + carrier, codes, rate))
    yield "false alarms over those asked, beside a carrier", alarms / asked, "times"

    for start in range(MARGIN, count - SLOT, SLOT):
        scene.add_tag_packet(x, codes["0"], start, 10 ** (-10 / 20))
    others = sum(one["code"] != "0" for one in _find(setup, x, codes))
    yield "other codes triggered by a tag 40 dB above the noise", others, "detections"


def measure(setup: Setup) -> Iterator[Figure]:
    for snr in SNRS:
        yield from _at_snr(setup, snr)
    yield from _false_alarms(setup)


def draw(figures: Mapping[str, float], picture: Any) -> None:
    found, errors = picture.subplots(1, 2)
    low = [snr for snr in SNRS if snr <= -15]
    found.plot(low, [figures[f"found at {snr} dB"] for snr in low], "o-")
    found.set(ylabel="packets found (%)", ylim=(0, 103))
    measured = [snr for snr in SNRS if snr >= LEAST_MEASURED]
    styles = {
        "RMS error": "o-",
        "reference's RMS error": "x:",
        "coherent RMS error": "s-",
        "Cramér-Rao bound": "k--",
    }
    for name, style in styles.items():
        errors.semilogy(
            measured, [figures[f"{name} at {snr} dB"] for snr in measured], style, label=name
        )
    errors.set(ylabel="arrival (samples)")
    errors.legend()
    for axes in found, errors:
        axes.set(xlabel="SNR per sample (dB)")
        axes.grid(alpha=0.3)
