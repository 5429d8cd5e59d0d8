# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the names and the codes among the titles, headers and other columns of a codes file."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import NamedTuple

from .decoding import errors_about
from .rows import NO_ROW, cells_of, separators_in

LONGEST_LINE = 16384
_MOST_TITLES = 10

#: Hexadecimal digits, perhaps in groups of two or four.
CODE = re.compile(
    r"(?:0x)?[0-9a-f]+|(?:[0-9a-f]{2}[ :])+[0-9a-f]{2}|(?:[0-9a-f]{4}[ _])+[0-9a-f]{4}", re.I
)
#: What is hexadecimal too, but may be a count, a year or a date.
_NUMBER = re.compile(r"\d{1,8}")
_YEAR = re.compile(r"(19|20)\d\d")
_MISTYPED_CODE = re.compile(r"(?=\w*\d)\w*[0-9a-f]{2}\w*|[\d.,]+E\+\d+", re.I)
_COMMENT = re.compile(r'("[^"]*")|(?:^|\s)(?://|#(?![\d,;])).*')
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"(?:[^"]|"")*$')
_AFTER_NAME = re.compile(r'("[^"]*")|(?::|\s[-:=])(?=\s)')
#: The headings of the two columns, the surest first.
_CODE_HEADINGS = ("hex|binary", "code|bits|seq|sync|word|pattern|value|data")
_NAME_HEADINGS = (
    "^name$",
    "^(tag|id|label|code)$",
    r"^tag\W?(n|id|#)",
    "name",
    r"tag|\bid\b|label|code",
    r"\w",
)

Warn = Callable[[str], None]


class _Row(NamedTuple):
    line: int
    cells: list[str]
    #: Only spaces part the cells, so a name may be several of them.
    spaced: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Entry(NamedTuple):
    line: int
    name: str
    code: str
    #: Of the code's column, if there is a header.
    heading: str = ""


def entries(text: str, warn: Warn) -> Iterator[Entry]:
    """An entry's code may still be no code."""
    rows = list(_rows(text, warn))
    above = list(takewhile(lambda row: not any(map(_is_surely_code, row.cells)), rows))
    header = next(filter(_is_header, reversed(above)), None)
    if header:
        rows = [row for row in rows if row.line > header.line and row.cells != header.cells]
    else:
        for title in takewhile(lambda row: _is_title(row, rows[-1]), rows[:-1][:_MOST_TITLES]):
            warn(f"line {title.line} holds no code, and is taken for a title")
            rows.remove(title)
    code_first = _has_code_first(header, rows)
    has_long_codes = any(any(map(_is_long_code, row.cells)) for row in rows)
    for row in rows:
        if has_long_codes and _is_remark(row):
            warn(f"line {row.line} holds no code, and is taken for a remark")
            continue
        with errors_about(f"line {row.line}"):
            if header and _fits(header, row):
                yield _by_header(header, row)
            else:
                name, code = _by_place(row._replace(cells=row.filled[:: -1 if code_first else 1]))
                heading = header.filled[0 if code_first else -1] if header else ""
                yield Entry(row.line, name, code, heading)


def _rows(text: str, warn: Warn) -> Iterator[_Row]:
    lines = enumerate(io.StringIO(text.rstrip("\0\x1a"), newline=None), 1)
    numbered = []
    for number, line in lines:
        with errors_about(f"line {number}"):
            line = _plain(line)
            if "#" in line or "//" in line:  # The search is slow on long codes.
                line = _COMMENT.sub(_unless_in_a_cell, line)
            while line.count('"') % 2 and _OPEN_QUOTE.search(line):  # A cell of several lines.
                if (more := next(lines, None)) is None:
                    raise ValueError("a quote is not closed")
                line = _plain(f"{line} {more[1]}")
            row = _Row(number, *_split(line))
        if NO_ROW.fullmatch(line) or not row.filled or _is_comment(row):
            continue
        if line.lstrip().startswith("#") and row.cells[0] != "#":
            numbered.append(row)
            if row.spaced:
                continue
        yield row
    if numbered:
        first = numbered[0]
        taken = "a comment" if first.spaced else "a name"
        warn(
            f"line {first.line}: {first.cells[0]} is taken for {taken}; "
            "put a name in quotes, and a space after the # of a comment"
        )


