# SPDX-License-Identifier: GPL-3.0-or-later
"""The two halves of an analysis command, which `gpudsp batch` may run in different processes.

The analysis turns samples into findings. The report turns findings into what is printed, written
and drawn, and cannot tell whether they come from one run or from several pieces.
"""

import argparse
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .output import Field
from .stream import Stream

#: A block's message, or the tags of an output with its values under "row". Positions count from
#: the stream's start. A row is valid during the call only.
Finding = dict[str, Any]
Receive = Callable[[Finding], None]
#: Runs to the end of the input, and returns the samples read.
Analysis = Callable[[Receive], int]


class Grid(NamedTuple):
    """Where unbroken samples may be cut without changing the findings."""

    #: Cuts lie at multiples of this from the first sample that is analysed. 0 allows none.
    step: int
    #: Samples that a piece reads beyond its end, and before its start: a multiple of `step`.
    after: int = 0
    before: int = 0
    #: If pieces also find events in those margins: the field that names an event.
    event: str | None = None


#: Every block starts afresh at a gap or a retune.
AT_BREAKS = Grid(0)


class Job(NamedTuple):
    #: Makes the blocks, and so checks their arguments before any output is opened.
    analysis: Callable[[argparse.Namespace, Stream], Analysis]
    report: Callable[[argparse.Namespace, Stream, Analysis], None]
    fields: Callable[[argparse.Namespace], Mapping[str, Field]]
    #: None if the input must stay whole.
    grid: Callable[[argparse.Namespace, Stream], Grid | None]
    #: Opens the input, and settles the arguments that depend on all of it.
    open: Callable[[argparse.Namespace], Stream] = Stream
    #: The field of a finding that counts samples.
    position: str = "sample"
    #: Raised when the findings that an earlier release saved in a batch no longer serve.
    revision: int = 0

    def run(self, arguments: argparse.Namespace) -> None:
        stream = self.open(arguments)
        stream.plan_quickly_if_short()
        self.report(arguments, stream, self.analysis(arguments, stream))


def messages_of(stream: Stream, block: Any, port: str) -> Analysis:
    """The analysis whose findings are the messages of one block."""

    def analyse(receive: Receive) -> int:
        stream.on_messages(block, port, receive)
        return stream.run(block)

    return analyse
