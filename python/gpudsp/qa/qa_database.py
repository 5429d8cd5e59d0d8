# SPDX-License-Identifier: GPL-3.0-or-later
"""`locate -o X.sqlite`, and the rule by which a log or a database knows a transmission again."""

import csv
import json
import math
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp.results import Destinations, Run, open_writer

from installation import ROOT
from network_support import assert_same, read
from site_simulation import EPOCH, Simulation
from support import command, parsed, until

pytestmark = pytest.mark.filterwarnings("ignore:.*of these rows")

FIELDS = {"code": "", "time_seconds": "s", "time_fraction": "s", "latitude": "deg", "heard": ""}
SEASON = Path("season.sqlite")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def query(statement="SELECT * FROM fixes ORDER BY time", path=SEASON):
    with closing(sqlite3.connect(path)) as database, database:
        database.row_factory = sqlite3.Row
        return list(map(dict, database.execute(statement)))


def fix(time, code="owl", **fields):
    when = {"time_seconds": EPOCH + math.floor(time), "time_fraction": float(time % 1)}
    return {"code": code, **when, "latitude": 33.0, "heard": 4, **fields}


def write(fixes, path=SEASON, fields=FIELDS, identity=None):
    run = Run("locate", "", math.nan, fields, repeats_within=0.4, identity=identity)
    with open_writer(Path(path), run) as writer:
        for each in fixes:
            writer.add(each)


def times_in(path):
    rows = query() if path == SEASON else read(path)
    return sorted(row["time_seconds"] - EPOCH + row["time_fraction"] for row in rows)


def test_the_database_holds_what_is_printed_once_and_answers_the_manuals_queries():
    words = Simulation(12).add_tag("0012", (0, 0)).add_tag("a');--", (900, 0)).write(Path())
    first = command(*words, "--json", "-o", SEASON, umask=0o022)
    printed, rows = parsed(first.stdout), query("SELECT * FROM fixes ORDER BY id")
    [made] = query("SELECT * FROM gpudsp_settings")
    assert made["run"] == rows[0]["run"] and json.loads(made["settings"])["command"] == "locate"
    assert len(printed) == 24 and SEASON.stat().st_mode & 0o777 == 0o600
    assert [{key: row[key] for key in printed[0]} for row in rows] == printed
    assert query("PRAGMA user_version") == [{"user_version": 1}]
    assert query("SELECT unit FROM units WHERE field = 'semi_major'") == [{"unit": "m"}]
    # Four of the stations give the same transmissions at other times.
    assert "had 24 of these rows" in command(*words[:-1], "-o", SEASON).stderr
    assert query("SELECT * FROM fixes ORDER BY id") == rows

    manual = (ROOT / "docs/results.md").read_text()
    track, days = re.findall(r"^```sql\n(.*?)^```", manual, re.M | re.S)
    wanted = [each["latitude"] for each in printed if each["code"] == "0012"]
    assert [row["latitude"] for row in query(track)] == wanted
    assert [(row["day"], row["transmissions"]) for row in query(days)] == 2 * [("2027-01-15", 12)]
    for statement in track, days:
        assert "USING INDEX" in str(query("EXPLAIN QUERY PLAN " + statement))


def test_a_killed_locator_completes_its_database_beside_a_reader(network):
    net = network(80)
    net.grow(40)
    words = *net.logs.values(), "--state", "state", "-o", SEASON
    locator = net.locator(*words)
    until(lambda: len(read(net.out)) > 100 and len(query()) > 100)
    locator.kill()
    locator.wait()
    unwritten = json.loads(Path("state/checkpoint.json").read_text())["unwritten"]
    for lost in unwritten[-3:]:  # As if it had been killed sooner.
        time = lost["time_seconds"] + lost["time_fraction"]
        query(f"DELETE FROM fixes WHERE code = '{lost['code']}' AND abs(time - {time}) < 0.1")
    net.grow(99)
    with closing(sqlite3.connect(SEASON)) as reader:
        unfinished = reader.execute("SELECT * FROM fixes")
        unfinished.fetchone()
        assert net.locator(*words, "--until-idle", 0.1).wait(60) == 0
    rows = query()
    assert len(rows) == len(read(net.out)) > 400
    assert_same(rows, net.wanted[: len(rows)])


