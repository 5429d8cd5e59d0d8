# SPDX-License-Identifier: GPL-3.0-or-later
"""Where an analysis sends its results: standard output, and the file that -o names."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from ..radios import Radio
from ..results import Curve, Record, Run, Writer, open_writer
from ..sinks import Tags
from .report import Report
from .stream import Stream


class Field(NamedTuple):
    unit: str = ""
    #: Its format specification in the table, or None to leave it to JSON and files.
    style: str | None = None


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

    def add(self, record: Record) -> None:
        if self._writer is None:
            self._report.add(record)
            return
        self._writer.add(record)
        self._report.add_unless_closed(record)

    def footnote(self, text: str) -> None:
        self._report.footnote = text

    def add_curve(self, curve: Curve) -> None:
        if self._writer:
            self._writer.add_curve(curve)


def _metadata(stream: Stream, beside: Path) -> dict[str, Any]:
    if not isinstance(stream.input, Radio):
        return stream.input.sigmf_metadata(beside)
    return {
        "global": {
            "core:datatype": stream.format + ("" if stream.format.endswith("8") else "_le"),
            "core:version": "1.0.0",
            "core:sample_rate": stream.sample_rate,
            "core:hw": stream.name,
            "core:metadata_only": True,
        },
        "captures": [{"core:sample_start": 0, "core:frequency": stream.center_frequency}],
    }


@contextmanager
def open_output(
    arguments: argparse.Namespace,
    stream: Stream,
    fields: Mapping[str, Field],
    curve: tuple[str, str] | None = None,
    annotate: Callable[[Record], dict[str, Any]] | None = None,
) -> Iterator[Output]:
    """`curve` and `annotate` are as in results.Run."""
    styles = {name: field.style for name, field in fields.items() if field.style}
    report = Report(arguments.json, styles)
    run = Run(
        arguments.command,
        stream.name,
        stream.sample_rate,
        {name: field.unit for name, field in fields.items()},
        curve,
        stream.live,
        lambda beside: _metadata(stream, beside),
        annotate,
    )
    with open_writer(arguments.output, run) if arguments.output else nullcontext() as writer:
        yield Output(report, writer)
    report.close()
