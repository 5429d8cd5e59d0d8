# SPDX-License-Identifier: GPL-3.0-or-later
"""Speed of the template correlator, and of the coherent search for BPSK codes on it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _engines
from .timing import Figure, Setup, median_seconds, random_samples

LENGTH = 4096


def _template_rate(setup: Setup, templates: int, frequencies: int) -> float:
    """MS/s from samples in the back end's memory to peaks on the host."""
    count = (1 << 24) if setup.on_gpu else (1 << 26) // max(templates * frequencies, 32)
    values = random_samples(templates * LENGTH, "cf32", 2).reshape(templates, LENGTH)
    x, start = random_samples(count, "cf32"), count - LENGTH - 7
    x[start : start + LENGTH] += 0.2 * values[-1]
    reach = frequencies // 2 * 1e6 / (2 * LENGTH)
    search = _engines.template_search(values, 1e6, max_offset=reach, **setup._asdict())
    samples = _engines.DeviceArray(x, setup.backend)
    seconds = median_seconds(partial(search.time, samples), 3)
    found = [(one["template"], one["sample"]) for one in search.run(samples)]
    if (str(templates - 1), start) not in found or len(found) > 4:
        raise RuntimeError(f"template search: the timed output is wrong: {found[:5]}")
    return count / seconds / 1e6


def _psk_rate(setup: Setup) -> float:
    """MS/s from host memory, for an 8192-bit code at 1 Mb/s in 8 MS/s, within 1 kHz."""
    bits = np.random.default_rng(1).integers(0, 2, 8192)
    x = random_samples(1 << 22, "cf32")
    x[70000 : 70000 + 8 * len(bits)] += 0.02 * np.repeat(2 * bits - 1, 8)
    search = _engines.fsk_search(
        {"tag": bits}, 8e6, 1e6, 0.0, modulation="psk", max_offset=1e3, **setup._asdict()
    )
    seconds = median_seconds(partial(search.time, x), 3)
    if [round(one["sample"] / 10) for one in search.run(x)] != [7000]:
        raise RuntimeError("psk search: the timed output is wrong")
    return len(x) / seconds / 1e6


def measure(setup: Setup) -> Iterator[Figure]:
    for templates, frequencies in (1, 1), (32, 41):
        name = f"{templates} templates of {LENGTH} at {frequencies} frequencies"
        yield name, _template_rate(setup, templates, frequencies), "MS/s"
    yield "coherent psk search, 1 code within 1 kHz", _psk_rate(setup), "MS/s"
