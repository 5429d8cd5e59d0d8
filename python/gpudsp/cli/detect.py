# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds FSK packets in INPUT by their codes, and lists them in order of arrival.

`sample` is where the first bit begins. `time_sigma` is in seconds; `snr` and `power` are in dB.
Give --threshold for short sync words.
"""

import argparse
import math
from fractions import Fraction
from pathlib import Path

from .. import fsk_receiver
from ..codes import bits_of, read_codes
from ..fsk import Detection
from ..samples import Array
from ..sinks import MessageSink
from . import options, plots
from .report import Report
from .stream import Stream

COLUMNS = {
    "code": "s",
    "sample": "13.3f",
    "time_seconds": "d",
    "time_fraction": ".9f",
    "time_sigma": ".1e",
    "score": ".3f",
    "polarity": "+d",
    "snr": "5.1f",
    "power": "5.1f",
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
    receiver = fsk_receiver(
        arguments.code or read_codes(arguments.codes),
        stream.sample_rate,
        arguments.bit_rate,
        arguments.deviation,
        arguments.offset,
        arguments.false_alarm_rate,
        arguments.threshold,
        **stream.block_options,
    )
    report = Report(arguments.json, COLUMNS)
    drawn: list[Detection] = []

    def add(detection: Detection) -> None:
        detection = _in_recording(detection, stream)
        report.add(detection)
        if arguments.plot:
            drawn.append(detection)

    sink = MessageSink(add)
    stream.graph.connect(stream.source, receiver)
    stream.graph.msg_connect(receiver, "detections", sink, "in")
    stream.run(receiver, sink)
    report.close()
    if arguments.plot:
        _draw(arguments.plot, drawn, stream, receiver.samples_read())


def _in_recording(detection: Detection, stream: Stream) -> Detection:
    """The block counts from --start; users count from the recording's first sample."""
    time = Fraction(detection["time_fraction"]) + stream.start / Fraction(stream.sample_rate)
    ordered = {field: detection[field] for field in COLUMNS} | detection
    return ordered | {
        "sample": detection["sample"] + stream.start,
        "time_seconds": detection["time_seconds"] + math.floor(time),
        "time_fraction": min(float(time % 1), math.nextafter(1, 0)),
    }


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
