# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a block of the table between sources that a test can steer and a sink."""

import threading
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
from block_table import CASES
from gnuradio import blocks, gr

from support import Messages, Rows, run, until, wait

ENDLESS = 2**62


def on_each_block(holds=lambda case: True):
    return pytest.mark.parametrize("case", list(filter(holds, CASES)), ids=str)


class Feed(gr.sync_block):
    """Sends `count` items from `x` in a loop, but waits where `allowed` says."""

    def __init__(self, x, count=None, tags=()):
        self.items = np.ascontiguousarray(x).view(np.uint8).reshape(len(x), -1)
        gr.sync_block.__init__(self, "feed", None, [(np.uint8, (self.items.shape[1],))])
        self.set_blkd_input_timer_value(1)
        self.sent, self.allowed, self.tags = 0, ENDLESS, list(tags)
        self.count = len(x) if count is None else count
        self._before_work = lambda: None

    @contextmanager
    def writing_late(self, graph):
        """Locks and unlocks. Like a radio, this is waiting at lock(), and writes after it."""
        waiting, arrived = threading.Event(), threading.Event()
        self._before_work = lambda: waiting.set() or arrived.wait()
        waiting.wait()
        graph.lock()
        time.sleep(0.05)
        try:
            yield
        finally:
            arrived.set()
            graph.unlock()

    def work(self, input_items, output_items):
        self._before_work()
        if self.sent >= self.count:
            return int(gr.WORK_DONE)
        while self.tags:
            self.add_item_tag(0, self.tags.pop())
        room = max(0, min(len(output_items[0]), min(self.count, self.allowed) - self.sent))
        piece = self.items[self.sent % len(self.items) :][:room]
        output_items[0][: len(piece)] = piece
        self.sent += len(piece)
        return len(piece)


class Rig:
    def __init__(self, case, backend, inputs=None, count=None, sink=None, beside=None, **changes):
        """`beside` is a rig whose flowgraph this one joins, and whose sources if no `inputs`."""
        self.case, self.block = case, case.make(backend, **changes)
        self.graph = beside.graph if beside else gr.top_block()
        if beside and inputs is None:
            self.feeds = beside.feeds
        else:
            self.feeds = [Feed(x, count) for x in inputs or case.inputs()]
        for port, feed in enumerate(self.feeds):
            self.graph.connect(feed, (self.block, port))
        if case.port:
            self.sink = sink or Messages()
            self.graph.msg_connect(self.block, case.port, self.sink, "in")
            return
        signature = self.block.output_signature()
        sizes = [signature.sizeof_stream_item(i) // 4 for i in range(signature.min_streams())]
        self.sink = (sink or Rows)(sizes[0])
        self.graph.connect(self.block, self.sink)
        for port, size in enumerate(sizes[1:], 1):
            self.graph.connect((self.block, port), blocks.null_sink(4 * size))

    def steer(self, **values):
        for feed in self.feeds:
            vars(feed).update(values)

    def pause_at(self, count):
        """Returns once the block has read that far."""
        self.steer(allowed=count)
        until(lambda: self.block.samples_read() >= count or self.block.error())

    def start_paused(self):
        self.steer(allowed=0)
        self.graph.start()

    def results(self):
        """The first output's rows, or what identifies each message."""
        if self.case.port:
            return [self.case.identify(message) for message in self.sink.received]
        return self.sink.rows

    def finish(self):
        self.steer(allowed=ENDLESS)
        wait(self.graph)
        assert self.block.error() == self.sink.error() == ""
        return self.results()

    def run(self):
        run(self.graph)
        return self.finish()


@cache
def undisturbed(case):
    """What the case's own input gives. The jobs' own tests hold the rows against float64."""
    return case.planted if case.port else Rig(case, "cpu").run()


def changed_rows(got, wanted):
    assert got.shape == wanted.shape
    close = np.isclose(got, wanted, rtol=1e-3, atol=1e-3 * np.std(wanted))
    return np.flatnonzero(~close.all(axis=1))


def assert_undisturbed(case, got, part=slice(None)):
    wanted = undisturbed(case)[part]
    assert len(got) == len(wanted) > 0
    assert got == wanted if case.port else changed_rows(got, wanted).size == 0
