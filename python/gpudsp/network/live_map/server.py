# SPDX-License-Identifier: GPL-3.0-or-later
"""The map's web server. It only reads the board, from threads of its own."""

import json
import re
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from ..notices import notify
from ..protocol import is_loopback
from .assets import Content, Tiles, page_files
from .board import Board

MOST_CONNECTIONS = 32
#: Seconds after which a browser that neither sends nor reads is dropped.
PATIENCE = 10.0

_ADDRESS = re.compile(r"(?:(?:http://|tcp://)?(\[[\w:.%]+\]|[\w.*-]+):)?(\d{1,5})/?", re.ASCII)
_HOST = re.compile(r"(\[[\w:.]+\]|[\w.-]+)(?::\d+)?", re.ASCII)
_NEWS = re.compile(r"/news\?after=(\d{1,18})", re.ASCII)


def host_and_port(address: str) -> tuple[str, int]:
    """A bare port is on loopback."""
    match = _ADDRESS.fullmatch(address)
    if not match or int(match[2]) > 65535:
        raise ValueError(f"--serve {address} is not a port or HOST:PORT")
    host = (match[1] or "localhost").strip("[]")
    return {"localhost": "127.0.0.1", "*": "0.0.0.0"}.get(host, host), int(match[2])


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = PATIENCE

    def do_GET(self) -> None:
        host = _HOST.fullmatch(self.headers.get("Host", "").lower())
        # Any web page can make its own name mean 127.0.0.1, but the browser still sends that name.
        if self.server.is_local and not (host and is_loopback(host[1])):
            self.send_error(HTTPStatus.FORBIDDEN, "This map answers only to localhost")
        elif content := self.server.content(self.path):
            self._send(*content)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, *_: Any) -> None:
        pass

    def _send(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", self.server.policy)
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)


class _Server(socketserver.ThreadingTCPServer):
    """Not an HTTPServer, whose start waits for a name server that may not be there."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, host: str, port: int, board: Board, tiles: Tiles | None) -> None:
        layout = board.layout() | {"tiles": tiles and tiles.about}
        self._files = page_files() | {"/site": ("application/json", json.dumps(layout).encode())}
        self._board, self._tiles = board, tiles
        self._places = threading.Semaphore(MOST_CONNECTIONS)
        self.policy = (
            f"default-src 'self'; img-src 'self' data: {tiles.origin if tiles else ''}; "
            "base-uri 'none'; frame-ancestors 'none'"
        )
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.is_local = is_loopback(str(self.server_address[0]))

    def content(self, path: str) -> Content | None:
        if news := _NEWS.fullmatch(path):
            return "application/json", self._board.news(int(news[1]))
        return self._files.get(path) or (self._tiles.read(path) if self._tiles else None)

    def verify_request(self, *_: Any) -> bool:
        return self._places.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, *_: Any) -> None:
        if not isinstance(fault := sys.exc_info()[1], OSError):  # Browsers leave when they like.
            notify(f"the map could not answer a request: {fault!r}")


@contextmanager
def serving(address: str, board: Board, tiles: Tiles | None = None) -> Iterator[str]:
    """Gives the map's URL."""
    try:
        server = _Server(*host_and_port(address), board, tiles)
    except OSError as fault:
        raise ValueError(f"cannot serve the map on {address}: {fault.strerror}") from None
    with server:
        host, port = str(server.server_address[0]), server.server_address[1]
        if not server.is_local:
            notify(f"the map has no password: whoever can reach {address} sees where the tags are")
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        finally:
            server.shutdown()
