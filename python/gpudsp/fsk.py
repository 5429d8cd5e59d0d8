# SPDX-License-Identifier: GPL-3.0-or-later
"""FSK packets in arrays."""

from collections.abc import Mapping
from typing import Any

import numpy.typing as npt

from . import _engines
from .arrays import AnyArray, run_records

Detection = dict[str, Any]


def find_fsk_packets(
    x: AnyArray,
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
    settings = codes, sample_rate, bit_rate, deviation, offset, false_alarm_rate, threshold
    return run_records(
        _engines.FskSearch, [x], *settings, format=format, backend=backend, threads=threads
    )
