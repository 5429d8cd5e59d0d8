# SPDX-License-Identifier: GPL-3.0-or-later
"""A block beside the classifier, which gives each of its records the look that it belongs to."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np
from gnuradio import gr

from ..functions.modulations import Signal
from ..samples import Array, item_type
from ..sinks import KeepsFailure
from .looks import Look, Timeline
from .tags import between_tags


class Ring:
    """The latest samples of a stream that cannot be read again."""

    def __init__(self, size: int, format: str) -> None:
        self._held, self._end = np.empty(size, item_type(format)), 0

    def add(self, samples: Array) -> None:
        size = len(self._held)
        while len(samples):
            at = self._end % size
            piece, samples = samples[: size - at], samples[size - at :]
            self._held[at : at + len(piece)] = piece
            self._end += len(piece)

    def read(self, begin: int, end: int) -> Array:
        """Raises LookupError if they are gone."""
        size = len(self._held)
        if begin < self._end - size:
            raise LookupError("its samples were no longer in memory")
        first = self._held[begin % size :][: end - begin]
        return np.concatenate([first, self._held[: end - begin - len(first)]])


class Tap(gr.sync_block, KeepsFailure):
    """Reads the classifier's input, and passes what `offer` is given on to `receivers`.

    A record waits until `ahead` samples beyond its end have come. The receivers run in this
    block's thread, so slow ones hold up the source and do not lose their samples.
    """

    def __init__(self, format: str, timeline: Timeline) -> None:
        item = item_type(format)
        gr.sync_block.__init__(self, "survey_tap", in_sig=[(item.base, item.shape)], out_sig=None)
        self.timeline = timeline
        self.receivers: list[Callable[[Signal, Look], None]] = []
        self.keeps: Callable[[Signal, Look], bool] = lambda signal, look: True
        self.ring: Ring | None = None
        self.ahead = 0
        #: Held while the timeline or a receiver is at work.
        self.lock = threading.RLock()
        self.running = True
        #: Acts as an rx_rate tag on the next sample.
        self.new_rate: float | None = None
        self._waiting: deque[Signal] = deque()

    def offer(self, signal: Signal) -> None:
        self._waiting.append(signal)

    def start(self) -> bool:
        self.running = True
        return True

    def stop(self) -> bool:
        self.running = False
        return True

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        samples = input_items[0]
        try:
            with self.lock:
                self.pass_on()
                for begin, end, said in between_tags(self, len(samples)):
                    if rate := self.new_rate:
                        said, self.new_rate = said._replace(sample_rate=rate), None
                    self.timeline.advance(end - begin, said)
                if self.ring:
                    self.ring.add(samples)
        except Exception as failure:
            self.failure = failure
            return int(gr.WORK_DONE)
        return len(samples)

    def pass_on(self) -> None:
        with self.lock:
            while self._waiting:
                signal = self._waiting[0]
                end = signal["start"] + signal["count"]
                if self.running and end + self.ahead > self.timeline.position:
                    return
                self._waiting.popleft()
                look = self.timeline.look_at((signal["start"] + end) // 2)
                if look and self.keeps(signal, look):
                    for receive in self.receivers:
                        receive(signal, look)
