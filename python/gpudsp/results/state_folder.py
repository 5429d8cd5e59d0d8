# SPDX-License-Identifier: GPL-3.0-or-later
"""The folder of a command's --state, which is for one run at a time and holds nothing else."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOCK = "lock"


@contextmanager
def locked(index: Path, user: str) -> Iterator[None]:
    """Makes the folder whose main file is `index`, and keeps out any other `user`."""
    folder, advice = index.parent, "give another --state"
    try:
        folder.mkdir(exist_ok=True)
    except OSError as fault:
        raise ValueError(f"{folder}: {fault.strerror}; {advice}") from None
    if not _is_ours(folder, index):
        raise ValueError(f"{folder} holds other files; {advice}")
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another {user} is using {folder}; {advice}") from None
        yield


def _is_ours(folder: Path, index: Path) -> bool:
    lock = folder / LOCK
    if lock.exists() and (not lock.is_file() or lock.stat().st_size):
        return False
    if index.is_file():
        with index.open("rb") as file:
            return lock.exists() or file.read(32).startswith(b'{"format_version"')
    return all(path == lock or path.match(f".{index.name}.*.part") for path in folder.iterdir())
