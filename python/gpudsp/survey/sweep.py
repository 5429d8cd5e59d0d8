# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps a radio across a band that is wider than its own."""

import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pmt
from gnuradio import gr

from ..functions.modulations import Signal
from ..radios import Radio
from ..samples import Array, item_type
from ..sinks import KeepsFailure, rx_time
from .looks import Look, Tuning
from .tags import Follower, between_tags, in_two_parts

#: In sample rates from the centre. Beyond it, a receiver's filter falls off and lets aliases in.
_USED = 0.4
#: So each frequency is seen twice or more, which costs it no time, and each centre is seen by
#: the tuning beside it. A signal up to 0.45 rates wide is seen whole.
_STEP = 0.35
_BLIND = 0.001
_MOST_TUNINGS = 100_000
_ENDLESS = 1 << 62
BUFFER_BYTES = 1 << 27


class Plan(NamedTuple):
    low: float
    high: float
    centres: list[float]

    @classmethod
    def of(cls, low: float, high: float, sample_rate: float) -> "Plan":
        step = _STEP * sample_rate
        count = math.ceil((high - low) / step - 1e-9) - 1
        if count > _MOST_TUNINGS:
            raise ValueError(f"--sweep would need {count} tunings at this --rate")
        if count <= 1:
            return cls(low, high, [(low + high) / 2])
        spare = (count + 1) * step - (high - low)
        return cls(low, high, [low + (i + 1) * step - spare / 2 for i in range(count)])

    def shown(self, centre: float, sample_rate: float) -> Tuning:
        blind = _BLIND * sample_rate * (len(self.centres) > 1)
        return Tuning(centre - _USED * sample_rate, centre + _USED * sample_rate, blind)

    def keeps(self, signal: Signal, look: Look) -> bool:
        """Not what lies outside the band, at a tuning's edges, or right on its centre."""
        low, high = (
            signal["center_frequency"] + side * signal["bandwidth"] for side in (-0.5, 0.5)
        )
        tuning = look.tuning
        within = low <= min(self.high, tuning.high) and high >= max(self.low, tuning.low)
        return within and not tuning.hides(low, high)

    def rounds(self) -> Iterator[float]:
        """The order changes, so that no periodic emitter keeps step with it and is never seen."""
        order, shuffler = list(self.centres), random.Random(1)
        while True:
            yield from order
            shuffler.shuffle(order)


class Sweeper(gr.basic_block, KeepsFailure):
    """Passes on `dwell` samples of each tuning, tagged with their time and frequency.

    It drops what the radio sends while it settles, and while the analysis is behind, so the radio
    is never held up. It ends after `count` of the radio's samples. `received()` is how many the
    radio has sent, and `analysed()` how many of ours have been read.
    """

    def __init__(
        self,
        radio: Radio,
        plan: Plan,
        dwell: int,
        settling_time: float,
        count: int | None,
        received: Callable[[], int],
        analysed: Callable[[], int],
    ) -> None:
        item = item_type(radio.format)
        ports = [(item.base, item.shape)]
        gr.basic_block.__init__(self, "sweeper", in_sig=ports, out_sig=ports)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.item_size = item.itemsize
        room = min(3 * dwell, BUFFER_BYTES // item.itemsize)
        self.set_min_output_buffer(0, max(room, 1 << 20))
        self._radio, self._received, self._analysed = radio, received, analysed
        self._steps = len(plan.centres) > 1
        self._left = self._dwell = dwell if self._steps else _ENDLESS
        self._most_behind = max(min(dwell, room - dwell), 0)
        self._settling = round(settling_time * radio.sample_rate)
        self._end = count or _ENDLESS
        self._follower = Follower(radio.sample_rate)
        self._rounds = plan.rounds()
        self._position = self._sent = self._gaps = self._lost = 0
        #: Where the tuning holds at the latest, and where it has settled.
        self._tuned_at, self._settled_at = 0, self._settling
        self._needs_tags = True
        #: The time of the radio's first sample.
        self.began: int | None = None
        self._wanted = next(self._rounds)
        self._centre = radio.tune(self._wanted)

    def gaps(self) -> int:
        """Those that fell in a dwell."""
        return self._gaps

    def samples_lost(self) -> int:
        return self._lost

    def forecast(self, room: int, inputs: int) -> list[int]:
        return [1]

    def general_work(self, input_items: list[Array], output_items: list[Array]) -> int:
        if self._position >= self._end:
            return int(gr.WORK_DONE)
        try:
            return self._pass_on(input_items[0], output_items[0])
        except Exception as failure:
            self.failure = RuntimeError(str(failure))
            return int(gr.WORK_DONE)

    def _pass_on(self, samples: Array, out: Array) -> int:
        count = min(len(samples), len(out), self._end - self._position)
        first, made = self._position, 0
        for begin, end, said in between_tags(self, count):
            change = self._follower.follow(first + begin, said)
            if self.began is None:
                self.began = self._follower.time_of(0)
            if change.gap and not self._needs_tags:
                self._gaps, self._lost = self._gaps + 1, self._lost + change.lost
            if change.gap or change.retune:
                self._note_break(first + begin, said.frequency)
            begin = max(begin, self._settled_at - first)
            is_behind = self._sent + made - self._analysed() > self._most_behind
            if begin >= end or (self._left == self._dwell and self._steps and is_behind):
                continue
            if self._needs_tags:
                self._tag(made, first + begin)
            taken = min(end - begin, self._left)
            np.copyto(out[made : made + taken], samples[begin : begin + taken])
            made, self._left = made + taken, self._left - taken
            if self._left == 0:
                self._retune()
        self._position, self._sent = first + count, self._sent + made
        self.consume_each(count)
        return made

    def _note_break(self, position: int, frequency: float | None) -> None:
        """A tag marks a retune exactly. The count is a bound, for drivers that send none."""
        near = _STEP * self._radio.sample_rate / 4
        if frequency is not None and abs(frequency - self._centre) < near:
            self._tuned_at = min(self._tuned_at, position)
        self._settled_at = max(self._tuned_at, position) + self._settling
        self._needs_tags = True

    def _retune(self) -> None:
        self._wanted = next(each for each in self._rounds if each != self._wanted)
        self._centre = self._radio.tune(self._wanted)
        self._tuned_at = self._received()
        self._settled_at = self._tuned_at + self._settling
        self._left, self._needs_tags = self._dwell, True

    def _tag(self, offset: int, position: int) -> None:
        offset += self.nitems_written(0)
        self.add_item_tag(0, offset, *rx_time(*in_two_parts(self._follower.time_of(position))))
        self.add_item_tag(0, offset, pmt.intern("rx_freq"), pmt.from_double(self._centre))
        self._needs_tags = False
