# SPDX-License-Identifier: GPL-3.0-or-later
"""What unlock() discards is counted or logged, and stock blocks behave as they do without ours."""

import threading
import time

import numpy as np
import pytest
from block_rig import ENDLESS, Feed, Rig, assert_undisturbed, on_each_block
from gnuradio import blocks, gpudsp, gr
from gnuradio import filter as filters

from support import Rows, assert_logged, noise, tag, until, wait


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


def ramp(count):
    return np.arange(count).astype(np.complex64)


def passing(backend="cpu"):
    return gpudsp.fir_filter([1.0], 1, backend=backend)


@on_each_block(lambda case: case.port)
@pytest.mark.parametrize("at_the_end", [False, True])
def test_a_search_goes_on_unbroken_if_nothing_waited(case, backend, at_the_end):
    rig = Rig(case, backend)
    count = rig.feeds[0].count
    rig.start_paused()
    rig.steer(count=ENDLESS)
    rig.pause_at(count if at_the_end else count // 5)
    relock(rig.graph)
    rig.steer(count=count)
    assert_undisturbed(case, rig.finish())
    assert (rig.block.samples_read(), rig.block.gaps()) == (count, 0)


@on_each_block()
@pytest.mark.parametrize("path", ["direct", "through_a_block", "rewired"])
def test_what_waited_for_an_input_is_counted(case, backend, path):
    rig = Rig(case, backend)
    feed, fifth = rig.feeds[-1], len(case.inputs()[0]) // 5

    def insert_a_block():
        port = (rig.block, len(rig.feeds) - 1)
        rig.graph.disconnect(feed, port)
        rig.graph.connect(feed, blocks.head(feed.items.shape[1], ENDLESS), port)

    if path == "through_a_block":
        insert_a_block()
    rig.start_paused()
    rig.pause_at(fifth)
    with feed.writing_late(rig.graph):
        feed.allowed = 2 * fifth
        if path == "rewired":
            insert_a_block()
    rig.finish()
    lost = rig.block.samples_lost()
    assert (rig.block.samples_read() + lost, rig.block.gaps()) == (feed.count, 1)
    assert lost == fifth or (path == "through_a_block" and 0 < lost < fifth)  # Its buffer is small.


def test_a_loss_is_counted_although_no_sample_follows(backend, capfd):
    graph, feed, block = gr.top_block(), Feed(ramp(900)), passing(backend)
    feed.allowed = 100
    graph.connect(feed, blocks.keep_one_in_n(8, 4), block, blocks.null_sink(8))
    graph.start()
    until(lambda: block.samples_read() == 25)
    with feed.writing_late(graph):
        feed.allowed = ENDLESS
    wait(graph)
    assert (block.samples_read(), block.samples_lost(), block.gaps()) == (25, 200, 1)
    assert_logged(capfd, "discarded 200 samples of input")


def test_the_results_that_waited_are_logged_and_later_ones_keep_their_tags(backend, capfd):
    feed, block = Feed(noise(64 * 9)), gpudsp.spectrum_averager(64, 1, backend=backend)
    graph, sink = gr.top_block(), Busy(16)
    graph.connect(feed, block, gpudsp.peak_reducer(64, 16), sink)
    feed.allowed = 64 * 3
    graph.start()
    until(lambda: sink.offered == 3)
    relock(graph)
    sink.free.set()
    feed.allowed = ENDLESS
    wait(graph)
    assert [row["sample"] // 64 for row in sink.tags] == list(range(3, 9))
    assert_logged(capfd, "discarded 3 items that row_sink")


def test_branches_that_join_keep_running_in_step_when_one_is_replaced():
    graph, feed, sink = gr.top_block(), Feed(ramp(100_000)), Rows(2)
    difference, branch, block = blocks.sub_cc(), blocks.copy(8), passing()
    slow = blocks.throttle(8, 2e5)
    slow.set_max_noutput_items(500)
    graph.connect(feed, blocks.copy(8), difference, slow, block, sink)
    graph.connect(feed, branch, (difference, 1))
    graph.start()
    for _ in range(2):
        goal = block.samples_read() + 1000
        until(lambda goal=goal: block.samples_read() > goal)
        graph.lock()
        graph.disconnect(feed, branch, (difference, 1))
        graph.connect(feed, branch := blocks.copy(8), (difference, 1))
        graph.unlock()
    wait(graph)
    assert not sink.rows.any()
    assert block.gaps() > 0
    assert block.samples_read() + block.samples_lost() == feed.count


def test_a_tagged_stream_outlives_half_a_packet():
    graph, feed, block = gr.top_block(), Feed(ramp(1050)), passing()
    packets = blocks.stream_to_tagged_stream(8, 1, 100, "length")
    graph.connect(feed, packets, blocks.tagged_stream_mux(8, "length"), block, blocks.null_sink(8))
    feed.allowed = 250
    graph.start()
    until(lambda: block.samples_read() == 200 and packets.nitems_written(0) == 250)
    relock(graph)
    feed.allowed = ENDLESS
    wait(graph)
    assert (block.samples_read(), block.samples_lost()) == (1000, 50)


def test_a_new_stock_filter_has_its_tags_where_it_would_without_ours():
    def marked_samples(first):
        graph, feed, old, new = gr.top_block(), Feed(ramp(1000)), Rows(2), Rows(2)
        feed.allowed = 300
        graph.connect(feed, first, old)
        graph.start()
        until(lambda: len(old.rows) == 300)
        graph.lock()
        graph.connect(feed, filters.fir_filter_ccf(1, [1] + [0] * 64), new)
        graph.unlock()
        feed.tags = [tag(100, "mark", True)]
        time.sleep(0.01)
        feed.allowed = ENDLESS
        wait(graph)
        return [row[0] for row, tags in zip(new.rows, new.tags, strict=True) if tags]

    assert [pytest.approx(*marked_samples(blocks.copy(8)))] == marked_samples(passing())


def finished_beside_a_running_branch(backend):
    graph, block, sink, other = gr.top_block(), passing(backend), Rows(2), Feed(ramp(1))
    feed, other.allowed = Feed(ramp(500)), 0
    graph.connect(feed, block, sink)
    graph.connect(other, blocks.null_sink(8))
    graph.start()
    until(lambda: len(sink.rows) == 500)
    time.sleep(0.1)
    return graph, feed, block, sink, other


def test_a_block_that_has_finished_repeats_nothing_and_keeps_its_counts(backend):
    graph, _feed, block, sink, other = finished_beside_a_running_branch(backend)
    for _ in range(3):
        relock(graph)
    other.allowed = ENDLESS
    wait(graph)
    assert (len(sink.rows), block.samples_read(), block.gaps()) == (500, 500, 0)


def test_a_block_that_has_finished_begins_again_with_a_new_source(backend):
    graph, feed, block, sink, other = finished_beside_a_running_branch(backend)
    graph.lock()
    graph.disconnect(feed, block)
    graph.connect(blocks.vector_source_c(ramp(70)), block)
    graph.unlock()
    other.allowed = ENDLESS
    wait(graph)
    np.testing.assert_allclose(sink.rows[:, 0], np.r_[:500, :70], atol=1e-3)
    assert block.samples_read() == 70
