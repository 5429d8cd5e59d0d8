# SPDX-License-Identifier: GPL-3.0-or-later
"""Files and pipes of nothing but samples."""

from pathlib import Path

from . import names, portapack, signedness
from .encoding import of_datatype, of_format, whole_samples
from .recording import Recording
from .segments import Segment


def describe(path: Path, format: str | None, size: int | None) -> Recording:
    """`size` is in bytes, and None for a pipe."""
    hints = names.hints(path)
    if sidecar := portapack.sidecar_of(path):
        hints = portapack.tuned(hints, sidecar)
    encoding = of_datatype(hints.datatype)
    if format and not (encoding and encoding.format == format):
        encoding = of_format(format)
    if encoding is None:
        raise ValueError("the sample format is unknown; give --format")
    if size and not format:
        encoding = signedness.corrected(encoding, path)
    samples = None if size is None else whole_samples(size, encoding, path.name)
    segment = Segment(0, 0, hints.sample_rate, hints.frequency, hints.time)
    return Recording(path, encoding, samples, [segment], files=(sidecar,) if sidecar else ())
