# SPDX-License-Identifier: GPL-3.0-or-later
"""Files that list recordings, one name a line."""

import codecs
import os
import re
from pathlib import Path

#: A million long names. More is a recording that was given by mistake.
MOST_BYTES = 1 << 28


def with_lists_read(words: list[str]) -> list[str]:
    """`words`, with the names that each @LIST holds in its place."""
    return [name for word in words for name in (_read(word[1:]) if word[:1] == "@" else [word])]


def _read(path: str) -> list[str]:
    with Path(path).open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):  # As PowerShell writes.
        text = data.decode("utf-16", "replace")
    else:
        text = os.fsdecode(data.removeprefix(codecs.BOM_UTF8))
    if len(data) > MOST_BYTES or "\0" in text:
        raise ValueError(f"{path} is not a list of names")
    if not (names := [line for line in re.split("[\r\n]", text) if line.strip()]):
        raise ValueError(f"{path} names no recording")
    return names
