# SPDX-License-Identifier: GPL-3.0-or-later
"""`gpudsp simulate site`: from five stations' samples to a map, scored against the truth."""

import argparse
import json
import math
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
from gnuradio import gr

from .. import _engines
from .._blocks import fsk_receiver
from ..results import Record, Run, json_line
from ..results.destinations import Destinations, is_ours, writing
from ..results.lines import jsonl_writer
from ..results.station_logs import StationLog
from ..samples import Array
from ..signals import deferring_signals
from ..sim.scene import BIT_RATE, DEVIATION, SAMPLE_RATE
from ..sim.site_scene import EPOCH, Conditions, SiteScene, Station
from ..sinks import KeepsFailure, MessageSink, rx_time
from ..text.codes import code_lines
from ..text.sites import read_site
from .locate import MOST_MAPPED_LIVE, locate_logs, open_writers, summary
from .settings import settings_of
from .site_map import SiteMap

#: Beyond these, the score could not tell a tag's packets apart, or they would fill the air.
LONGEST_SECONDS, MOST_TAGS = 3600, 2000
_RANGES = {
    "snr": (-100, 100),
    "echoes": (0, 16),
    "echo_level": (-100, 20),
    "carriers": (0, 16),
    "carrier_level": (-100, 100),
    "path_loss": (0, 6),
    "clock_wander": (0, 1e-6),
}
_RESULTS = ("positions.csv", "positions.geojson", "map.png")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


class _Antenna(gr.sync_block, KeepsFailure):
    """A station's samples, stamped by its own clock."""

    def __init__(self, scene: SiteScene, station: Station) -> None:
        gr.sync_block.__init__(self, "antenna", in_sig=None, out_sig=[np.complex64])
        self._pieces, self._offset = scene.pieces(station), station.offset
        self._left: Array = np.empty(0, np.complex64)

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        try:
            if not len(self._left):
                self._left = next(self._pieces)
        except StopIteration:
            return int(gr.WORK_DONE)
        except Exception as failure:
            self.failure = failure
            return int(gr.WORK_DONE)
        if self.nitems_written(0) == 0:
            seconds, fraction = divmod(self._offset, 1)
            self.add_item_tag(0, 0, *rx_time(EPOCH + int(seconds), fraction))
        count = min(len(self._left), len(output_items[0]))
        output_items[0][:count], self._left = self._left[:count], self._left[count:]
        return count


def _run(graph: Any, blocks: list[Any]) -> None:
    waiter = threading.Thread(target=graph.wait, daemon=True)
    # Python aborts if it exits while its blocks run, so no signal may cut the last wait short.
    with deferring_signals(second_raises=False) as signalled:
        graph.start()
        waiter.start()
        while waiter.is_alive() and not signalled.is_set() and not any(b.error() for b in blocks):
            waiter.join(0.1)
        graph.stop()
        waiter.join()
    if signalled.is_set():
        raise KeyboardInterrupt
    for block in blocks:
        if block.error():
            raise RuntimeError(block.error())


def _receive(scene: SiteScene, logs: list[StationLog], arguments: argparse.Namespace) -> None:
    """Runs a receiver for each station, all at once."""
    settings = {name: getattr(arguments, name) for name in ("backend", "threads", "refine")}
    graph = gr.top_block()
    blocks: list[Any] = []
    with ExitStack() as files:
        for station, log in zip(scene.stations, logs, strict=True):
            about = Run(
                arguments.command, station.name, SAMPLE_RATE, {}, settings=settings_of(arguments)
            )
            antenna = _Antenna(scene, station)
            receiver = fsk_receiver(scene.codes, SAMPLE_RATE, BIT_RATE, DEVIATION, **settings)
            sink = MessageSink(files.enter_context(jsonl_writer(log.path, about)).add)
            graph.connect(antenna, receiver)
            graph.msg_connect(receiver, "detections", sink, "in")
            blocks += antenna, receiver, sink
        _run(graph, blocks)


