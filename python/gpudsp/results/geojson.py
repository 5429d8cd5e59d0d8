# SPDX-License-Identifier: GPL-3.0-or-later
"""Positions as GeoJSON (RFC 7946)."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..recordings.sigmf_export import FORMAT_VERSION
from .destinations import writing
from .lines import Write, finite
from .model import Record, Run, Writer


class _Features(Writer):
    def __init__(self, write: Write) -> None:
        self._write = write

    def add(self, record: Record) -> None:
        record = finite(record)
        coordinates = [record["longitude"], record["latitude"], record["height"]]
        placed = None not in coordinates
        feature = {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": coordinates} if placed else None,
            "properties": record,
        }
        self._write((b",\n" if self.has_results else b"\n") + json.dumps(feature).encode())
        super().add(record)


@contextmanager
def geojson_writer(path: Path, run: Run) -> Iterator[Writer]:
    with writing(path, run.live, lambda: features.partial) as file:
        features: Writer = _Features(file.write)
        file.write(b'{"type": "FeatureCollection", "format_version": %d, ' % FORMAT_VERSION)
        file.write(b'"settings": %s, "features": [' % json.dumps(run.settings).encode())
        yield features
        file.write(b"\n]}\n")
