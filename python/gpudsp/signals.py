# SPDX-License-Identifier: GPL-3.0-or-later
"""The signals that end a run in order: Ctrl-C, SIGTERM, and the SIGHUP of a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def in_main_thread() -> bool:
    """In a batch's worker it is not, and signals and the terminal belong to others."""
    return threading.current_thread() is threading.main_thread()


def interrupt() -> None:
    raise KeyboardInterrupt


def _hangups_are_ignored() -> bool:
    return signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


@contextmanager
def on_ending_signal(end: Callable[[], None]) -> Iterator[None]:
    """Calls `end` for each signal. SIGHUP counts once, and under nohup not at all."""

    def handle(number: int, _: object) -> None:
        if number == signal.SIGHUP:  # Both the shell and the kernel send one.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        end()

    def heeded() -> list[signal.Signals]:
        return [each for each in _ENDING if each != signal.SIGHUP or not _hangups_are_ignored()]

    before = {each: signal.signal(each, handle) for each in heeded()} if in_main_thread() else {}
    try:
        yield
    finally:
        for each in before.keys() & heeded():
            signal.signal(each, before[each])
