# SPDX-License-Identifier: GPL-3.0-or-later
"""A long recording with known contents, for the benchmarks of commands."""

from itertools import repeat
from pathlib import Path

import numpy as np

from ..results import Record
from ..sim.scene import BIT_RATE, BITS, DEVIATION, SAMPLE_RATE, add_tag_packet
from ..text.codes import code_lines
from .timing import random_samples

#: The recording repeats this many samples, which hold one packet, a tone and weak BPSK.
PERIOD = 2**20
ARRIVAL, TONE_FREQUENCY, TONE_LEVEL = 500000.25, 2e6, -30.0
SYMBOL_RATE, BPSK_FREQUENCY = 250e3, -2.5e6


def write(folder: Path, periods: int, codes: int) -> tuple[Path, list[str]]:
    """The file of ci16, and the flags with which `detect` finds its packets."""
    random = np.random.default_rng(1)
    bits = random.integers(0, 2, (codes, BITS), np.uint8)
    lines = code_lines({f"tag{i}": code for i, code in enumerate(bits)})
    (folder / "codes.txt").write_bytes(b"".join(lines))
    x, phase = random_samples(PERIOD, "cf32"), 2j * np.pi / SAMPLE_RATE * np.arange(PERIOD)
    x += 10 ** (TONE_LEVEL / 20) * np.exp(phase * TONE_FREQUENCY)
    length = round(SAMPLE_RATE / SYMBOL_RATE)
    symbols = random.choice([-0.07, 0.07], PERIOD // length)
    x += symbols.repeat(length) * np.exp(phase * BPSK_FREQUENCY)
    add_tag_packet(x, bits[3], ARRIVAL, 0.06)
    period = np.round(x.view(np.float32) * 2**15).astype("<i2").tobytes()
    with (folder / "0.ci16").open("wb") as file:
        file.writelines(repeat(period, periods))
    search = ["--codes", str(folder / "codes.txt"), "--false-alarm-rate", "1e-9"]
    return folder / "0.ci16", [*search, "--bit-rate", str(BIT_RATE), "--deviation", str(DEVIATION)]


def has_the_symbol_rate(cycles: list[Record], _: int) -> bool:
    return any(abs(cycle["alpha"] - SYMBOL_RATE) < 1e3 for cycle in cycles)


def has_the_tone(peaks: list[Record], _: int) -> bool:
    return len(peaks) == 1 and bool(
        abs(peaks[0]["frequency"] - TONE_FREQUENCY) < 100
        and abs(peaks[0]["level"] - TONE_LEVEL) < 0.5
    )


def has_each_packet_once(found: list[Record], periods: int) -> bool:
    return len(found) == periods and all(
        one["code"] == "tag3" and abs(one["sample"] - ARRIVAL - i * PERIOD) < 1
        for i, one in enumerate(found)
    )
