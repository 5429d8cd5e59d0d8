# SPDX-License-Identifier: GPL-3.0-or-later
"""FIR filters on arrays."""

from .. import _engines
from .arrays import AnyArray, Needs, run_rows
from .libraries import gpu_of, library_of


def filtered(
    x: AnyArray,
    taps: AnyArray,
    decimation: int = 1,
    offset: float = 0.0,
    sample_rate: float = 1.0,
    backend: str = "auto",
    *,
    method: str = "auto",
    format: str | None = None,
    threads: int = 1,
) -> AnyArray:
    """`x` with `offset` moved to 0 Hz, filtered, and decimated: len(x) // decimation complex64.

    The arguments and the result are those of the block `fir_filter`.
    """
    if gpu_of(taps):
        taps = _engines.DeviceArray.borrow(library_of(taps).plain(taps)).to_numpy()
    rows = run_rows(
        _engines.filter_engine,
        [x],
        *(library_of(taps).to_numpy(taps), decimation, offset, sample_rate, method),
        complex_planes=[0],
        needs=Needs(lambda: decimation, f"decimation {decimation}"),
        format=format,
        backend=backend,
        threads=threads,
    )[0]
    return rows.reshape((rows.shape[0],))
