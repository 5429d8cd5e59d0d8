# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds FSK packets in INPUT by their codes, and lists them in order of arrival.

`sample` is where the first bit begins. `time_sigma` is in seconds; `snr` and `power` are in dB.
Give --threshold for short sync words.
"""

import argparse
from pathlib import Path
from typing import Any

from .. import fsk_receiver
from ..codes import bits_of, read_codes
from ..fsk import Detection
from ..results import Record
from ..samples import Array
from . import options, plots
from .output import Field, open_output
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
}
MOST_IN_LEGEND = 10


def _code(text: str) -> dict[str, Array]:
    name = text.strip().lower().removeprefix("0x")
    try:
        return {name if len(name) <= 32 else name[:29] + "...": bits_of(text)}
    except ValueError as fault:
        raise argparse.ArgumentTypeError(str(fault)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_analysis(parser)
    codes = parser.add_mutually_exclusive_group(required=True)
    codes.add_argument("--code", type=_code, metavar="HEX", help="most significant bit first")
    codes.add_argument("--codes", metavar="FILE", help="one `name hex` a line")
    parser.add_argument("--modulation", choices=["fsk"], default="fsk")
    parser.add_argument("--bit-rate", type=options.positive, required=True, metavar="B")
    parser.add_argument(
        "--deviation",
        type=options.positive,
        required=True,
        metavar="HZ",
        help="from the carrier to each tone",
    )
    parser.add_argument(
        "--offset",
        type=options.number,
        default=0.0,
        metavar="HZ",
        help="from the recording's centre to the carrier",
    )
    criterion = parser.add_mutually_exclusive_group()
    criterion.add_argument(
        "--false-alarm-rate",
        type=options.positive,
        default=1e-4,
        metavar="RATE",
        help="per code and second (default 1e-4)",
    )
    criterion.add_argument(
        "--threshold", type=options.positive, metavar="R", help="least correlation coefficient"
    )


def run(arguments: argparse.Namespace) -> None:
    stream = Stream(arguments)
    codes = arguments.code or read_codes(arguments.codes)
    receiver = fsk_receiver(
        codes,
        stream.sample_rate,
        arguments.bit_rate,
        arguments.deviation,
        arguments.offset,
        arguments.false_alarm_rate,
        arguments.threshold,
        **stream.block_options,
    )
    drawn: list[Detection] = []

    def annotate(detection: Record) -> dict[str, Any]:
        samples_per_bit = stream.sample_rate / arguments.bit_rate
        return {
            "core:sample_start": max(round(detection["sample"]), 0),
            "core:sample_count": int(len(codes[detection["code"]]) * samples_per_bit),
            "core:label": detection["code"],
        }

    with open_output(arguments, stream, FIELDS, annotate=annotate) as output:

        def add(found: Detection) -> None:
            detection = {field: found[field] for field in FIELDS}
            detection["sample"] += stream.start  # The block counts from --start.
            output.add(detection)
            if arguments.plot:
                drawn.append(detection)

        sink = stream.listen(receiver, "detections", add)
        stream.run(receiver, sink)
    if arguments.plot:
        _draw(arguments.plot, drawn, stream, receiver.samples_read())


def _draw(path: Path, detections: list[Detection], stream: Stream, samples: int) -> None:
    by_code: dict[str, list[Detection]] = {}
    for detection in detections:
        by_code.setdefault(detection["code"], []).append(detection)
    with plots.figure(path) as figure:
        upper, lower = figure.subplots(2, sharex=True)
        for code, packets in by_code.items():
            seconds = [packet["sample"] / stream.sample_rate for packet in packets]
            label = code.replace("$", r"\$")
            upper.plot(seconds, [packet["snr"] for packet in packets], "o", label=label)
            lower.plot(seconds, [packet["score"] for packet in packets], "o")
        upper.set(title=f"{stream.name}: {len(detections)} found", ylabel="SNR (dB)")
        span = stream.start / stream.sample_rate, (stream.start + samples) / stream.sample_rate
        lower.set(xlabel="Time (s)", ylabel="Score", xlim=span, ylim=(0, 1.05))
        for axes in upper, lower:
            axes.grid(alpha=0.3)
        if 0 < len(by_code) <= MOST_IN_LEGEND:
            upper.legend(loc="upper left", bbox_to_anchor=(1, 1))
