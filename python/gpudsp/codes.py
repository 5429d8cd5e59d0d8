# SPDX-License-Identifier: GPL-3.0-or-later
"""Codes as hexadecimal text, and files of them."""

import codecs
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from warnings import warn

import numpy as np

from .samples import Array

MOST_CODES = 65536
LONGEST_LINE = 16384

_HEX = re.compile(r"(?:0x)?([0-9a-f]+)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)(#|//).*")
_HEADING = re.compile(r"hex|code|bits|seq|sync|word|pattern|value|data", re.IGNORECASE)


def bits_of(text: str) -> Array:
    """Four bits for each hexadecimal digit, most significant first."""
    match = _HEX.fullmatch(text.strip())
    if not match:
        raise ValueError(f'"{_shortened(text)}" is not hexadecimal')
    digits = match[1]
    packed = bytes.fromhex(digits + "0" * (len(digits) % 2))
    return np.unpackbits(np.frombuffer(packed, np.uint8))[: 4 * len(digits)]


def read_codes(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The codes in a file with one `name hex` a line, as the blocks take them.

    Spaces, tabs, commas or semicolons part the two. Blank lines, comments (# or //) and a header
    row are skipped. A ValueError names the line that is wrong.
    """
    codes: dict[str, Array] = {}
    for row, (number, fields) in enumerate(_rows(path)):
        if row == 0 and _is_header(fields):
            continue
        try:
            if len(fields) != 2:
                raise ValueError(f"expected 2 fields, a name and hex, but found {len(fields)}")
            if fields[0] in codes:
                raise ValueError(f'the name "{_shortened(fields[0])}" is used twice')
            if len(codes) == MOST_CODES:
                raise ValueError(f"there are more than {MOST_CODES} codes")
            codes[fields[0]] = bits_of(fields[1])
        except ValueError as fault:
            raise ValueError(f"{path}, line {number}: {fault}") from None
    if not codes:
        raise ValueError(f"{path}: there are no codes")
    _warn_of_twins(path, codes)
    return codes


def code_lines(codes: Mapping[str, Array]) -> Iterator[bytes]:
    """The lines of a codes file, for codes of whole bytes."""
    for name, bits in codes.items():
        yield f"{name} {np.packbits(bits).tobytes().hex()}\n".encode()


def _is_header(fields: list[str]) -> bool:
    """Only a word such as "hex" makes one, so that a mistyped first code is not skipped."""
    return bool(_HEADING.search(fields[-1])) and not any(map(_HEX.fullmatch, fields[1:]))


def _warn_of_twins(path: str | os.PathLike[str], codes: Mapping[str, Array]) -> None:
    names: dict[tuple[int, bytes], str] = {}
    for name, bits in codes.items():
        if (twin := names.setdefault((len(bits), np.packbits(bits).tobytes()), name)) != name:
            warn(
                f"{path}: {twin} and {name} have the same code, so each packet counts as both",
                stacklevel=3,
            )
            return


def _rows(path: str | os.PathLike[str]) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that has any."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        if file.buffer.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):  # type: ignore[attr-defined]
            file.reconfigure(encoding="utf-16", errors="replace")
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise ValueError(f"{path}, line {number}: longer than {LONGEST_LINE} characters")
            fields = _fields(line)
            if not (joined := "".join(fields)).isprintable():
                raise ValueError(f"{path}, line {number}: {_unprintable(joined)}")
            if fields:
                yield number, fields


def _unprintable(text: str) -> str:
    odd = next(character for character in text if not character.isprintable())
    name = unicodedata.name(odd, "")  # Bytes that are not text have none.
    return f"it has the character {name}" if name else "this is not UTF-8 text"


def _fields(line: str) -> list[str]:
    parts = [part.strip().strip('"').strip() for part in re.split("[,;\t]", _COMMENT.sub("", line))]
    fields = [part for part in parts if part]
    return [word.strip('"') for word in fields[0].split()] if len(fields) == 1 else fields


def _shortened(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."
