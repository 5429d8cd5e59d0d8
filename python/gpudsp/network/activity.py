# SPDX-License-Identifier: GPL-3.0-or-later
"""How lately and how fast a log has grown."""

import time
from collections import Counter
from collections.abc import Sequence

_MINUTE = 60


class Activity:
    """It counts by the station's clock, so that a backlog does not look like a burst."""

    def __init__(self) -> None:
        #: The whole seconds of the last detection.
        self.latest: int | None = None
        self._grew = 0.0
        self._counts: dict[int, int] = {}

    def add(self, seconds: Sequence[int]) -> None:
        if not seconds:
            return
        self.latest, self._grew = seconds[-1], time.monotonic()
        counts = Counter(seconds)
        counts.update(self._counts)
        self._counts = {at: n for at, n in counts.items() if abs(at - self.latest) < _MINUTE}

    def silence(self) -> float:
        return time.monotonic() - self._grew

    def in_last_minute(self, age: float) -> int:
        """The detections of the minute that ends `age` seconds after the last one."""
        start = (self.latest or 0) + int(age) - _MINUTE
        return sum(count for second, count in self._counts.items() if second > start)
