# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated stations, beacons and moving tags, down to the samples that each station takes.

Every station and tag has a crystal of its own. Its error scales the sample rate or bit rate and
the carrier alike, as in a real radio. Times are true seconds from the start.
"""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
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

#: Metres at which a packet has the scene's `snr`, and within which it grows no stronger.
USUAL_RANGE, NEAREST_RANGE = 3000.0, 100.0
#: Seconds after the direct path, and the dB below `echo_level` over which echoes are spread.
ECHO_DELAYS, ECHO_SPREAD = (0.1e-6, 3e-6), 10.0
#: Hz on either side of the tags' carrier.
CARRIER_BAND = 600e3
#: Seconds for which a clock keeps its rate.
_WANDER_STEP = 0.05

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
class Conditions:
    """What a valley adds to white noise. A count, an exponent or a wander of 0 turns it off."""

    #: Of each packet at each station, and the most dB that one has over the direct path.
    echoes: int = 2
    echo_level: float = -3.0
    #: At each station, and the dB that each has over the noise in a sample.
    carriers: int = 2
    carrier_level: float = 3.0
    #: Power falls with this power of the distance.
    path_loss: float = 2.0
    #: The RMS random change of a station's relative rate in one second.
    clock_wander: float = 1e-9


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
    #: Its clock reads EPOCH + offset + rate * time, and its wander.
    offset: float
    rate: float
    #: Seconds, at each _WANDER_STEP.
    wander: Array = field(compare=False)

    def metres_to(self, sender: Sender, time: float) -> float:
        return math.hypot(*_engines.east_north_up(self.place, sender.place(time)))

    def sample_of(self, sender: Sender, time: float) -> float:
        """Where what is sent at `time` lies among its samples."""
        arrival = time + self.metres_to(sender, time) / SPEED
        step, part = divmod(arrival / _WANDER_STEP, 1)
        before, after = self.wander[int(step) : int(step) + 2]
        return float(arrival * self.rate + before + part * (after - before)) * SAMPLE_RATE


class SiteScene:
    """`snr` is that of a direct path at USUAL_RANGE, in dB a sample."""

    def __init__(
        self, tags: int, seconds: float, snr: float, seed: int, conditions: Conditions
    ) -> None:
        self.seconds, self._seed, self._conditions = seconds, seed, conditions
        self._amplitude = NOISE_AMPLITUDE * 10 ** (snr / 20)
        self._random = random = np.random.default_rng([seed, 0])
        self.stations = [
            Station(
                name,
                _place(*at),
                random.uniform(-CLOCK_ERROR, CLOCK_ERROR),
                self._crystal(),
                self._wander(index),
            )
            for index, (name, at) in enumerate(_STATIONS.items())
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
        index = self.stations.index(station)
        random = np.random.default_rng([self._seed, 1, index])
        carriers = self._carriers(index)
        packets = heapq.merge(
            *(self._arrivals(station, sender) for sender in self.senders.values())
        )
        packet = next(packets, None)
        signal, piece = np.zeros(_PIECE + _OVERHANG, np.complex64), np.empty(_PIECE, np.complex64)
        total = round(self.seconds * SAMPLE_RATE)
        for first in range(0, total, _PIECE):
            while packet and packet[0] < first + _PIECE:
                begin, end, code, time = packet
                phase = random.random()
                for delay, amplitude, turn in self._paths(index, self.senders[code], time):
                    shift = delay * SAMPLE_RATE - first
                    self._add_path(
                        signal, code, begin + shift, end + shift, amplitude, phase + turn
                    )
                packet = next(packets, None)
            random.standard_normal(dtype=np.float32, out=piece.view(np.float32))
            piece *= np.float32(NOISE_AMPLITUDE / math.sqrt(2))
            piece += signal[:_PIECE]
            for frequency, tone in carriers:
                piece += tone * np.complex64(np.exp(1j * math.tau * (frequency * first % 1)))
            signal[:_OVERHANG], signal[_OVERHANG:] = signal[_PIECE:], 0
            yield piece[: total - first]

    def _crystal(self) -> float:
        return 1 + self._random.uniform(-CRYSTAL_ERROR, CRYSTAL_ERROR)

    def _wander(self, station: int) -> Array:
        random = np.random.default_rng([self._seed, 2, station])
        changes = random.standard_normal(math.ceil(self.seconds / _WANDER_STEP) + 2)
        rates = self._conditions.clock_wander * math.sqrt(_WANDER_STEP) * np.cumsum(changes)
        return np.concatenate([[0], _WANDER_STEP * np.cumsum(rates)])

    def _carriers(self, station: int) -> list[tuple[float, Array]]:
        """Each one's cycles a sample, and its first piece."""
        random = np.random.default_rng([self._seed, 3, station])
        amplitude = NOISE_AMPLITUDE * 10 ** (self._conditions.carrier_level / 20)
        carriers = []
        for frequency in (
            random.uniform(-1, 1, self._conditions.carriers) * CARRIER_BAND / SAMPLE_RATE
        ):
            turns = random.random() + frequency * np.arange(_PIECE)
            carriers.append(
                (frequency, (amplitude * np.exp(1j * math.tau * turns)).astype(np.complex64))
            )
        return carriers

    def _paths(
        self, station: int, sender: Sender, time: float
    ) -> Iterator[tuple[float, float, float]]:
        """The delay in seconds, the amplitude and the phase in turns of each path of a packet.

        A beacon's echoes stay as they are, and a tag's are new for each packet.
        """
        conditions = self._conditions
        metres = max(self.stations[station].metres_to(sender, time), NEAREST_RANGE)
        amplitude = self._amplitude * (USUAL_RANGE / metres) ** (conditions.path_loss / 2)
        yield 0, amplitude, 0
        packet = round(time * 1e3) if sender.radius else 0
        random = np.random.default_rng([self._seed, 4, station, packet, *sender.code.encode()])
        for _ in range(conditions.echoes):
            delay = math.exp(random.uniform(*np.log(ECHO_DELAYS)))
            level = conditions.echo_level - random.uniform(0, ECHO_SPREAD)
            yield delay, amplitude * 10 ** (level / 20), random.random()

    def _sender(self, code: str, period: float, centre: Place, *motion: float) -> Sender:
        bits, first = self._random.integers(0, 2, BITS, np.uint8), self._random.uniform(0, period)
        return Sender(code, bits, self._crystal(), first, period, centre, *motion)

    def _tag(self, index: int) -> Sender:
        uniform = self._random.uniform
        centre = uniform(-1500, 1500), uniform(-1300, 1300), TAG_HEIGHT
        radius, speed = uniform(100, 500), uniform(5, 25) * (1 if uniform() < 0.5 else -1)
        motion = radius, uniform(0, math.tau), speed / radius
        return self._sender(f"tag{index + 1}", PERIODS[index % len(PERIODS)], centre, *motion)

    def _arrivals(
        self, station: Station, sender: Sender
    ) -> Iterator[tuple[float, float, str, float]]:
        """The samples at which each packet begins and ends, its code, and when it was sent."""
        for time in sender.times(self.seconds):
            end = station.sample_of(sender, time + sender.packet_seconds)
            yield station.sample_of(sender, time), end, sender.code, time

    def _add_path(
        self, signal: Array, code: str, begin: float, end: float, amplitude: float, phase: float
    ) -> None:
        # One factor holds both crystals and the Doppler shift, and scales every frequency.
        samples_per_bit = (end - begin) / BITS
        scale = SAMPLE_RATE / BIT_RATE / samples_per_bit
        span = slice(math.ceil(begin), math.ceil(end))
        times = np.arange(span.start, span.stop) - begin
        turns = fsk_turns(self.codes[code], samples_per_bit, scale * DEVIATION / SAMPLE_RATE, times)
        turns += phase + times * ((scale - 1) * CARRIER / SAMPLE_RATE)
        angles = (math.tau * (turns - np.rint(turns))).astype(np.float32)
        signal.real[span] += amplitude * np.cos(angles)
        signal.imag[span] += amplitude * np.sin(angles)
