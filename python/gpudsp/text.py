# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns the bytes of a user's file into text."""

import os

import charset_normalizer

LARGEST_FILE = 1 << 28


def decode(data: bytes) -> str:
    """Reads UTF-8, UTF-16 or UTF-32 with a byte-order mark, or else Windows-1252.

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
    return str(match)


def read_text(path: str | os.PathLike[str], largest: int = LARGEST_FILE) -> str:
    """A file or pipe of at most `largest` bytes. The caller adds the path to a ValueError."""
    with open(path, "rb") as file:
        data = file.read(largest + 1)
    if len(data) > largest:
        raise ValueError(f"it is over {largest >> 20} MiB, too large for a file of this kind")
    return decode(data)
