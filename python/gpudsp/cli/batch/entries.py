# SPDX-License-Identifier: GPL-3.0-or-later
"""From a batch's command line to the work on each recording."""

import argparse
import json
import os
import shutil
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...radios import names_radio
from ...recordings import Recording
from ...recordings.sigmf import META
from ...results import Destinations, Record
from ..paths import READ, WRITTEN, claim_outputs, files_read
from ..report import REFUSALS, say
from ..settings import name_and_checksum
from ..stream import Stream, gaps_warning
from .pieces import split, stretches_of
from .state import RECORDS, WARNINGS, State, digest, piece_name
from .tasks import Merge, Order, job_of, size_and_age

NAME = "{name}"
_BATCH_ONLY = (
    "run",
    "command",
    "job",
    "files",
    "workers",
    "scheduler",
    "state",
    "restart",
    "lists",
    "default_of",
)
_NO_EFFECT_ON_RESULTS = ("json", "backend", "threads", "verify", "keys")


class Failure(NamedTuple):
    message: str
    #: It is one of REFUSALS.
    is_refusal: bool


@dataclass
class Entry:
    """A recording of the batch. It has an `order`, unless it failed at once."""

    name: str
    order: Order | None = None
    merge: Merge | None = None
    samples: int = 0
    #: The pieces that are still to be analysed.
    left: set[int] = field(default_factory=set)
    done: bool = False
    failure: Failure | None = None

    @property
    def folder(self) -> Path:
        assert self.order
        return self.order.folder

    def tasks_left(self) -> int:
        """That can run at once."""
        return 0 if self.done or self.failure else max(len(self.left), 1)

    def samples_done(self) -> float:
        if self.done or self.failure:
            return self.samples
        return self.samples * (1 - len(self.left) / len(self.merge.pieces)) if self.merge else 0

    def fail(self, fault: BaseException) -> None:
        message = str(fault) or type(fault).__name__
        if isinstance(fault, OSError) and fault.filename:
            message = f"{fault.filename}: {fault.strerror}"
        paths = [Path(os.path.abspath(self.name)), *([self.order.path] if self.order else [])]
        for name in "gpudsp", *paths, *(path.name for path in paths):
            message = message.removeprefix(f"{name}: ")
        self.failure = self.failure or Failure(message, isinstance(fault, REFUSALS))

    def clean_up(self) -> None:
        """Once no task of it runs. A recording that was refused may be mended and tried again."""
        if self.done:
            for piece in self.folder.glob("*piece-*"):
                piece.unlink(missing_ok=True)
        elif self.order and self.failure and self.failure.is_refusal:
            shutil.rmtree(self.folder, ignore_errors=True)

    def warnings(self) -> list[str]:
        return list(json.loads((self.folder / WARNINGS).read_bytes()))

    def records(self) -> Iterator[Record]:
        with (self.folder / RECORDS).open("rb") as file:
            yield from map(json.loads, file)


def one_output(arguments: argparse.Namespace) -> Path | None:
    """The file for the records of all recordings."""
    path: Path | None = arguments.output
    return path if path and NAME not in path.name else None


def _patterns(arguments: argparse.Namespace) -> dict[str, Path]:
    given = {option: getattr(arguments, option, None) for option in WRITTEN}
    if one_output(arguments):
        del given["output"]
    return {option: path.absolute() for option, path in given.items() if isinstance(path, Path)}


def check_usage(arguments: argparse.Namespace) -> None:
    if getattr(arguments, "publish", None):
        raise ValueError("--publish is for a live input, and not for a batch")
    if getattr(arguments, "extract", None):
        raise ValueError("--extract is for one recording, and not for a batch")
    for name in arguments.files:
        if name == "-" or names_radio(name):
            raise ValueError(f"{name}: a batch reads files, and neither pipes nor radios")
    if (path := one_output(arguments)) and path.suffix.lower() not in (".jsonl", ".csv"):
        raise ValueError(
            f"a {path.suffix} file is about one recording; put {NAME} in its name, "
            "or write .jsonl or .csv"
        )
    for option, path in _patterns(arguments).items():
        if NAME not in path.name:
            raise ValueError(f"--{option} is about one recording; put {NAME} in its name")


def _content(name: str) -> str:
    path = Path(name)
    if path.exists() and not path.is_file():
        raise ValueError(f"{name} must be a file, since every worker reads it")
    return name_and_checksum(path)


def _options(arguments: argparse.Namespace) -> list[str]:
    return [each for each in vars(arguments) if each not in _BATCH_ONLY + _NO_EFFECT_ON_RESULTS]


def _flag(option: str) -> str:
    return "SYSTEM" if option == "system" else "--" + option.replace("_", "-")


def describe_job(arguments: argparse.Namespace) -> dict[str, Any]:
    """All that the results depend on, apart from the recordings."""
    job: dict[str, Any] = {"JOB": arguments.job}
    patterns = _patterns(arguments)
    for option in _options(arguments):
        value = getattr(arguments, option)
        if option in READ and value:
            value = list(map(_content, value)) if isinstance(value, list) else _content(value)
        elif option == "code" and value:
            value = [f"{name} ({digest(bits.tolist())})" for name, bits in value.items()]
        elif isinstance(value, Path):
            value = str(patterns[option]) if option in patterns else None
        job[_flag(option)] = value
    return job


