# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a generated Qt flowgraph until its displays show something, and prints what, as JSON.

Usage: run_example.py FLOWGRAPH.py [--seconds S] [--screenshot PNG]
"""

import argparse
import json
import runpy
import time
from pathlib import Path

import numpy as np
from gnuradio import gpudsp
from gnuradio.gpudsp import qt
from PyQt5 import QtWidgets


def table_text(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


def shown_by(display):
    """A table's text, or a picture's span and the maximum of each column. None until it fills."""
    is_spectrum = isinstance(display, qt.spectrum_sink)
    widget = display.trace if is_spectrum else display.qwidget()
    if is_spectrum:
        levels = widget.curves["Level"].getData()[1][::2].tolist()
        return {"span": widget.span, "maxima": levels} if levels else None
    if isinstance(display, qt.detection_table):
        return table_text(widget) if widget.rowCount() >= 4 else None
    if isinstance(display, qt.emitter_table):
        return table_text(widget) if widget.model().rowCount() >= 3 else None
    if widget.values is None:
        return None
    return {"span": widget.spans[0], "maxima": np.fmax.reduce(widget.values).tolist()}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("flowgraph", type=Path)
    parser.add_argument("--seconds", type=float, default=1.0, help="the least time to run")
    parser.add_argument("--screenshot")
    arguments = parser.parse_args()

    application = QtWidgets.QApplication([])
    graph = runpy.run_path(str(arguments.flowgraph))[arguments.flowgraph.stem]()
    blocks = dict(vars(graph))
    displays = {name: block for name, block in blocks.items() if type(block).__name__ in qt.__all__}
    graph.resize(900, 640)
    graph.show()
    graph.start()
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < arguments.seconds + 90:
        application.processEvents()
        shown = {name: shown_by(display) for name, display in displays.items()}
        if elapsed > arguments.seconds and all(shown.values()):
            break
        time.sleep(0.05)
    if arguments.screenshot:
        graph.grab().save(arguments.screenshot)
    graph.stop()
    graph.wait()

    for block in blocks.values():
        if type(block).__module__.startswith(gpudsp.__name__) and hasattr(block, "error"):
            assert block.error() == "", block.error()
    assert all(shown.values()), "a display stayed empty"
    print(json.dumps(shown))


if __name__ == "__main__":
    main()
