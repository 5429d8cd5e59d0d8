# SPDX-License-Identifier: GPL-3.0-or-later
"""The signals that end a run in order: Ctrl-C, SIGTERM, and the SIGHUP of a closed terminal."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: The end of a login brings SIGHUP and SIGTERM together, and they are one request.
_ECHO_SECONDS = 2.0
_hung_up = -math.inf


def in_main_thread() -> bool:
    """In a batch's worker it is not, and signals and the terminal belong to others."""
    return threading.current_thread() is threading.main_thread()


def interrupt() -> None:
    raise KeyboardInterrupt


def _handled_signals() -> set[signal.Signals]:
    ignored = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return {signal.SIGINT, signal.SIGTERM, *([] if ignored else [signal.SIGHUP])}


@contextmanager
def on_ending_signal(end: Callable[[], None]) -> Iterator[None]:
    """Calls `end` for each signal. SIGHUP counts only as the first, and not under nohup."""

    def handle(number: int, _: object) -> None:
        global _hung_up
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # The shell sends one, and so does the kernel.
        if number == signal.SIGHUP:
            _hung_up = time.monotonic()
        if number != signal.SIGTERM or time.monotonic() > _hung_up + _ECHO_SECONDS:
            end()

    before = (
        {each: signal.signal(each, handle) for each in _handled_signals()}
        if in_main_thread()
        else {}
    )
    try:
        yield
    finally:
        for each in before.keys() & _handled_signals():
            signal.signal(each, before[each])


@contextmanager
def deferring_signals(second_raises: bool) -> Iterator[threading.Event]:
    """A first ending signal sets the event, and a second may raise KeyboardInterrupt."""
    signalled = threading.Event()

    def note() -> None:
        if second_raises and signalled.is_set():
            raise KeyboardInterrupt
        signalled.set()

    with on_ending_signal(note):
        yield signalled
