# SPDX-License-Identifier: GPL-3.0-or-later
"""A locator's side: one station's log, read as it grows, from a file or from an address."""

import heapq
import time
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..results.station_logs import LOOKAHEAD, MOST_NAMED, Logged, parse_line, split_name
from . import protocol
from .protocol import PIECE_BYTES, Cursor, Piece, checked_address, is_address

#: Seconds between polls of a log that has been read to its end, and until a reply is given up.
POLL_SECONDS, REPLY_SECONDS = 0.2, 5.0


def notify(message: str) -> None:
    """Unlike warn(), this neither hides a repeat nor remembers every message for weeks."""
    warnings.warn_explicit(message, UserWarning, __file__, 0)


class Feed:
    """Reads only a little ahead, so that a backlog waits in the log and not in memory."""

    #: None for a remote log.
    path: Path | None = None

    def __init__(self, name: str, station: str | None) -> None:
        self.name = name
        #: None until the station has said who it is.
        self.station = station
        self.cursor = Cursor()
        #: A heap of what has been read and not yet taken. Its `line` is a position in bytes.
        self.ahead: list[Logged] = []
        self.at_end = False
        self.skipped = 0
        #: Whether a request is under way.
        self.asking = False
        self._next_poll = 0.0
        self._error = ""

    @property
    def is_full(self) -> bool:
        return len(self.ahead) > LOOKAHEAD

    def refill(self) -> bytes:
        """Never waits. Returns the lines that came."""
        if self.is_full or time.monotonic() < self._next_poll:
            return b""
        try:
            piece = self._read()
        except (ValueError, OSError) as fault:
            self._report(getattr(fault, "strerror", None) or str(fault))
            self._next_poll = time.monotonic() + POLL_SECONDS
            return b""
        if piece is None:
            return b""
        self._report("")
        if piece.start != self.cursor.position:
            notify(f"{self.name}: the log has been replaced, and is read from its start")
        self.cursor, self.at_end = piece.cursor, not piece.more
        self._next_poll = time.monotonic() + POLL_SECONDS * self.at_end
        self._parse(piece)
        return piece.lines

    def skip(self, position: int, cause: object) -> None:
        self.skipped += 1
        if self.skipped <= MOST_NAMED or self.skipped.bit_count() == 1:
            line = f"{self.name}: the line at byte {position}"
            notify(f"{line} is skipped: {cause} ({self.skipped} so far)")

    def close(self) -> None:
        pass

    def _read(self) -> Piece | None:
        raise NotImplementedError

    def _parse(self, piece: Piece) -> None:
        position = piece.start
        for text in piece.lines.split(b"\n"):
            try:
                if text.strip():
                    heapq.heappush(self.ahead, parse_line(text, position))
            except ValueError as fault:
                self.skip(position, fault)
            position += len(text) + 1

    def _report(self, error: str) -> None:
        if error != self._error:
            notify(f"{self.name}: " + (f"{error}; trying on" if error else "it is read again"))
        self._error = error


class FileFeed(Feed):
    def __init__(self, path: str, station: str) -> None:
        if Path(path).exists() and not Path(path).is_file():
            raise ValueError(f"{path} is not a plain file, so it cannot be followed")
        super().__init__(path, station)
        self.path = Path(path)

    def close(self) -> None:
        with suppress(OSError), open(self.name, "rb") as log:
            log.seek(self.cursor.position)
            if self.at_end and (rest := log.readline(PIECE_BYTES)) and not rest.endswith(b"\n"):
                notify(f"{self.name}: its last line has no line feed yet, so it was not read")

    def _read(self) -> Piece:
        with open(self.name, "rb") as log:
            return protocol.read_piece(log, self.cursor)


class RemoteFeed(Feed):
    def __init__(self, address: str, station: str | None, stations: Collection[str] | None) -> None:
        super().__init__(address, station)
        self._named, self._stations = station is not None, stations
        self._socket = self._connect()
        self._asked = 0.0

    def close(self) -> None:
        protocol.close_socket(self._socket)

    def _connect(self) -> Any:
        return protocol.open_socket("REQ", self.name, PIECE_BYTES)

    def _read(self) -> Piece | None:
        if not self.asking:
            self._socket.send(protocol.write_header(**self.cursor._asdict()))
            self.asking, self._asked = True, time.monotonic()
        if self._socket.poll(0):
            self.asking = False
            return self._piece_in(self._socket.recv_multipart())
        if time.monotonic() > self._asked + REPLY_SECONDS:
            # A request that died with its station is never answered, and blocks its socket.
            self.close()
            self._socket, self.asking = self._connect(), False
            raise ValueError("there is no answer")
        return None

    def _piece_in(self, frames: list[bytes]) -> Piece:
        cursor, fields = protocol.read_header(frames[0])
        piece = Piece(b"".join(frames[1:]), cursor, fields.get("more") is True)
        station = fields.get("station")
        if piece.start not in (0, self.cursor.position) or not isinstance(station, str):
            raise ValueError("the reply does not fit the request")
        if not self._named:
            if self._stations is not None and station not in self._stations:
                raise ValueError(f"the site has no station {station!a:.80}; write STATION=ADDRESS")
            if self.station not in (None, station):
                raise ValueError(f"it was station {self.station}, but is now {station!a:.80}")
            self.station = station
        return piece


def open_feed(word: str, stations: Collection[str] | None = None) -> Feed:
    """`word` is a file or an address, with STATION= before it if need be."""
    if is_address(word):
        return RemoteFeed(checked_address(word), None, stations)
    station, source = split_name(word, stations)
    if is_address(source):
        return RemoteFeed(checked_address(source), station, stations)
    return FileFeed(source, station)
