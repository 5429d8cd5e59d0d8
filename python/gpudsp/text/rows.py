# SPDX-License-Identifier: GPL-3.0-or-later
"""Splits lines into cells, as people type them and as spreadsheets save them."""

import csv
import re

#: A code fence, from a copy out of a chat or a README, and the line that tells Excel the separator.
NO_ROW = re.compile(r"\s*(```\w*|\"?sep=.?\"?)?\s*")

_QUOTED = re.compile(r'"[^"]*"')
_FORMULA = re.compile(r'=(?:"(?:[^"]|"")*"&?)+')
_OTHER_QUOTES = re.compile("['\u2018\u201c\u201e](.*)['\u2019\u201c\u201d]")


def separators_in(line: str) -> list[str]:
    """Those that stand outside quotes."""
    bare = _QUOTED.sub("", line)
    return [separator for separator in ";,\t" if separator in bare]


def cells_of(line: str, separator: str) -> list[str]:
    """Without their quotes and the space around them."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as fault:
        raise ValueError(f"it cannot be split into cells: {fault}") from None
    return [_unwrapped(cell.strip()) for cell in cells]


def _unwrapped(cell: str) -> str:
    if _FORMULA.fullmatch(cell):  # ="0012", as our results keep a spreadsheet from making 12.
        return "".join(cells_of(cell[1:], "&"))
    quoted = _OTHER_QUOTES.fullmatch(cell)
    return quoted[1] if quoted else cell
