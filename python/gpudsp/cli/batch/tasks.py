# SPDX-License-Identifier: GPL-3.0-or-later
"""What a worker does: analyse one piece of a recording, or make the recording's report."""

import argparse
import io
import json
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gnuradio import gr

from ..._engines import version as __version__
from ...results.files import replacing
from ..jobs import Analysis, Finding, Job, Receive
from ..stream import GAPS_WARNING, Stream
from .pieces import Piece, each_event_once
from .state import RECORDS, WARNINGS, piece_name, saved_findings, saving_findings

JOBS = ("spectrum", "scd", "classify", "detect", "search")

#: Warnings come from a flowgraph's threads to the whole process, so tasks take turns.
_task_lock = threading.Lock()


def job_of(name: str) -> Job:
    job: Job = import_module(f"..{name}", __package__).JOB
    return job


def size_and_age(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class Order(NamedTuple):
    """The work on one recording."""

    #: Those of the single command.
    arguments: argparse.Namespace
    folder: Path
    #: The file of samples, and its `size_and_age`.
    path: Path
    stamp: tuple[int, int]
    version: str = __version__


class Merge(NamedTuple):
    pieces: list[Piece]
    #: As in Grid.
    event: str | None
    #: What no piece can tell.
    warnings: list[str]


def analyse_piece(order: Order, index: int, piece: Piece, backend: str) -> None:
    with _working(order, backend) as (job, arguments, warned):
        shift = piece.begin - job.open(arguments).start
        arguments.start, arguments.count = piece.begin, piece.end - piece.begin
        arguments.duration, arguments.is_later_piece = None, index > 0
        analyse = job.analysis(arguments, Stream(arguments))
        warned.clear()  # The report opens the recording too, and warns as that did.
        with saving_findings(order.folder / piece_name(index)) as save:

            def save_shifted(finding: Finding) -> None:
                if job.position in finding:
                    finding[job.position] += shift
                save(finding)

            analyse(save_shifted)
            for text in warned:
                if not text.startswith(GAPS_WARNING):
                    save({"warning": f"in samples {piece.begin} to {piece.end}: {text}"})
            _check_unchanged(order)


def report(order: Order, merge: Merge | None, backend: str) -> None:
    """From the saved pieces, or else from an analysis of the whole recording."""
    with (
        _working(order, backend) as (job, arguments, warned),
        replacing(order.folder / RECORDS) as records,
    ):
        arguments.listing = io.TextIOWrapper(records, "utf-8")
        stream = job.open(arguments)
        analysis = _replay(order, merge, stream) if merge else job.analysis(arguments, stream)
        job.report(arguments, stream, analysis)
        arguments.listing.detach()
        _check_unchanged(order)
        with replacing(order.folder / WARNINGS) as file:
            file.write(json.dumps(warned).encode())


def _replay(order: Order, merge: Merge, stream: Stream) -> Analysis:
    def findings_of(index: int) -> Iterator[Finding]:
        for finding in saved_findings(order.folder / piece_name(index)):
            if "warning" in finding:
                warnings.warn(finding["warning"], stacklevel=1)
            else:
                yield finding

    def replay(receive: Receive) -> int:
        findings = map(findings_of, range(len(merge.pieces)))
        for finding in (
            each_event_once(zip(merge.pieces, findings, strict=True), merge.event, stream.start)
            if merge.event
            else chain.from_iterable(findings)
        ):
            receive(finding)
        for text in merge.warnings:
            warnings.warn(text, stacklevel=1)
        return stream.count or 0

    return replay


@contextmanager
def _working(order: Order, backend: str) -> Iterator[tuple[Job, argparse.Namespace, list[str]]]:
    """The job, its arguments, and a list that its warnings go to."""
    if order.version != __version__:
        raise RuntimeError(f"a worker has gpudsp {__version__}, but the batch has {order.version}")
    for path in order.folder, order.path:
        if not path.exists():
            raise RuntimeError(f"a worker does not see {path}")
    _check_unchanged(order)
    arguments = copy(order.arguments)
    arguments.backend = backend
    warned: list[str] = []
    with _task_lock, warnings.catch_warnings():
        gr.logging().set_default_level(gr.log_levels.off)  # Its lines would not name the file.
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: warned.append(str(message))
        yield job_of(arguments.command), arguments, warned


def _check_unchanged(order: Order) -> None:
    if size_and_age(order.path) != order.stamp:
        raise ValueError("it has changed since the batch began")
