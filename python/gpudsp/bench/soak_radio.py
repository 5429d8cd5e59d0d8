# SPDX-License-Identifier: GPL-3.0-or-later
"""A simulated radio that overflows, and a check of the packets that it has sent.

Places count the radio's samples, the lost ones too, so they are its time in samples.
"""

import time
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gnuradio import gr

from ..samples import Array
from ..sinks import rx_time

EPOCH = 1_800_000_000
_LONGEST_WRITE = 1 << 22
_SECONDS_BETWEEN_OVERFLOWS = 0.7


class OverflowingRadio(gr.sync_block):
    """Repeats `pattern`, and now and then drops some of it and says so with rx_time.

    It sends as fast as it is read, or at most `pace` items a second. Every second overflow begins
    at one of the places `gap_starts` of the pattern, if there are any.
    """

    def __init__(
        self, pattern: Array, rate: int, pace: float | None = None, gap_starts: Sequence[int] = ()
    ) -> None:
        self._pattern = pattern.view(np.uint8).reshape(len(pattern), -1)
        item = (np.uint8, (self._pattern.shape[1],))
        gr.sync_block.__init__(self, "overflowing_radio", None, [item])
        self.rate, self._pace, self._gap_starts = rate, pace, gap_starts
        self._random = np.random.default_rng(1)
        self.place = 0
        #: Where each overflow began and ended.
        self.gaps: list[tuple[int, int]] = []
        self.ending = False
        self._next_gap: int | None = None
        self._last_gap_time = time.monotonic()

    def stretches(self) -> list[int]:
        """The lengths of the unbroken parts."""
        edges = [0, *(edge for gap in self.gaps for edge in gap), self.place]
        return [end - begin for begin, end in zip(edges[::2], edges[1::2], strict=True)]

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        if self.ending:
            return int(gr.WORK_DONE)
        if self.place == self._next_gap:
            self._overflow()
        elif self.place == 0:
            self._stamp()
        elif self._next_gap is None:
            self._plan_overflow()
        count = min(len(output_items[0]), _LONGEST_WRITE)
        if self._next_gap is not None:
            count = min(count, self._next_gap - self.place)
        if self._pace:
            count = min(count, max(1, int(self._pace / 20)))
            time.sleep(count / self._pace)
        piece = self._pattern[self.place % len(self._pattern) :][:count]
        output_items[0][: len(piece)] = piece
        self.place += len(piece)
        return len(piece)

    def _plan_overflow(self) -> None:
        if time.monotonic() - self._last_gap_time < _SECONDS_BETWEEN_OVERFLOWS:
            return
        ahead = int(self._random.integers(min(len(self._pattern), 10_000)))
        if self._gap_starts and len(self.gaps) % 2 == 0:
            ahead = min((start - self.place - 1) % len(self._pattern) for start in self._gap_starts)
        self._next_gap = self.place + 1 + ahead

    def _overflow(self) -> None:
        """From one sample to two patterns are lost."""
        lost = round((2 * len(self._pattern)) ** self._random.random())
        self.gaps.append((self.place, self.place + lost))
        self.place += lost
        self._next_gap, self._last_gap_time = None, time.monotonic()
        self._stamp()

    def _stamp(self) -> None:
        seconds, rest = divmod(self.place, self.rate)
        self.add_item_tag(0, self.nitems_written(0), *rx_time(EPOCH + seconds, rest / self.rate))


class PacketChecker:
    """Ticks detections off as they come, in order, so that its memory does not grow with them.

    Packet k is `length` samples from (k + 1/2) `spacing` on, and has the `names` in turn.
    """

    #: Samples by which a detection may be off, and within which a packet touches a gap.
    SLACK = 16

    def __init__(
        self, radio: OverflowingRadio, names: Sequence[str], spacing: int, length: int, key: str
    ) -> None:
        self._radio, self._names, self._key = radio, names, key
        self._spacing, self._length = spacing, length
        self._due = 0
        self.found = self.cut = self.missed = 0
        #: Detections that are doubled or false, or that span a gap.
        self.wrong = 0

    def add(self, detection: Mapping[str, Any]) -> None:
        seconds = detection["time_seconds"] - EPOCH
        place = seconds * self._radio.rate + round(detection["time_fraction"] * self._radio.rate)
        packet = place // self._spacing
        if (
            packet < self._due
            or abs(place - self._start(packet)) > self.SLACK
            or detection[self._key] != self._names[packet % len(self._names)]
            or self._meets_gap(packet, -self.SLACK)
        ):
            self.wrong += 1
            return
        self._pass_to(packet)
        self.found += 1
        self._due += 1

    def close(self) -> None:
        last_start = self._radio.place - self._length - self.SLACK
        self._pass_to((last_start - self._spacing // 2) // self._spacing + 1)

    def _start(self, packet: int) -> int:
        return packet * self._spacing + self._spacing // 2

    def _meets_gap(self, packet: int, margin: int) -> bool:
        begin, gaps = self._start(packet) - margin, self._radio.gaps
        later = bisect_right(gaps, begin, key=lambda gap: gap[1])
        return later < len(gaps) and gaps[later][0] < begin + self._length + 2 * margin

    def _pass_to(self, packet: int) -> None:
        for unseen in range(self._due, packet):
            if self._meets_gap(unseen, self.SLACK):
                self.cut += 1
            else:
                self.missed += 1
        self._due = max(self._due, packet)
