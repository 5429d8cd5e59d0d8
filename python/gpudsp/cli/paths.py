# SPDX-License-Identifier: GPL-3.0-or-later
"""The files that an analysis reads and writes, as its arguments name them."""

import argparse
from pathlib import Path

from ..recordings import Recording
from ..recordings.sigmf import META
from ..recordings.sigmf_export import check_positions_fit, names_dataset
from ..results import LOGS, Destinations
from ..results.destinations import identity

#: The arguments that name files to write, and files that are read beside the recording.
WRITTEN = ("output", "plot", "waterfall")
READ = ("codes", "model", "template", "known", "reference", "diode")


def files_read(arguments: argparse.Namespace) -> list[str]:
    given = (getattr(arguments, option, None) or [] for option in READ)
    return [name for each in given for name in (each if isinstance(each, list) else [each])]


def is_own_metadata(path: Path, recording: Recording) -> bool:
    """Whether `path` is SigMF metadata that describes `recording`."""
    if path.suffix.lower() != META or not path.is_file():
        return False
    if recording.sigmf and identity(path) in map(identity, recording.files[1:]):
        return True
    return names_dataset(path, recording)


def claim_outputs(
    files: Destinations, arguments: argparse.Namespace, recording: Recording | None, live: bool
) -> None:
    """`recording` is None for a radio."""
    is_log = live and not getattr(arguments, "is_summary", False)
    if folder := getattr(arguments, "extract", None):
        files.folder(folder)
    if path := arguments.output:
        if recording and is_own_metadata(path, recording):
            check_positions_fit(path, recording)
            files.metadata(path)
        elif (is_log or getattr(arguments, "publish", None)) and path.suffix.lower() in LOGS:
            files.log(path)
        else:
            files.result(path, live)
    for option in WRITTEN[1:]:
        if isinstance(picture := getattr(arguments, option, None), Path):
            files.result(picture)
