# SPDX-License-Identifier: GPL-3.0-or-later
"""Where an analysis sends its results: standard output, and the file that -o names."""

import argparse
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..network.protocol import checked_address
from ..network.publisher import publishing
from ..radios import Radio
from ..recordings.encoding import of_format
from ..recordings.sigmf_export import metadata_of, stated_offset
from ..results import Annotating, Curve, Destinations, Record, Run, Writer, open_writer
from ..signals import deferring_signals
from ..sinks import Tags
from .options import argument_type
from .paths import claim_outputs, files_read, is_own_metadata
from .report import Report
from .settings import settings_of
from .stream import Stream


class Field(NamedTuple):
    unit: str = ""
    #: Its format specification in the table, or None to leave it to JSON and files.
    style: str | None = None


def styles_of(fields: Mapping[str, Field]) -> dict[str, str]:
    return {name: field.style for name, field in fields.items() if field.style}


def units_of(fields: Mapping[str, Field]) -> dict[str, str]:
    return {name: field.unit for name, field in fields.items()}


#: When a row of a block's output begins, and what the receiver was tuned to.
ROW_FIELDS = {
    "sample": Field(),
    "time_seconds": Field("s"),
    "time_fraction": Field("s"),
    "center_frequency": Field("Hz"),
}


def describe_row(tags: Tags, stream: Stream) -> dict[str, Any]:
    values = (stream.start + tags["sample"], *tags["rx_time"], tags.get("rx_freq"))
    return dict(zip(ROW_FIELDS, values, strict=True))


class Output:
    def __init__(self, report: Report, writer: Writer | None) -> None:
        self._report, self._writer = report, writer
        self.has_records = False

    def add(self, record: Record) -> None:
        self.has_records = True
        if self._writer:
            self._writer.add(record)
        self._report.add(record)

    def end_early(self) -> None:
        """The results are of a part of the input, so they do not take an older file's place."""
        if self._writer:
            self._writer.partial = True

    def footnote(self, text: str) -> None:
        self._report.footnote = text

    def add_curve(self, curve: Curve) -> None:
        if self._writer:
            self._writer.add_curve(curve)


def _metadata(stream: Stream, beside: Path) -> dict[str, Any]:
    if not isinstance(stream.input, Radio):
        return metadata_of(stream.input, beside)
    return {
        "global": {
            "core:datatype": of_format(stream.format).datatype,
            "core:version": "1.0.0",
            "core:sample_rate": stream.sample_rate,
            "core:hw": stream.name,
            "core:metadata_only": True,
        },
        "captures": [{"core:sample_start": 0, "core:frequency": stream.center_frequency}],
    }


def _annotating(
    arguments: argparse.Namespace, stream: Stream, fields_of: Callable[[Record], dict[str, Any]]
) -> Annotating:
    path, given = arguments.output, stream.input
    offset = None
    if path and not isinstance(given, Radio) and is_own_metadata(path, given):
        offset = stated_offset(path, given)
    return Annotating(
        fields_of,
        lambda beside: _metadata(stream, beside),
        offset,
        f"gpudsp {arguments.command}",
        arguments.channel or 0,
        getattr(arguments, "system", ""),
        stream.start,
        stream.start + (stream.count or 0) if arguments.count or arguments.duration else math.inf,
    )


def _check_files(arguments: argparse.Namespace, stream: Stream) -> None:
    recording = None if isinstance(stream.input, Radio) else stream.input
    read = (recording.files or [Path("/dev/stdin")]) if recording else []
    files = Destinations([*read, *files_read(arguments)])
    claim_outputs(files, arguments, recording, stream.live)


def add_publish(parser: argparse.ArgumentParser) -> None:
    """For a command whose records are detections. `open_output` does the rest."""
    parser.add_argument(
        "--publish",
        type=argument_type(checked_address),
        metavar="ADDRESS",
        help="serve the log -o STATION.jsonl to gpudsp locate: a port on loopback, or "
        "tcp://HOST:PORT",
    )
    parser.add_argument(
        "--keys",
        metavar="FOLDER",
        help="serve only the locators whose keys are here, as --publish must beyond loopback; see "
        "gpudsp keys",
    )


@contextmanager
def open_output(
    arguments: argparse.Namespace,
    stream: Stream,
    fields: Mapping[str, Field],
    curve: tuple[str, str] | None = None,
    annotate: Callable[[Record], dict[str, Any]] | None = None,
) -> Iterator[Output]:
    """Refuses first what the run may not write, its pictures included.

    `curve` is as in results.Run, and `annotate` gives a record's fields as a SigMF annotation.
    """
    path, address = arguments.output, getattr(arguments, "publish", None)
    if address and not (path and path.suffix.lower() == ".jsonl"):
        raise ValueError("--publish serves a log, so it needs -o STATION.jsonl")
    if getattr(arguments, "keys", None) and not address:
        raise ValueError("--keys needs --publish")
    _check_files(arguments, stream)
    in_a_batch = getattr(arguments, "listing", None)
    report = Report(arguments.json, styles_of(fields), in_a_batch)
    run = Run(
        arguments.command,
        stream.name,
        stream.sample_rate,
        units_of(fields),
        curve,
        stream.live,
        repeats_within=1 / stream.sample_rate if address and not stream.live else None,
        is_summary=getattr(arguments, "is_summary", False),
        salvage=not in_a_batch,
        annotating=annotate and _annotating(arguments, stream, annotate),
        settings=settings_of(
            arguments, format=stream.format, rate=stream.sample_rate, freq=stream.center_frequency
        ),
    )
    with ExitStack() as last, ExitStack() as opened:
        if address:
            opened.enter_context(publishing(path, path.stem, address, arguments.keys))
        writer = opened.enter_context(open_writer(path, run)) if path else None
        with stream.deferring_failures():
            yield Output(report, writer)
        if stream.live:  # A pipe's writer may end on a signal before that reaches us.
            last.enter_context(deferring_signals(second_raises=True))
    report.close()
