# SPDX-License-Identifier: GPL-3.0-or-later
"""A station's side: it serves its log to its locators, and keeps nothing about them."""

import os
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from ..results.files import open_private
from .keys import Keys
from .notices import Repeats
from .protocol import is_local, read_header, read_piece, write_header
from .sockets import Refusal, StationSocket

LONGEST_REQUEST = 4096
#: At its end, a station serves on while a reader keeps asking for what it lacks, within these.
LINGER_PAUSE, LONGEST_LINGER = 1.0, 10.0
#: Seconds for which the locators' keys are not read again.
KEYS_SECONDS = 1.0


class _Gate:
    """Decides whom a station serves, and says whom it does not."""

    def __init__(self, station: str, keys: Keys | None) -> None:
        self._station, self._keys = station, keys
        self._known = keys.locator_keys() if keys else set()
        self._read = time.monotonic()
        self._faults = Repeats()
        if keys and not self._known:
            raise ValueError(
                f"{keys.folder} has no public key of a locator, so nobody could read the log; "
                "copy NAME.locator.key there"
            )

    def admits(self, key: bytes | None) -> bool:
        if self._keys is None:
            return True
        if time.monotonic() > self._read + KEYS_SECONDS:
            self._known, self._read = self._keys.locator_keys(), time.monotonic()
        if key in self._known:
            return True
        self.note(
            f"a locator is refused, as {self._keys.folder} has no NAME.locator.key with its public "
            f"key {(key or b'').decode()}"
        )
        return False

    def explain(self, refusal: Refusal) -> None:
        if refusal is Refusal.WRONG_STATION_KEY:
            self.note(f"a locator is refused, as its {self._station}.station.key is not our key")
        elif refusal is Refusal.BROKEN_OFF and self._keys:
            self.note("a handshake has failed, as that of a locator without keys does")
        elif refusal is Refusal.BROKEN_OFF:
            self.note(
                "a handshake has failed, as that of a locator with keys does; this station was "
                "started without keys"
            )

    def note(self, fault: str) -> None:
        self._faults.add(f"station {self._station}: {fault}")


class _Server(threading.Thread):
    def __init__(self, socket: StationSocket, gate: _Gate, log: BinaryIO, station: str) -> None:
        super().__init__(daemon=True)
        self._socket, self._gate, self._log, self._station = socket, gate, log, station
        self._ended = float("inf")
        self._last_asked = self._last_served = -float("inf")

    def run(self) -> None:
        while self._is_needed():
            if request := self._socket.request(0.05):
                self._socket.send(self._reply(*request))
            for refusal in self._socket.refusals():
                self._gate.explain(refusal)

    def finish(self) -> None:
        self._ended = time.monotonic()
        self.join()

    def _is_needed(self) -> bool:
        now = time.monotonic()
        if now < self._ended:
            return True
        has_reader = self._last_asked > self._ended - 5 * LINGER_PAUSE
        busy = now < max(self._ended, self._last_served) + LINGER_PAUSE
        return has_reader and busy and now < self._ended + LONGEST_LINGER

    def _reply(self, request: bytes, key: bytes | None) -> list[bytes]:
        if not self._gate.admits(key):  # Its key may have been removed since its handshake.
            return [write_header(error="this locator's key has been withdrawn"), b""]
        try:
            piece = read_piece(self._log, read_header(request)[0])
        except (ValueError, OSError) as fault:
            self._gate.note(f"a request is skipped: {fault}")
            return [write_header(error=str(fault)), b""]
        self._last_asked = time.monotonic()
        if piece.lines:
            self._last_served = self._last_asked
        header = write_header(station=self._station, more=piece.more, **piece.cursor._asdict())
        return [header, piece.lines]


@contextmanager
def publishing(
    path: Path, station: str, address: str, keys: str | os.PathLike[str] | None = None
) -> Iterator[None]:
    """Serves the log at `path`, which is made if need be, from a thread of its own."""
    if not keys and not is_local(address):
        raise ValueError(
            f"{address} is beyond loopback, so it needs keys: run `gpudsp keys --stations "
            f"{shlex.quote(station)} --locators office`, and give both ends their folder with "
            "--keys, or in a block with keys= (see network.md in the manual)"
        )
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file, so it cannot be published")
    folder = Keys(keys) if keys else None
    own = folder.station_pair(station) if folder else None
    gate = _Gate(station, folder)
    with ExitStack() as opened:
        socket = StationSocket(address, LONGEST_REQUEST, own, gate.admits)
        opened.callback(socket.close)
        log = opened.enter_context(open(open_private(path, os.O_RDONLY | os.O_CREAT), "rb"))
        server = _Server(socket, gate, log, station)
        server.start()
        opened.callback(server.finish)
        yield
