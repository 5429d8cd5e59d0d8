# SPDX-License-Identifier: GPL-3.0-or-later
"""Files of nothing but samples."""

from pathlib import Path

from ..samples import FORMATS, item_type
from .recording import Recording


def describe(path: Path, format: str | None) -> Recording:
    format = format or path.suffix[1:].lower()
    if format not in FORMATS:
        raise ValueError(f"{path}: the sample format is unknown; give --format")
    return Recording(path, format, path.stat().st_size // item_type(format).itemsize)
