# SPDX-License-Identifier: GPL-3.0-or-later
"""`locate --serve`: what it answers on loopback, and what its page draws in Chromium."""

import html
import json
import math
import re
import shutil
import socket
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.network.feeds import open_feed
from gnuradio.gpudsp.network.live_map import assets, board, server
from gnuradio.gpudsp.network.live_map.assets import Tiles
from gnuradio.gpudsp.network.live_map.board import Board
from gnuradio.gpudsp.network.live_map.server import host_and_port, serving

from network_support import read
from site_simulation import EPOCH, STATIONS, Simulation, east_north
from support import finished, until

MARKUP = '<b id="x">&amp;</b>'


@pytest.fixture
def leaflet():
    try:
        assets.page_files()
    except ValueError as fault:
        pytest.skip(str(fault))


def get(url, path, host=None):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("GET", path, headers={"Host": host} if host else {})
        reply = connection.getresponse()
        return reply.status, reply.read()


def news(url, after=0):
    return json.loads(get(url, f"/news?after={after}")[1])


def fix(scene, code, east, north, **fields):
    latitude, longitude, _ = scene.place(east, north)
    ellipse = {"semi_major": 400.0, "semi_minor": 100.0, "azimuth": 60.0}
    place = {"latitude": latitude, "longitude": longitude}
    return {"code": code, "time_seconds": EPOCH, "status": "ok", **place, **ellipse, **fields}


def test_the_command_serves_its_fixes_and_its_stations_health(network, leaflet):
    net = network(150, max_delay=1)
    net.grow(50, ["pond"])
    net.grow(120, ["hill", "mill", "tower"])
    net.logs["wood"].unlink()
    locator = net.locator(*net.logs.values(), "--serve", 0)
    until(lambda: read(net.out))
    url = re.search(r"http://127.0.0.1:\d+/", net.warnings())[0]
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)):  # It never sends.
        until(lambda: read(net.out)[-1]["time_seconds"] > EPOCH + 110)
        until(lambda: news(url)["stations"][0]["tally"]["synchronised"] > 500)
        shown = news(url)
        locator.terminate()
        assert locator.wait(30) == 0
    written = read(net.out)[: shown["serial"]]
    del written[0]["settings"]
    latest = {tag["latest"]["code"]: tag["latest"] | {"format_version": 1} for tag in shown["tags"]}
    assert latest == {each["code"]: each for each in written}
    origin = gpudsp.read_site(net.folder / "site.json")["stations"]["hill"]
    for tag in shown["tags"]:
        own = [f for f in written if f["code"] == tag["latest"]["code"] and f["latitude"]]
        wanted = [east_north(origin, (f["latitude"], f["longitude"], origin[2])) for f in own]
        drawn = [place[0][::-1] for place in tag["places"] if place[0]]
        np.testing.assert_allclose(drawn, wanted, atol=0.1)
    hill, _, pond, _, wood = shown["stations"]
    assert (hill["fault"], hill["last_time"]) == ("", EPOCH + 119)
    assert pond["last_heard"] > 68 and pond["rate"] == 0
    assert (wood["fault"], wood["last_heard"]) == ("No such file or directory", None)


