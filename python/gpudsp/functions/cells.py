# SPDX-License-Identifier: GPL-3.0-or-later
"""GPS satellites, and UMTS and LTE cells, in arrays."""

import warnings
from collections.abc import Iterable
from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, run_records
from .sightings import Inversion, Sightings


def find_cells(
    x: AnyArray,
    system: str,
    sample_rate: float,
    offset: float = 0.0,
    max_offset: float | None = None,
    dwell: float | None = None,
    interval: float | None = None,
    ids: Iterable[int] | None = None,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> list[dict[str, Any]]:
    """One dictionary for each satellite or cell in `x`, strongest first.

    All of `x` is searched, dwell after dwell. With an `interval`, a search begins that often, and
    the cells of each are listed. `system` is gps, umts or lte. The other arguments, and the keys,
    are those of the blocks `gps_search`, `umts_search` and `lte_search`.
    """
    wanted = None if ids is None else list(ids)
    settings = system, sample_rate, offset, max_offset, dwell, interval or 0.0, wanted
    needs = Needs(lambda: int(_engines.shortest_dwell(system) * sample_rate), "the shortest dwell")
    found = run_records(
        _engines.CellSearch,
        [x],
        *settings,
        needs=needs,
        format=format,
        backend=backend,
        threads=threads,
    )
    sightings, inversion = Sightings(), Inversion(system)
    samples_in_dwell = (dwell or _engines.default_dwell(system)) * sample_rate
    for cell in found:
        sightings.add(cell, cell["sample"] / samples_in_dwell)
        inversion.add(cell)
    if warning := inversion.warning():
        warnings.warn(warning, stacklevel=2)
    return sightings.best() if interval is None else found
