# SPDX-License-Identifier: GPL-3.0-or-later
"""The .TXT file in which a PortaPack notes the tuning of the .C16 or .C8 file beside it."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

from ..text.decoding import read_text
from .names import Hints
from .segments import plausible_frequency, plausible_rate

_LARGEST_FILE = 1 << 20


def sidecar_of(path: Path) -> Path | None:
    if path.suffix.lower() not in (".c16", ".c8"):
        return None
    return next(filter(Path.is_file, map(path.with_suffix, (".TXT", ".txt"))), None)


def tuned(hints: Hints, sidecar: Path) -> Hints:
    """`hints`, with the values that `sidecar` has in their place."""
    try:
        lines = read_text(sidecar, _LARGEST_FILE).splitlines()
    except ValueError as fault:
        warnings.warn(f"{sidecar.name} is ignored: {fault}", stacklevel=2)
        return hints
    pairs = (re.sub("[#;].*", "", line).partition("=") for line in lines)
    stated = {key.strip().lower(): value.strip(" \t\0\"'") for key, _, value in pairs}

    def number(key: str, plausible: Callable[[float], float | None]) -> float | None:
        try:
            return plausible(float(stated[key]))
        except (KeyError, ValueError):
            warnings.warn(f"{sidecar.name} gives no number of hertz for {key}", stacklevel=2)
            return None

    return hints._replace(
        sample_rate=number("sample_rate", plausible_rate) or hints.sample_rate,
        frequency=number("center_frequency", plausible_frequency) or hints.frequency,
    )
