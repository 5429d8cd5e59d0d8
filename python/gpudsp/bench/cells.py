# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the searches for UMTS and LTE cells and GPS satellites."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _engines
from ..samples import Array
from ..sim import cell_signals
from .timing import Figure, Setup, median_seconds, random_samples

UMTS_RATE, UMTS_FRAME = 7.68e6, 76800


def _in_noise(signal: Array, gain: float) -> Array:
    return np.asarray(random_samples(len(signal), "cf32") + gain * signal, np.complex64)


def umts_frame(setup: Setup) -> Iterator[Figure]:
    """One frame at 2 samples a chip, in the back end's memory, against all 512 codes at every lag.

    The time includes resampling, normalising, and bringing each code's peak to the host.
    """
    planted = {0: 11.0, 366: 3945.5, 511: 70000.25}
    pilots = [cell_signals.umts_pilot(id, UMTS_RATE, UMTS_FRAME, at) for id, at in planted.items()]
    frame = _engines.DeviceArray(_in_noise(np.sum(pilots, axis=0), 0.02), setup.backend)
    times, peaks = _engines.time_umts_frames(
        frame, UMTS_RATE, setup.threads, 16 if setup.on_gpu else 4
    )
    seconds = float(np.median(times[1:]))  # The first run warms up.
    found = {
        id: start * UMTS_FRAME for id, (start, squared) in enumerate(peaks) if squared > 0.05**2
    }
    if found.keys() != planted.keys() or any(abs(found[id] - planted[id]) > 1 for id in found):
        raise RuntimeError(f"umts search: the timed output has {found}, not {planted}")
    yield "umts search, 512 codes", seconds * 1e3, "ms a frame"


def whole_searches(setup: Setup) -> Iterator[Figure]:
    """Each search with its defaults, from samples in host memory to one cell, measured. In noise
    it also looks for a cell with I and Q swapped."""
    scenes = {
        "gps": (4e6, cell_signals.gps_signal(7, 4e6, 80000, 500, 1234), 0.03),
        "umts": (UMTS_RATE, cell_signals.umts_pilot(7, UMTS_RATE, UMTS_FRAME, 500), 0.05),
        "lte": (1.92e6, cell_signals.lte_signal(7, 1.92e6, 153600, 500), 0.2),
    }
    for system, (rate, signal, gain) in scenes.items():
        x = _in_noise(signal, gain)
        search = _engines.cell_search(system, rate, **setup._asdict())
        seconds = median_seconds(partial(search.time, x), 5 if setup.on_gpu else 1)
        if [(cell["id"], round(cell["sample"] / 4)) for cell in search.run(x)] != [(7, 125)]:
            raise RuntimeError(f"{system} search: the timed output is wrong")
        yield f"whole {system} search", seconds * 1e3, "ms"
        x = random_samples(len(signal), "cf32")
        seconds = median_seconds(partial(search.time, x), 5 if setup.on_gpu else 1)
        if search.run(x):
            raise RuntimeError(f"{system} search: the timed output has a cell in noise")
        yield f"whole {system} search in noise, over its length", seconds * rate / len(x), "times"