def test_a_stations_rate_is_that_of_its_own_last_minute(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    scene = Simulation(0)
    shown = Board(scene.site, in_degrees=False)
    locator = SimpleNamespace(tally=lambda _: SimpleNamespace(clock_offset=0.0, new=math.nan))
    line = '{"code": "owl", "time_seconds": %d, "time_fraction": 0, "time_sigma": 0}\n'
    (tmp_path / "hill.jsonl").write_text("".join(line % (n // 2) for n in range(600)))
    feed = open_feed(str(tmp_path / "hill.jsonl"))
    feed.refill()
    for now[0], rate in (0, 120), (15, 90), (100, 0):
        shown.check_stations(locator, [feed])
        hill, mill, *_ = json.loads(shown.news(0))["stations"]
        assert (hill["last_heard"], hill["rate"], hill["tally"]["new"]) == (now[0], rate, None)
    assert "no log" in mill["fault"]


def test_the_board_is_bounded_and_tells_only_what_is_new(monkeypatch):
    monkeypatch.setattr(board, "MOST_TAGS", 3)
    scene = Simulation(0)
    shown = Board(scene.site, in_degrees=False)
    for code in [*"abc", *300 * "a", "d"]:
        shown.add(fix(scene, code, 0, 0))

    def counts(after):
        tags = json.loads(shown.news(after))["tags"]
        return [(tag["latest"]["code"], len(tag["places"])) for tag in tags]

    assert counts(0) == [("c", 1), ("a", board.MOST_PLACES), ("d", 1)]
    assert (counts(301), counts(304)) == ([("a", 2), ("d", 1)], [])


def test_only_localhost_is_answered_and_only_with_the_maps_own_files(tmp_path, leaflet):
    (tmp_path / "3/4").mkdir(parents=True)
    for name in "3/4/5.jpg", "3/other.png":
        (tmp_path / name).write_bytes(b"picture")
    with serving("0", Board(Simulation(0).site, True), Tiles(str(tmp_path))) as url:
        for host in "localhost:9", "LOCALHOST", "127.0.0.1", "[::1]:80":
            assert get(url, "/site", host)[0] == 200
        for host in "map.example", "localhost.example", "127.0.0.1.example:80", "a@localhost":
            assert get(url, "/site", host)[0] == get(url, "/news?after=0", host)[0] == 403
        assert get(url, "/tiles/3/4/5") == (200, b"picture")
        for path in "/tiles/3/4/6", "/tiles/3/4/../other", "/../server.py", "/news?after=x":
            assert get(url, path)[0] == 404
        port = str(urlsplit(url).port)
        with pytest.raises(ValueError, match="in use"), serving(port, Board(Simulation(0).site, 0)):
            pass


def test_connections_are_limited_and_their_places_come_back(monkeypatch, leaflet):
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 2)

    def is_answered():
        try:
            return get(url, "/site")[0] == 200
        except ConnectionError:
            return False

    with serving("0", Board(Simulation(0).site, False)) as url:
        with ExitStack() as held:
            for _ in range(2):
                held.enter_context(socket.create_connection(("127.0.0.1", urlsplit(url).port)))
            assert not is_answered()
        until(is_answered)


def test_addresses_and_tiles_are_read_or_refused(tmp_path):
    assert host_and_port("8080") == host_and_port("http://localhost:8080/") == ("127.0.0.1", 8080)
    assert (host_and_port("*:1"), host_and_port("[::1]:1")) == (("0.0.0.0", 1), ("::1", 1))
    for address in ":8080", "70000", "localhost", "https://localhost:1":
        with pytest.raises(ValueError, match="not a port"):
            host_and_port(address)
    assert Tiles("https://{s}.tiles.example/{z}/{x}/{-y}.png").origin == "https://*.tiles.example"
    for source in "https://tiles.example/{z}/{x}.png", "http://a;b/{z}/{x}/{y}", str(tmp_path):
        with pytest.raises(ValueError, match="neither a URL"):
            Tiles(source)


def test_a_missing_leaflet_is_named_with_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.delenv("GPUDSP_LEAFLET", raising=False)
    monkeypatch.setattr(assets, "_PREFIXES", [])
    monkeypatch.setitem(sys.modules, "xstatic.pkg.leaflet", SimpleNamespace(BASE_DIR=tmp_path))
    with pytest.raises(ValueError, match=r"apt install libjs-leaflet.*pip install"):
        assets.page_files()
    for name in "leaflet.js", "leaflet.css":
        (tmp_path / name).write_text(name)
    assert assets.page_files()["/leaflet.js"][1] == b"leaflet.js"


def page_in_chromium(url, profile):
    """The document after three seconds of the page's time. No other host can be reached."""
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium")
    flags = """--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-proxy-server
        --disable-background-networking --disable-component-update --window-size=1400,900
        --virtual-time-budget=3000 --enable-logging=stderr --dump-dom"""
    nowhere = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    done = finished("chromium", *flags.split(), nowhere, f"--user-data-dir={profile}", url)
    assert done.returncode == 0 and "CONSOLE" not in done.stderr, done.stderr
    return done.stdout


def drawn(page, kind):
    """The longest shape of this class, in pixels east and north."""
    paths = re.findall(rf'<path class="{kind}\b[^>]* d="([^"]*)"', page)
    numbers = re.findall(r"-?[\d.]+", max(paths, key=len))
    return np.array(numbers, float).reshape(-1, 2) * [1, -1]


@pytest.mark.parametrize("with_tiles", [False, True], ids=["metres", "degrees"])
def test_the_page_draws_to_scale_as_fixes_come_and_names_stay_text(tmp_path, leaflet, with_tiles):
    scene = Simulation(0, stations=STATIONS | {MARKUP: (0, 0, 0)}, centre=(60, 179.995))
    coming = []
    for east, north in (-1500, 1000), (1500, 1000), (0, 0):
        smoothed = fix(scene, "", east, north)
        track = {f"track_{key}": smoothed[key] for key in ("latitude", "longitude")}
        coming.append(fix(scene, MARKUP, east + 300, north - 200, speed=7.5, novel=MARKUP, **track))

    class Growing(Board):
        def news(self, after):
            while coming and (len(coming) > 1 or after):
                self.add(coming.pop(0))
            return super().news(after)

    shown = Growing(scene.site, with_tiles)
    shown.add(fix(scene, "0012", 0, 0, status=MARKUP, latitude=None, longitude=None))
    tally = SimpleNamespace(clock_offset=0.125, synchronised=3, unsynchronised=1)
    tally.timing_error, tally.timing_bias = 12e-9, -5e-9
    feeds = [open_feed(str(tmp_path / "hill.jsonl"))]
    feeds[0].fault = MARKUP
    shown.check_stations(SimpleNamespace(tally=lambda _: tally), feeds)
    (tmp_path / "tiles/12").mkdir(parents=True)
    with serving("0", shown, Tiles(str(tmp_path / "tiles"), MARKUP) if with_tiles else None) as url:
        page = page_in_chromium(f"{url}#tag={quote(MARKUP)}", tmp_path / "profile")

    texts = [html.unescape(text) for text in re.findall(r">([^<]+)<", page)]
    assert {"0012", "7.5 m/s", "novel", "125 ms", "13 ns", "75%"} <= set(texts)
    # Two labels, two names, a fault, a status, a heading, a field, and the tiles' credit.
    assert texts.count(MARKUP) == 8 + with_tiles and "<b " not in page
    assert ('src="tiles/12/' in page) == with_tiles
    track, ellipse = drawn(page, "track"), drawn(page, "ellipse")
    metres = 3000 / (track[1, 0] - track[0, 0])  # Of a pixel.
    np.testing.assert_allclose(
        (track - track[2]) * metres, [[-1500, 1000], [1500, 1000], [0, 0]], atol=20
    )
    east, north = ((ellipse - track[2]) * metres - [300, -200]).T
    sin, cos = np.sin(np.radians(60)), np.cos(np.radians(60))
    along, across = east * sin + north * cos, east * cos - north * sin
    np.testing.assert_allclose(np.hypot(along / 400, across / 100), 1, atol=0.15)
    assert np.ptp(along) == pytest.approx(800, abs=20)
