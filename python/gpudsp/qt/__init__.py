# SPDX-License-Identifier: GPL-3.0-or-later
"""Displays for Qt flowgraphs. Importing this needs PyQt5 and pyqtgraph."""

from .detections import detection_table
from .emitters import emitter_table
from .spectrum import spectrum_sink
from .surface import surface_sink
from .waterfall import waterfall_sink

__all__ = ["detection_table", "emitter_table", "spectrum_sink", "surface_sink", "waterfall_sink"]
