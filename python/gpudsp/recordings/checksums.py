# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares a SigMF dataset with its core:sha512."""

import hashlib
import threading
import warnings
from dataclasses import replace

from .recording import Recording

#: Bytes that take about a second: as they lie in a file, and out of a compressed archive.
QUICK_BYTES, QUICK_PACKED_BYTES = 1 << 29, 1 << 25

_BYTES_A_READ = 1 << 22


def required(recording: Recording) -> Recording:
    """The recording, to be verified whatever its size, and refused if that fails."""
    if recording.checksum is None:
        warnings.warn(f"{recording.name} has no core:sha512 to verify", stacklevel=2)
        return recording
    return replace(recording, checksum=recording.checksum._replace(required=True))


def verify(recording: Recording) -> None:
    """Now, if it is quick or required."""
    Verification(recording).report(None)


class Verification:
    """Hashes on a thread of its own, if that is quick or required."""

    def __init__(self, recording: Recording) -> None:
        self._recording, checksum = recording, recording.checksum
        quick = QUICK_PACKED_BYTES if recording.unpack else QUICK_BYTES
        self._required = bool(checksum and checksum.required)
        #: It is to be done, and has not begun.
        self.due = bool(checksum and (self._required or checksum.size <= quick))
        self._thread: threading.Thread | None = None
        self._fault = ""

    def report(self, seconds: float | None) -> bool:
        """Waits so long, and returns whether all is done. A mismatch is reported once.

        The first call begins the work.
        """
        if self.due:
            self.due, self._thread = False, threading.Thread(target=self._compare, daemon=True)
            self._thread.start()
        if self._thread:
            self._thread.join(seconds)
            if self._thread.is_alive():
                return False
            self._thread = None
            if self._fault and self._required:
                raise ValueError(f"{self._recording.name}: {self._fault}")
            if self._fault:
                warnings.warn(f"{self._recording.name}: {self._fault}", stacklevel=2)
        return True

    def _compare(self) -> None:
        checksum, digest = self._recording.checksum, hashlib.sha512()
        assert checksum
        try:
            with self._recording.open() as file:
                file.seek(checksum.first_byte)
                for done in range(0, checksum.size, _BYTES_A_READ):
                    digest.update(file.read(min(_BYTES_A_READ, checksum.size - done)))
        except Exception as fault:  # Each decompressor has its own.
            self._fault = f"the checksum cannot be verified: {fault}"
            return
        if digest.hexdigest() != checksum.sha512.lower():
            self._fault = "the data fails its checksum (core:sha512): it is cut short or changed"
