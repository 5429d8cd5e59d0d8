# SPDX-License-Identifier: GPL-3.0-or-later
"""The files that the map is made of: its page, Leaflet, and tiles."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

_PAGE = Path(__file__).with_name("page")
_PREFIXES = sys.prefix, "/usr/local", "/usr"
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}
_TILE = re.compile(r"/tiles/(\d{1,2}/\d{1,9}/\d{1,9})", re.ASCII)
_TILE_SERVER = re.compile(r"(https?://)(\{s\}\.)?([\w.-]+(?::\d+)?)/\S*", re.ASCII)

#: The media type and the bytes.
Content = tuple[str, bytes]


def _content(path: Path) -> Content:
    return _TYPES[path.suffix], path.read_bytes()


def _leaflet_folders() -> Iterator[Path]:
    if named := os.environ.get("GPUDSP_LEAFLET"):
        yield Path(named)
        return
    yield from (Path(prefix, "share/javascript/leaflet") for prefix in _PREFIXES)
    with suppress(ImportError):
        yield Path(import_module("xstatic.pkg.leaflet").BASE_DIR)


def page_files() -> dict[str, Content]:
    """By their paths in a URL."""
    for folder in _leaflet_folders():
        if all((folder / name).is_file() for name in ("leaflet.js", "leaflet.css")):
            paths = (
                folder / "leaflet.js",
                folder / "leaflet.css",
                _PAGE / "map.js",
                _PAGE / "map.css",
            )
            return {"/": _content(_PAGE / "index.html")} | {
                f"/{p.name}": _content(p) for p in paths
            }
    raise ValueError(
        "--serve needs Leaflet: run `apt install libjs-leaflet` or `pip install XStatic-Leaflet`, "
        "or set GPUDSP_LEAFLET to a folder with leaflet.js and leaflet.css"
    )


class Tiles:
    """A URL with {z}, {x} and {y}, which the browser fetches, or a folder of Z/X/Y.png."""

    def __init__(self, source: str, credit: str = "") -> None:
        self._folder: Path | None = None
        #: What the page needs to know.
        self.about: dict[str, object] = {"credit": credit}
        #: The server from which the page may load pictures, beside ours.
        self.origin = ""
        server = _TILE_SERVER.fullmatch(source)
        fields = set(re.findall(r"\{(.*?)\}", source.replace("{-y}", "{y}"))) - {"s", "r"}
        if server and fields == {"z", "x", "y"}:
            self.origin = server[1] + "*." * bool(server[2]) + server[3]
            self.about |= {"url": source, "zooms": [0, 19]}
        elif zooms := [int(each.name) for each in Path(source).glob("*") if each.name.isdecimal()]:
            self._folder = Path(source)
            self.about |= {"url": "tiles/{z}/{x}/{y}", "zooms": [min(zooms), max(zooms)]}
        else:
            raise ValueError(
                f"--tiles {source} is neither a URL with {{z}}, {{x}} and {{y}} nor a folder of "
                "Z/X/Y.png"
            )

    def read(self, url_path: str) -> Content | None:
        if self._folder and (tile := _TILE.fullmatch(url_path)):
            for suffix in (each for each, kind in _TYPES.items() if kind.startswith("image/")):
                with suppress(OSError):
                    return _content(self._folder / (tile[1] + suffix))
        return None
