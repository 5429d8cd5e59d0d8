# SPDX-License-Identifier: GPL-3.0-or-later
"""Writing files so that none is ever seen half-written."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def check_writable(path: Path) -> None:
    """Fails now, and not after a long run, if `path` cannot be written."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder, but a file is to be written there")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")


@contextmanager
def replacing(path: Path, final_name: Callable[[], str] | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete. On failure the old one stays.

    `final_name`, asked at the end, may give it another name in the same folder.
    """
    check_writable(path)
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final_name and final_name() != path.name:
            target = target.with_name(final_name())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[bytes], None]]:
    """A function that adds whole lines to `path`, each at once. A full disk leaves no part line."""
    check_writable(path)
    with path.open("ab", buffering=0) as file:

        def append(lines: bytes) -> None:
            size = os.fstat(file.fileno()).st_size
            try:
                while lines:
                    lines = lines[file.write(lines) :]
            except OSError:
                if path.is_file():
                    file.truncate(size)
                raise

        if path.is_file() and path.stat().st_size:
            with path.open("rb") as earlier:
                earlier.seek(-1, os.SEEK_END)
                if earlier.read() != b"\n":  # A crash of the machine cut the last line.
                    append(b"\n")
        yield append
