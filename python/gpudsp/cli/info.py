# SPDX-License-Identifier: GPL-3.0-or-later
"""Describes a recording. With no INPUT, lists the back ends."""

import argparse

from .. import _engines
from . import options
from .inputs import open_input
from .report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_backend(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.input is None:
        _list_backends(arguments.json)
        return
    recording = open_input(arguments)
    columns = {
        "format": "s",
        "sample_rate": ".10g",
        "center_frequency": ".12g",
        "channels": "d",
        "samples": "d",
    }
    Report(arguments.json, columns).add({field: getattr(recording, field) for field in columns})


def _list_backends(as_json: bool) -> None:
    report = Report(as_json, {"backend": "8s", "description": "s"})
    for backend in _engines.backends():
        report.add(backend)
    if not as_json and _engines.cuda_unavailable_reason():
        print(f"No GPU: {_engines.cuda_unavailable_reason()}.")
