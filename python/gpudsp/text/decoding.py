# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the bytes of a user's file into text."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import charset_normalizer

LARGEST_FILE = 1 << 28


@contextmanager
def errors_about(subject: object) -> Iterator[None]:
    """Puts a file's name or a line's number before the message of a ValueError."""
    try:
        yield
    except ValueError as fault:
        raise ValueError(f"{subject}: {fault}") from None


def _reading(data: bytes) -> charset_normalizer.CharsetMatch:
    """UTF-8, UTF-16 or UTF-32 with a byte-order mark, or else Windows-1252.

    The library's statistics are those of prose, and on names and hex they pick wrong code pages.
    Given one character to judge by, it takes the first of these encodings that fits every byte.
    """
    match = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100.0,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise ValueError("it is not text; save it as UTF-8")
    return match


def decode(data: bytes) -> str:
    return str(_reading(data))


def read_text(path: str | os.PathLike[str], largest: int = LARGEST_FILE) -> str:
    """A file or pipe of at most `largest` bytes. The caller adds the path to a ValueError."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > largest or len(data := file.read(size or largest + 1)) > largest:
            raise ValueError(f"it is over {largest >> 20} MiB, too large for a file of this kind")
    return decode(data)


@contextmanager
def streamed(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A log of any length, in the encoding that its first bytes show. Damage becomes U+FFFD."""
    with open(path, "rb") as file:
        encoding = _reading(file.peek(4)[:4]).encoding
        yield io.TextIOWrapper(file, encoding.replace("utf_8", "utf_8_sig"), "replace")


def json_fault(fault: json.JSONDecodeError) -> str:
    """Says what is wrong, with the text at which the parser stopped."""
    if not fault.doc.strip():
        return "the file is empty"
    rest = fault.doc[fault.pos : fault.pos + 20].partition("\n")[0]
    if rest[:1] in ("}", "]") and fault.doc[: fault.pos].rstrip().endswith(","):
        return f"line {fault.lineno}: a comma follows the last item"
    return f"line {fault.lineno}, at {repr(rest) if rest else 'its end'}: {fault.msg}"
