# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings that a result file records: a command's flags, less what is private."""

import argparse
import hashlib
import math
import re
from pathlib import Path
from typing import Any

from .._engines import version
from ..radios import names_radio
from ..results.files import printable
from .paths import READ, WRITTEN

#: Where results go and come from, which may be private, and what has no effect on them.
_LEFT_OUT = (
    *WRITTEN,
    *("extract", "publish", "keys", "serve", "tiles", "tiles_credit", "logs", "state"),
    *("scheduler", "workers", "piece", "restart", "files", "lists", "job"),
    *("json", "threads", "verify", "is_summary", "hop", "row_frames", "row_seconds"),
)


def name_and_checksum(path: Path) -> str:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            checksum.update(piece)
    return f"{path.name} with checksum {checksum.hexdigest()[:16]}"


def _file(name: str | Path) -> str:
    """A pipe cannot be read a second time, and a long recording should not be."""
    path = Path(name)
    is_small = path.is_file() and path.stat().st_size <= 1 << 26
    return printable(name_and_checksum(path) if is_small else path.name)


def _input(name: str) -> str:
    """A radio's other arguments hold its address."""
    if not names_radio(name):
        return printable(Path(name).name)
    kind, _, device = name.partition(":")
    return f"{kind}:" + ",".join(re.findall(r"(?:^|,)\s*((?:driver|type)=\w+)", device))


def _plain(value: Any) -> Any:
    """None for what is no setting."""
    if isinstance(value, list | tuple | range):
        return [each for each in map(_plain, value) if each is not None] or None
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Path):
        return printable(value.name)
    return value if isinstance(value, str | int | float) else None


def settings_of(arguments: argparse.Namespace, **found: Any) -> dict[str, Any]:
    """`found` adds to the flags, or takes their place. A flag without a value is left out."""
    settings: dict[str, Any] = {"command": None, "version": version}
    for name, value in sorted((vars(arguments) | found).items()):
        if name in _LEFT_OUT or value is None:
            continue
        if name in (*READ, "site"):
            value = list(map(_file, value)) if isinstance(value, list) else _file(value)
        elif name == "input":
            value = _input(value)
        elif name == "code":  # With its bits, anyone could follow a tag.
            value = len(value)
        if (value := _plain(value)) is not None:
            settings[name] = value
    return settings
