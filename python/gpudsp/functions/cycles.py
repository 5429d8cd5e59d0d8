# SPDX-License-Identifier: GPL-3.0-or-later
"""Significant cycle frequencies of arrays."""

from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, array_function, run_records


@array_function(_engines.cycle_search, averages=None)
def find_cycles(x: AnyArray, **settings: Any) -> list[dict[str, Any]]:
    """One dictionary for each significant cycle frequency of `x`, strongest first.

    Its keys are alpha, strength, margin, sample, count, time_seconds and time_fraction. Without
    `averages`, all of `x` is one report.
    """
    if settings["averages"] is None:
        settings["averages"] = _engines.MOST_CYCLE_AVERAGES
    needs = Needs(lambda: settings["window_size"], "window_size")
    return run_records(_engines.cycle_search, [x], needs=needs, **settings)
