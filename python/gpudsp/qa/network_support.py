# SPDX-License-Identifier: GPL-3.0-or-later
"""Stations and locators on loopback, for the tests of the network."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from gnuradio.gpudsp.network.publisher import publishing

from site_simulation import EPOCH, STATIONS, Simulation
from support import records, running

STATION = """
import pathlib, sys
from gnuradio.gpudsp.network.publisher import publishing
log = pathlib.Path(sys.argv[1])
with publishing(log, log.stem, sys.argv[2]):
    sys.stdin.read()
"""


def free_addresses(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"tcp://127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def read(path):
    whole = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in whole]


def latest(path):
    return max((fix["time_seconds"] - EPOCH for fix in read(path)), default=-1)


def assert_same(got, wanted):
    """To 0.2 m: a beacon packet at the very edge of the span may count or not."""
    order = lambda fix: (fix["code"], fix["time_seconds"] + fix["time_fraction"])  # noqa: E731
    got, wanted = sorted(got, key=order), sorted(wanted, key=order)
    assert [(f["code"], f["heard"]) for f in got] == [(f["code"], f["heard"]) for f in wanted]
    for key in "latitude", "longitude":
        assert [f[key] for f in got] == pytest.approx([f[key] for f in wanted], abs=2e-6)


class Network:
    """A simulation's logs, which grow when told to."""

    def __init__(self, folder, seconds, max_delay):
        self.folder, self.out = folder, folder / "fixes.jsonl"
        scene = Simulation(seconds).add_tags(20)
        scene.site["max_delay"] = max_delay
        self.wanted = records(*scene.write(folder))
        self.logs = {name: folder / f"{name}.jsonl" for name in STATIONS}
        self.whole = {name: log.read_text() for name, log in self.logs.items()}
        for log in self.logs.values():
            log.write_text("")
        self.addresses = dict(zip(STATIONS, free_addresses(5), strict=True))
        self.running = ExitStack()

    def grow(self, seconds, names=STATIONS):
        """The logs end within a line."""
        for name in names:
            text = self.whole[name]
            end = text.find(f": {EPOCH + seconds},")
            with self.logs[name].open("a") as log:
                log.write(text[log.tell() : end if end > 0 else None])

    def start(self, *words, **options):
        return self.running.enter_context(running(*words, **options))

    def station(self, name):
        words = sys.executable, "-c", STATION, self.logs[name], self.addresses[name]
        return self.start(*words, stdin=subprocess.PIPE)

    def serve(self, *names):
        for name in names:
            self.running.enter_context(publishing(self.logs[name], name, self.addresses[name]))

    def locator(self, *words):
        site = "--site", self.folder / "site.json"
        with (self.folder / "warnings").open("a") as warnings:
            streams = {"stdout": subprocess.DEVNULL, "stderr": warnings}
            return self.start("gpudsp", "locate", *site, "-o", self.out, *words, **streams)

    def warnings(self):
        return (self.folder / "warnings").read_text()
