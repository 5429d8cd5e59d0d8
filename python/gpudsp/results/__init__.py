# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes results to a file whose extension names its format. docs/results.md defines them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .annotations import annotation_writer
from .arrays import npz_writer
from .lines import csv_writer, json_line, jsonl_writer
from .model import Curve, Record, Run, Writer

__all__ = ["EXTENSIONS", "Curve", "Record", "Run", "Writer", "json_line", "open_writer"]

_WRITERS = {
    ".npz": npz_writer,
    ".csv": csv_writer,
    ".jsonl": jsonl_writer,
    ".sigmf-meta": annotation_writer,
}
EXTENSIONS = tuple(_WRITERS)


@contextmanager
def open_writer(path: Path, run: Run) -> Iterator[Writer]:
    """A run that fails leaves an older file as it was. A live run cannot be repeated, so what it
    had when it failed is written all the same."""
    failure: BaseException | None = None
    with _WRITERS[path.suffix.lower()](path, run) as writer:
        try:
            yield writer
        except BaseException as fault:
            if not (run.live and writer.has_results):
                raise
            failure = fault
    if failure:
        raise failure
