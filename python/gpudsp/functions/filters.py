# SPDX-License-Identifier: GPL-3.0-or-later
"""FIR filters on arrays."""

from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, array_function, run_rows
from .libraries import gpu_of, library_of


@array_function(_engines.filter_engine)
def filtered(x: AnyArray, **settings: Any) -> AnyArray:
    """`x` with `offset` moved to 0 Hz, filtered, and decimated: len(x) // decimation complex64.

    The result is that of the block `fir_filter`.
    """
    taps, decimation = settings["taps"], settings["decimation"]
    if gpu_of(taps):
        taps = _engines.DeviceArray.borrow(library_of(taps).plain(taps)).to_numpy()
    settings["taps"] = library_of(taps).to_numpy(taps)
    needs = Needs(lambda: decimation, f"decimation {decimation}")
    rows = run_rows(_engines.filter_engine, [x], complex_planes=[0], needs=needs, **settings)[0]
    return rows.reshape((rows.shape[0],))
