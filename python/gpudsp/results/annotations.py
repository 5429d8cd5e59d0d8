# SPDX-License-Identifier: GPL-3.0-or-later
"""Results as SigMF annotations of the input."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..recordings.sigmf_export import EXTENSION, stated_metadata, with_description_renewed
from ..recordings.sigmf_repair import START, Fields
from .destinations import Origin, origin_of, writing
from .files import replacing
from .lines import finite
from .model import Annotating, Run, Writer
from .spool import RecordSpool

_OUR_KEYS = re.compile(r"gpudsp:.*|core:(sample_(start|count)|label|generator|freq_\w+_edge)")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _start(annotation: Any) -> float:
    try:
        return float(annotation[START])
    except (KeyError, TypeError, ValueError, OverflowError):
        return 0


def _merged(old: list[Any], found: list[Fields], is_redone: Callable[[Fields], bool]) -> list[Any]:
    """What a person has added to one of our annotations stays, on its successor if it has one."""
    successors = {(each["core:label"], _start(each)): each for each in found}
    kept = []
    for each in old:
        if not (isinstance(each, dict) and is_redone(each)):
            kept.append(each)
            continue
        notes = {key: value for key, value in each.items() if not _OUR_KEYS.fullmatch(key)}
        if successor := successors.get((str(each.get("core:label")), _start(each))):
            successor.update(notes | successor)
        elif notes:
            kept.append(each)
    return sorted(kept + found, key=_start)


def _declare_extension(about: Fields) -> None:
    stated = about.get("core:extensions")
    if isinstance(stated, dict) and "name" not in stated:  # Before SigMF 1.
        stated[str(EXTENSION["name"])] = EXTENSION["version"]
        return
    others = [
        each
        for each in _listed(stated)
        if not (isinstance(each, dict) and each.get("name") == EXTENSION["name"])
    ]
    about["core:extensions"] = [*others, EXTENSION]


def _note_settings(about: Fields, how: Annotating, settings: Mapping[str, Any]) -> None:
    """Each kind of run that keeps its own annotations keeps its own settings."""
    channel = f"channel {how.channel}" if how.channel else ""
    kind = " ".join(filter(None, [how.generator, how.label_prefix, channel]))
    earlier = about.get("gpudsp:settings")
    about["gpudsp:settings"] = (earlier if isinstance(earlier, dict) else {}) | {kind: settings}


def _annotated(metadata: Fields, found: list[Fields], run: Run, offset: int) -> bytes:
    """`offset` is the position that `metadata` gives to the recording's first sample."""
    how = run.annotating
    assert how

    def is_redone(old: Fields) -> bool:
        return (
            old.get("core:generator") == how.generator
            and old.get("gpudsp:channel", 0) == how.channel
            and str(old.get("core:label", "")).startswith(how.label_prefix)
            and how.first <= _start(old) - offset < how.end
        )

    moved = [each | {START: each[START] + offset} for each in found]
    metadata["annotations"] = _merged(_listed(metadata.get("annotations")), moved, is_redone)
    _declare_extension(metadata["global"])
    _note_settings(metadata["global"], how, run.settings)
    text = json.dumps(metadata, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")  # For a lone surrogate that is JSON's escape.


@contextmanager
def annotation_writer(path: Path, run: Run) -> Iterator[Writer]:
    if (how := run.annotating) is None:
        raise ValueError(f"{path}: {run.command} has no events to annotate; use .npz or .csv")
    with tempfile.TemporaryFile(dir=path.parent) as scratch:
        records = RecordSpool(scratch)
        yield records
        found = [
            {
                **how.fields_of(record),
                "core:generator": how.generator,
                **({"gpudsp:channel": how.channel} if how.channel else {}),
                **{f"gpudsp:{field}": value for field, value in finite(record).items()},
            }
            for record in records
        ]
    if how.own_offset is not None and not records.partial:
        # Read only now, so that what was edited during the run stays too.
        metadata = with_description_renewed(stated_metadata(path), how.metadata(path))
        with (writing if origin_of(path) is Origin.REPEATABLE else replacing)(path) as file:
            file.write(_annotated(metadata, found, run, how.own_offset))
        return
    beside = path.with_stem(f"{path.stem}.partial") if records.partial else path
    with writing(path, run.live, lambda: records.partial) as file:
        file.write(_annotated(how.metadata(beside), found, run, 0))
