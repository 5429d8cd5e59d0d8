# SPDX-License-Identifier: GPL-3.0-or-later
"""How a file stores its samples, and the nearest format of the engines."""

import re
import warnings
from dataclasses import dataclass, field, replace

from ..samples import item_type

MOST_CHANNELS = 4096

_DATATYPE = re.compile(r"([cr])(f16|f32|f64|[iu](?:8|16|32))(?:_?(le|be))?")


@dataclass(frozen=True)
class Encoding:
    complex: bool
    #: "i", "u" or "f", as in NumPy.
    kind: str
    #: Bytes of one number.
    width: int
    big_endian: bool = False
    channels: int = 1
    # A batch's saved state knows a recording by this class's repr, so these two stay out of it.
    #: Bits at the top of each integer that lie above full scale.
    headroom: int = field(default=0, repr=False)
    #: Unsigned bytes have their zero at 128, as in WAV, and not at cu8's 127.5.
    zero_at_128: bool = field(default=False, repr=False)

    def __post_init__(self) -> None:
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise ValueError(f"there are {self.channels} channels, not 1 to {MOST_CHANNELS}")

    @property
    def frame(self) -> int:
        """Bytes of one sample of every channel."""
        return self.width * self._numbers

    @property
    def _numbers(self) -> int:
        return self.channels * (2 if self.complex else 1)

    @property
    def datatype(self) -> str:
        """The name in SigMF's style."""
        order = "" if self.width == 1 else "_be" if self.big_endian else "_le"
        return f"{'c' if self.complex else 'r'}{self.kind}{8 * self.width}{order}"

    @property
    def format(self) -> str:
        if self.datatype == "cu8" and not self.zero_at_128:
            return "cu8"
        number = "f32" if self.kind == "f" or self.width > 2 else f"i{8 * self.width}"
        return ("c" if self.complex else "r") + number

    @property
    def is_native(self) -> bool:
        return self.channels == 1 and self.datatype.removesuffix("_le") == self.format

    def regrouped(self) -> "Encoding":
        """The same numbers, with I and Q as two real channels, or the other way round."""
        if self.complex:
            return replace(self, complex=False, channels=self._numbers)
        if self.channels % 2 and self.channels > 1:
            raise ValueError(f"{self.channels} channels cannot be paired into I and Q")
        return replace(self, complex=True, channels=max(1, self.channels // 2))

    def overridden(self, format: str | None) -> "Encoding":
        """What to read if the file states this encoding and the user says `format`."""
        if format is None:
            return self
        wanted = of_format(format)
        grouped = self if wanted.complex == self.complex else self.regrouped()
        if grouped.format == format:
            return grouped
        if grouped.datatype == format:
            return replace(grouped, zero_at_128=False)
        warnings.warn(f"the file says {self.datatype}, but is read as {format}", stacklevel=2)
        channels = (grouped if wanted.width == self.width else self).channels
        return replace(wanted, channels=channels)


def of_datatype(datatype: object, channels: int = 1) -> Encoding | None:
    """Reads a name such as ci16_be. Without a byte order it is little-endian."""
    match = _DATATYPE.fullmatch(str(datatype).strip().lower())
    if not match:
        return None
    return Encoding(
        match[1] == "c", match[2][0], int(match[2][1:]) // 8, match[3] == "be", channels
    )


def of_format(format: str, channels: int = 1) -> Encoding:
    item_type(format)  # Refuses any other name.
    return Encoding(format[0] == "c", format[1], int(format[2:]) // 8, channels=channels)


def whole_samples(size: int, encoding: Encoding, name: str) -> int:
    """The samples in `size` bytes."""
    samples, rest = divmod(size, encoding.frame)
    if rest and samples:
        warn_of_cut_sample(rest, encoding, name)
    return samples


def warn_of_cut_sample(rest: int, encoding: Encoding, name: str) -> None:
    cut = f"the last sample is cut ({rest} of {encoding.frame} bytes) and is left out"
    warnings.warn(f"{name}: {cut}", stacklevel=2)
