# SPDX-License-Identifier: GPL-3.0-or-later
"""Files that list recordings, one name a line."""

import os
import re
import unicodedata
from collections.abc import Iterator

from ...text import read_text
from ...text_rows import NO_ROW, cells_of, separators_in

_HEADING = re.compile(r"(file|recording|path|name)s?([ _]?(name|path)s?)?", re.IGNORECASE)


def with_lists_read(words: list[str]) -> list[str]:
    """`words`, with the names that each @LIST holds in its place."""
    return [name for word in words for name in (_read(word[1:]) if word[:1] == "@" else [word])]


def _read(path: str) -> list[str]:
    try:
        if "\0" in (text := read_text(path)):
            raise ValueError("it is not text")
        names = list(_names(re.split("[\r\n]", text)))
    except ValueError as fault:
        raise ValueError(f"{path} is not a list of names: {fault}") from None
    if not names:
        raise ValueError(f"{path} names no recording")
    return names


def _names(lines: list[str]) -> Iterator[str]:
    """Any character may be part of a file's name, so what exists decides how a line is meant."""
    above: list[str] | None = []
    for line in lines:
        if NO_ROW.fullmatch(line) or not line.strip(",;\t "):
            continue
        if found := _on_disk(line):
            yield from [*(above or []), found]
            above = None
        elif above is not None and any(map(_HEADING.fullmatch, _cells(line))):
            above = None  # What stood above the header was a title.
        elif not line.lstrip().startswith("#"):
            missing = "\t".join(cells_of(line.rstrip(",;\t "), "\t"))
            if above is None:
                yield missing
            else:
                above.append(missing)
    yield from above or []


def _cells(line: str) -> Iterator[str]:
    for separator in "\t", *separators_in(line):
        yield from filter(None, cells_of(line, separator))


def _on_disk(line: str) -> str | None:
    if os.path.exists(line):
        return line
    for cell in *_cells(line), line.partition(" #")[0].strip():
        for name in _spellings(cell):
            if os.path.isfile(name):
                return name
    return None


def _spellings(name: str) -> Iterator[str]:
    """A file system takes bytes: accents in either form, or the very bytes that `find` listed."""
    for form in "NFC", "NFD":
        yield os.fsdecode(unicodedata.normalize(form, name.replace("\\", "/")).encode())
    yield os.fsdecode(name.encode("cp1252", "replace"))
