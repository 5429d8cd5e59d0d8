# SPDX-License-Identifier: GPL-3.0-or-later
"""The folder from which a locator goes on after a restart, however it was stopped.

A checkpoint holds each log's cursor, every detection before it that is not yet in a position, and
the positions that are about to be written. So each detection counts once, and each position is
written once: a restart sees from the outputs' lengths which of them are still pending. A database
is given them all again, and knows which it has.
"""

import base64
import json
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from .. import _engines
from ..results import DATABASE, Record, state_folder
from ..results.destinations import keep_aside
from ..results.files import appending, replacing
from ..results.station_logs import Logged
from .feeds import Feed
from .protocol import Cursor

STATE_VERSION = 1
_CHECKPOINT = "checkpoint.json"


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _whole_lines_after(path: Path, position: int) -> int:
    """Cuts off a line that a crash left unfinished, since it will be written again."""
    with path.open("r+b") as file:
        file.seek(position)
        count = 0
        for line in file:
            if not line.endswith(b"\n"):
                file.truncate(position)
                break
            count, position = count + 1, position + len(line)
    return count


def _key(feed: Feed) -> str:
    return str(feed.path.resolve()) if feed.path else feed.name


def _copy_name(station: str) -> str:
    return re.sub("[/%\0]", lambda unsafe: quote(unsafe[0], safe=""), station) + ".jsonl"


class Checkpoints:
    def __init__(self, folder: Path, feeds: list[Feed], outputs: list[Path]) -> None:
        self._folder, self._feeds, self._outputs = folder, feeds, outputs
        # A database syncs itself, and would lose its locks if it were opened and closed here.
        self._logs = {path for path in outputs if path.suffix.lower() != DATABASE}
        #: See results.Run.
        self.identity = secrets.token_hex(8)
        self._path = folder / _CHECKPOINT
        #: Logs that this run does not name keep their place for a later one.
        self._saved_feeds: dict[str, Any] = {}
        self._unsynced: set[Path] = set(self._logs)
        #: The last checkpoint. Only the files among its "copies" are ours to cut or add to.
        self._saved: dict[str, Any] = {"copies": {}}
        #: For each output, the positions that the last run did not get to write.
        self.pending: dict[Path, list[Record]] = {}

    def restore(self, site: dict[str, Any]) -> Any:
        """The locator as it was last saved. The feeds are wound forward to match."""
        for draft in self._folder.glob(f".{self._path.name}.*.part"):
            draft.unlink()
        if not self._path.exists():
            return _engines.Locator(**site)
        try:
            saved = json.loads(self._path.read_bytes())
            if (version := saved["format_version"]) != STATE_VERSION:
                raise ValueError(f"format_version is {version!r}, but must be {STATE_VERSION}")
            self.identity = str(saved.get("identity", self.identity))
            locator = self._locator(site, saved)
            self._restore_feeds(saved["feeds"], site)
            self._restore_files(saved, site)
        except (ValueError, LookupError, TypeError, AttributeError) as fault:
            cause = fault if isinstance(fault, ValueError) else "it is damaged"
            raise ValueError(f"{self._path}: {cause}; another --state starts afresh") from None
        return locator

    def copy(self, feed: Feed, lines: bytes) -> None:
        """Keeps what a remote station sent, late or not, for a later run on the whole logs."""
        if feed.path is None:
            path = self._folder / _copy_name(feed.station or "")
            if path.name not in self._saved["copies"]:
                if os.path.lexists(path):
                    keep_aside(path)
                self._saved["copies"][path.name] = 0
                self._write()
            with appending(path) as append:
                append(lines)
            self._unsynced.add(path)

    def save(self, locator: Any, site: dict[str, Any], unwritten: list[Record]) -> None:
        for path in filter(Path.is_file, self._unsynced):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        self._unsynced = set(self._logs)
        for feed in self._feeds:
            self._saved_feeds[_key(feed)] = feed.station, feed.cursor, feed.ahead
        settled, held, learnt = locator.state()
        self._saved = {
            "format_version": STATE_VERSION,
            "identity": self.identity,
            "clock_offsets": {name: locator.tally(name).clock_offset for name in site["stations"]},
            "site_offsets": {name: place[3:] for name, place in site["stations"].items()},
            "settled": str(settled),  # JSON has no infinity.
            "held": held,
            "learnt": base64.b64encode(learnt).decode(),
            "feeds": self._saved_feeds,
            "copies": {name: _size(self._folder / name) for name in self._saved["copies"]},
            "outputs": {str(path.resolve()): _size(path) for path in self._outputs},
            "unwritten": unwritten,
        }
        self._write()

    def _write(self) -> None:
        with replacing(self._path) as file:
            file.write(json.dumps(self._saved).encode())

    def _locator(self, site: dict[str, Any], saved: dict[str, Any]) -> Any:
        stations = dict(site["stations"])
        for name, place in stations.items():
            # An offset that has been edited in the site file outranks the learnt one.
            if saved["site_offsets"].get(name) == list(place[3:]):
                stations[name] = (*place[:3], saved["clock_offsets"][name])
        locator = _engines.Locator(**site | {"stations": stations})
        held = [row for row in saved["held"] if row[0] in stations]
        locator.resume(float(saved["settled"]), held, base64.b64decode(saved.get("learnt", "")))
        return locator

    def _restore_feeds(self, saved: dict[str, Any], site: dict[str, Any]) -> None:
        self._saved_feeds = saved
        for feed in self._feeds:
            station, cursor, ahead = saved.get(_key(feed), (None, (), ()))
            if station in site["stations"] and feed.station in (None, station):
                feed.station, feed.cursor = station, Cursor(*map(int, cursor))
                feed.ahead = [Logged(*found) for found in ahead]

    def _restore_files(self, saved: dict[str, Any], site: dict[str, Any]) -> None:
        names = set(map(_copy_name, site["stations"]))
        copies = {name: size for name, size in saved["copies"].items() if name in names}
        self._saved = saved | {"copies": copies}
        for name, size in copies.items():
            if _size(self._folder / name) > size:  # The rest will be sent again.
                os.truncate(self._folder / name, size)
        for path in self._outputs:
            size = saved["outputs"].get(str(path.resolve()))
            if size is not None and path not in self._logs:
                self.pending[path] = saved["unwritten"]
            elif size is not None and path.is_file() and _size(path) >= size:
                self.pending[path] = saved["unwritten"][_whole_lines_after(path, size) :]


@contextmanager
def open_state(folder: Path, feeds: list[Feed], outputs: list[Path]) -> Iterator[Checkpoints]:
    for path in *outputs, *(feed.path for feed in feeds if feed.path):
        if path.resolve().parent == folder.resolve():
            raise ValueError(
                f"{path} lies in the folder of --state, which is for the locator alone"
            )
    with state_folder.locked(folder / _CHECKPOINT, "locator"):
        yield Checkpoints(folder, feeds, outputs)
