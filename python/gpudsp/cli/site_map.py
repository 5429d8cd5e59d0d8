# SPDX-License-Identifier: GPL-3.0-or-later
"""The map of `gpudsp locate`."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from .. import _engines
from ..results import Record
from . import plots

MOST_IN_LEGEND = 10
MOST_ELLIPSES = 20000


class SiteMap:
    """Tracks, stations and beacons, in kilometres from the first station.

    It shows the latest `most` places, or all.
    """

    def __init__(self, site: dict[str, Any], most: int | None = None) -> None:
        self._site = site
        self._origin_name, self._origin = next(iter(site["stations"].items()))
        #: Codes, each with east, north, semi-major, semi-minor and azimuth.
        self._good: deque[tuple[str, tuple[float, ...]]] = deque(maxlen=most)
        self._doubtful: deque[tuple[float, float]] = deque(maxlen=most)

    def _project(self, place: tuple[float, ...]) -> tuple[float, float]:
        east, north, _ = _engines.east_north_up(self._origin[:3], place[:3])
        return east / 1e3, north / 1e3

    def add(self, fix: Record) -> None:
        if fix["latitude"] is None:
            return
        point = self._project((fix["latitude"], fix["longitude"], fix["height"]))
        if fix["status"] == "ok":
            ellipse = fix["semi_major"] / 1e3, fix["semi_minor"] / 1e3, fix["azimuth"]
            self._good.append((fix["code"], (*point, *ellipse)))
        else:
            self._doubtful.append(point)

    def draw(self, path: Path, title: str) -> None:
        with plots.figure(path, height=8.5) as figure:
            axes = figure.subplots()
            self._draw_tracks(axes)
            self._draw_places(axes, "stations", "^")
            self._draw_places(axes, "beacons", "*")
            if self._doubtful:
                # These can lie far off, so they do not set the scale of a map that has good ones.
                axes.autoscale_view()
                axes.autoscale(not self._good)
                label = "not ok"
                axes.plot(*np.array(self._doubtful).T, "x", color="0.5", ms=4, label=label)
            origin = f"{self._origin_name} ({self._origin[0]:.5f}°, {self._origin[1]:.5f}°)"
            axes.set(title=title, xlabel=f"East of {origin} (km)", ylabel="North (km)")
            axes.set_aspect("equal", "datalim" if axes.get_autoscale_on() else "box")
            axes.grid(alpha=0.3)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))

    def _draw_tracks(self, axes: Any) -> None:
        from matplotlib.collections import EllipseCollection

        tracks: dict[str, list[tuple[float, ...]]] = {}
        for code, row in self._good:
            tracks.setdefault(code, []).append(row)
        with_ellipses = len(self._good) <= MOST_ELLIPSES
        for code, rows in sorted(tracks.items()):
            east, north, major, minor, azimuth = np.transpose(rows)
            label = code if len(tracks) <= MOST_IN_LEGEND else None
            (line,) = axes.plot(east, north, ".-", ms=2.5, lw=0.6, label=label)
            if with_ellipses:
                ellipses = EllipseCollection(
                    2 * major,
                    2 * minor,
                    90 - azimuth,
                    units="xy",
                    offsets=np.column_stack([east, north]),
                    offset_transform=axes.transData,
                    color=line.get_color(),
                    alpha=0.2,
                )
                axes.add_collection(ellipses, autolim=False)

    def _draw_places(self, axes: Any, kind: str, marker: str) -> None:
        points = {name: self._project(place) for name, place in self._site[kind].items()}
        if not points:
            return
        axes.plot(*np.transpose(list(points.values())), marker, color="k", ms=10, label=kind)
        for name, point in points.items():
            plots.label(axes, name, point)
