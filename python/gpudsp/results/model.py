# SPDX-License-Identifier: GPL-3.0-or-later
"""What a command hands to a results file, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..samples import Array

#: Raised whenever a change would make an older file read differently.
FORMAT_VERSION = 1

Record = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """What holds for all of a run's results."""

    command: str
    input: str
    sample_rate: float
    #: Every field of a record, in order, with its unit or "".
    fields: Mapping[str, str]
    #: For a command that gives curves: the names of their axis and their values.
    curve: tuple[str, str] | None = None
    #: Logs are appended to as results come, instead of being replaced at the end.
    live: bool = False
    #: SigMF metadata of the input, for a file at the given path.
    metadata: Callable[[Path], dict[str, Any]] | None = None
    #: A record's `core:` fields as a SigMF annotation; None if records are not events in time.
    annotate: Callable[[Record], dict[str, Any]] | None = None


@dataclass(frozen=True)
class Curve:
    """Values on an even axis, such as one spectrum."""

    first: float
    step: float
    values: Array
    #: Numbers that describe it, such as its time. The same keys for all of a run's curves.
    about: Record
    #: Further arrays, which only .npz keeps. The same keys and shapes for all of a run's curves.
    extras: Mapping[str, Array] = field(default_factory=dict)

    def axis(self) -> Array:
        return self.first + self.step * np.arange(len(self.values))


class Writer:
    """Each format keeps what suits it."""

    has_results = False
    #: The run has failed, so what it has must not take the place of a whole result.
    partial = False

    def destination(self, path: Path) -> Path:
        if not self.partial or (path.exists() and not path.is_file()):
            return path
        return path.resolve().with_name(f"{path.stem}.partial{path.suffix}")

    def add(self, record: Record) -> None:
        self.has_results = True

    def add_curve(self, curve: Curve) -> None:
        self.has_results = True
