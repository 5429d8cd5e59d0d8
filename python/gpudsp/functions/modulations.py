# SPDX-License-Identifier: GPL-3.0-or-later
"""The signals in an array, and their modulations."""

import os
from typing import Any

from .. import _engines
from .arrays import AnyArray, Needs, array_function, run_records

Signal = dict[str, Any]


def strongest_first(signals: list[Signal]) -> list[Signal]:
    return sorted(signals, key=lambda signal: -signal["power"])


def _classifier(revision: tuple[int, ...], **settings: Any) -> Any:
    """`revision` keeps a cached engine from outliving its model file."""
    return _engines.classifier(**settings)


@array_function(_engines.classifier, model=None)
def classify(x: AnyArray, **settings: Any) -> list[Signal]:
    """One dictionary for each signal in `x`, the strongest first.

    Its keys are label, confidence, center_frequency (from the centre of `x`), bandwidth,
    symbol_rate (None without symbols), start, count, frequency_offset, power and snr.
    """
    model = settings["model"] = str(settings["model"] or "")
    status = os.stat(model) if model else None
    revision = (status.st_ino, status.st_mtime_ns, status.st_size) if status else ()
    needs = Needs(lambda: 2 * settings["fft_size"], "twice fft_size")
    return strongest_first(run_records(_classifier, x, needs, revision=revision, **settings))
