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

__all__ = ["DEFAULT_SUITES", "SUITES", "Setup", "Suite"]


class Suite(NamedTuple):
    measure: Callable[[Setup], Iterator[Figure]]
    #: Draws the figures, by name, on a Matplotlib figure.
    draw: Callable[[Mapping[str, float], Any], None] | None = None


_LATENCY = latency.Latency()

SUITES = {
    "spectrum": Suite(spectrum.resident),
    "spectrum-flowgraph": Suite(spectrum_stream.in_flowgraph),
    "spectrum-cpu": Suite(spectrum_stream.against_stock_blocks),
    "spectrum-response": Suite(spectrum_stream.response),
    "fam": Suite(cyclo.resident),
    "fam-flowgraph": Suite(cyclo.in_flowgraph),
    "fam-region": Suite(cyclo.regions),
    "fam-batch": Suite(cyclo.batches),
    "fam-energy": Suite(cyclo.energy),
    "cyclo-threads": Suite(cyclo.by_threads),
    "ssca": Suite(cyclo.strips),
    "filter": Suite(filters.against_stock_block),
    "filter-resident": Suite(filters.resident),
    "search": Suite(fsk.resident),
    "templates": Suite(templates.measure),
    "umts": Suite(cells.umts_frame),
    "cells": Suite(cells.whole_searches),
    "latency": Suite(_LATENCY.measure, draw=_LATENCY.draw),
    "accuracy": Suite(accuracy.measure, draw=accuracy.draw),
    "search-codes": Suite(fsk.by_code_count),
    "search-threads": Suite(fsk.by_threads),
    "files": Suite(whole_jobs.files),
    "arrays": Suite(whole_jobs.arrays),
    "tracking": Suite(tracking.looks),
    "soak": Suite(soak.soak),
}
#: What runs when no suite is named.
DEFAULT_SUITES = ("spectrum", "fam", "search", "umts")
