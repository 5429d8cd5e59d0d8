# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a scene with known truth: a tone, a BPSK carrier and four FSK tags in noise.

Prints what is in it, and writes the tags' codes beside it, with the extension .codes.
"""

import argparse

import numpy as np

from ..files import replacing
from ..samples import FORMATS, encode, is_complex
from ..scene import Scene
from . import options
from .report import Report

_FORMATS = [format for format in FORMATS if is_complex(format)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=options.writable, required=True, metavar="FILE")
    parser.add_argument("--format", choices=_FORMATS, help="default: by the extension of FILE")
    parser.add_argument("--rate", type=options.positive, default=8e6, metavar="HZ")
    parser.add_argument("--count", type=options.count, default=2_000_000, metavar="N")
    parser.add_argument("--seed", type=options.whole, default=1)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output
    format = arguments.format or path.suffix[1:]
    if format not in _FORMATS:
        raise ValueError(f"{path}: end the name in .{', .'.join(_FORMATS)}, or give --format")
    scene = Scene(arguments.rate, arguments.count, arguments.seed)
    with replacing(path) as samples, replacing(path.with_suffix(".codes")) as codes:
        for piece in scene.pieces():
            samples.write(encode(piece, format).tobytes())
        for name, bits in scene.codes().items():
            codes.write(f"{name} {np.packbits(bits).tobytes().hex()}\n".encode())
    columns = {
        "signal": "s",
        "frequency": ".0f",
        "level": ".1f",
        "symbol_rate": ".0f",
        "code": "s",
        "sample": "12.3f",
    }
    report = Report(arguments.json, columns)
    for record in scene.truth():
        report.add(record)
