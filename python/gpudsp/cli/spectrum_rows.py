# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of the averager's rows `gpudsp spectrum` uses, and how."""

import argparse
import warnings

import numpy as np

from ..samples import Array, is_complex
from ..sinks import Tags
from .jobs import Analysis, Finding
from .means import Mean
from .stream import Stream

#: Fewer frames than this have no kurtosis to go by.
FEWEST_TO_EXCISE = 32


def each_row(arguments: argparse.Namespace) -> bool:
    """If not, the block's rows are only parts of the one spectrum that is reported."""
    return bool(arguments.averages or arguments.integration)


class _Rows:
    """Passes a stream's rows on to a mean, but for those that are too short to be worth it."""

    def __init__(self, arguments: argparse.Namespace, stream: Stream, mean: Mean) -> None:
        self._arguments, self._mean = arguments, mean
        self._bins = arguments.fft_size // (1 if is_complex(stream.format) else 2)
        self._whole_until: int | None = None
        self._remainder: tuple[Array, Tags] | None = None

    def add(self, found: Finding) -> None:
        arguments = self._arguments
        row, weight = np.split(found.pop("row"), [self._bins])
        if len(weight):
            found["weight"] = weight.copy()
        if self._remainder:
            self._pass_on(*self._remainder)
            self._remainder = None
        is_short = (
            arguments.averages
            and not arguments.row_seconds
            and found["frames"] < arguments.averages
        )
        # What follows the input's last whole average is no result.
        if is_short and found["sample"] == self._whole_until:
            self._remainder = row[None].copy(), found
        else:
            self._pass_on(row[None], found)
        self._whole_until = None if is_short else found["sample"] + found["frames"] * arguments.hop

    def _pass_on(self, rows: Array, found: Finding) -> None:
        if self._arguments.excision and found["frames"] < FEWEST_TO_EXCISE:
            if self._mean.used and not each_row(self._arguments):
                return
            warnings.warn(
                f"a spectrum of under {FEWEST_TO_EXCISE} frames is not excised", stacklevel=1
            )
        self._mean.add(rows, [found])


def average(arguments: argparse.Namespace, stream: Stream, analyse: Analysis, mean: Mean) -> None:
    analyse(_Rows(arguments, stream, mean).add)
    taps = arguments.taps_per_channel
    needed = f"--fft-size {arguments.fft_size}" + (
        f" --taps-per-channel {taps}" if taps > 1 else ""
    )
    mean.close(stream.name, f"too few unbroken samples for {needed}")
