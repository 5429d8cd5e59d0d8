# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF metadata that describes any recording, for results to be added to."""

import copy
from bisect import bisect_right
from pathlib import Path

from ..text.decoding import read_text
from . import sigmf_repair, times
from .encoding import of_datatype, of_format
from .recording import Recording
from .sigmf import DATA, stated_encoding
from .sigmf_repair import DESCRIPTION, GENERATED, START, Fields, is_generated

#: Of results in every format. Raised whenever a change would make an older file read differently.
FORMAT_VERSION = 1
EXTENSION = {"name": "gpudsp", "version": f"{FORMAT_VERSION}.0.0", "optional": True}
_ABOUT_THE_FILE = ("core:dataset", "core:metadata_only", "core:trailing_bytes")


def stated_metadata(path: Path) -> Fields:
    """A metadata file as it stands, with nothing repaired or left out."""
    return sigmf_repair.parse(read_text(path), keep_nan=True)


def names_dataset(path: Path, recording: Recording) -> bool:
    try:
        dataset = stated_metadata(path)["global"].get("core:dataset")
    except ValueError:
        return False
    return bool(dataset == recording.path.name and _can_point_to(recording, path))


def stated_offset(path: Path, recording: Recording) -> int:
    """The position that the recording's own metadata at `path` gives to its first sample."""
    if not recording.sigmf or "core:offset" in recording.sigmf["global"]:
        return 0
    offset = stated_metadata(path)["global"].get("core:offset")
    return offset if type(offset) is int and offset > 0 else 0


def check_positions_fit(path: Path, recording: Recording) -> None:
    """Refuses a --format under which samples count otherwise than in the metadata at `path`."""
    metadata = recording.sigmf or stated_metadata(path)
    if not recording.sigmf and is_generated(metadata):
        return
    about = metadata["global"]
    stated = stated_encoding(about)
    if stated and not about.get("core:metadata_only") and stated.frame != recording.encoding.frame:
        raise ValueError(
            f"{path} says that the samples are {stated.datatype}, so annotations of them as "
            f"{recording.format} would be misplaced; write another file"
        )


def metadata_of(recording: Recording, beside: Path) -> Fields:
    metadata = _own(recording) if recording.sigmf else _made(recording)
    about, encoding = metadata["global"], recording.encoding
    for key in _ABOUT_THE_FILE:
        about.pop(key, None)
    has_name = of_datatype(encoding.datatype) is not None and "f16" not in encoding.datatype
    about["core:datatype"] = (encoding if has_name else of_format(encoding.format)).datatype
    if recording.channels > 1 or "core:num_channels" in about:
        about["core:num_channels"] = recording.channels
    if recording.sample_rate:
        about["core:sample_rate"] = recording.sample_rate
    for capture in metadata["captures"]:
        capture.pop("core:header_bytes", None)
    if has_name and _can_point_to(recording, beside):
        _point_to(recording, beside, metadata)
    else:
        about["core:metadata_only"] = True
    about.pop(GENERATED, None)
    if not recording.sigmf:
        about[GENERATED] = sigmf_repair.description_checksum(metadata)
        about["core:extensions"] = [EXTENSION]
    return metadata


def with_description_renewed(stated: Fields, fresh: Fields) -> Fields:
    """A description that we generated follows the latest run. Any other stays."""
    if not (is_generated(stated) and is_generated(fresh)):
        return stated
    others = {key: value for key, value in stated["global"].items() if key not in DESCRIPTION}
    renewed = {
        key: value for key, value in fresh["global"].items() if key in (*DESCRIPTION, GENERATED)
    }
    return stated | {"global": others | renewed, "captures": fresh["captures"]}


def _own(recording: Recording) -> Fields:
    """The recording's metadata, with the frequencies that the user may have changed."""
    metadata = copy.deepcopy(recording.sigmf or {})
    starts = [segment.start for segment in recording.segments]
    for capture in metadata["captures"]:
        frequency = recording.segments[bisect_right(starts, capture[START]) - 1].frequency
        if frequency is not None:
            capture["core:frequency"] = frequency
    return metadata


def _made(recording: Recording) -> Fields:
    captures = []
    origin, rate = recording.segments[0].time, recording.sample_rate
    for segment in recording.segments:
        capture: Fields = {START: segment.start}
        if segment.frequency is not None:
            capture["core:frequency"] = segment.frequency
        if segment.time is not None and times.is_date(segment.time):
            capture["core:datetime"] = times.to_text(segment.time)
        elif segment.start and segment.time is not None and origin is not None and rate:
            index = round((segment.time - origin) * rate / times.SECOND)
            capture["core:global_index"] = min(max(0, index), 2**63 - 1)  # Keeps the gaps.
        captures.append(capture)
    return {
        "global": {"core:version": sigmf_repair.VERSION},
        "captures": captures,
        "annotations": [],
    }


def _can_point_to(recording: Recording, beside: Path) -> bool:
    """SigMF names a dataset without a folder, and cannot look into an archive or a pipe."""
    if recording.selection:
        return False
    path = recording.path
    archived = recording.sigmf and (recording.unpack or ".sigmf" in path.suffixes[-1:])
    if recording.samples is None or archived or path.name[0] in '\\:*?"<>|':
        return False
    return path.parent.resolve() == beside.parent.resolve()


def _point_to(recording: Recording, beside: Path, metadata: Fields) -> None:
    frame, skipped = recording.encoding.frame, 0
    captures = {capture[START]: capture for capture in metadata["captures"]}
    for segment in recording.segments:
        if header := segment.first_byte - segment.start * frame - skipped:
            captures[segment.start]["core:header_bytes"] = header
            skipped += header
    trailing = recording.path.stat().st_size - skipped - (recording.samples or 0) * frame
    if trailing > 0:
        metadata["global"]["core:trailing_bytes"] = trailing
    if skipped or trailing or recording.path.name != beside.with_suffix(DATA).name:
        metadata["global"]["core:dataset"] = recording.path.name
