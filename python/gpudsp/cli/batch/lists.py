# SPDX-License-Identifier: GPL-3.0-or-later
"""Files that list recordings, one name a line."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import product, takewhile

from ...recordings.sigmf import META
from ...text.decoding import errors_about, read_text
from ...text.rows import NO_ROW, cells_of, separators_in

_HEADINGS = (r"(file|recording|path)s?([ _]?(name|path)s?)?", "names?")


def with_lists_read(words: list[str]) -> list[str]:
    """`words`, with the names that each @LIST holds in its place."""
    return [name for word in words for name in (_read(word[1:]) if word[:1] == "@" else [word])]


def _read(path: str) -> list[str]:
    with errors_about(f"{path} is not a list of names"):
        if "\0" in (text := read_text(path)):
            raise ValueError("it is not text")
        names = list(_names(re.split("[\r\n]", text)))
    if not names:
        raise ValueError(f"{path} names no recording")
    return names


def _names(lines: list[str]) -> Iterator[str]:
    """Any character may be part of a file's name, so what exists decides how a line is meant."""
    rows = [line for line in lines if line.strip(",;\t ") and not NO_ROW.fullmatch(line)]
    rows = [line for line in rows if os.path.exists(line) or not _is_comment(line)]
    above = list(takewhile(lambda line: not _on_disk(line), rows))
    header = next(filter(_column_of_names, above), None)
    column = _column_of_names(header) if header else None
    if header:
        rows = rows[rows.index(header) + 1 :]  # What stood above it was a title.
    elif len(above) < len(rows):
        rows = [line for line in rows if not (line in above and _is_wordy(line))]
    for line in rows:
        if column and not os.path.exists(line):
            separator, place = column
            line = "".join(cells_of(line, separator)[place : place + 1])
        if line:
            yield _on_disk(line) or "\t".join(cells_of(line.rstrip(",;\t "), "\t"))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not _is_header_with_numbers(line)


def _is_header_with_numbers(line: str) -> bool:
    return bool(re.match(r"#[,;\t]", line) and _column_of_names(line))


def _column_of_names(line: str) -> tuple[str, int] | None:
    """If `line` is a header: its separator, and the place of its likeliest heading."""
    for heading, separator in product(_HEADINGS, [*separators_in(line), "\t"]):
        for place, cell in enumerate(cells_of(line, separator)):
            if re.fullmatch(heading, cell, re.IGNORECASE):
                return separator, place
    return None


def _is_wordy(line: str) -> bool:
    """A header in any language: several cells, and none like a file's name."""
    return bool(separators_in(line)) and not re.search(r"[./\\\d]", line)


def _cells(line: str) -> Iterator[str]:
    for separator in "\t", *separators_in(line):
        yield from filter(None, cells_of(line, separator))


def _on_disk(line: str) -> str | None:
    if os.path.exists(line):
        return line
    for cell in *_cells(line), line.partition(" #")[0].strip():
        for name in _spellings(cell):
            if os.path.isfile(name) or os.path.isfile(name + META):
                return name
    return None


def _spellings(name: str) -> Iterator[str]:
    """A file system takes bytes: accents in either form, or the very bytes that `find` listed."""
    for form in "NFC", "NFD":
        yield os.fsdecode(unicodedata.normalize(form, name.replace("\\", "/")).encode())
    yield os.fsdecode(name.encode("cp1252", "replace"))
