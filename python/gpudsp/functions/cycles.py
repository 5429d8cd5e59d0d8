# SPDX-License-Identifier: GPL-3.0-or-later
"""Significant cycle frequencies of arrays."""

from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, run_records


def find_cycles(
    x: AnyArray,
    sample_rate: float = 1.0,
    window_size: int = 16384,
    averages: int | None = None,
    conjugate: bool = False,
    false_alarm_rate: float = 1e-3,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> list[dict[str, Any]]:
    """One dictionary for each significant cycle frequency of `x`, strongest first.

    Its keys are alpha, strength, margin, sample, count, time_seconds and time_fraction. The
    arguments are those of the block `cycle_detector`; without `averages`, all of `x` is one report.
    """
    settings = sample_rate, window_size, averages, conjugate, false_alarm_rate
    return run_records(
        _engines.CycleSearch,
        [x],
        *settings,
        needs=Needs(lambda: window_size, "window_size"),
        format=format,
        backend=backend,
        threads=threads,
    )
