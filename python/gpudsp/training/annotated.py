# SPDX-License-Identifier: GPL-3.0-or-later
"""Examples from the labelled annotations of a SigMF recording."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _engines
from ..recordings import Recording, checksums
from ..recordings.readers import read_samples
from ..recordings.segments import Segment
from ..samples import Array, decode

Annotation = dict[str, Any]

#: A longer annotation gives an example for each piece of this length, up to MOST_PIECES.
PIECE = 1 << 19
MOST_PIECES = 32


def _label(annotation: Annotation) -> str:
    return "_".join(str(annotation.get("core:label", "")).lower().split())


def annotations_of(recording: Recording) -> list[Annotation]:
    """Those with a label. There must be one."""
    labelled = list(filter(_label, (recording.sigmf or {}).get("annotations", [])))
    if not labelled:
        raise ValueError(f"{recording.name}: there is no SigMF annotation with a core:label")
    for label in map(_label, labelled):
        if not (label.isascii() and label.isprintable()):
            raise ValueError(f"{recording.name}: the label {label!r} is not plain ASCII")
    return labelled


def _band(recording: Recording, segment: Segment, annotation: Annotation) -> list[float]:
    edges = [annotation.get(f"core:freq_{side}_edge") for side in ("lower", "upper")]
    if not all(isinstance(edge, int | float) for edge in edges):
        return [-0.5, 0.5]
    if segment.sample_rate is None:
        raise ValueError(f"{recording.name}: annotations with frequencies need core:sample_rate")
    hertz = np.array(edges, float)
    centre = segment.frequency or 0
    # SigMF allows edges at baseband too.
    if abs(hertz.mean() - centre) <= segment.sample_rate / 2:
        hertz -= centre
    return list(hertz / segment.sample_rate)


def _rows(recording: Recording, annotation: Annotation, measure: Any) -> Iterator[Array]:
    start = annotation["core:sample_start"]
    segment = [each for each in recording.segments if each.start <= start][-1]
    later = [each.start for each in recording.segments if each.start > start]
    limit = min([*later, recording.samples or 0])
    stop = min(start + annotation.get("core:sample_count", limit), limit)
    for begin in range(start, stop, PIECE)[:MOST_PIECES]:
        end = min(begin + PIECE, stop)
        margin = (end - begin) // 2 + 4096
        first, last = max(begin - margin, segment.start), min(end + margin, limit)
        x = decode(read_samples(recording, segment, first, last))
        row = measure(x, begin - first, end - first, *_band(recording, segment, annotation))
        if row is not None:
            yield np.array(row, np.float32)


def annotated_examples(
    recording: Recording, annotations: list[Annotation], model: str
) -> Iterator[tuple[str, Array]]:
    """A label and features for each annotation in which the classifier finds a signal."""
    checksums.verify(recording)
    measure = _engines.training.feature_meter(model, not recording.encoding.complex)
    missed = 0
    for annotation in annotations:
        rows = list(_rows(recording, annotation, measure))
        missed += not rows
        yield from ((_label(annotation), row) for row in rows)
    if missed == len(annotations):
        raise ValueError(f"{recording.name}: no signal was found in any annotation")
    if missed:
        warnings.warn(f"{recording.name}: no signal in {missed} of the annotations", stacklevel=1)