class _Score:
    """How far the `ok` positions lie from the truth."""

    def __init__(self, scene: SiteScene) -> None:
        self._scene = scene
        self.statuses: Counter[str] = Counter()
        self._squares = self._claimed = self._worst = 0.0
        self._inside = 0

    def add(self, fix: Record) -> None:
        self.statuses[fix["status"]] += 1
        if fix["status"] != "ok":
            return
        time = fix["time_seconds"] - EPOCH + fix["time_fraction"]
        truth = self._scene.tags[fix["code"]].place_of_packet_near(time)
        place = fix["latitude"], fix["longitude"], fix["height"]
        east, north, _ = _engines.east_north_up(truth, place)
        azimuth = math.radians(fix["azimuth"])
        along = east * math.sin(azimuth) + north * math.cos(azimuth)
        across = east * math.cos(azimuth) - north * math.sin(azimuth)
        self._inside += math.hypot(along / fix["semi_major"], across / fix["semi_minor"]) <= 1
        self._squares += east**2 + north**2
        self._claimed += fix["variance_east"] + fix["variance_north"]
        self._worst = max(self._worst, math.hypot(east, north))

    def figures(self) -> Iterator[tuple[str, float, str, str]]:
        """Each with its name, value, format and unit."""
        scene, located = self._scene, self.statuses["ok"]
        sent = sum(1 for tag in scene.tags.values() for _ in tag.times(scene.seconds))
        share = 1 / located if located else math.nan
        yield "sent", sent, "d", "packets of tags"
        yield "located", located, "d", "with the status ok"
        yield "rms_error", math.sqrt(self._squares * share), ".2f", "m"
        yield "claimed_rms_error", math.sqrt(self._claimed * share), ".2f", "m, by the covariances"
        yield "worst_error", self._worst if located else math.nan, ".2f", "m"
        yield "inside_ellipse", 100 * self._inside * share, ".1f", "% of the errors"


def _locate(
    scene: SiteScene, logs: list[StationLog], folder: Path, arguments: argparse.Namespace
) -> _Score:
    site = read_site(folder / "site.json")
    *paths, picture = (folder / name for name in _RESULTS)
    score, site_map = _Score(scene), SiteMap(site, MOST_MAPPED_LIVE)
    with ExitStack() as files:
        writers = open_writers(files, arguments, paths, site)
        for fix in locate_logs(_engines.Locator(**site), logs):
            score.add(fix)
            site_map.add(fix)
            for writer in writers.values():
                writer.add(fix)
    if find_spec("matplotlib"):
        site_map.draw(picture, summary(score.statuses) or "No transmissions")
    else:
        warn("there is no map, since drawing needs the Python package matplotlib", stacklevel=1)
    return score


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.output
    if arguments.duration > LONGEST_SECONDS or arguments.tags > MOST_TAGS:
        raise ValueError(f"--duration may be {LONGEST_SECONDS} at most, and --tags {MOST_TAGS}")
    for name, (least, most) in _RANGES.items():
        if not least <= (value := getattr(arguments, name)) <= most:
            raise ValueError(
                f"{flag_of(name)} is {value:g}, but must be from {least:g} to {most:g}"
            )
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, but a site is written into a folder")
    folder.mkdir(exist_ok=True)
    conditions = Conditions(
        **{one.name: getattr(arguments, one.name) for one in fields(Conditions)}
    )
    scene = SiteScene(arguments.tags, arguments.duration, arguments.snr, arguments.seed, conditions)
    logs = [StationLog(each.name, folder / f"{each.name}.jsonl") for each in scene.stations]
    descriptions = {
        folder / "site.json": json.dumps(scene.site_file(), indent=2).encode() + b"\n",
        folder / "tags.codes": b"".join(code_lines(scene.codes)),
    }
    simulated_before = all(is_ours(*each) for each in descriptions.items())
    files = Destinations()
    for path in *descriptions, *(log.path for log in logs), *(folder / name for name in _RESULTS):
        files.companion(path, simulated_before)
    _receive(scene, logs, arguments)
    for path, content in descriptions.items():
        with writing(path) as file:
            file.write(content)
    score = _locate(scene, logs, folder, arguments)
    if arguments.json:
        print(json_line({name: value for name, value, _, _ in score.figures()}))
        return
    for name, value, style, unit in score.figures():
        print(f"{name:18}{format(value, style):>8} {unit}")
    print(summary(score.statuses) or "No transmissions")