def _unless_in_a_cell(match: re.Match[str]) -> str:
    """A # is a spreadsheet's text if more cells follow it, and the code has not come yet."""
    before = re.split(r"[\s,;]+", match.string[: match.start()].strip())
    in_a_cell = (
        before[0] and separators_in(match[0][1:]) and not any(map(CODE.fullmatch, before[1:]))
    )
    return match[1] or (match[0] if in_a_cell else "")


def _plain(line: str) -> str:
    """With one spelling of each accent and of a space, and nothing that cannot be seen."""
    if len(line) > LONGEST_LINE:
        raise ValueError(f"longer than {LONGEST_LINE} characters")
    if (line := line.removesuffix("\n")).isascii():
        return line
    line = unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", line))
    return re.sub(r"[^\S\t ]", " ", line)


def _split(line: str) -> tuple[list[str], bool]:
    """At the separator that leaves the longest code, since a cell may hold the others."""

    def merit(cells: list[str]) -> tuple[int, int]:
        return max((len(cell) for cell in cells if CODE.fullmatch(cell)), default=0), len(cells)

    splits = [cells_of(line, separator) for separator in separators_in(line.strip())]
    if splits and all(merit(cells)[0] <= 8 for cells in splits):
        words = re.split(r"[\s,;]+", line.strip())
        if any(_is_long_code(word) for word in words[1:]) and '"' not in line:
            cells = words[: 1 + max(i for i, word in enumerate(words) if _is_long_code(word))]
            if not separators_in(line.partition(cells[-1])[0]):  # They part only a remark.
                return cells, True
    if splits:
        cells = max(splits, key=merit)
        cells[1:] = [re.sub(r"^(\w*\d\w*|[a-fA-F]+) +#.*", r"\1", cell) for cell in cells[1:]]
    else:
        line = _AFTER_NAME.sub(r"\1", line) if re.search("[-:=] ", line) else line
        cells = cells_of(line.strip(), " ")
    filled = [cell for cell in cells if cell]
    if len(filled) == 1 and any(map(_is_surely_code, filled[0].split()[1:])):  # A single column.
        cells = filled[0].split()
    elif splits:
        return cells, False
    return [*cells[:2], *takewhile(lambda word: not word.startswith("#"), cells[2:])], True


def _is_surely_code(cell: str) -> bool:
    """Unlike 2024 or Feb."""
    mixed = len(cell) >= 4 and not cell.isdigit() and not cell.isalpha()
    return (mixed or len(cell) > 8) and bool(CODE.fullmatch(cell))


def _is_long_code(cell: str) -> bool:
    return len(cell) >= 16 and bool(CODE.fullmatch(cell))


def _is_comment(row: _Row) -> bool:
    """One that looked like the name #12, or that a spreadsheet has put in quotes."""
    first, *rest = row.filled
    has_code = any(map(CODE.fullmatch if len(rest) == 1 else _is_surely_code, rest))
    return first.startswith("#") and not has_code and not (first == "#" and _is_header(row))


def _columns(header: _Row, headings: tuple[str, ...], but: int = -1) -> list[int]:
    for heading in headings:
        found = [i for i, cell in enumerate(header.cells) if re.search(heading, cell, re.I)]
        if found := [column for column in found if column != but]:
            return found
    return []


def _is_header(row: _Row) -> bool:
    """Only a word such as "hex" makes one, so that a mistyped first code is not skipped."""
    rest = [cell for cell in row.filled[1:] if not re.search("|".join(_CODE_HEADINGS), cell, re.I)]
    if any(map(_NUMBER.fullmatch, rest)) or any(map(_MISTYPED_CODE.fullmatch, rest)):
        return False
    return (
        len(row.filled) > 1
        and not CODE.fullmatch(row.filled[1])
        and bool(_columns(row, _CODE_HEADINGS))
    )


