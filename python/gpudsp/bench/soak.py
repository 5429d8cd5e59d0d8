# SPDX-License-Identifier: GPL-3.0-or-later
"""All jobs at once, for minutes, on radios that overflow: nothing may be lost, and nothing leak."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack

from gnuradio import gr

from .. import _engines
from .meters import gpu_memory_meter, host_memory
from .soak_jobs import Job, connect_jobs
from .timing import Figure, Setup

SECONDS = 300.0
READINGS = 20
#: MiB by which the last quarter of the run may exceed the second. The first is for warming up.
MOST_GROWTH = 16
#: For the jobs to finish what their buffers hold.
DRAINING_SECONDS = 300


def _raise_failures(jobs: list[Job]) -> None:
    failures = [
        f"{job.name}, after {job.block.samples_read()} samples: {job.block.error()}"
        for job in jobs
        if job.block.error()
    ]
    if failures:
        raise RuntimeError("soak: " + "; ".join(failures))


def _run(
    graph: gr.top_block, jobs: list[Job], meters: Mapping[str, Callable[[], int]], seconds: float
) -> dict[str, list[float]]:
    """Returns each meter's readings, in MiB."""
    readings: dict[str, list[float]] = {name: [] for name in meters}
    graph.start()
    began = time.monotonic()
    waiter = threading.Thread(target=graph.wait, daemon=True)
    try:
        for reading in range(1, READINGS + 1):
            while time.monotonic() < began + seconds * reading / READINGS:
                time.sleep(0.02)
                _raise_failures(jobs)
            for name, meter in meters.items():
                readings[name].append(meter() / 2**20)
    except BaseException:
        graph.stop()
        graph.wait()
        raise
    for job in jobs:
        job.radio.ending = True
    waiter.start()
    waiter.join(DRAINING_SECONDS)
    if waiter.is_alive():
        raise RuntimeError("soak: the flowgraph does not end")
    return readings


def _growth(readings: list[float]) -> float:
    quarter = len(readings) // 4
    early = statistics.median(readings[quarter : 2 * quarter])
    return statistics.median(readings[-quarter:]) - early


def soak(setup: Setup, seconds: float = SECONDS) -> Iterator[Figure]:
    """Gives its figures, and then raises RuntimeError with all that was wrong."""
    setup = setup._replace(backend=_engines.resolve_backend(setup.backend))
    graph = gr.top_block()
    jobs = connect_jobs(graph, setup)
    with ExitStack() as opened:
        meters: dict[str, Callable[[], int]] = {"host": host_memory}
        if setup.on_gpu:
            meters["GPU"] = opened.enter_context(gpu_memory_meter(setup.backend))
        readings = _run(graph, jobs, meters, seconds)

    faults = [f"{job.name}: {fault}" for job in jobs for fault in job.faults()]
    past = [job for job in jobs if job.block.samples_read() > 2**32]
    if setup.on_gpu and seconds >= SECONDS:
        faults += [
            f"{job.name}: under 2^32 samples" for job in jobs if job.fast and job not in past
        ]
    for job in jobs:
        yield from job.figures()
    yield "streams past 2^32 samples", len(past), f"of {len(jobs)}"
    yield "overflows", sum(len(job.radio.gaps) for job in jobs), ""
    yield "samples not accounted for", sum(job.unaccounted() for job in jobs), ""
    for name, values in readings.items():
        yield f"{name} memory at the end", values[-1], "MiB"
        yield f"{name} memory growth", _growth(values), "MiB"
        if _growth(values) > MOST_GROWTH:
            faults.append(f"{name} memory grew by {_growth(values):.0f} MiB")
    if faults:
        raise RuntimeError("soak: " + "; ".join(faults))
