# SPDX-License-Identifier: GPL-3.0-or-later
"""What a recording holds, whatever its container."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..samples import Array, item_type


@dataclass(frozen=True)
class Recording:
    path: Path
    format: str
    samples: int
    first_byte: int = 0
    sample_rate: float | None = None
    center_frequency: float | None = None
    channels: int = 1

    def read(self, start: int, count: int) -> Array:
        """Up to `count` samples from `start` on."""
        item = item_type(self.format)
        count = max(0, min(count, self.samples - start))
        return np.fromfile(self.path, item, count, offset=self.first_byte + start * item.itemsize)