def _is_title(row: _Row, last: _Row) -> bool:
    rest = row.filled[1:]
    if any(map(_is_surely_code, row.cells)):
        return False
    if len(rest) == 1 and CODE.fullmatch(rest[0]):
        return bool(_YEAR.fullmatch(rest[0])) and max(map(len, last.cells[1:] or [""])) > 8
    return not any(_MISTYPED_CODE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in rest)


def _is_remark(row: _Row) -> bool:
    """Such as "Version 2" or "Total,12", whose number is too short for a code."""
    codes = [cell for cell in row.filled[1:] if CODE.fullmatch(cell)]
    is_short = bool(codes) and all(cell.isdigit() and len(cell) < 4 for cell in codes)
    return is_short and not any(
        _MISTYPED_CODE.fullmatch(cell) or _is_long_code(cell)
        for cell in row.filled
        if cell not in codes
    )


def _has_code_first(header: _Row | None, rows: list[_Row]) -> bool:
    """In a table of two columns."""
    pairs = [row.filled for row in rows if len(row.filled) == 2]
    if not pairs or not all(CODE.fullmatch(first) for first, _ in pairs):
        return False
    others = sum(not CODE.fullmatch(second) for _, second in pairs)
    if header and _columns(header._replace(cells=header.filled), _CODE_HEADINGS) == [0]:
        return others > 0 or all(len(first) > len(second) for first, second in pairs)
    return 2 * others > len(rows) and all(len(first) >= 16 for first, _ in pairs)


def _fits(header: _Row, row: _Row) -> bool:
    """Whether the header is needed to find the columns, and can."""
    aligned = not row.spaced or len(row.cells) == len(header.cells)
    columns = len(header.filled) + (not header.cells[0])  # An index column may have no heading.
    return columns > 2 and header.spaced == row.spaced and aligned


def _by_header(header: _Row, row: _Row) -> Entry:
    cells = row.cells + [""] * len(header.cells)
    marked = _columns(header, _CODE_HEADINGS)
    codes = _likeliest_codes(cells, marked) or marked[:1]
    if (
        len(codes) == 1
        and _NUMBER.fullmatch(cells[codes[0]])
        and "hex" not in header.cells[codes[0]].lower()
    ):
        codes += [column for column in range(len(header.cells)) if _is_long_code(cells[column])]
    if len(codes) > 1:
        one, other = (header.cells[column] for column in codes[:2])
        raise ValueError(f'both "{one}" and "{other}" may be the code; head only one with hex')
    names = _columns(header, _NAME_HEADINGS, but=codes[0])
    return Entry(
        row.line, cells[names[0]] if names else "", cells[codes[0]], header.cells[codes[0]]
    )


def _by_place(row: _Row) -> tuple[str, str]:
    cells = row.cells
    if len(cells) < 2:
        raise ValueError("expected 2 fields, a name and hex, but found 1")
    codes = _likeliest_codes(cells, list(range(1, len(cells))))
    if len(codes) > 1 and row.spaced:
        raise ValueError("several words may be the code; put a comma between the name and the code")
    if len(codes) > 1 or (codes > [1] and not row.spaced and _is_surely_code(cells[codes[0]])):
        raise ValueError("the columns are unclear; add a header row with the words name and hex")
    at = codes[0] if codes and row.spaced and _is_surely_code(cells[codes[0]]) else 1
    return " ".join(cells[:at]), cells[at]


def _likeliest_codes(cells: list[str], columns: list[int]) -> list[int]:
    codes = [column for column in columns if CODE.fullmatch(cells[column])]
    if any(len(cells[column]) > 8 for column in codes):
        return [column for column in codes if not _NUMBER.fullmatch(cells[column])]
    return codes
