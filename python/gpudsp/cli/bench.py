# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures speed or accuracy on random data, and checks the output of what it times.

With no NAME it times each main job. On a GPU, CuPy's time for the same job follows if CuPy is
installed.
"""

import argparse
from functools import partial

from .. import bench
from ..bench import Setup, soak
from ..results import Destinations
from . import options, plots
from .batch import scaling
from .report import Report

SUITES = bench.SUITES | {"batch": bench.Suite(scaling.by_workers)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUITES))
    options.add_backend(parser)
    options.add_json(parser)
    options.add_plot(parser, "for accuracy or latency")
    parser.add_argument(
        "--seconds",
        type=options.positive,
        help=f"how long the soak lasts (default {soak.SECONDS:g})",
    )


def run(arguments: argparse.Namespace) -> None:
    for name in arguments.names:
        if name not in SUITES:
            raise ValueError(f'NAME is "{name}", but must be one of {", ".join(SUITES)}')
    drawers = [draw for name in arguments.names if (draw := SUITES[name].draw)]
    if arguments.plot and len(drawers) != 1:
        drawable = ", ".join(name for name, suite in SUITES.items() if suite.draw)
        raise ValueError(f"--plot needs one NAME that draws: {drawable}")
    if arguments.seconds and "soak" not in arguments.names:
        raise ValueError("--seconds is for the NAME soak")
    if arguments.plot:
        Destinations().result(arguments.plot)
    values: dict[str, float] = {}
    report = Report(arguments.json, {"figure": "60s", "value": "10.6g", "unit": "s"})
    setup = Setup(arguments.backend, arguments.threads)
    for name in arguments.names or bench.DEFAULT_SUITES:
        measure = SUITES[name].measure
        if name == "soak" and arguments.seconds:
            measure = partial(soak.soak, seconds=arguments.seconds)
        for figure, value, unit in bench.beside_cupy(measure(setup), setup):
            report.add({"figure": figure, "value": float(f"{value:.4g}"), "unit": unit})
            values[figure] = value
    if arguments.plot:
        with plots.figure(arguments.plot) as picture:
            drawers[0](values, picture)
