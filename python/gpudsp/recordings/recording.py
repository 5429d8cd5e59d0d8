# SPDX-License-Identifier: GPL-3.0-or-later
"""What a recording holds, whatever its container."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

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

    @property
    def name(self) -> str:
        return self.path.name

    def sigmf_metadata(self, beside: Path) -> dict[str, Any]:
        """SigMF metadata that describes this recording, for a file to be written at `beside`."""
        datatype = self.format + ("" if self.format.endswith("8") else "_le")
        about = {"core:datatype": datatype, "core:version": "1.2.0", "core:metadata_only": True}
        return {"global": about, "captures": [{"core:sample_start": 0}], "annotations": []}

    def read(self, start: int, count: int) -> Array:
        """Up to `count` samples from `start` on."""
        item = item_type(self.format)
        count = max(0, min(count, self.samples - start))
        return np.fromfile(self.path, item, count, offset=self.first_byte + start * item.itemsize)
