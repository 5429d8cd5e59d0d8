# SPDX-License-Identifier: GPL-3.0-or-later
"""Warnings of a process that runs for weeks."""

import warnings
from collections import Counter

_MOST_KINDS = 64


def notify(message: str) -> None:
    """Unlike warn(), this neither hides a repeat nor remembers every message for weeks."""
    warnings.warn_explicit(message, UserWarning, __file__, 0)


class Repeats:
    """Counts faults that others can cause at any rate, and says the 1st, 10th, 100th... of each."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, message: str) -> None:
        if message not in self._counts and len(self._counts) >= _MOST_KINDS:
            message = "there are faults of further kinds"
        self._counts[message] += 1
        count = self._counts[message]
        if str(count).rstrip("0") == "1":
            notify(message + f" ({count} times so far)" * (count > 1))

    def total(self) -> int:
        return self._counts.total()
