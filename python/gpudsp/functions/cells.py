# SPDX-License-Identifier: GPL-3.0-or-later
"""GPS satellites, and UMTS and LTE cells, in arrays."""

import warnings
from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, array_function, run_records
from .unique_cells import InversionDetector, UniqueCells


@array_function(_engines.cell_search)
def find_cells(x: AnyArray, **settings: Any) -> list[dict[str, Any]]:
    """One dictionary for each satellite or cell in `x`, strongest first.

    All of `x` is searched, dwell after dwell. With an `interval`, a search begins that often, and
    the cells of each are listed. The keys are those of the blocks `gps_search`, `umts_search` and
    `lte_search`.
    """
    system, sample_rate = settings["system"], settings["sample_rate"]
    interval = settings["interval"]
    ids = None if settings["ids"] is None else list(settings["ids"])
    settings |= {"interval": interval or 0.0, "ids": ids}
    needs = Needs(lambda: int(_engines.shortest_dwell(system) * sample_rate), "the shortest dwell")
    found = run_records(_engines.cell_search, x, needs, **settings)
    unique, inversion = UniqueCells(), InversionDetector(system)
    samples_in_dwell = (settings["dwell"] or _engines.default_dwell(system)) * sample_rate
    for cell in found:
        unique.add(cell, cell["sample"] / samples_in_dwell)
        inversion.add(cell)
    if warning := inversion.warning():
        warnings.warn(warning, stacklevel=3)
    return unique.best() if interval is None else found
