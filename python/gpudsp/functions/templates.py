# SPDX-License-Identifier: GPL-3.0-or-later
"""Complex templates in arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _engines
from .arrays import AnyArray, Needs, run_records, run_rows

#: Names and values, or values alone, which are then named 0, 1, ...
Templates = Mapping[str, npt.ArrayLike] | Sequence[npt.ArrayLike] | npt.NDArray[Any]


def _needs(templates: Templates, period: float | None, periods: int) -> Needs:
    def samples() -> float:
        listed = templates.values() if isinstance(templates, Mapping) else templates
        lengths = [int(np.size(each)) for each in listed]
        return periods * (period or max(lengths)) if periods > 1 else min(lengths)

    return Needs(samples, f"{periods} periods" if periods > 1 else "the shortest template")


def find_templates(
    x: AnyArray,
    templates: Templates,
    sample_rate: float,
    offset: float = 0.0,
    max_offset: float = 0.0,
    false_alarm_rate: float = 1e-4,
    threshold: float | None = None,
    backend: str = "auto",
    *,
    frequencies: npt.ArrayLike | None = None,
    circular: bool = False,
    period: float | None = None,
    coherent: int = 1,
    noncoherent: int = 1,
    spacing: int = 1,
    separation: int | None = None,
    format: str | None = None,
    threads: int = 1,
) -> list[dict[str, Any]]:
    """One dictionary for each place in `x` where a template fits, in order of time.

    Its keys are template, sample, time_seconds, time_fraction, frequency_offset, score and
    significance. The arguments are those of the block `template_correlator`.
    """
    return run_records(
        _engines.TemplateFinder,
        [x],
        templates,
        needs=_needs(templates, period, coherent * noncoherent),
        sample_rate=sample_rate,
        offset=offset,
        max_offset=max_offset,
        false_alarm_rate=false_alarm_rate,
        threshold=threshold,
        frequencies=None if frequencies is None else np.ravel(frequencies).tolist(),
        circular=circular,
        period=period,
        coherent=coherent,
        noncoherent=noncoherent,
        spacing=spacing,
        separation=separation,
        format=format,
        backend=backend,
        threads=threads,
    )


def correlate_templates(
    x: AnyArray,
    templates: Templates,
    sample_rate: float = 1.0,
    frequencies: npt.ArrayLike = 0.0,
    backend: str = "auto",
    *,
    circular: bool = False,
    period: float | None = None,
    coherent: int = 1,
    noncoherent: int = 1,
    spacing: int = 1,
    format: str | None = None,
    threads: int = 1,
) -> AnyArray:
    """The magnitude of the correlation coefficient, as [lags, templates, frequencies].

    A steady DC offset is subtracted from `x` first.
    There is a lag wherever the shortest template lies within `x`; one that overruns it scores 0.
    A circular or accumulated correlation gives one period of lags for each dwell.
    """
    grid = np.ravel(frequencies).tolist()
    (scores,) = run_rows(
        _engines.template_scorer,
        [x],
        templates,
        needs=_needs(templates, period, coherent * noncoherent),
        sample_rate=sample_rate,
        frequencies=grid,
        circular=circular,
        period=period,
        coherent=coherent,
        noncoherent=noncoherent,
        spacing=spacing,
        format=format,
        backend=backend,
        threads=threads,
    )
    return scores.reshape((scores.shape[0], scores.shape[1] // len(grid), len(grid)))
