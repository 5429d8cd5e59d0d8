# SPDX-License-Identifier: GPL-3.0-or-later
"""What the radio telescopes' formats share. The package baseband parses their headers."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

from . import times
from .segments import Segment, plausible_frequency, plausible_rate

#: Enough of a file to hold any header, so that a damaged one is not read to its end.
LARGEST_HEADER = 1 << 17


class Block(NamedTuple):
    """Samples that follow one header."""

    #: Of its first sample, counted from the start of the observation.
    position: int
    first_byte: int
    samples: int


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """baseband passes on whatever a damaged header makes it or astropy raise."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except KeyError as fault:
        key = str(fault.args[0]).removeprefix("Keyword ").removesuffix(" not found.").strip("'")
        raise ValueError(f"the {kind} header has no {key}") from None
    except OSError:
        raise
    except Exception:
        raise ValueError(f"the {kind} header is damaged or cut short") from None


def time_of_mjd(days: Fraction) -> int:
    return round((days - times.MJD_OF_1970) * 86400 * times.SECOND)


class Band(NamedTuple):
    """`width` is negative for a lower side band, whose first channel is the highest."""

    centre: float | None
    width: float
    channels: int
    complex: bool

    def frequency(self, channel: int, rate: float) -> float | None:
        """On the sky, of 0 Hz in the samples as they are delivered: upright."""
        if self.centre is None:
            return None
        width = (self.width or rate * self.channels / (1 if self.complex else 2)) / self.channels
        centre = self.centre + (channel - (self.channels - 1) / 2) * width
        if not self.complex:  # The stored 0 Hz lies at an edge.
            centre -= width / 2 + (rate / 2 if width < 0 else 0)
        return plausible_frequency(centre)


def segments_of(
    blocks: Sequence[Block], frame: int, rate: float, frequency: float | None, start: int | None
) -> tuple[int, list[Segment]]:
    """The number of samples, and their segments. Samples that two blocks hold are read once.

    `frame` is the bytes from one sample to the next, and `start` the time of position 0.
    """
    if not blocks:
        raise ValueError("there is no whole block of samples; the file is cut short")
    if plausible_rate(rate) is None:
        raise ValueError(f"the header gives a sample rate of {rate:g}")
    segments: list[Segment] = []
    samples = end = 0
    origin = -times.duration(blocks[0].position, rate) if start is None else start
    for block in blocks:
        repeated = end - block.position if segments else 0
        skip = repeated if 0 < repeated < block.samples else 0
        time = origin + times.duration(block.position + skip, rate)
        segments.append(Segment(samples, block.first_byte + skip * frame, rate, frequency, time))
        samples, end = samples + block.samples - skip, block.position + block.samples
    return samples, segments
