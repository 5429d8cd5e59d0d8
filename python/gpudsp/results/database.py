# SPDX-License-Identifier: GPL-3.0-or-later
"""Positions in an SQLite database that is added to, and has one row for each transmission."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import sleep
from typing import Any
from warnings import warn

from .destinations import begin_database
from .lines import finite
from .model import Record, Run, Writer
from .repeats import seconds_of, which_is_repeated

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"GDSP", "big")
#: Seconds for which another writer is awaited, before that is said.
BUSY_SECONDS = 5.0
_ROWS_A_TRANSACTION = 4096

_SCHEMA = (
    """CREATE TABLE fixes (
        id INTEGER PRIMARY KEY,
        code TEXT NOT NULL,
        time REAL NOT NULL,
        time_seconds INTEGER NOT NULL,
        time_fraction REAL NOT NULL,
        status TEXT,
        heard INTEGER,
        run TEXT
    )""",
    "CREATE UNIQUE INDEX fixes_by_code ON fixes (code, time)",
    "CREATE INDEX fixes_by_time ON fixes (time)",
    "CREATE TABLE units (field TEXT PRIMARY KEY, unit TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
#: A database of an earlier release lacks it.
_SETTINGS = """CREATE TABLE IF NOT EXISTS gpudsp_settings (
    run TEXT NOT NULL, settings TEXT NOT NULL, UNIQUE (run, settings))"""
_NEAR = """SELECT id, time, run, latitude IS NOT NULL AS placed, heard FROM fixes
    WHERE code = ? AND time BETWEEN ? AND ? ORDER BY time"""


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _type_of(value: object) -> str:
    """Only a number can be unknown. In a column of another type, the code 0012 would become 12."""
    if value is None or isinstance(value, float):
        return "REAL"
    return "INTEGER" if isinstance(value, int) else "TEXT"


def _stored(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


class _Fixes(Writer):
    def __init__(self, database: sqlite3.Connection, path: Path, run: Run) -> None:
        self._database, self._path = database, path
        self._tolerance = run.repeats_within or 0.0
        self._run = run.identity or secrets.token_hex(8)
        self._waiting: list[dict[str, Any]] = []
        self._columns: set[str] = set()
        #: For each code, the row that its last record repeated.
        self._repeated: dict[str, int] = {}
        self.repeats = 0
        #: Whether it waits for another writer however long that takes.
        self.patient = True
        self._is_new()
        with self._transaction():
            for statement in _SCHEMA if self._is_new() else ():
                database.execute(statement)
            self._read_columns()
            units = {name: unit for name, unit in run.fields.items() if unit}
            self._add_columns(dict.fromkeys(units))
            database.executemany("INSERT OR IGNORE INTO units VALUES (?, ?)", units.items())
            database.execute(_SETTINGS)
            settings = self._run, json.dumps(run.settings)
            database.execute("INSERT OR IGNORE INTO gpudsp_settings VALUES (?, ?)", settings)
        # With a write-ahead log, readers and the writer do not wait for each other.
        self._when_free("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")

    def add(self, record: Record) -> None:
        super().add(record)
        self._waiting.append(finite(record))
        if len(self._waiting) >= _ROWS_A_TRANSACTION:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            repeated = self._repeated.copy()
            with self._transaction():
                self._read_columns()
                repeats = sum(not self._store(record, repeated) for record in self._waiting)
            self._waiting, self._repeated, self.repeats = [], repeated, self.repeats + repeats

    def _is_new(self) -> bool:
        """Refuses a database that is not one of ours."""
        owner, version, tables = self._database.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (owner or version or tables):
            return True
        if owner != APPLICATION_ID:
            raise ValueError(f"{self._path} is another program's database, so it is not added to")
        if version != SCHEMA_VERSION:
            raise ValueError(
                f"{self._path} has schema version {version}, but this release writes "
                f"{SCHEMA_VERSION}"
            )
        return False

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database:
            self._when_free("BEGIN IMMEDIATE")
            yield

    def _when_free(self, statement: str) -> None:
        said = False
        while True:
            try:
                self._database.execute(statement)
                return
            except sqlite3.OperationalError as fault:
                if "is locked" not in str(fault) or not self.patient:
                    raise
            if not said:
                warn(f"another program is writing to {self._path}, so this waits", stacklevel=1)
            said = True
            sleep(0.05)

    def _read_columns(self) -> None:
        names = self._database.execute("SELECT lower(name) FROM pragma_table_info('fixes')")
        self._columns = {name for (name,) in names}

    def _add_columns(self, record: Record) -> None:
        if record.keys() <= self._columns:
            return
        for name, value in record.items():
            if name.lower() not in self._columns:
                self._database.execute(f"ALTER TABLE fixes ADD {_quoted(name)} {_type_of(value)}")
                self._columns.add(name.lower())

    def _store(self, record: Record, repeated: dict[str, int]) -> bool:
        """Whether it was new, or better than the row that its transmission had."""
        self._add_columns(record)
        code, time, reach = record["code"], seconds_of(record), 3 * self._tolerance
        row = {name: _stored(value) for name, value in record.items()}
        row |= {"time": time, "run": self._run}
        near = self._database.execute(_NEAR, (code, time - reach, time + reach)).fetchall()
        index = which_is_repeated([each["time"] for each in near], time, self._tolerance)
        old = None if index is None else near[index]
        # One run gives a transmission once, unless it writes the very same record after a restart.
        if old and (
            old["time"] == time or (old["run"] != self._run and old["id"] != repeated.get(code))
        ):
            repeated[code] = old["id"]
            merit = record.get("latitude") is not None, record.get("heard") or 0
            if merit <= (old["placed"], old["heard"] or 0):
                return False
            # What users have put in columns of their own stays.
            changes = ", ".join(f"{_quoted(name)} = ?" for name in row)
            update = f"UPDATE fixes SET {changes} WHERE id = ?"
            self._database.execute(update, [*row.values(), old["id"]])
        else:
            names, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
            self._database.execute(f"INSERT INTO fixes ({names}) VALUES ({marks})", [*row.values()])
        return True


@contextmanager
def database_writer(path: Path, run: Run) -> Iterator[Writer]:
    """Records are on disk after flush(). Those of a run that fails are kept too."""
    begin_database(path)
    fixes = None
    try:
        # A name that is not absolute might be taken for a URI.
        connection = sqlite3.connect(path.absolute(), BUSY_SECONDS, isolation_level=None)
        with closing(connection) as database:
            database.row_factory = sqlite3.Row
            fixes = _Fixes(database, path, run)
            try:
                yield fixes
            except BaseException:
                fixes.patient = False
                raise
            finally:
                fixes.flush()
    except sqlite3.Error as fault:
        raise (RuntimeError if fixes else ValueError)(f"{path}: {fault}") from None
    if fixes.repeats:
        warn(f"{path} had {fixes.repeats} of these rows, so they are not added again", stacklevel=1)
