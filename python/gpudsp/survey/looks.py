# SPDX-License-Identifier: GPL-3.0-or-later
"""Which frequencies were observed, and when."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from ..recordings.times import SECOND
from .tags import Follower, Said

#: Far more than lie between the newest sample and the oldest record still to come.
_MOST_LOOKS = 1 << 15
#: Tunings that differ by less than such a part of their width count as one.
_TUNING_STEPS = 256


@dataclass(eq=False)
class Tuning:
    """The band that one setting of the receiver shows."""

    low: float
    high: float
    #: A narrow signal within this of the middle cannot be told from the receiver's own carrier.
    blind: float = 0.0
    #: How long it was observed, and until when.
    seconds: float = 0.0
    until: float = -math.inf

    @property
    def widest_hidden(self) -> float:
        return 10 * self.blind

    def hides(self, low: float, high: float) -> bool:
        off_centre = abs(low + high - self.low - self.high) / 2
        return off_centre < self.blind and high - low < self.widest_hidden


@dataclass(eq=False)
class Look:
    """The samples from `begin` to `end`, which have no gap or retune, and have settled."""

    begin: int
    end: int
    sample_rate: float
    #: None if the input does not say.
    center_frequency: float | None
    tuning: Tuning
    #: Seconds from the input's start to `begin`, and to the end of this tuning's look before.
    began: float
    previous_ended: float

    def seconds_to(self, position: int) -> float:
        return self.began + (position - self.begin) / self.sample_rate

    @property
    def ended(self) -> float:
        return self.seconds_to(self.end)


def whole_band(centre: float, sample_rate: float, real: bool) -> Tuning:
    return Tuning(centre if real else centre - sample_rate / 2, centre + sample_rate / 2)


class Timeline:
    """The looks of a stream, in bounded memory. `shown(centre, sample_rate)` gives a tuning.

    `origin()` is the time of the input's start, if the stream may begin later.
    """

    def __init__(
        self,
        sample_rate: float,
        shown: Callable[[float, float], Tuning],
        settling_time: float = 0.0,
        origin: Callable[[], int | None] = lambda: None,
    ) -> None:
        self.position = 0
        #: Is given each look once, when it can no longer change.
        self.retire: Callable[[Look], None] = lambda look: None
        self._follower = Follower(sample_rate)
        self._shown, self._settling_time, self._ask_origin = shown, settling_time, origin
        self._origin = 0
        self._looks: list[Look] = []
        self._tunings: dict[tuple[int, ...], Tuning] = {}
        self._settled_at: int | None = None

    @property
    def tunings(self) -> list[Tuning]:
        return [tuning for tuning in self._tunings.values() if tuning.seconds > 0]

    def advance(self, count: int, said: Said) -> None:
        """`said` stands on the first of `count` further samples."""
        follower = self._follower
        change = follower.follow(self.position, said)
        if change.gap or change.retune or self.position == 0:
            settling = math.floor(self._settling_time * follower.sample_rate + 0.5)
            self._settled_at = self.position + settling
        if self.position == 0:
            origin = self._ask_origin()
            self._origin = follower.time_of(0) if origin is None else origin
        self.position += count
        if self._settled_at is not None and self._settled_at < self.position:
            self._begin_look(self._settled_at)
            self._settled_at = None
        if self._settled_at is None:
            self._move_end(self._looks[-1], self.position)

    def look_at(self, position: int) -> Look | None:
        index = bisect_right(self._looks, position, key=lambda look: look.begin)
        return self._looks[index - 1] if index else None

    def end_at(self, position: int) -> None:
        """The classifier has read no further, so what came later was not observed."""
        for look in self._looks:
            self._move_end(look, max(look.begin, min(look.end, position)))
            if look.end > look.begin:
                self.retire(look)

    def _begin_look(self, position: int) -> None:
        follower = self._follower
        began = (follower.time_of(position) - self._origin) / SECOND
        earliest = self._looks[-1].ended if self._looks else 0.0
        if began < earliest:  # The clock was set back: go on from where it was.
            self._origin -= round((earliest - began) * SECOND)
            began = earliest
        rate, centre = follower.sample_rate, follower.frequency
        tuning = self._shown(centre or 0.0, rate)
        key = round(math.log(rate) * _TUNING_STEPS), round(tuning.low / rate * _TUNING_STEPS)
        tuning = self._tunings.setdefault(key, tuning)
        self._looks.append(Look(position, position, rate, centre, tuning, began, tuning.until))
        if len(self._looks) > _MOST_LOOKS:
            for look in self._looks[: _MOST_LOOKS // 2]:
                self.retire(look)
            del self._looks[: _MOST_LOOKS // 2]

    @staticmethod
    def _move_end(look: Look, position: int) -> None:
        look.tuning.seconds += (position - look.end) / look.sample_rate
        if look.tuning.seconds < 0.5 / look.sample_rate:
            look.tuning.seconds = 0.0
        look.end = position
        look.tuning.until = look.ended
