# SPDX-License-Identifier: GPL-3.0-or-later
"""Packets of known codes in arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .. import _engines
from ..samples import Array, as_samples
from .arrays import AnyArray, Needs, run_records
from .libraries import library_of

Detection = dict[str, Any]


class Template(NamedTuple):
    """A code as it was recorded. It stands wherever a code's bits do."""

    bits: Array
    #: At baseband, from the start of the first bit.
    waveform: Array


Codes = Mapping[str, npt.ArrayLike | Template]


def cut_template(
    x: AnyArray,
    sample_rate: float,
    bit_rate: float,
    deviation: float | None = None,
    offset: float = 0.0,
    *,
    format: str | None = None,
    modulation: str = "fsk",
    bt: float | None = None,
) -> Template:
    """The one strong packet in `x`, as a code for a receiver at the same sample rate."""
    samples, format = as_samples(library_of(x).to_numpy(x), format)
    signal = sample_rate, bit_rate, deviation, offset, format, modulation, bt
    return Template(*_engines.cut_template(samples, *signal))


def bits_in(code: npt.ArrayLike | Template) -> int:
    return int(np.size(code.bits if isinstance(code, Template) else code))


def find_fsk_packets(
    x: AnyArray,
    codes: Codes,
    sample_rate: float,
    bit_rate: float,
    deviation: float | None = None,
    offset: float | Sequence[float] = 0.0,
    false_alarm_rate: float = 1e-4,
    threshold: float | None = None,
    backend: str = "auto",
    *,
    format: str | None = None,
    threads: int = 1,
    modulation: str = "fsk",
    bt: float | None = None,
    refine: str = "plain",
    max_offset: float | None = None,
) -> list[Detection]:
    """One dictionary for each packet in `x`, in order of arrival.

    Its keys are code, sample, time_seconds, time_fraction, time_sigma, score, polarity, snr, power
    and frequency_offset. The arguments are those of the block `fsk_receiver`. The type of `x`
    tells its format: complex, float, int16 or int8, or [samples, 2] integers.
    """
    settings = codes, sample_rate, bit_rate, deviation, offset, false_alarm_rate, threshold
    return run_records(
        _engines.FskSearch,
        [x],
        *settings,
        needs=Needs(
            lambda: min(map(bits_in, codes.values())) * sample_rate // bit_rate, "a packet"
        ),
        format=format,
        backend=backend,
        threads=threads,
        modulation=modulation,
        bt=bt,
        refine=refine,
        max_offset=max_offset,
    )
