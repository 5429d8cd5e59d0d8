# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the detections that several stations have logged into positions of tags.

Each transmission gives one line, whose `status` says how far to trust it. `semi_major` and
`semi_minor` are the 95% ellipse in metres, and `azimuth` is its direction.
"""

import argparse
import heapq
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from warnings import warn

from .. import _engines
from ..results import Record, Run
from ..results.geojson import geojson_writer
from ..results.lines import csv_writer, finite, jsonl_writer
from ..results.station_logs import Logged, StationLog
from ..sites import read_site
from . import options
from .output import Field
from .report import Report
from .site_map import SiteMap

FIELDS = {
    "code": Field("", "8s"),
    "time_seconds": Field("s", "d"),
    "time_fraction": Field("s", ".3f"),
    "status": Field("", "14s"),
    "latitude": Field("deg", ".6f"),
    "longitude": Field("deg", ".6f"),
    "height": Field("m", "6.1f"),
    "semi_major": Field("m", ".1f"),
    "semi_minor": Field("m", ".1f"),
    "azimuth": Field("deg", ".0f"),
    "variance_east": Field("m^2"),
    "variance_north": Field("m^2"),
    "covariance": Field("m^2"),
    "height_sigma": Field("m"),
    "chi_square": Field(),
    "heard": Field("", "d"),
    "used": Field("", "d"),
    "outlier": Field("", "s"),
}
WRITERS = {".csv": csv_writer, ".jsonl": jsonl_writer, ".geojson": geojson_writer}


def _positions_file(text: str) -> Path:
    if Path(text).suffix.lower() not in WRITERS:
        raise argparse.ArgumentTypeError(f"{text} must end in one of {', '.join(WRITERS)}")
    return options.writable(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs",
        nargs="+",
        metavar="LOG",
        help="JSON lines of gpudsp detect: STATION.jsonl, or STATION=FILE",
    )
    parser.add_argument(
        "--site", type=Path, required=True, metavar="FILE", help="the stations and beacons"
    )
    options.add_json(parser)
    parser.add_argument("--plot", type=options.writable, metavar="PNG", help="draw a map")
    parser.add_argument(
        "-o",
        "--output",
        type=_positions_file,
        action="append",
        default=[],
        metavar="FILE",
        help=", ".join(WRITERS) + "; may be repeated",
    )


def _log(word: str, site: dict[str, Any]) -> StationLog:
    station, named, path = word.partition("=")
    if not named or Path(word).exists():
        station, path = Path(word).stem, word
    if station not in site["stations"]:
        raise ValueError(
            f"{word}: the site has no station {station}, only {', '.join(site['stations'])}; "
            "write STATION=FILE"
        )
    return StationLog(station, Path(path))


def _check_distinct(paths: list[Path]) -> None:
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise ValueError(f"{path} is named twice among the inputs and outputs")


def _locate(locator: Any, logs: list[StationLog]) -> Iterator[Record]:
    def shared_time(entry: tuple[StationLog, Logged]) -> float:
        log, found = entry
        ahead: float = locator.tally(log.station).clock_offset
        return found.time_seconds + found.time_fraction - ahead

    def entries(log: StationLog) -> Iterator[tuple[StationLog, Logged]]:
        return ((log, found) for found in log)

    for log, found in heapq.merge(*map(entries, logs), key=shared_time):
        try:
            locator.add(
                log.station, found.code, found.time_seconds, found.time_fraction, found.time_sigma
            )
        except ValueError as fault:
            log.skip(found.line, str(fault).removeprefix("tag_locator: "))
        yield from locator.collect()
    locator.drain()
    yield from locator.collect()


def _warn_of_stations(locator: Any, stations: list[str]) -> None:
    for station in stations:
        tally = locator.tally(station)
        if not tally.detections:
            warn(f"station {station} has no detections", stacklevel=2)
        elif not tally.synchronised:
            warn(
                f"station {station} is in no position: it needs tags and beacons in common with "
                "two others, and a clock within max_clock_error of theirs",
                stacklevel=2,
            )
        elif tally.outliers > 3 + tally.synchronised / 10:
            warn(
                f"station {station} was the outlier in {tally.outliers} of {tally.synchronised} "
                "transmissions: check its place, and look for echoes",
                stacklevel=2,
            )


def run(arguments: argparse.Namespace) -> None:
    site = read_site(arguments.site)
    logs = [_log(word, site) for word in arguments.logs]
    pictures = [arguments.plot] if arguments.plot else []
    _check_distinct([arguments.site, *(log.path for log in logs), *arguments.output, *pictures])
    locator = _engines.Locator(**site)
    report = Report(arguments.json, {name: f.style for name, f in FIELDS.items() if f.style})
    units = {name: field.unit for name, field in FIELDS.items()}
    about = Run(arguments.command, str(arguments.site), math.nan, units)
    statuses: Counter[str] = Counter()
    site_map = SiteMap(site)
    show = report.add_unless_closed if arguments.output or pictures else report.add
    with ExitStack() as files:
        writers = [
            files.enter_context(WRITERS[path.suffix.lower()](path, about))
            for path in arguments.output
        ]
        for fix in map(finite, _locate(locator, logs)):
            statuses[fix["status"]] += 1
            for writer in writers:
                writer.add(fix)
            if arguments.plot:
                site_map.add(fix)
            show(fix)
    _warn_of_stations(locator, list(site["stations"]))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    report.footnote = counts and f"{statuses.total()} transmissions: {counts}"
    if arguments.plot:
        site_map.draw(arguments.plot, report.footnote or "No transmissions")
    report.close()
