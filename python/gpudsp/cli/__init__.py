# SPDX-License-Identifier: GPL-3.0-or-later
"""The gpudsp command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
import warnings
from functools import partial
from importlib import import_module

from gnuradio import gr

from .._engines import version as __version__
from ..signals import interrupt, on_ending_signal
from . import report
from .options import Parser
from .paths import WRITTEN
from .report import REFUSALS, say

COMMANDS = {
    "info": "describe a recording, or list the back ends",
    "spectrum": "average spectra and list their peaks",
    "scd": "measure spectral correlation and list cycle frequencies",
    "simulate": "write a scene with known truth, or run a site from samples to map",
    "detect": "find FSK packets by their codes and time their arrivals",
    "track": "find tags that send regularly, and follow them with little work",
    "locate": "turn several stations' detections into positions",
    "keys": "make the keys with which stations and locators know each other",
    "search": "find GPS satellites, or UMTS or LTE cells",
    "classify": "find signals and name their modulations",
    "survey": "list the emitters on the air, with their duty cycles",
    "train": "train a model for classify",
    "evaluate": "score a model for classify on GNU Radio's modulators",
    "batch": "run an analysis on many recordings, on several GPUs, cores or machines",
    "bench": "measure speed",
}


def _add_command(name: str, parser: Parser) -> None:
    module = import_module(f".{name}", __name__)
    parser.description = module.__doc__
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)


def _parser() -> Parser:
    parser = Parser(prog="gpudsp", description="Signal analysis on the GPU or the CPU.")
    parser.add_argument("--version", action="version", version=f"gpudsp {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, fill=partial(_add_command, name))
    return parser


def _writes_a_file(arguments: argparse.Namespace) -> bool:
    return any(getattr(arguments, name, None) for name in (*WRITTEN, "extract"))


def main(words: list[str] | None = None) -> int:
    """Returns the exit status: 0 done, 1 failed while running, 2 bad usage or input, or the
    command's own."""
    unheard = sys.stdout is None
    report.replace_closed_streams()
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    try:
        arguments = _parser().parse_args(words)
        if unheard and not _writes_a_file(arguments):
            raise ValueError("standard output is closed, so the results would be lost")
        report.claim_standard_streams(_writes_a_file(arguments))
        gr.logging().set_default_level(gr.log_levels.warn)
        with on_ending_signal(interrupt):
            return int(arguments.run(arguments) or 0)
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        report.discard_standard_output()
    except REFUSALS as fault:
        say(f"{fault.filename}: {fault.strerror}" if isinstance(fault, OSError) else fault)
        return 2
    except (RuntimeError, OSError, MemoryError) as fault:
        say(str(fault) or "out of memory")
        report.discard_standard_output()  # Python would try again at exit to write the rest.
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
