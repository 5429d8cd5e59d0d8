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

from ...bench import recording
from ...bench.recording import PERIOD, has_each_packet_once, has_the_tone
from ...bench.timing import Figure, Setup, thread_counts
from ...results import Record
from ...sim.scene import SAMPLE_RATE
from .. import batch, options
from .cluster import local_cluster

WORKERS = thread_counts()
CODES, PERIODS = 16, 64


class _Load(NamedTuple):
    name: str
    words: list[str]
    #: Periods that are read of each recording, and in a piece.
    periods: int
    piece: int
    recordings_a_worker: int
    is_right: Callable[[list[Record], int], bool]


def _recordings(folder: Path, count: int) -> list[str]:
    paths = [folder / f"{i}.ci16" for i in range(count)]
    for path in paths:
        if not path.exists():
            os.link(paths[0], path)
    return list(map(str, paths))


def _loads(search: list[str]) -> list[_Load]:
    spectrum, detect = ["spectrum", "--peaks", "1"], ["detect", *search]
    return [
        _Load("spectrum 4096", spectrum, PERIODS, PERIODS, 6, has_the_tone),
        _Load(f"detect {CODES} codes", detect, PERIODS, PERIODS // 2, 1, has_each_packet_once),
    ]


def _seconds(load: _Load, files: list[str], workers: Any) -> float:
    parser = options.Parser()
    batch.add_arguments(parser)
    sizes = ["--count", str(load.periods * PERIOD), "--piece", str(load.piece * PERIOD)]
    arguments = parser.parse_args([*load.words, *files, "--rate", str(SAMPLE_RATE), *sizes])
    began = time.monotonic()
    with batch.State(Path(files[0]).with_name("state"), {}, {}, restart=True) as state:
        entries = batch.entries_of(arguments, state)
        for entry in batch.finished_in_order(entries, workers, lambda: None):
            if entry.failure:
                raise RuntimeError(f"batch {load.name}: {entry.failure.message}")
            if not load.is_right(list(entry.records()), load.periods):
                raise RuntimeError(f"batch {load.name}: the timed output is wrong")
        return time.monotonic() - began


def by_workers(_: Setup) -> Iterator[Figure]:
    """Always on the CPU, with one thread for each worker's block."""
    alone: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        search = recording.write(folder, PERIODS, CODES)[1]
        for count in WORKERS:
            where, began = f"{count} worker{'s' * (count > 1)}", time.monotonic()
            with local_cluster(["cpu"] * count) as workers:
                yield f"batch start-up of {where}", time.monotonic() - began, "s"
                for load in _loads(search):
                    _seconds(load._replace(periods=2), _recordings(folder, 2 * count), workers)
                    files = _recordings(folder, count * load.recordings_a_worker)
                    rate = len(files) * load.periods * PERIOD / _seconds(load, files, workers)
                    name = f"batch {load.name} on {where}"
                    yield name, rate / 1e6, "MS/s"
                    if count > 1:
                        yield f"{name}, speed-up", rate / alone[load.name], "x"
                    alone.setdefault(load.name, rate)
