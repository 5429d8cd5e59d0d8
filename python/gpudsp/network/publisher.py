# SPDX-License-Identifier: GPL-3.0-or-later
"""A station's side: it serves its log to whoever asks, and keeps nothing about them."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .protocol import close_socket, open_socket, read_header, read_piece, write_header

LONGEST_REQUEST = 4096
#: At its end, a station serves on while a reader keeps asking for what it lacks, within these.
LINGER_PAUSE, LONGEST_LINGER = 1.0, 10.0


class _Server(threading.Thread):
    def __init__(self, socket: Any, log: BinaryIO, station: str) -> None:
        super().__init__(daemon=True)
        self._socket, self._log, self._station = socket, log, station
        self._ended = float("inf")
        self._last_asked = self._last_served = -float("inf")

    def run(self) -> None:
        while self._is_needed():
            if self._socket.poll(50):
                self._socket.send_multipart(self._reply(self._socket.recv_multipart()[0]))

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

    def _reply(self, request: bytes) -> list[bytes]:
        try:
            piece = read_piece(self._log, read_header(request)[0])
        except (ValueError, OSError) as fault:
            return [write_header(error=str(fault)), b""]
        self._last_asked = time.monotonic()
        if piece.lines:
            self._last_served = self._last_asked
        header = write_header(station=self._station, more=piece.more, **piece.cursor._asdict())
        return [header, piece.lines]


@contextmanager
def publishing(path: Path, station: str, address: str) -> Iterator[None]:
    """Serves the log at `path`, which is made if need be, from a thread of its own."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file, so it cannot be published")
    with ExitStack() as opened:
        socket = open_socket("REP", address, LONGEST_REQUEST)
        opened.callback(close_socket, socket)
        log = opened.enter_context(open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb"))
        server = _Server(socket, log, station)
        server.start()
        opened.callback(server.finish)
        yield
