# SPDX-License-Identifier: GPL-3.0-or-later
"""Blocks that hand a flowgraph's results to Python functions, and what Python's blocks share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from .samples import Array

Tags = dict[str, Any]


def rx_time(seconds: int, fraction: float) -> tuple[Any, Any]:
    """The key and the value of a time tag, as UHD writes it."""
    stamp = pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))
    return pmt.intern("rx_time"), stamp


class KeepsFailure:
    """An exception in a running block would hang its flowgraph, so it is kept for the caller."""

    failure: Exception | None = None

    def error(self) -> str:
        return str(self.failure) if self.failure else ""


class RowSink(gr.sync_block, KeepsFailure):
    """Calls `receive(rows, tags)` with vectors of `size` floats, and a dictionary for each row.

    The rows are valid during the call only.
    """

    def __init__(self, size: int, receive: Callable[[Array, list[Tags]], None]) -> None:
        gr.sync_block.__init__(self, "row_sink", in_sig=[(np.float32, (size,))], out_sig=None)
        self._receive = receive

    def work(self, input_items: list[Array], output_items: list[Array]) -> int:
        rows = input_items[0].reshape(len(input_items[0]), -1)
        first = self.nitems_read(0)
        try:
            tags: list[Tags] = [{} for _ in rows]
            for tag in self.get_tags_in_window(0, 0, len(rows)):
                tags[tag.offset - first][str(tag.key)] = pmt.to_python(tag.value)
            self._receive(rows, tags)
        except Exception as failure:
            self.failure = failure
            return int(gr.WORK_DONE)
        return len(rows)


class MessageSink(gr.basic_block, KeepsFailure):
    """Calls `receive` with each message on the port `in`, as Python values."""

    def __init__(self, receive: Callable[[Any], None]) -> None:
        gr.basic_block.__init__(self, "message_sink", in_sig=None, out_sig=None)
        self._receive = receive
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.handle)

    def handle(self, message: Any) -> None:
        try:
            if self.failure is None:
                self._receive(pmt.to_python(message))
        except Exception as failure:
            self.failure = failure
