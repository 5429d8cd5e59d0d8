# SPDX-License-Identifier: GPL-3.0-or-later
"""Standard output: a table for people, or JSON lines for programs."""

import errno
import io
import os
import sys
from collections.abc import Mapping
from typing import Any, TextIO

from ..results import json_line
from ..results.files import printable

#: The input or the arguments are at fault, so another try would not help.
REFUSALS = (ValueError, FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


def say(message: object) -> None:
    print("gpudsp:", printable(str(message).removeprefix("gpudsp: ")), file=sys.stderr)


def replace_closed_streams() -> None:
    """Otherwise the next file that is opened would become a standard stream."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            try:
                os.fstat(number)
            except OSError:
                os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)  # The lowest free number.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115


class _OptionalStream(io.FileIO):
    """A standard stream that may lose its reader or its terminal without ending the run."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as fault:
            if fault.errno not in (errno.EPIPE, errno.EIO):
                raise
            return len(data)


def _lines_to(raw: io.FileIO) -> TextIO:
    return io.TextIOWrapper(io.BufferedWriter(raw), errors="backslashreplace", line_buffering=True)


def claim_standard_streams(writes_a_file: bool) -> None:
    """Keeps standard output for results; GNU Radio and drivers get standard error.

    A run that writes a file goes on when nobody reads its standard output any more.
    """
    sys.stdout.flush()
    sys.stdout = _lines_to((_OptionalStream if writes_a_file else io.FileIO)(os.dup(1), "w"))
    sys.stderr = _lines_to(_OptionalStream(2, "w", closefd=False))
    os.dup2(2, 1)


def discard_standard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _cell(record: Mapping[str, Any], field: str, style: str) -> str:
    if field not in record:
        return ""
    if isinstance(record[field], bool):
        return "yes" if record[field] else "no"
    return "unknown" if record[field] is None else printable(format(record[field], style))


class Report:
    """Prints each record as it comes.

    `columns` maps the fields of the table to their format specifications; JSON has every field.
    `file` takes the place of standard output.
    """

    def __init__(
        self, as_json: bool, columns: Mapping[str, str], file: TextIO | None = None
    ) -> None:
        self._file = file
        self._as_json = as_json
        self._columns = columns
        self._widths: list[int] = []
        #: A line under the table.
        self.footnote = ""

    def add(self, record: Mapping[str, Any]) -> None:
        if self._as_json:
            print(json_line(record), file=self._file)
            return
        cells = [_cell(record, field, style) for field, style in self._columns.items()]
        if not self._widths:
            self._widths = [
                max(len(field), len(cell) + 2 if cell else 12)
                for field, cell in zip(self._columns, cells, strict=True)
            ]
            self._print_row(list(self._columns))
        self._print_row(cells)

    def close(self) -> None:
        if not self._as_json and not self._widths:
            print("nothing found", file=self._file)
        if not self._as_json and self.footnote:
            print(self.footnote, file=self._file)

    def _print_row(self, cells: list[str]) -> None:
        row = [
            cell.ljust(width) if style.endswith("s") else cell.rjust(width)
            for cell, width, style in zip(cells, self._widths, self._columns.values(), strict=True)
        ]
        print("  ".join(row).rstrip(), file=self._file)
