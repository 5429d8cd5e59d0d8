# SPDX-License-Identifier: GPL-3.0-or-later
"""A folder of CURVE keys, in ZeroMQ's certificate format.

A file's name says whose key it is and in which role, so that a station's key, which lies in the
field, never lets its finder read another station.
"""

import os
import struct
import unicodedata
from pathlib import Path
from typing import NamedTuple

from ..results.destinations import writing
from ..results.files import private_files
from .notices import notify

STATION, LOCATOR = "station", "locator"
_PUBLIC, _SECRET = "key", "key_secret"
_LARGEST_FILE = 4096


class KeyPair(NamedTuple):
    """Each is 40 characters of Z85."""

    public: bytes
    secret: bytes


def key_files(folder: Path, name: str, role: str) -> tuple[Path, Path]:
    """The public key's and the secret key's."""
    if not name or not name.isprintable() or "/" in name:
        raise ValueError(f"{name!a} cannot be the name of a key")
    stem = f"{unicodedata.normalize('NFC', name)}.{role}"
    return folder / f"{stem}.{_PUBLIC}", folder / f"{stem}.{_SECRET}"


def require_curve() -> None:
    try:
        import zmq
    except ImportError:
        raise ValueError("keys need the Python package pyzmq (python3-zmq)") from None
    if not zmq.has("curve"):
        raise ValueError("keys need a ZeroMQ that was built with CURVE")


def make_pair(public_file: Path, secret_file: Path) -> KeyPair:
    import zmq

    pair = KeyPair(*zmq.curve_keypair())
    public = b'curve\n    public-key = "%s"\n' % pair.public
    with private_files(), writing(secret_file, live=True) as file:
        file.write(b"# A secret key of gpudsp. Only its owner's machine needs it.\n" + public)
        file.write(b'    secret-key = "%s"\n' % pair.secret)
    with writing(public_file, live=True) as file:
        file.write(b"# A public key of gpudsp.\n" + public)
    return pair


def _read(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate
    from zmq.utils import z85

    try:
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            public, secret = load_certificate(path)
            keys = [public, secret or public]
            if all(len(key) == 40 and set(key) <= set(z85.Z85CHARS) for key in keys):
                for key in keys:
                    z85.decode(key)
                return public, secret
    except (ValueError, IndexError, struct.error):
        pass
    raise ValueError(f"{path} is damaged, or is not a key of `gpudsp keys`")


def _read_pair(path: Path) -> KeyPair:
    import zmq

    public, secret = _read(path)
    if not secret or zmq.curve_public(secret) != public:
        raise ValueError(f"{path} is damaged, or holds no secret key")
    if path.stat().st_mode & 0o004:
        notify(f"every user may read the secret key {path}; run chmod 600 on it")
    return KeyPair(public, secret)


class Keys:
    """One machine's own secret key, and the public keys of those that it talks to."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        require_curve()
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise ValueError(f"{folder} is not a folder of keys; `gpudsp keys` makes one")
        os.listdir(self.folder)  # Unlike glob(), this says if it may not be read.
        self._damaged: set[Path] = set()
        self._locator_pair: KeyPair | None = None

    def station_pair(self, station: str) -> KeyPair:
        path = key_files(self.folder, station, STATION)[1]
        if not path.exists():
            raise ValueError(
                f"{self.folder} lacks the station's secret key {path.name}; copy it there, or "
                "make it with `gpudsp keys --stations`"
            )
        return _read_pair(path)

    def locator_pair(self) -> KeyPair:
        if self._locator_pair is None:
            paths = self._all(LOCATOR, _SECRET)
            if not paths:
                raise ValueError(
                    f"{self.folder} lacks the locator's secret key NAME.{LOCATOR}.{_SECRET}; copy "
                    "it there, or make it with `gpudsp keys --locators`"
                )
            if len(paths) > 1:
                raise ValueError(
                    f"{self.folder} has the secret keys of {len(paths)} locators; move all but "
                    "this one's to their own machines"
                )
            self._locator_pair = _read_pair(paths[0])
        return self._locator_pair

    def station_file(self, station: str) -> Path:
        return key_files(self.folder, station, STATION)[0]

    def station_key(self, station: str) -> bytes:
        path = self.station_file(station)
        if not path.exists():
            raise ValueError(f"{self.folder} lacks the station's public key {path.name}")
        return _read(path)[0]

    def locator_keys(self) -> set[bytes]:
        """As the folder is now. A file that is unusable is named once, and admits nobody."""
        found, damaged = set(), set()
        for path in self._all(LOCATOR, _PUBLIC):
            try:
                found.add(_read(path)[0])
            except (ValueError, OSError) as fault:
                damaged.add(path)
                if path not in self._damaged:
                    notify(str(fault))
        self._damaged = damaged
        return found

    def _all(self, role: str, kind: str) -> list[Path]:
        return sorted(self.folder.glob(f"*.{role}.{kind}"))
