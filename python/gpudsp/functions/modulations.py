# SPDX-License-Identifier: GPL-3.0-or-later
"""The signals in an array, and their modulations."""

import os
from pathlib import Path
from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, run_records

Signal = dict[str, Any]


def strongest_first(signals: list[Signal]) -> list[Signal]:
    return sorted(signals, key=lambda signal: -signal["power"])


def _classifier(_revision: tuple[int, ...], *settings: Any, **options: Any) -> Any:
    """`_revision` keeps a cached engine from outliving its model file."""
    return _engines.Classifier(*settings, **options)


def classify(
    x: AnyArray,
    sample_rate: float,
    backend: str = "auto",
    *,
    model: str | Path | None = None,
    fft_size: int = 256,
    segment: int = 1 << 20,
    format: str | None = None,
    threads: int = 1,
) -> list[Signal]:
    """One dictionary for each signal in `x`, the strongest first.

    Its keys are label, confidence, center_frequency (from the centre of `x`), bandwidth,
    symbol_rate (None without symbols), start, count, frequency_offset, power and snr.
    The arguments are those of the block `modulation_classifier`.
    """
    status = os.stat(model) if model else None
    revision = (status.st_ino, status.st_mtime_ns, status.st_size) if status else ()
    settings = revision, sample_rate, str(model or ""), fft_size, segment
    needs = Needs(lambda: 2 * fft_size, "twice fft_size")
    return strongest_first(
        run_records(
            _classifier,
            [x],
            *settings,
            needs=needs,
            format=format,
            backend=backend,
            threads=threads,
        )
    )
