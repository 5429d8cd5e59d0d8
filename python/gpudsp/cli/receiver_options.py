# SPDX-License-Identifier: GPL-3.0-or-later
"""What the commands that search for codes share: their flags, and the fields of a detection."""

import argparse
from pathlib import Path
from typing import Any

from .._blocks import fsk_receiver
from ..functions.fsk import Template, cut_template
from ..recordings import checksums, open_recording
from ..recordings.readers import read_samples
from ..results import Record
from ..samples import Array
from ..text.codes import bits_of, read_codes
from ..text.decoding import errors_about
from . import options
from .options import BlockFlags, flag
from .output import Field, add_publish
from .stream import Stream

FIELDS = {
    "code": Field("", "s"),
    "sample": Field("", "13.3f"),
    "time_seconds": Field("s", "d"),
    "time_fraction": Field("s", ".9f"),
    "time_sigma": Field("s", ".1e"),
    "score": Field("", ".3f"),
    "polarity": Field("", "+d"),
    "snr": Field("dB", "5.1f"),
    "power": Field("dBFS", "5.1f"),
    "frequency_offset": Field("Hz"),
    "bit_rate_error": Field("ppm", ".1f"),
    "middle_shift": Field("s", ".1e"),
    "middle_sigma": Field("s", ".1e"),
}
MOST_TEMPLATE_SAMPLES = 2**24

SIGNAL_FLAGS = BlockFlags(
    fsk_receiver,
    modulation=flag(),
    bit_rate=flag(options.positive, "B", default=None, required=True),
    deviation=flag(options.positive, "HZ"),
    bt=flag(options.positive),
    offset=flag(options.number, "HZ"),
)
SEARCH_FLAGS = BlockFlags(fsk_receiver, max_offset=flag(options.number, "HZ"), refine=flag())
CRITERION_FLAGS = BlockFlags(
    fsk_receiver,
    false_alarm_rate=flag(options.positive, "RATE"),
    threshold=flag(options.positive, "R"),
)


@options.argument_type
def _code(text: str) -> dict[str, Array]:
    name = text.strip().lower().removeprefix("0x")
    return {name if len(name) <= 32 else name[:29] + "...": bits_of(text)}


def add_receiver(parser: argparse.ArgumentParser) -> None:
    add_publish(parser)
    codes = parser.add_mutually_exclusive_group()
    codes.add_argument(
        "--code", type=_code, metavar="HEX", help="most significant bit first; 0b for binary"
    )
    codes.add_argument("--codes", metavar="FILE", help="one `name hex` a line")
    parser.add_argument(
        "--template",
        action="append",
        default=[],
        metavar="FILE",
        help="a recording of one strong packet, as a code named after the file; may be repeated",
    )
    SIGNAL_FLAGS.add_to(parser)
    parser.add_argument(
        "--other-offset",
        type=options.number,
        action="append",
        default=[],
        metavar="HZ",
        help="a further carrier to search; may be repeated",
    )
    SEARCH_FLAGS.add_to(parser)
    CRITERION_FLAGS.add_to(parser.add_mutually_exclusive_group())


def receiver_arguments(arguments: argparse.Namespace, stream: Stream) -> dict[str, Any]:
    """The keyword arguments of `fsk_receiver` that the flags give."""
    if arguments.modulation == "fsk" and arguments.deviation is None:
        raise ValueError("--deviation is required for FSK")
    signal = {"sample_rate": stream.sample_rate, **SIGNAL_FLAGS.settings(arguments)}
    codes: dict[str, Any] = read_codes(arguments.codes) if arguments.codes else arguments.code or {}
    for path in map(Path, arguments.template):
        if path.stem in codes:
            raise ValueError(f'{path}: the name "{path.stem}" is used twice')
        codes[path.stem] = _read_template(path, arguments.format, signal)
    if not codes:
        raise ValueError("one of --code, --codes and --template is required")
    return {
        **signal,
        **stream.block_options,
        **SEARCH_FLAGS.settings(arguments),
        **CRITERION_FLAGS.settings(arguments),
        "codes": codes,
        "offset": [arguments.offset, *arguments.other_offset],
    }


def annotation_of(detection: Record, receiver: dict[str, Any]) -> dict[str, Any]:
    """The SigMF annotation of a packet that was found with these `receiver_arguments`."""
    code = receiver["codes"][detection["code"]]
    bits = code.bits if isinstance(code, Template) else code
    return {
        "core:sample_start": max(round(detection["sample"]), 0),
        "core:sample_count": int(len(bits) * receiver["sample_rate"] / receiver["bit_rate"]),
        "core:label": detection["code"],
    }


def _read_template(path: Path, format: str | None, signal: dict[str, Any]) -> Template:
    recording = open_recording(path, format)
    if recording.samples is None or recording.samples > MOST_TEMPLATE_SAMPLES:
        raise ValueError(f"{path}: a template must be a file of at most 2^24 samples")
    if abs((recording.sample_rate or signal["sample_rate"]) / signal["sample_rate"] - 1) > 1e-4:
        raise ValueError(
            f"{path}: its sample rate is {recording.sample_rate:g} Hz, "
            f"but the input's is {signal['sample_rate']:g} Hz"
        )
    if len(recording.segments) > 1:
        raise ValueError(f"{path}: a template must have no gap and no retune")
    checksums.verify(recording)
    samples = read_samples(recording, recording.segments[0], 0, recording.samples)
    with errors_about(path):
        return cut_template(samples, format=recording.format, **signal)
