# SPDX-License-Identifier: GPL-3.0-or-later
"""How `gpudsp batch` scales with CPU workers, on recordings that are in the page cache.

Every worker adds as many samples, so perfect scaling keeps the time the same. The clock runs from
the planning to the last record, on workers that have started.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..results import Record
from ..scene import add_fsk_packet
from .timing import Figure, Setup, random_samples

WORKERS = (1, 2, 4, 8, 16)
SAMPLE_RATE, BIT_RATE, DEVIATION, BITS, CODES = 8e6, 1e6, 380e3, 8192, 16
#: A recording repeats this many samples, which hold one packet and a tone.
PERIOD, PERIODS = 2**20, 64
ARRIVAL, TONE_FREQUENCY, TONE_LEVEL = 500000.25, 2e6, -30.0


class _Load(NamedTuple):
    name: str
    words: list[str]
    #: Periods that are read of each recording, and in a piece.
    periods: int
    piece: int
    recordings_a_worker: int
    is_right: Callable[[list[Record], int], bool]


def _write_recording(folder: Path) -> None:
    bits = np.random.default_rng(1).integers(0, 2, (CODES, BITS), np.uint8)
    lines = (f"tag{i} {np.packbits(code).tobytes().hex()}\n" for i, code in enumerate(bits))
    (folder / "codes.txt").write_text("".join(lines))
    x = random_samples(PERIOD, "cf32")
    turns = TONE_FREQUENCY / SAMPLE_RATE * np.arange(PERIOD)
    x += 10 ** (TONE_LEVEL / 20) * np.exp(2j * np.pi * turns)
    add_fsk_packet(x, bits[3], SAMPLE_RATE / BIT_RATE, DEVIATION / SAMPLE_RATE, ARRIVAL, 0.06)
    period = np.round(x.view(np.float32) * 2**15).astype("<i2").tobytes()
    with (folder / "0.ci16").open("wb") as file:
        file.writelines([period] * PERIODS)


def _recordings(folder: Path, count: int) -> list[str]:
    paths = [folder / f"{i}.ci16" for i in range(count)]
    for path in paths:
        if not path.exists():
            os.link(paths[0], path)
    return list(map(str, paths))


def _has_the_tone(peaks: list[Record], _: int) -> bool:
    return len(peaks) == 1 and bool(
        abs(peaks[0]["frequency"] - TONE_FREQUENCY) < 100
        and abs(peaks[0]["level"] - TONE_LEVEL) < 0.5
    )


def _has_each_packet_once(found: list[Record], periods: int) -> bool:
    return len(found) == periods and all(
        one["code"] == "tag3" and abs(one["sample"] - ARRIVAL - i * PERIOD) < 1
        for i, one in enumerate(found)
    )


def _loads(folder: Path) -> list[_Load]:
    search = ["detect", "--codes", str(folder / "codes.txt"), "--false-alarm-rate", "1e-9"]
    search += ["--bit-rate", str(BIT_RATE), "--deviation", str(DEVIATION)]
    return [
        _Load("spectrum 4096", ["spectrum", "--peaks", "1"], PERIODS, PERIODS, 6, _has_the_tone),
        _Load(f"detect {CODES} codes", search, PERIODS, PERIODS // 2, 1, _has_each_packet_once),
    ]


def _seconds(load: _Load, files: list[str], workers: Any) -> float:
    from ..cli import batch, options  # The commands import the benchmarks.

    parser = options.Parser()
    batch.add_arguments(parser)
    sizes = ["--count", str(load.periods * PERIOD), "--piece", str(load.piece * PERIOD)]
    arguments = parser.parse_args([*load.words, *files, "--rate", str(SAMPLE_RATE), *sizes])
    began = time.monotonic()
    with batch.State(Path(files[0]).with_name("state"), {}, restart=True) as state:
        entries = batch.entries_of(arguments, state)
        for entry in batch.settle_in_order(entries, workers, lambda: None):
            if entry.failure:
                raise RuntimeError(f"batch {load.name}: {entry.failure.message}")
            if not load.is_right(list(entry.records()), load.periods):
                raise RuntimeError(f"batch {load.name}: the timed output is wrong")
        return time.monotonic() - began


def by_workers(_: Setup) -> Iterator[Figure]:
    """Always on the CPU, with one thread for each worker's block."""
    from ..cli.batch.cluster import local_cluster

    alone: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_recording(folder)
        for count in (each for each in WORKERS if each <= len(os.sched_getaffinity(0))):
            where, began = f"{count} worker{'s' * (count > 1)}", time.monotonic()
            with local_cluster(["cpu"] * count) as workers:
                yield f"batch start-up of {where}", time.monotonic() - began, "s"
                for load in _loads(folder):
                    _seconds(load._replace(periods=2), _recordings(folder, 2 * count), workers)
                    files = _recordings(folder, count * load.recordings_a_worker)
                    rate = len(files) * load.periods * PERIOD / _seconds(load, files, workers)
                    yield f"batch {load.name} on {where}", rate / 1e6, "MS/s"
                    if count > 1:
                        yield (
                            f"batch {load.name} on {where}, speed-up",
                            rate / alone[load.name],
                            "x",
                        )
                    alone.setdefault(load.name, rate)
