# SPDX-License-Identifier: GPL-3.0-or-later
"""The measurements behind `gpudsp bench`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

from .. import _engines
from . import (
    accuracy,
    cells,
    chains,
    channels,
    correlator,
    cyclo,
    filters,
    finished_spectra,
    fsk,
    latency,
    monitor,
    soak,
    spectrum,
    spectrum_stream,
    templates,
    tracking,
    vdif,
    whole_jobs,
)
from .timing import Figure, Setup

__all__ = ["DEFAULT_SUITES", "SUITES", "Setup", "Suite", "beside_cupy"]


class Suite(NamedTuple):
    measure: Callable[[Setup], Iterator[Figure]]
    #: Draws the figures, by name, on a Matplotlib figure.
    draw: Callable[[Mapping[str, float], Any], None] | None = None


_LATENCY = latency.Latency()

SUITES = {
    "spectrum": Suite(spectrum.resident),
    "spectrum-modes": Suite(spectrum.modes),
    "observing": Suite(spectrum.observing),
    "finished-spectra": Suite(finished_spectra.measure),
    "spectrum-flowgraph": Suite(spectrum_stream.in_flowgraph),
    "spectrum-cpu": Suite(spectrum_stream.against_stock_blocks),
    "spectrum-response": Suite(spectrum_stream.response),
    "fx": Suite(correlator.resident),
    "fx-flowgraph": Suite(correlator.in_flowgraph),
    "fam": Suite(cyclo.resident),
    "fam-long": Suite(cyclo.long_windows),
    "fam-flowgraph": Suite(cyclo.in_flowgraph),
    "fam-region": Suite(cyclo.regions),
    "fam-batch": Suite(cyclo.batches),
    "fam-energy": Suite(cyclo.energy),
    "cyclo-threads": Suite(cyclo.by_threads),
    "ssca": Suite(cyclo.strips),
    "filter": Suite(filters.against_stock_block),
    "filter-resident": Suite(filters.resident),
    "channelizer": Suite(channels.against_stock_block),
    "channelizer-resident": Suite(channels.resident),
    "search": Suite(fsk.resident),
    "templates": Suite(templates.measure),
    "umts": Suite(cells.umts_frame),
    "cells": Suite(cells.whole_searches),
    "latency": Suite(_LATENCY.measure, draw=_LATENCY.draw),
    "accuracy": Suite(accuracy.measure, draw=accuracy.draw),
    "search-codes": Suite(fsk.by_code_count),
    "search-threads": Suite(fsk.by_threads),
    "files": Suite(whole_jobs.files),
    "vdif": Suite(vdif.measure),
    "arrays": Suite(whole_jobs.arrays),
    "chains": Suite(chains.measure),
    "monitor": Suite(monitor.measure),
    "tracking": Suite(tracking.looks),
    "soak": Suite(soak.soak),
}
#: What runs when no suite is named.
DEFAULT_SUITES = ("spectrum", "fam", "search", "umts")


def beside_cupy(figures: Iterable[Figure], setup: Setup) -> Iterator[Figure]:
    """On a GPU, and if CuPy is installed, each figure that has a baseline is followed by it."""
    if not setup.on_gpu or not find_spec("cupy"):
        yield from figures
        return
    from . import baselines

    gpu = int(_engines.resolve_backend(setup.backend).removeprefix("cuda:"))
    for name, value, unit in figures:
        yield name, value, unit
        if name in baselines.PEERS:
            peer = baselines.measure(name, gpu)
            yield f"{name}, CuPy", peer, unit
            yield (
                f"{name}, over CuPy",
                value / peer if unit != "ms a frame" else peer / value,
                "times",
            )