def default_job(arguments: argparse.Namespace) -> dict[str, Any]:
    return {_flag(option): arguments.default_of(option) for option in _options(arguments)}


def _stem(name: str) -> str:
    """A SigMF recording's bare name has no extension to lose."""
    return (
        Path(name).name
        if os.path.isfile(name + META) and not os.path.exists(name)
        else Path(name).stem
    )


def _single_command(arguments: argparse.Namespace, name: str) -> argparse.Namespace:
    """With whole paths, since a worker may have another working folder."""
    single = {key: value for key, value in vars(arguments).items() if key not in _BATCH_ONLY}
    single.update(command=arguments.job, input=os.path.abspath(name), json=True, output=None)
    for option, path in _patterns(arguments).items():
        single[option] = path.with_name(path.name.replace(NAME, _stem(name)))
    for option in READ:
        if value := single.get(option):
            many = isinstance(value, list)
            single[option] = list(map(os.path.abspath, value)) if many else os.path.abspath(value)
    return argparse.Namespace(**single)


def _plan(arguments: argparse.Namespace) -> tuple[Recording, int, Merge | None]:
    """The recording, the samples to be read, and their pieces if there are several."""
    if Path(arguments.input).is_fifo() or Path(arguments.input).is_char_device():
        raise ValueError("a batch reads files, and neither pipes nor devices")
    job, arguments = job_of(arguments.command), copy(arguments)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The worker gives them.
        stream: Stream = job.open(arguments)
        recording, samples = stream.input, stream.count or 0
        assert isinstance(recording, Recording)
        # To reach a piece in a compressed archive, all before it would have to be unpacked.
        long = samples > arguments.piece and not recording.unpack
        grid = job.grid(arguments, stream) if long else None
    if grid is None:
        return recording, samples, None
    stretches = stretches_of(recording.segments, stream.start, stream.start + samples)
    pieces = split(stretches, grid, stream.sample_rate, arguments.settle, arguments.piece)
    lost = [round(max(each.jump, 0)) for each in stretches if each.jump is not None]
    merge = Merge(pieces, grid.event, [gaps_warning(len(lost), sum(lost))] if lost else [])
    return recording, samples, merge if len(pieces) > 1 else None


def _resume(entry: Entry) -> None:
    assert entry.order
    written = (getattr(entry.order.arguments, option, None) for option in WRITTEN)
    due = [entry.folder / RECORDS, *(path for path in written if isinstance(path, Path))]
    # A later file is another command's, unless it is metadata that several commands annotate.
    entry.done = all(path.exists() for path in due) and all(
        path.suffix == META or path.stat().st_mtime_ns <= due[0].stat().st_mtime_ns for path in due
    )
    if entry.merge and not entry.done:
        saved = set(os.listdir(entry.folder))
        entry.left = {i for i in range(len(entry.merge.pieces)) if piece_name(i) not in saved}


def _check_files(
    arguments: argparse.Namespace, opened: list[tuple[argparse.Namespace, Recording]]
) -> None:
    """No recording's output may be a file that the batch reads for another."""
    parts = [path for _, recording in opened for path in recording.files]
    files = Destinations([*arguments.lists, *arguments.files, *parts, *files_read(arguments)])
    if path := one_output(arguments):
        files.result(path)
    for single, recording in opened:
        claim_outputs(files, single, recording, live=False)


def entries_of(arguments: argparse.Namespace, state: State) -> list[Entry]:
    """One for each recording, however often it is named."""
    entries: list[Entry] = []
    recordings: dict[object, str] = {}
    stems: dict[str, str] = {}
    opened: list[tuple[argparse.Namespace, Recording]] = []
    for name in arguments.files:
        entry, single = Entry(name), _single_command(arguments, name)
        try:
            recording, entry.samples, entry.merge = _plan(single)
            stamp = size_and_age(recording.path)
        except (ValueError, OSError) as fault:
            entry.fail(fault)
            entries.append(entry)
            continue
        path = recording.path.resolve()
        if path in recordings:
            say(
                f"warning: {name} is left out, since it is the same recording as {recordings[path]}"
            )
            continue
        recordings[path] = name
        if _patterns(arguments) and (twin := stems.setdefault(_stem(name), name)) != name:
            raise ValueError(
                f"{twin} and {name} have the same {NAME}, so one's files would be lost"
            )
        fingerprint: tuple[object, ...]
        fingerprint = stamp, recording.encoding, list(recording.segments), entry.merge
        if revision := job_of(arguments.job).revision:
            fingerprint += (revision,)
        entry.order = Order(
            single, state.folder_for(name, path, fingerprint), recording.path, stamp
        )
        _resume(entry)
        entries.append(entry)
        opened.append((single, recording))
    _check_files(arguments, opened)
    return entries
