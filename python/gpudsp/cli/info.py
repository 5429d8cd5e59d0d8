# SPDX-License-Identifier: GPL-3.0-or-later
"""Describes a recording. With no INPUT, lists the back ends."""

import argparse
import time

from .. import _engines
from ..recordings import Recording, checksums
from ..recordings.readers import PipeReader
from . import options
from .inputs import open_input
from .report import Report

#: A pipe that stays open and silent for this long is described all the same.
TIMEOUT_SECONDS = 5.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_backend(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.input is None:
        _list_backends(arguments.json)
        return
    recording = open_input(arguments)
    if isinstance(recording, Recording):
        checksums.verify(recording)
        if recording.samples is None:
            _await_a_sample(recording)
    columns = {
        "format": "s",
        "sample_rate": ".10g",
        "center_frequency": ".12g",
        "channels": "d",
        "samples": "d",
    }
    Report(arguments.json, columns).add({field: getattr(recording, field) for field in columns})


def _await_a_sample(pipe: Recording) -> None:
    read, room = PipeReader(pipe), memoryview(bytearray(16 * pipe.encoding.frame))
    deadline = time.monotonic() + TIMEOUT_SECONDS
    count: int | None = 0
    while count == 0 and time.monotonic() < deadline:
        count = read(0, room)
    if count is None:
        raise ValueError(f"{pipe.name}: there are no samples")


def _list_backends(as_json: bool) -> None:
    report = Report(as_json, {"backend": "8s", "description": "s"})
    for backend in _engines.backends():
        report.add(backend)
    if not as_json and _engines.cuda_unavailable_reason():
        print(f"No GPU: {_engines.cuda_unavailable_reason()}.")
