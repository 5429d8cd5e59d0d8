# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes the CURVE keys with which stations serve their logs beyond loopback.

Each name gets a public key, NAME.ROLE.key, and a secret one, NAME.ROLE.key_secret. A station needs
its own secret key and its locators' public keys. A locator needs its own secret key and the
stations' public keys. No key is ever replaced.
"""

import argparse
import os
from pathlib import Path

from ..network.keys import LOCATOR, STATION, key_files, make_pair, require_curve
from ..results import Destinations
from . import options
from .report import Report

_COLUMNS = dict.fromkeys(("name", "role", "public_key", "secret_file"), "s")
_ADVICE = (
    "Give each machine its own .key_secret and the others' .key files in a folder, and name that "
    "with --keys."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for role, note in (STATION, "as in the site file"), (LOCATOR, "as you please"):
        parser.add_argument(
            f"--{role}s",
            nargs="+",
            action="extend",
            default=[],
            metavar="NAME",
            help=f"make keys for these {role}s, named {note}",
        )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("keys"),
        metavar="FOLDER",
        help="where they go (default: keys)",
    )
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    folder: Path = arguments.output
    owners = [(name, STATION) for name in arguments.stations]
    owners += [(name, LOCATOR) for name in arguments.locators]
    if not owners:
        raise ValueError("say whose keys to make, as in --stations hill mill --locators office")
    require_curve()
    paths = [key_files(folder, *owner) for owner in owners]
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, but keys are written into a folder")
    folder.mkdir(0o700, exist_ok=True)
    files = Destinations()
    for path in (path for pair in paths for path in pair):
        if os.path.lexists(path):
            raise ValueError(f"{path} exists, and no key is replaced; remove it to make a new one")
        files.result(path)
    report = Report(arguments.json, _COLUMNS)
    for owner, (public, secret) in zip(owners, paths, strict=True):
        key = make_pair(public, secret).public.decode()
        report.add(dict(zip(_COLUMNS, (*owner, key, str(secret)), strict=True)))
    report.footnote = _ADVICE
    report.close()
