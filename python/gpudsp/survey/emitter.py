# SPDX-License-Identifier: GPL-3.0-or-later
"""All that is kept of one emitter, in a size that does not grow with its records."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..results import Record
from .looks import Look, Tuning

Span = tuple[float, float]

#: The latest bursts are kept, to find those that a late record overlaps or continues.
_MOST_SPANS = 32
_MOST_RATES = 8
_SAME_RATE = 0.03
#: Samples. Records so close together are one burst, and one so close to a look's end reaches it.
_ABUTTING, _AT_THE_END = 16, 1024
#: The vote of a signal that the edge of the band has cut counts only until one is seen whole.
#: Among pieces, the wider ones count for more.
_WEIGHT_OF_A_PIECE = 1e-6


class Vote(NamedTuple):
    """The records of one label: seconds times confidence, and means weighted by that."""

    weight: float
    centre: float
    bandwidth: float
    #: Weights and symbol rates, the heaviest first.
    rates: tuple[tuple[float, float], ...]

    def joined(self, other: "Vote") -> "Vote":
        weight = self.weight + other.weight
        share = other.weight / weight
        rates = list(self.rates)
        for added, rate in other.rates:
            for index, (held, known) in enumerate(rates):
                if math.isclose(rate, known, rel_tol=_SAME_RATE):
                    rates[index] = held + added, known + (rate - known) * added / (held + added)
                    break
            else:
                rates.append((added, rate))
        return Vote(
            weight,
            self.centre + share * (other.centre - self.centre),
            self.bandwidth + share * (other.bandwidth - self.bandwidth),
            tuple(sorted(rates, reverse=True)[:_MOST_RATES]),
        )


class Sighting(NamedTuple):
    """The first or the last moment of an emitter, and the record that it is from."""

    seconds: float
    position: int
    look: Look
    signal: Record


@dataclass
class Traits:
    """What tells emitters apart."""

    label: str
    confidence: float
    centre: float
    bandwidth: float
    symbol_rate: float | None

    @property
    def low(self) -> float:
        return self.centre - self.bandwidth / 2

    @property
    def high(self) -> float:
        return self.centre + self.bandwidth / 2


@dataclass(eq=False)
class Emitter(Traits):
    votes: dict[str, Vote]
    #: The seconds that have voted, and the sum of power times those.
    voted: float
    energy: float
    #: No tuning has shown it whole, so its band is the one that spans its records.
    is_piece: bool
    #: Whether the lower and the upper end of that band are only where a tuning ended.
    cut: tuple[bool, bool]
    first: Sighting
    last: Sighting
    spans: list[Span]
    airtime: dict[Tuning, float]
    bursts: int = 1
    records: int = 1
    #: The centre of the last record, which a drifting emitter is nearer to than to its mean.
    latest: float = field(init=False)

    def __post_init__(self) -> None:
        self.latest = self.centre

    @classmethod
    def of(cls, signal: Record, look: Look) -> "Emitter":
        centre = (look.center_frequency or 0.0) + signal["frequency_offset"]
        bandwidth, rate = max(signal["bandwidth"], 1e-9), signal["symbol_rate"]
        # A bandwidth leaves out the tails, so it ends a little short of an edge that cuts it.
        reach = 0.6 * bandwidth
        cut = centre - reach < look.tuning.low, centre + reach > look.tuning.high
        begin, end = signal["start"], signal["start"] + max(signal["count"], 1)
        first, last = (Sighting(look.seconds_to(at), at, look, signal) for at in (begin, end))
        seconds = (end - begin) / look.sample_rate
        share = min(bandwidth / look.sample_rate, 1)
        voted = seconds * (_WEIGHT_OF_A_PIECE * share**2 if any(cut) else 1)
        weight = voted * max(signal["confidence"], 1e-6)
        vote = Vote(weight, centre, bandwidth, ((weight, rate),) if rate else ())
        return cls(
            *(signal["label"], signal["confidence"], centre, bandwidth, rate),
            votes={signal["label"]: vote},
            voted=voted,
            energy=voted * 10 ** (signal["power"] / 10),
            is_piece=any(cut),
            cut=cut,
            first=first,
            last=last,
            spans=[(first.seconds, last.seconds)],
            airtime={look.tuning: seconds},
        )

    @property
    def power(self) -> float:
        return 10 * math.log10(max(self.energy / self.voted, 1e-300))

    def seconds_beside(self, other: "Emitter") -> float:
        """For how long both were on at once, of late."""
        if other.first.seconds >= self.last.seconds or self.first.seconds >= other.last.seconds:
            return 0.0
        overlaps = (min(b, d) - max(a, c) for a, b in self.spans for c, d in other.spans)
        return sum(overlap for overlap in overlaps if overlap > 0)

    def goes_on_as(self, later: "Emitter") -> bool:
        """Whether nothing that was observed lies between the two."""
        last, first = self.last, later.first
        if last.look is first.look:
            return abs(first.position - last.position) <= _ABUTTING
        return (
            last.position <= first.position
            and last.look.end - last.position <= _AT_THE_END
            and first.position - first.look.begin <= _AT_THE_END
            and last.look.ended >= first.look.previous_ended
        )

    def joined(self, other: "Emitter") -> "Emitter":
        votes = dict(self.votes)
        for label, vote in other.votes.items():
            votes[label] = votes[label].joined(vote) if label in votes else vote
        label = max(votes, key=lambda label: votes[label].weight)
        weight, centre, bandwidth, rates = votes[label]
        cut = False, False
        if self.is_piece and other.is_piece:
            lower = self if self.low < other.low else other
            upper = self if self.high > other.high else other
            centre, bandwidth = (lower.low + upper.high) / 2, upper.high - lower.low
            cut = lower.cut[0], upper.cut[1]
            # Whatever comes later, the pieces' own bands are no longer wanted.
            votes = {k: v._replace(centre=centre, bandwidth=bandwidth) for k, v in votes.items()}
        airtime = dict(self.airtime)
        for tuning, seconds in other.airtime.items():
            airtime[tuning] = airtime.get(tuning, 0.0) + seconds
        if other.records == 1:
            airtime[other.last.look.tuning] -= self.seconds_beside(other)
        spans = [*self.spans, *other.spans]
        bursts = self.bursts + other.bursts - len(spans)
        for earlier, later in (self, other), (other, self):
            if earlier.goes_on_as(later):
                spans.append((earlier.last.seconds, later.first.seconds))
        spans = union(spans)
        voted = self.voted + other.voted
        newer = self if self.last.position > other.last.position else other
        both = Emitter(
            *(label, min(weight / voted, 1.0), centre, bandwidth, rates[0][1] if rates else None),
            votes=votes,
            voted=voted,
            energy=self.energy + other.energy,
            is_piece=self.is_piece and other.is_piece,
            cut=cut,
            first=self.first if self.first.position <= other.first.position else other.first,
            last=newer.last,
            spans=spans[-_MOST_SPANS:],
            airtime=airtime,
            bursts=max(bursts + len(spans), 1),
            records=self.records + other.records,
        )
        both.latest = centre if newer.is_piece else newer.latest
        return both

    def duty_cycle(self, tunings: list[Tuning], unreported: float = 0.0) -> float:
        """Over the tunings that show it best. `unreported` seconds count as not observed."""
        centre, margin = self.centre, 0.1 * self.bandwidth
        holding = [
            each
            for each in tunings
            if each.low <= centre <= each.high and not each.hides(self.low, self.high)
        ]
        best = [
            each
            for each in holding
            if each.low < self.low - margin and self.high + margin < each.high
        ] or holding
        if not any(each in self.airtime for each in best):
            best += self.airtime
        on = sum(min(self.airtime.get(each, 0.0), each.seconds) for each in best)
        observed = sum(each.seconds for each in best) - unreported
        return round(min(on / observed, 1.0), 12) if observed > 0 else 1.0

    def record(self, duty_cycle: float) -> dict[str, Any]:
        return {
            "label": self.label,
            "confidence": self.confidence,
            "center_frequency": self.centre,
            "bandwidth": self.bandwidth,
            "symbol_rate": self.symbol_rate,
            "power": self.power,
            "bursts": self.bursts,
            "duty_cycle": duty_cycle,
            "first_seen": self.first.seconds,
            "last_seen": self.last.seconds,
            "start": self.first.position,
            "count": self.last.position - self.first.position,
            "time_seconds": self.first.signal["time_seconds"],
            "time_fraction": self.first.signal["time_fraction"],
        }


def union(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for begin, end in sorted((min(span), max(span)) for span in spans):
        if merged and begin <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((begin, end))
    return merged
