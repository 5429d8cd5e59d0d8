# SPDX-License-Identifier: GPL-3.0-or-later
"""The mean of a block's rows over a whole input, kept apart for each tuning."""

import warnings
from collections.abc import Callable

import numpy as np

from ..samples import Array
from ..sinks import Tags

_TUNING = ("rx_freq", "frequency_axis", "alpha_axis")


class Mean:
    """Calls `finished(mean, tags)` at each retune and at `close`, or for each row if `each_row`.

    `tags` are those of the mean's first row, with `frames` summed. Rows are weighted by their
    frames, and those that hold a NaN or an infinity are left out. `watch(row, tags)` sees
    each of the others. With `hold`, np.fmax or np.fmin, the extreme replaces the mean.

    A row whose tags have a `weight` for each bin counts by that too, and may miss some bins.
    """

    def __init__(
        self,
        finished: Callable[[Array, Tags], None],
        each_row: bool = False,
        watch: Callable[[Array, Tags], None] | None = None,
        hold: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self.used = self.not_finite = 0
        self._finished, self._each_row, self._watch = finished, each_row, watch
        self._hold = hold
        self._total: Array = np.zeros(0)
        self._kept: Array | None = None
        self._weighted = False
        self._frames = 0
        self._first: Tags = {}

    def close(self, name: str, too_short: str) -> None:
        """Raises ValueError if the input `name` gave no finite row."""
        self.flush()
        if self.used == 0:
            cause = too_short
            if self.not_finite:
                cause = (
                    "excision or a NaN leaves nothing"
                    if self._weighted
                    else "every result holds a NaN or an infinity"
                )
            raise ValueError(f"{name}: {cause}")
        if self.not_finite:
            rows = f"{self.not_finite} of {self.not_finite + self.used}"
            cause = "a NaN or an infinity" if not self._weighted else "having no bin with a weight"
            warnings.warn(f"{rows} stretches are left out for {cause}", stacklevel=1)

    def add(self, rows: Array, tags: list[Tags]) -> None:
        for row, about, finite in zip(rows, tags, np.isfinite(rows), strict=True):
            weight = about.get("weight")
            self._weighted = weight is not None
            if "sample" in about:  # A block may describe only the first row of a stretch.
                if any(about.get(key) != self._first.get(key) for key in _TUNING):
                    self.flush()
                if self._frames == 0:
                    self._first = about
            if not (finite.all() if weight is None else finite.any()):
                self.not_finite += 1
                continue
            self.used += 1
            if self._watch:
                self._watch(row, about)
            self._take(row, about.get("frames", 1), weight)
            if self._each_row:
                self.flush()

    def flush(self) -> None:
        if not self._frames:
            return
        tags = {**self._first, "frames": self._frames}
        count: Array | int = self._frames
        if self._kept is not None:
            tags["weight"] = (self._kept / self._frames).astype(np.float32)
            count = np.where(self._kept > 0, self._kept, np.nan)
        self._finished(self._total if self._hold else self._total / count, tags)
        self._frames = 0

    def _take(self, row: Array, frames: int, weight: Array | None) -> None:
        term = row if self._hold or frames == 1 else row * float(frames)
        if weight is not None:
            term = term if self._hold else np.where(weight > 0, term * weight, 0)
            kept = self._kept if self._frames and self._kept is not None else 0
            self._kept = kept + weight.astype(np.float64) * frames
        if self._frames == 0:
            self._total = term.astype(np.float64)
        elif self._hold:
            self._total = self._hold(self._total, term)
        else:
            self._total += term
        self._frames += frames
