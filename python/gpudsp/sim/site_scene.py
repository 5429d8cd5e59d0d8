# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated stations, beacons and moving tags, down to the samples that each station takes.

Every station and tag has a crystal of its own. Its error scales the sample rate or bit rate and
the carrier alike, as in a real radio. Times are true seconds from the start.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np

from .. import _engines
from ..samples import Array
from ..text.sites import SITE_VERSION
from .scene import BIT_RATE, BITS, DEVIATION, SAMPLE_RATE, fsk_turns

CARRIER = 434e6
SPEED = 299792458 / 1.0003
EPOCH = 1_800_000_000
CRYSTAL_ERROR, CLOCK_ERROR = 10e-6, 0.15
NOISE_AMPLITUDE = 0.05
PERIODS = 1, 2, 4, 8
TAG_HEIGHT = 10.0

# Metres east and north of the centre, and above the ellipsoid.
_CENTRE = 33.1, 35.6
_STATIONS = {
    "hill": (-2500, -1800, 60),
    "mill": (2400, -2000, 25),
    "pond": (2800, 1700, 20),
    "tower": (-200, 3000, 80),
    "wood": (-3000, 1200, 35),
}
_BEACONS = {"b1": (-700, 300, 30), "b2": (1200, -400, 15)}
_PIECE = 1 << 19
_OVERHANG = int(1.001 * BITS * SAMPLE_RATE / BIT_RATE)

Place = tuple[float, float, float]


def _place(east: float, north: float, height: float) -> Place:
    """The metres are rough. The degrees that come out are the truth."""
    return _CENTRE[0] + north / 110_900, _CENTRE[1] + east / 93_350, height


@dataclass(frozen=True)
class Sender:
    """A tag that flies in a circle, or a beacon, whose radius is 0."""

    code: str
    bits: Array
    #: Of its crystal, over the nominal one.
    rate: float
    first: float
    period: float
    centre: Place
    radius: float = 0.0
    angle: float = 0.0
    radians_a_second: float = 0.0

    @property
    def packet_seconds(self) -> float:
        return BITS / BIT_RATE / self.rate

    def place(self, time: float) -> Place:
        east, north, height = self.centre
        angle = self.angle + self.radians_a_second * time
        return _place(
            east + self.radius * math.cos(angle), north + self.radius * math.sin(angle), height
        )

    def times(self, seconds: float) -> Iterator[float]:
        """When each packet that ends within `seconds` begins."""
        starts = (self.first + n * self.period / self.rate for n in count())
        return takewhile(lambda time: time + 2 * self.packet_seconds < seconds, starts)

    def place_of_packet_near(self, time: float) -> Place:
        period = self.period / self.rate
        start = self.first + round((time - self.first) / period) * period
        return self.place(start + self.packet_seconds / 2)


@dataclass(frozen=True)
class Station:
    name: str
    place: Place
    #: Its clock reads EPOCH + offset + rate * time.
    offset: float
    rate: float

    def sample_of(self, sender: Sender, time: float) -> float:
        """Where what is sent at `time` lies among its samples."""
        metres = math.hypot(*_engines.east_north_up(self.place, sender.place(time)))
        return (time + metres / SPEED) * self.rate * SAMPLE_RATE


class SiteScene:
    """Every packet reaches every station with the same `snr`, in dB a sample."""

    def __init__(self, tags: int, seconds: float, snr: float, seed: int) -> None:
        self.seconds, self._seed = seconds, seed
        self._amplitude = NOISE_AMPLITUDE * 10 ** (snr / 20)
        self._random = random = np.random.default_rng([seed, 0])
        self.stations = [
            Station(name, _place(*at), random.uniform(-CLOCK_ERROR, CLOCK_ERROR), self._crystal())
            for name, at in _STATIONS.items()
        ]
        self.beacons = {code: self._sender(code, 1, at) for code, at in _BEACONS.items()}
        self.tags = {tag.code: tag for tag in map(self._tag, range(tags))}
        self.senders = self.beacons | self.tags
        self.codes = {code: sender.bits for code, sender in self.senders.items()}

    def site_file(self) -> dict[str, Any]:
        def fields(place: Place) -> dict[str, float]:
            return dict(zip(("latitude", "longitude", "height"), place, strict=True))

        return {
            "format_version": SITE_VERSION,
            "tag_height": TAG_HEIGHT,
            "stations": {station.name: fields(station.place) for station in self.stations},
            "beacons": {code: fields(beacon.place(0)) for code, beacon in self.beacons.items()},
        }

    def pieces(self, station: Station) -> Iterator[Array]:
        """A station's samples. Each piece is valid until the next is asked for."""
        random = np.random.default_rng([self._seed, 1, self.stations.index(station)])
        packets = heapq.merge(
            *(self._arrivals(station, sender) for sender in self.senders.values())
        )
        packet = next(packets, None)
        signal, piece = np.zeros(_PIECE + _OVERHANG, np.complex64), np.empty(_PIECE, np.complex64)
        total = round(self.seconds * SAMPLE_RATE)
        for first in range(0, total, _PIECE):
            while packet and packet[0] < first + _PIECE:
                begin, end, code = packet
                self._add_packet(signal, code, begin - first, end - first, random.random())
                packet = next(packets, None)
            random.standard_normal(dtype=np.float32, out=piece.view(np.float32))
            piece *= np.float32(NOISE_AMPLITUDE / math.sqrt(2))
            piece += signal[:_PIECE]
            signal[:_OVERHANG], signal[_OVERHANG:] = signal[_PIECE:], 0
            yield piece[: total - first]

    def _crystal(self) -> float:
        return 1 + self._random.uniform(-CRYSTAL_ERROR, CRYSTAL_ERROR)

    def _sender(self, code: str, period: float, centre: Place, *motion: float) -> Sender:
        bits, first = self._random.integers(0, 2, BITS, np.uint8), self._random.uniform(0, period)
        return Sender(code, bits, self._crystal(), first, period, centre, *motion)

    def _tag(self, index: int) -> Sender:
        uniform = self._random.uniform
        centre = uniform(-1500, 1500), uniform(-1300, 1300), TAG_HEIGHT
        radius, speed = uniform(100, 500), uniform(5, 25) * (1 if uniform() < 0.5 else -1)
        motion = radius, uniform(0, math.tau), speed / radius
        return self._sender(f"tag{index + 1}", PERIODS[index % len(PERIODS)], centre, *motion)

    def _arrivals(self, station: Station, sender: Sender) -> Iterator[tuple[float, float, str]]:
        """The samples at which each packet begins and ends."""
        for time in sender.times(self.seconds):
            end = station.sample_of(sender, time + sender.packet_seconds)
            yield station.sample_of(sender, time), end, sender.code

    def _add_packet(self, signal: Array, code: str, begin: float, end: float, phase: float) -> None:
        # One factor holds both crystals and the Doppler shift, and scales every frequency.
        samples_per_bit = (end - begin) / BITS
        scale = SAMPLE_RATE / BIT_RATE / samples_per_bit
        span = slice(math.ceil(begin), math.ceil(end))
        times = np.arange(span.start, span.stop) - begin
        turns = fsk_turns(self.codes[code], samples_per_bit, scale * DEVIATION / SAMPLE_RATE, times)
        turns += phase + times * ((scale - 1) * CARRIER / SAMPLE_RATE)
        angles = (math.tau * (turns - np.rint(turns))).astype(np.float32)
        signal.real[span] += self._amplitude * np.cos(angles)
        signal.imag[span] += self._amplitude * np.sin(angles)
