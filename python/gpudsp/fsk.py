# SPDX-License-Identifier: GPL-3.0-or-later
"""FSK packets in arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _engines
from .samples import Array, as_samples

Detection = dict[str, Any]


def find_fsk_packets(
    x: npt.ArrayLike,
    codes: Mapping[str, npt.ArrayLike],
    sample_rate: float,
    bit_rate: float,
    deviation: float,
    offset: float = 0.0,
    false_alarm_rate: float = 1e-4,
    threshold: float | None = None,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
) -> list[Detection]:
    """One dictionary for each packet in `x`, in order of arrival.

    Its keys are code, sample, time_seconds, time_fraction, time_sigma, score, polarity, snr, power
    and frequency_offset. The arguments are those of the block `fsk_receiver`. The type of `x`
    tells its format: complex, float, int16 or int8, or [samples, 2] integers.
    """
    samples, format = as_samples(x, format)
    signal = sample_rate, bit_rate, deviation, offset
    search = _engines.FskSearch(
        codes, *signal, false_alarm_rate, threshold, format, backend, threads
    )
    detections: list[Detection] = search.run(samples)
    return detections


def add_fsk_packet(
    x: Array,
    bits: npt.ArrayLike,
    samples_per_bit: float,
    deviation: float,
    start: float,
    amplitude: complex = 1.0,
) -> None:
    """Adds to `x` a continuous-phase packet whose first bit begins at the sample `start`.

    `deviation` is in cycles a sample, and a negative one swaps the tones.
    """
    balance = np.concatenate([[0], np.cumsum(2.0 * np.asarray(bits) - 1)])
    edges = start + samples_per_bit * np.arange(len(balance))
    n = np.arange(max(int(np.ceil(start)), 0), min(int(np.ceil(edges[-1])), len(x)))
    turns = deviation * samples_per_bit * np.interp(n, edges, balance)
    x[n] += amplitude * np.exp(2j * np.pi * turns)
