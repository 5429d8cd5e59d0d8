# SPDX-License-Identifier: GPL-3.0-or-later
"""lock() and unlock() lose nothing on the edges that stay, and report what others held."""

import threading
import time

import numpy as np
import pytest
from block_rig import ENDLESS, Feed, Rig, assert_undisturbed, on_each_block
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp._blocks import replay_source

from support import Rows, assert_logged, noise, run, tag, until, wait


class Busy(Rows):
    """Takes no row until it is `free`, as a slow display or disk."""

    def __init__(self, size):
        Rows.__init__(self, size)
        self.free, self.offered = threading.Event(), 0

    def work(self, input_items, output_items):
        self.offered = len(input_items[0])
        return Rows.work(self, input_items, output_items) if self.free.wait(0.002) else 0


def relock(graph):
    graph.lock()
    graph.unlock()


@on_each_block()
@pytest.mark.parametrize("direct", [True, False], ids=["direct", "through_a_block"])
def test_nothing_is_lost_on_inputs_or_outputs(case, backend, direct):
    rig = Rig(case, backend, sink=None if case.port else Busy)
    feed, fifth = rig.feeds[-1], len(case.inputs()[0]) // 5
    if not direct:
        port = (rig.block, len(rig.feeds) - 1)
        rig.graph.disconnect(feed, port)
        rig.graph.connect(feed, blocks.head(feed.items.shape[1], ENDLESS), port)
    rig.start_paused()
    rig.pause_at(fifth)
    with feed.writing_late(rig.graph):
        feed.allowed = 2 * fifth
    rig.steer(allowed=4 * fifth)
    until(lambda: feed.sent == 4 * fifth)
    relock(rig.graph)  # And now in the middle of the block's work.
    if not case.port:
        rig.sink.free.set()
    assert_undisturbed(case, rig.finish())
    assert (rig.block.samples_read(), rig.block.gaps()) == (feed.count, 0)


@on_each_block(lambda case: len(case.inputs()) == 1)
def test_what_waited_at_an_input_that_is_rewired_is_counted(case, backend):
    rig = Rig(case, backend)
    feed, fifth = rig.feeds[0], len(case.inputs()[0]) // 5
    rig.start_paused()
    rig.pause_at(fifth)
    with feed.writing_late(rig.graph):
        feed.allowed = 2 * fifth
        rig.graph.disconnect(feed, rig.block)
        rig.graph.connect(feed, blocks.head(feed.items.shape[1], ENDLESS), rig.block)
    rig.finish()
    counts = rig.block.samples_read(), rig.block.samples_lost(), rig.block.gaps()
    assert counts == (feed.count - fifth, fifth, 1)


@pytest.mark.parametrize("seed", range(3))
def test_samples_and_tags_keep_their_places_through_stock_blocks_and_branches(backend, seed):
    x, random = noise(60_000, seed), np.random.default_rng(seed)
    marks = [tag(at, "mark", at) for at in range(0, len(x), 997)]

    def chain():
        feed, graph = Feed(x, tags=marks), gr.top_block()
        ours = gpudsp.fir_filter([0.5, 0.25j], 2, backend=backend)
        sinks = [Rows(2), Rows(2)]
        slow = blocks.throttle(8, 2e5)
        slow.set_max_noutput_items(500)
        graph.connect(feed, blocks.moving_average_cc(5, 1), ours, slow, sinks[0])
        graph.connect(ours, blocks.conjugate_cc(), sinks[1])
        return graph, feed, ours, sinks

    graph, feed, _, wanted = chain()
    run(graph)
    graph, feed, ours, got = chain()
    feed.allowed = 0
    graph.start()
    for allowed in np.sort(random.integers(0, len(x), 8)):
        feed.allowed = allowed
        time.sleep(random.uniform(0, 0.01))
        graph.lock()
        graph.connect(ours, blocks.copy(8), blocks.null_sink(8))
        graph.unlock()
    feed.allowed = ENDLESS
    wait(graph)
    for sink, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(sink.rows, other.rows, atol=1e-4)
        places = [{row["mark"]: i for i, row in enumerate(s.tags) if row} for s in (sink, other)]
        assert places[0] == places[1]
        assert len(places[0]) == len(marks)


def test_waiting_rows_keep_their_tags_and_a_new_branch_begins_at_the_next(backend):
    feed, block = Feed(noise(64 * 9)), gpudsp.spectrum_averager(64, 1, backend=backend)
    graph, old, new = gr.top_block(), Busy(64), Rows(16)
    graph.connect(feed, block, blocks.copy(4 * 64), old)
    feed.allowed = 0
    graph.start()
    for rows in 3, 5:
        feed.allowed = 64 * rows
        until(lambda rows=rows: old.offered == rows)
        relock(graph)
    graph.lock()
    graph.connect(block, gpudsp.peak_reducer(64, 16), new)
    graph.unlock()
    old.free.set()
    feed.allowed = ENDLESS
    wait(graph)
    assert [row["sample"] // 64 for row in old.tags] == list(range(9))
    assert [row["sample"] // 64 for row in new.tags] == list(range(5, 9))
    np.testing.assert_array_equal(new.rows, old.rows[5:].reshape(4, 16, 4).max(axis=2))


@pytest.mark.parametrize("replaced", [False, True])
def test_a_peak_reducers_rows_are_kept_or_logged(capfd, replaced):
    rows = np.arange(40, dtype=np.float32).reshape(10, 4)
    feed, block, graph, sink = Feed(rows), gpudsp.peak_reducer(4, 1), gr.top_block(), Busy(1)
    feed.allowed = 3
    graph.connect(feed, block, sink)
    graph.start()
    until(lambda: sink.offered == 3)
    graph.lock()
    if replaced:
        graph.disconnect(block, sink)
        graph.connect(block, sink := Busy(1))
    graph.unlock()
    sink.free.set()
    feed.allowed = ENDLESS
    wait(graph)
    assert list(sink.rows[:, 0]) == list(rows[3 * replaced :, 3])
    if replaced:
        assert_logged(capfd, "discarded 3 items that row_sink")


def test_a_replay_goes_on_where_it_was():
    pattern, graph = np.arange(1024, dtype=np.float32).reshape(-1, 1), gr.top_block()
    sink = Busy(1)
    graph.connect(replay_source(pattern, 100_000), gpudsp.peak_reducer(1, 1), sink)
    graph.start()
    until(lambda: sink.offered)
    relock(graph)
    sink.free.set()
    wait(graph)
    np.testing.assert_array_equal(sink.rows, np.resize(pattern, (100_000, 1)))
