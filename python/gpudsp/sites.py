# SPDX-License-Identifier: GPL-3.0-or-later
"""Site files: where the stations and beacons stand. docs/locate.md defines them."""

import json
import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from . import _engines

SITE_VERSION = 1
LARGEST_FILE = 1 << 20
_PLACE = ("latitude", "longitude", "height")
_SETTINGS = (
    "height_sigma",
    "max_clock_error",
    "clock_span",
    "clock_wander",
    "timing_error",
    "max_error",
    "max_delay",
    "refractive_index",
    "max_variance_factor",
)


def finite_number(name: str, value: object) -> float:
    """A JSON value that has to be a number."""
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
        places[name] = tuple(finite_number(f"{kind} {name}: {key}", place[key]) for key in keys)
    return places


def _arguments(site: Any) -> dict[str, Any]:
    if isinstance(site, dict) and site.get("format_version", SITE_VERSION) != SITE_VERSION:
        raise ValueError(
            f"format_version is {site['format_version']!r}, but this release reads {SITE_VERSION}"
        )
    needed = "format_version", "stations", "beacons", "tag_height"
    _check_keys("the site", site, needed, _SETTINGS)
    return {
        "stations": _places("station", site["stations"], ["clock_offset"]),
        "beacons": _places("beacon", site["beacons"], []),
        **{key: finite_number(key, site[key]) for key in ("tag_height", *_SETTINGS) if key in site},
    }


def read_site(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The keyword arguments of `tag_locator` that a site file holds."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE >> 20} MiB, too large for a site file")
        site = _arguments(json.loads(content, object_pairs_hook=_without_repeats))
        _engines.Locator(**site)
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"{path}: {str(fault).removeprefix('tag_locator: ')}") from None
    return site
