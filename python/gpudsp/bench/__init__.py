# SPDX-License-Identifier: GPL-3.0-or-later
"""The measurements behind `gpudsp bench`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from . import (
    accuracy,
    cells,
    cyclo,
    filters,
    fsk,
    latency,
    soak,
    spectrum,
    spectrum_stream,
    templates,
    tracking,
    whole_jobs,
)
from .timing import Figure, Setup

__all__ = ["SUITES", "Setup", "Suite"]


class Suite(NamedTuple):
    measure: Callable[[Setup], Iterator[Figure]]
    by_default: bool = True
    #: Draws the figures, by name, on a Matplotlib figure.
    draw: Callable[[Mapping[str, float], Any], None] | None = None


_LATENCY = latency.Latency()

SUITES = {
    "spectrum": Suite(spectrum.resident),
    "spectrum-flowgraph": Suite(spectrum_stream.in_flowgraph, by_default=False),
    "spectrum-cpu": Suite(spectrum_stream.against_stock_blocks, by_default=False),
    "spectrum-response": Suite(spectrum_stream.response, by_default=False),
    "fam": Suite(cyclo.resident),
    "fam-flowgraph": Suite(cyclo.in_flowgraph, by_default=False),
    "fam-region": Suite(cyclo.regions, by_default=False),
    "fam-batch": Suite(cyclo.batches, by_default=False),
    "fam-energy": Suite(cyclo.energy, by_default=False),
    "cyclo-threads": Suite(cyclo.by_threads, by_default=False),
    "ssca": Suite(cyclo.strips, by_default=False),
    "filter": Suite(filters.against_stock_block, by_default=False),
    "filter-resident": Suite(filters.resident, by_default=False),
    "search": Suite(fsk.resident),
    "templates": Suite(templates.measure, by_default=False),
    "umts": Suite(cells.umts_frame),
    "cells": Suite(cells.whole_searches, by_default=False),
    "latency": Suite(_LATENCY.measure, by_default=False, draw=_LATENCY.draw),
    "accuracy": Suite(accuracy.measure, by_default=False, draw=accuracy.draw),
    "search-codes": Suite(fsk.by_code_count, by_default=False),
    "search-threads": Suite(fsk.by_threads, by_default=False),
    "files": Suite(whole_jobs.files, by_default=False),
    "arrays": Suite(whole_jobs.arrays, by_default=False),
    "tracking": Suite(tracking.looks, by_default=False),
    "soak": Suite(soak.soak, by_default=False),
}
