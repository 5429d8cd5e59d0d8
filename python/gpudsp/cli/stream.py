# SPDX-License-Identifier: GPL-3.0-or-later
"""A command's input as the head of a flowgraph, and running that flowgraph to its end."""

import argparse
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gnuradio import gr

from ..recordings import open_recording
from ..recordings.source import RecordingSource


class Stream:
    """Connect blocks to `source` in `graph`, then call `run`.

    Positions that the blocks report count from `start` in the recording.
    """

    def __init__(self, arguments: argparse.Namespace) -> None:
        gr.logging().set_default_level(gr.log_levels.warn)
        recording = open_recording(arguments.input, arguments.format, arguments.rate)
        if recording.sample_rate is None:
            raise ValueError(f"{arguments.input}: the sample rate is unknown; give --rate")
        if recording.samples <= arguments.start:
            beyond = f" from --start {arguments.start} on" if recording.samples else ""
            raise ValueError(f"{arguments.input}: there are no samples{beyond}")
        self.name: str = recording.path.name
        self.format: str = recording.format
        self.sample_rate: float = recording.sample_rate
        self.center_frequency: float | None = recording.center_frequency
        self.start: int = arguments.start
        #: None if the input does not say how long it is.
        self.count: int | None = min(recording.samples - self.start, arguments.count or 2**63)
        self.source = RecordingSource(recording, self.start, self.count)
        self.graph = gr.top_block()
        #: The arguments that every block that reads samples takes.
        self.block_options: dict[str, Any] = {
            "format": self.format,
            "backend": arguments.backend,
            "threads": arguments.threads,
        }

    def run(self, analyser: Any, *others: Any) -> None:
        """Runs to the end of the input, and raises what `analyser` or the `others` failed with."""
        watched = [self.source, analyser, *others]
        self.graph.start()
        waiter = threading.Thread(target=self.graph.wait, daemon=True)
        waiter.start()
        try:
            with _progress(self.count) as show:
                while waiter.is_alive() and not any(block.error() for block in watched):
                    show(analyser.samples_read())
                    waiter.join(0.1)
        finally:
            self.graph.stop()
            waiter.join()
        for block in watched:
            if block.error():
                raise getattr(block, "failure", None) or RuntimeError(block.error())


@contextmanager
def _progress(total: int | None) -> Iterator[Callable[[int], object]]:
    """A bar on a terminal, if the run takes long enough to need one."""
    try:
        if not sys.stderr.isatty():
            raise ImportError
        from tqdm import tqdm
    except ImportError:
        yield lambda done: None
        return
    with tqdm(total=total, unit="S", unit_scale=True, leave=False, delay=0.3) as bar:
        yield lambda done: bar.update(done - bar.n)
