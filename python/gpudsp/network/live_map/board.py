# SPDX-License-Identifier: GPL-3.0-or-later
"""What the map shows. The locator's thread writes it, and the server's threads read it."""

import json
import math
import secrets
import threading
import time
from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ... import _engines
from ...results import Record, Writer, json_line
from ...results.lines import finite
from ..feeds import Feed

#: The tags that were heard last, and the latest places of each.
MOST_TAGS, MOST_PLACES = 1000, 200
HEALTH_SECONDS = 0.5


@dataclass
class _Tag:
    """Its parts are JSON already, so that a reply takes little of the interpreter's time."""

    serial: int = 0
    latest: str = ""
    places: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=MOST_PLACES))


class Board(Writer):
    """A place is [north, east]: in degrees if `in_degrees`, else in metres from the first station.

    Tiles need degrees. Metres also serve at the poles, and let the page draw a grid.
    """

    def __init__(self, site: dict[str, Any], in_degrees: bool) -> None:
        self._site, self._in_degrees = site, in_degrees
        self._origin = tuple(next(iter(site["stations"].values()))[:3])
        #: By which an open page notices that the locator has been restarted.
        self._run = secrets.token_hex(8)
        self._lock = threading.Lock()
        #: However many browsers ask, one thread at most vies with the locator for the interpreter.
        self._replying = threading.Lock()
        self._serial = 0
        self._tags: OrderedDict[str, _Tag] = OrderedDict()
        self._health, self._checked = "[]", time.monotonic()
        self._next_check = 0.0

    def layout(self) -> dict[str, Any]:
        """What does not change."""
        fixed = {
            kind: [
                {"name": name, "place": self._place(*at[:2])}
                for name, at in self._site.get(kind, {}).items()
            ]
            for kind in ("stations", "beacons")
        }
        return fixed | {"run": self._run, "most_tags": MOST_TAGS, "most_places": MOST_PLACES}

    def add(self, fix: Record) -> None:
        latest, place = json_line(fix), self._drawn(fix)
        with self._lock:
            self._serial += 1
            tag = self._tags.setdefault(fix["code"], _Tag())
            self._tags.move_to_end(fix["code"])
            tag.serial, tag.latest = self._serial, latest
            if place:
                tag.places.append((self._serial, place))
            if len(self._tags) > MOST_TAGS:
                self._tags.popitem(last=False)

    def check_stations(self, locator: Any, feeds: Sequence[Feed]) -> None:
        if (now := time.monotonic()) < self._next_check:
            return
        tallies = {name: locator.tally(name) for name in self._site["stations"]}
        ages = _ages(feeds, {name: tally.clock_offset for name, tally in tallies.items()})
        rows = [
            _row(name, [feed for feed in feeds if feed.station == name], ages)
            | {"tally": _numbers_of(tally)}
            for name, tally in tallies.items()
        ]
        rows += [_row(feed.name, [feed], ages) for feed in feeds if feed.station is None]
        self._health, self._checked = json.dumps(rows), now
        self._next_check = now + HEALTH_SECONDS

    def news(self, after: int) -> bytes:
        """The stations, and the tags with fixes since the reply whose `serial` was `after`."""
        with self._replying:
            with self._lock:
                serial = self._serial
                changed = takewhile(lambda tag: tag.serial > after, reversed(self._tags.values()))
                tags = [(tag.latest, list(tag.places)) for tag in changed]
            listed = ",".join(
                f'{{"latest":{latest},"places":[{_since(after, places)}]}}'
                for latest, places in reversed(tags)
            )
        return (
            f'{{"run":"{self._run}","serial":{serial},"stations":{self._health},'
            f'"stalled":{time.monotonic() - self._checked:.0f},"tags":[{listed}]}}'
        ).encode()

    def _place(self, latitude: float, longitude: float) -> list[float]:
        if self._in_degrees:  # A site may lie across the 180th meridian.
            east = self._origin[1] + math.remainder(longitude - self._origin[1], 360)
            return [round(latitude, 7), round(east, 7)]
        east, north, _ = _engines.east_north_up(
            self._origin, (latitude, longitude, self._origin[2])
        )
        return [round(north, 2), round(east, 2)]

    def _drawn(self, fix: Record) -> str | None:
        """[place, ellipse, whether it is ok, place on the smoothed track], each perhaps null."""
        fix = finite(fix)
        raw, smoothed = (
            self._place(fix[f"{kind}latitude"], fix[f"{kind}longitude"])
            if fix.get(f"{kind}latitude") is not None
            else None
            for kind in ("", "track_")
        )
        if not (raw or smoothed):
            return None
        axes = [fix[key] for key in ("semi_major", "semi_minor", "azimuth")]
        ellipse = None if None in axes else [round(each, 2) for each in axes]
        return json.dumps([raw, ellipse, fix["status"] == "ok", smoothed], separators=(",", ":"))


def _since(after: int, places: list[tuple[int, str]]) -> str:
    return ",".join([place for _, place in places[bisect_left(places, (after + 1,)) :]])


def _numbers_of(tally: Any) -> dict[str, Any]:
    """Whatever the engine reports of a station."""
    values = {name: getattr(tally, name) for name in dir(tally) if not name.startswith("_")}
    return finite({name: each for name, each in values.items() if isinstance(each, int | float)})


def _ages(feeds: Sequence[Feed], offsets: dict[str, float]) -> dict[Feed, float]:
    """Seconds since each log last grew, or by which it ends before two others, if that is more.

    This machine's clock need not agree with the stations', so it only measures the silence.
    """
    heard = [feed for feed in feeds if feed.activity.latest is not None]
    ends = {f: (f.activity.latest or 0) - offsets.get(f.station or "", 0) for f in heard}
    present = min(sorted(ends.values())[-2:], default=0)
    return {
        feed: max(feed.activity.silence(), present - ends[feed]) if feed.at_end or feed.fault else 0
        for feed in heard
    }


def _row(name: str, feeds: list[Feed], ages: dict[Feed, float]) -> dict[str, Any]:
    """Of a station with several logs, the one that was heard last counts."""
    if not feeds:
        return {"name": name, "fault": "the command line names no log of it"}
    feed = min(feeds, key=lambda each: ages.get(each, math.inf))
    return {
        "name": name,
        "fault": feed.fault,
        "backlog": feed in ages and not feed.at_end,
        "last_time": feed.activity.latest,
        "last_heard": ages.get(feed),
        "rate": feed.activity.in_last_minute(ages.get(feed, 0)),
        "skipped": sum(each.skipped for each in feeds),
    }
