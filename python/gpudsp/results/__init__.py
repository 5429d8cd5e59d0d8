# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes results to a file whose extension names its format. docs/results.md defines them."""

import errno
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from .annotations import annotation_writer
from .arrays import npz_writer
from .database import database_writer
from .destinations import FILTERBANKS, Destinations
from .filterbank import filterbank_writer
from .geojson import geojson_writer
from .hdf5 import Hdf5File
from .lines import csv_writer, json_line, jsonl_writer
from .model import Annotating, Curve, Record, Run, Writer
from .repeats import without_repeats
from .sigproc import SigprocFile

__all__ = [
    "DATABASE",
    "FILTERBANKS",
    "LOGS",
    "Annotating",
    "Curve",
    "Destinations",
    "Record",
    "Run",
    "Writer",
    "json_line",
    "open_writer",
]

DATABASE = ".sqlite"
_WRITERS: dict[str, Callable[[Path, Run], AbstractContextManager[Writer]]] = {
    ".npz": npz_writer,
    ".csv": csv_writer,
    ".jsonl": jsonl_writer,
    ".sigmf-meta": annotation_writer,
    ".geojson": geojson_writer,
    DATABASE: database_writer,
    ".fil": partial(filterbank_writer, SigprocFile),
    ".h5": partial(filterbank_writer, Hdf5File),
}
#: The formats of lines that can be added to.
LOGS = (".csv", ".jsonl")


def _disk_is_full(fault: BaseException) -> bool:
    return isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def open_writer(path: Path, run: Run) -> Iterator[Writer]:
    """A run that fails leaves an older file as it was, and puts what it has in NAME.partial.EXT.

    A live run cannot be repeated, so what it had when it failed is written to `path` itself.
    """
    failure: BaseException | None = None
    with ExitStack() as opened:
        writer = opened.enter_context(_WRITERS[path.suffix.lower()](path, run))
        if run.repeats_within is not None and path.suffix.lower() in LOGS:
            writer = opened.enter_context(without_repeats(writer, path, run))
        try:
            yield writer
        except BaseException as fault:
            # After a full disk the draft may have holes.
            salvage = run.salvage and isinstance(fault, Exception) and not _disk_is_full(fault)
            if not (writer.has_results and (run.live or salvage)):
                raise
            failure, writer.partial = fault, not run.live
    if failure:
        raise failure
