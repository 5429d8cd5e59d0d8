# SPDX-License-Identifier: GPL-3.0-or-later
"""The folder in which a batch keeps its finished work. docs/batch.md defines it.

Every file appears whole or not at all, and is the same whoever writes it. So a task may be killed
or run twice, and what exists is done.
"""

import hashlib
import io
import json
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..._engines import version as __version__
from ...results import state_folder
from ...results.files import replacing
from ..jobs import Finding, Receive
from ..report import say

#: Raised whenever a change would make an older folder read differently.
STATE_VERSION = 1
RECORDS, WARNINGS = "records.jsonl", "warnings.json"

_JOB = "batch.json"
_RELEASE = "gpudsp version"
_RECORDING = re.compile(r"[0-9a-f]{16}-[0-9a-f]{16}")
_RESTART_ADVICE = "give --restart to discard that work, or another --state"


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def piece_name(index: int) -> str:
    return f"piece-{index}"


def _holds_work(folder: Path) -> bool:
    return (folder / RECORDS).exists() or any(folder.glob("piece-*"))


class State:
    """Locked while it is open. At the end it is removed, unless it holds work and `keep` is set.

    `defaults` is the job as it would be with no flags. An earlier release's job lacks newer flags.
    """

    def __init__(
        self, folder: Path, job: Mapping[str, Any], defaults: Mapping[str, Any], restart: bool
    ) -> None:
        self.folder, self.keep, self._restart = folder, True, restart
        self._job, self._defaults = json.loads(json.dumps([job, defaults]))
        self._job[_RELEASE] = __version__
        self._earlier: dict[str, Path] = {}

    def __enter__(self) -> "State":
        with ExitStack() as opened:
            opened.enter_context(state_folder.locked(self.folder / _JOB, "batch"))
            self._take_over()
            self._lock = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            if self.keep and any(map(_holds_work, self._recordings())):
                return
            self._discard_work()
            for name in _JOB, state_folder.LOCK:
                (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # What others have put there stays.
                self.folder.rmdir()

    def folder_for(self, name: str, path: Path, fingerprint: object) -> Path:
        """Where the work on a recording lies. Refuses one that has changed since some was done."""
        key = digest(str(path))
        # With the job in the name, a task that outlives its batch cannot write into the next.
        flags = {flag: value for flag, value in self._job.items() if flag != _RELEASE}
        folder = self.folder / f"{key}-{digest((flags, fingerprint))}"
        earlier = self._earlier.get(key, folder)
        if earlier.name == f"{key}-{digest((self._job, fingerprint))}":  # As 0.1 named it.
            earlier.rename(folder)
        elif earlier != folder:
            if _holds_work(earlier) and self._job.get(_RELEASE) == __version__:
                raise ValueError(
                    f"{name} has changed since this batch began; remove {earlier} to do it again, "
                    "or give --restart"
                )
            if _holds_work(earlier):
                say(f"{name} is done again: it has changed, or this release reads it otherwise")
            shutil.rmtree(earlier)
        folder.mkdir(exist_ok=True)
        return folder.absolute()

    def _recordings(self) -> list[Path]:
        return [path for path in self.folder.iterdir() if _RECORDING.fullmatch(path.name)]

    def _discard_work(self) -> None:
        for folder in self._recordings():
            shutil.rmtree(folder, ignore_errors=True)

    def _take_over(self) -> None:
        if self._restart:
            self._discard_work()
        elif (self.folder / _JOB).exists():
            self._check_job()
        self._earlier = {folder.name[:16]: folder for folder in self._recordings()}
        with replacing(self.folder / _JOB) as file:
            file.write(json.dumps({"format_version": STATE_VERSION, "job": self._job}).encode())

    def _check_job(self) -> None:
        try:
            stored = json.loads((self.folder / _JOB).read_bytes())
            version = stored["format_version"]
            job = dict(stored["job"]) if version == STATE_VERSION else {}
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.folder / _JOB} is damaged; {_RESTART_ADVICE}") from None
        if version != STATE_VERSION:
            raise ValueError(
                f"{self.folder} has format version {version}, but this gpudsp reads "
                f"{STATE_VERSION}; {_RESTART_ADVICE}"
            )
        if not any(map(_holds_work, self._recordings())):
            return
        for name in [name for name in self._job if name != _RELEASE]:
            then, now = (json.dumps(each.get(name)) for each in (self._defaults | job, self._job))
            if then != now:
                raise ValueError(
                    f"{self.folder} is of a batch whose {name} was {then}, but now it is {now}; "
                    f"{_RESTART_ADVICE}"
                )
        self._job = job  # The names of the recordings' folders rest on it.


@contextmanager
def saving_findings(path: Path) -> Iterator[Receive]:
    """A line of JSON for each finding, followed by its row, if any, in the format of .npy."""
    lock = threading.Lock()  # Each sink of a flowgraph has its own thread.
    with replacing(path) as file:

        def save(finding: Finding) -> None:
            line = json.dumps({**finding, "row": True} if "row" in finding else finding)
            with lock:
                file.write(line.encode() + b"\n")
                if "row" in finding:
                    # Writing to a file itself, NumPy would not say that the disk is full.
                    np.save(row := io.BytesIO(), finding["row"], allow_pickle=False)
                    file.write(row.getbuffer())

        yield save


def saved_findings(path: Path) -> Iterator[Finding]:
    with path.open("rb") as file:
        while line := file.readline():
            try:
                finding = json.loads(line)
                if "row" in finding:
                    finding["row"] = np.load(file, allow_pickle=False)
            except (ValueError, EOFError):
                raise RuntimeError(f"{path} is damaged; remove it") from None
            yield finding
