# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes results to a file whose extension names its format. docs/results.md defines them."""

import errno
import warnings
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


def _disk_is_full(fault: BaseException) -> bool:
    return isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def open_writer(path: Path, run: Run) -> Iterator[Writer]:
    """A run that fails leaves an older file as it was, and puts what it has in NAME.partial.EXT.

    A live run cannot be repeated, so what it had when it failed is written to `path` itself.
    """
    failure: BaseException | None = None
    with _WRITERS[path.suffix.lower()](path, run) as writer:
        try:
            yield writer
        except BaseException as fault:
            # After a full disk the draft may have holes.
            salvage = isinstance(fault, Exception) and not _disk_is_full(fault)
            if not (writer.has_results and (run.live or salvage)):
                raise
            failure, writer.partial = fault, not run.live
    if writer.partial:
        warnings.warn(f"the results so far are in {writer.destination(path)}", stacklevel=1)
    if failure:
        raise failure
