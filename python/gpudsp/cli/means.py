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
    each of the others. With `hold`, np.maximum or np.minimum, the extreme replaces the mean.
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
        self._frames = 0
        self._first: Tags = {}

    def close(self, name: str, too_short: str) -> None:
        """Raises ValueError if the input `name` gave no finite row."""
        self.flush()
        if self.used == 0:
            cause = "every result holds a NaN or an infinity" if self.not_finite else too_short
            raise ValueError(f"{name}: {cause}")
        if self.not_finite:
            rows = f"{self.not_finite} of {self.not_finite + self.used}"
            warnings.warn(f"{rows} stretches are left out for a NaN or an infinity", stacklevel=1)

    def add(self, rows: Array, tags: list[Tags]) -> None:
        for row, about, is_finite in zip(rows, tags, np.isfinite(rows).all(axis=1), strict=True):
            if "sample" in about:  # A block may describe only the first row of a stretch.
                if any(about.get(key) != self._first.get(key) for key in _TUNING):
                    self.flush()
                if self._frames == 0:
                    self._first = about
            if not is_finite:
                self.not_finite += 1
                continue
            self.used += 1
            if self._watch:
                self._watch(row, about)
            self._take(row, about.get("frames", 1))
            if self._each_row:
                self.flush()

    def flush(self) -> None:
        if self._frames:
            result = self._total if self._hold else self._total / self._frames
            self._finished(result, {**self._first, "frames": self._frames})
            self._frames = 0

    def _take(self, row: Array, weight: int) -> None:
        term = row if self._hold or weight == 1 else row * float(weight)
        if self._frames == 0:
            self._total = term.astype(np.float64)
        elif self._hold:
            self._total = self._hold(self._total, term)
        else:
            self._total += term
        self._frames += weight