@pytest.mark.parametrize("path", [SEASON, Path("season.jsonl")], ids=str)
@pytest.mark.parametrize("kept", [[0], range(10), range(5, 15), [0, 1, 2, 4, 5, 6]], ids=str)
def test_a_tag_that_sends_within_the_tolerance_loses_and_doubles_nothing(path, kept):
    times = np.arange(20) / 8
    write(map(fix, times[list(kept)]), path)
    write(map(fix, times + 0.01), path)
    assert times_in(path) == pytest.approx(times, abs=0.011)


def test_a_restart_from_a_checkpoint_repeats_only_the_very_same_record():
    write([fix(0)], identity="state")
    write([fix(0.125)], identity="state")
    write([fix(0.125), fix(0.25)], identity="state")
    assert times_in(SEASON) == [0, 0.125, 0.25]


def test_a_better_fix_takes_its_transmissions_row_and_a_worse_one_does_not():
    write([fix(0, latitude=None), fix(1), fix(2), fix(3)])
    query("ALTER TABLE fixes ADD note")
    query("UPDATE fixes SET note = 'seen'")
    again = fix(0.1), fix(1.1, latitude=34.0, heard=5), fix(2.1, latitude=None, heard=5)
    write([*again, fix(3.1, latitude=34.0)])
    assert [(row["latitude"], row["note"]) for row in query()] == [
        (latitude, "seen") for latitude in (33, 34, 33, 33)
    ]


def test_new_fields_get_columns_and_text_stays_text():
    write([fix(0)])
    new = {"speed": math.nan, "order": 3, 'a "name"': "007", "parts": [1, 2]}
    write([fix(1, "1e3", **new), fix(2, "1000", **new | {"speed": 2.5})])
    assert [[row[key] for key in ("code", *new)] for row in query()] == [
        ["owl", None, None, None, None],
        ["1e3", None, 3, "007", "[1, 2]"],
        ["1000", 2.5, 3, "007", "[1, 2]"],
    ]


def test_an_older_csv_log_goes_on_in_its_own_columns():
    write([fix(0)], "season.csv")
    with pytest.warns(UserWarning, match="no columns for speed"):
        write([fix(0), fix(1, speed=2.5)], "season.csv", {"speed": "m/s"} | FIELDS)
    first, second = csv.DictReader(Path("season.csv").read_text().splitlines())
    assert second == first | {"time_seconds": str(EPOCH + 1)}


def test_a_run_that_fails_keeps_its_rows():
    with pytest.raises(ZeroDivisionError):
        write(fix(1 / n) for n in (1, 0))
    assert times_in(SEASON) == [1]


@pytest.mark.filterwarnings("ignore:another program")
def test_another_writer_is_awaited(monkeypatch):
    monkeypatch.setattr("gnuradio.gpudsp.results.database.BUSY_SECONDS", 0.01)
    write([fix(0)])
    with closing(sqlite3.connect(SEASON)) as other:
        other.execute("DELETE FROM fixes")
        monkeypatch.setattr("gnuradio.gpudsp.results.database.sleep", lambda _: other.commit())
        write([fix(1)])
    assert times_in(SEASON) == [1]


def test_other_files_are_refused_and_left_as_they_were():
    Path("notes.sqlite").write_text("notes")
    os.mkfifo("pipe.sqlite")
    for name, cause in ("notes.sqlite", "not an SQLite"), ("pipe.sqlite", "not a plain file"):
        with pytest.raises(ValueError, match=cause):
            Destinations().database(Path(name))
    query("CREATE TABLE birds (name)", "birds.sqlite")
    write([fix(0)])
    Path("cut.sqlite").write_bytes(SEASON.read_bytes()[:5000])
    query("PRAGMA user_version = 2")
    for name, cause in (
        ("birds", "another program's"),
        ("season", "version 2"),
        ("cut", "malformed"),
    ):
        path = Path(f"{name}.sqlite")
        before = path.read_bytes()
        with pytest.raises(ValueError, match=cause):
            write([fix(1)], path)
        assert path.read_bytes() == before
