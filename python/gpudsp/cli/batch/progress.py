# SPDX-License-Identifier: GPL-3.0-or-later
"""How far a batch has come, on standard error."""

import sys
import time
from datetime import timedelta

from ..report import say
from .entries import Entry

#: Seconds between two updates on a terminal, and between two lines in a log.
TERMINAL_SECONDS, LOG_SECONDS = 0.25, 30.0


class Progress:
    def __init__(self, entries: list[Entry]) -> None:
        self._entries, self._terminal = entries, sys.stderr.isatty()
        self._total = max(sum(entry.samples for entry in entries), 1)
        self._at_first = self._samples()
        self._began = time.monotonic()
        self._shown = -TERMINAL_SECONDS if self._terminal else self._began

    def __enter__(self) -> "Progress":
        if self._at_first:
            say(f"resuming: {self._text()}")
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def show(self) -> None:
        if time.monotonic() - self._shown < (TERMINAL_SECONDS if self._terminal else LOG_SECONDS):
            return
        self._shown = time.monotonic()
        if self._terminal:
            print(f"\r{self._text()}\033[K", end="", file=sys.stderr, flush=True)
        else:
            say(self._text())

    def clear(self) -> None:
        """Before anything else is printed."""
        if self._terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def _samples(self) -> float:
        return sum(entry.samples_done() for entry in self._entries)

    def _text(self) -> str:
        samples, files = self._samples(), sum(not entry.tasks_left() for entry in self._entries)
        text = f"{files} of {len(self._entries)} recordings, {samples / self._total:.0%} of samples"
        if samples > self._at_first:
            rate = (samples - self._at_first) / (time.monotonic() - self._began)
            left = timedelta(seconds=round((self._total - samples) / rate))
            text += f", {rate / 1e6:.1f} MS/s, {left} left"
        return text
