# SPDX-License-Identifier: GPL-3.0-or-later
"""`gpudsp locate` on logs that grow."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .. import _engines
from ..results import Record
from ..results.lines import finite
from ..results.station_logs import Logged
from ..signals import deferring_signals
from .checkpoints import Checkpoints
from .feeds import Feed
from .merge import Merge
from .notices import notify

SAVE_SECONDS = 0.5
#: A large state is saved less often, so that saving takes at most this share of the time.
SAVING_SHARE = 0.1


def add_logged(
    locator: Any, station: str | None, found: Logged, skip: Callable[[int, object], None]
) -> None:
    try:
        locator.add(station, found.code, found.time_seconds, found.time_fraction, found.time_sigma)
    except ValueError as fault:
        skip(found.line, str(fault).removeprefix("tag_locator: "))


class Follower:
    """The caller writes each position before it asks for the next.

    `between_rounds` is called often, and always after a batch of positions and before the next
    checkpoint, which no longer holds them.
    """

    def __init__(
        self,
        locator: Any,
        site: dict[str, Any],
        feeds: list[Feed],
        state: Checkpoints | None,
        between_rounds: Callable[[], None],
    ) -> None:
        self._locator, self._site, self._feeds, self._state = locator, site, feeds, state
        self._merge = Merge(
            feeds,
            site.get("max_delay", _engines.MAX_DELAY),
            lambda station: locator.tally(station).clock_offset,
        )
        self._between_rounds = between_rounds
        self._next_save = 0.0

    def positions(self, idle_seconds: float) -> Iterator[Record]:
        """Until a signal, or until no log has grown for `idle_seconds`."""
        with deferring_signals(second_raises=True) as signalled:
            yield from self._release()
            grew, changed, idle = time.monotonic(), False, False
            while not signalled.is_set():
                came = self._read()
                changed |= self._add(self._merge.take()) or came
                grew = time.monotonic() if came else grew
                idle |= time.monotonic() > grew + idle_seconds
                if idle and self._may_end():
                    break
                if changed and time.monotonic() >= self._next_save:
                    changed = False
                    yield from self._release()
                self._between_rounds()
                self._merge.sleep_if_idle()
            # With a state, what is unsettled waits for the next run and the rest of its stations.
            if not self._state:
                self._add(self._merge.take_all())
                self._locator.drain()
            yield from self._release()
            if self._state:
                self._state.save(self._locator, self._site, [])
        for feed in self._feeds:
            if feed.skipped:
                notify(f"{feed.name}: {feed.skipped} lines in all are skipped")

    def _may_end(self) -> bool:
        if self._state:
            return all(feed.at_end for feed in self._feeds) or not self._merge.has_quorum()
        self._merge.stop_waiting()
        return self._merge.is_empty()

    def _read(self) -> bool:
        came = self._merge.read()
        if self._state:
            for feed, lines in came:
                self._state.copy(feed, lines)
        return bool(came)

    def _add(self, detections: Iterable[tuple[Feed, Logged]]) -> bool:
        added = False
        for feed, found in detections:
            add_logged(self._locator, feed.station, found, feed.skip)
            added = True
        return added

    def _release(self) -> Iterator[Record]:
        fixes: list[Record] = [finite(fix) for fix in self._locator.collect()]
        if self._state:
            began = time.monotonic()
            self._state.save(self._locator, self._site, fixes)
            self._next_save = began + max(SAVE_SECONDS, (time.monotonic() - began) / SAVING_SHARE)
        yield from fixes
        self._between_rounds()
