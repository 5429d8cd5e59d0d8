# SPDX-License-Identifier: GPL-3.0-or-later
"""Site files: where the stations and beacons stand. docs/locate.md defines them."""

import json
import os
import re
import sys
import unicodedata
from collections.abc import Collection
from typing import Any

from .. import _engines
from .decoding import json_fault, read_text

SITE_VERSION = 1
LARGEST_FILE = 1 << 20
_PLACE = ("latitude", "longitude", "height")
_REQUIRED = "stations", "beacons", "tag_height"
_SETTINGS = [name for name in _engines.Locator.__fields__ if name not in _REQUIRED]
_STRING = r'"(?:[^"\\\n]|\\.)*"?'
#: People type comments and a last comma, and copy a code fence along. JSON allows none of them.
_COMMENT = re.compile(rf"({_STRING})|(?://|#|```).*|/\*[\s\S]*?(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")


def finite_number(name: str, value: object) -> float:
    """A JSON value that has to be a number."""
    if isinstance(value, str):
        raise ValueError(f"{name} is not a number but text in quotes")
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{name} is not a number")
    if not abs(value) <= sys.float_info.max:
        raise ValueError(f"{name} is not finite")
    return float(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key} is given twice")
        found[key] = value
    return found


def _check_keys(owner: str, given: Any, needed: Collection[str], optional: Collection[str]) -> None:
    if not isinstance(given, dict):
        raise ValueError(f"{owner} must be an object with {', '.join(needed)}")
    for key in given:
        if key not in needed and key not in optional:
            raise ValueError(f"{owner} has the unknown key {key}")
    for key in needed:
        if key not in given:
            raise ValueError(f"{owner} has no {key}")


def _places(kind: str, given: Any, optional: Collection[str]) -> dict[str, tuple[float, ...]]:
    if not isinstance(given, dict):
        raise ValueError(f"{kind}s must be an object that maps names to places")
    places = {}
    for name, place in given.items():
        if not name.isprintable():
            raise ValueError(f"the name {name!a} is not printable")
        _check_keys(f"{kind} {name}", place, _PLACE, optional)
        keys = [key for key in (*_PLACE, *optional) if key in place]
        if kind == "beacon":  # As the names of codes are.
            name = unicodedata.normalize("NFC", name)
        places[name] = tuple(finite_number(f"{kind} {name}: {key}", place[key]) for key in keys)
    return places


def _arguments(site: Any) -> dict[str, Any]:
    version = site.get("format_version", SITE_VERSION) if isinstance(site, dict) else SITE_VERSION
    if finite_number("format_version", version) != SITE_VERSION:
        raise ValueError(f"format_version is {version!r}, but this release reads {SITE_VERSION}")
    _check_keys("the site", site, ("format_version", *_REQUIRED), _SETTINGS)
    return {
        "stations": _places("station", site["stations"], ["clock_offset"]),
        "beacons": _places("beacon", site["beacons"], []),
        **{key: finite_number(key, site[key]) for key in ("tag_height", *_SETTINGS) if key in site},
    }


def _parsed(text: str) -> Any:
    text = re.sub("\r\n?", "\n", text).replace("\u00a0", " ")
    text = _COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    try:
        return json.loads(_LAST_COMMA.sub(r"\1", text), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as fault:
        raise ValueError(f"it is not valid JSON: {json_fault(fault)}") from None


def read_site(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keyword arguments of `tag_locator` that a site file holds."""
    try:
        site = _arguments(_parsed(read_text(path, LARGEST_FILE)))
        _engines.Locator(**site)
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"{path}: {str(fault).removeprefix('tag_locator: ')}") from None
    return site
