# SPDX-License-Identifier: GPL-3.0-or-later
"""What all blocks get from the stream adapter, shown on the spectrum averager."""

import numpy as np
import pytest
from block_rig import Feed
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.sinks import RowSink

from support import Rows, noise, relative_error, run, run_rows, tag, until, wait

SIZE, AVERAGES, RATE = 64, 4, 1000.0
STRIDE = SIZE * AVERAGES
EPOCH = 1_800_000_000


def averager(backend, **options):
    return gpudsp.spectrum_averager(
        SIZE, AVERAGES, decibels=False, sample_rate=RATE, backend=backend, **options
    )


def expected(x, **options):
    return gpudsp.averaged_spectrum(x, SIZE, AVERAGES, backend="cpu", **options)


def assert_same(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=1e-4)


def seconds(tags):
    return [row["rx_time"][0] - EPOCH + row["rx_time"][1] for row in tags]


@pytest.mark.parametrize("most_a_call", [1, 7, 300])
def test_output_does_not_depend_on_how_the_scheduler_cuts(backend, most_a_call):
    x = noise(3000)
    whole = run_rows(averager(backend, overlap=0.5), x).rows
    cut = run_rows(averager(backend, overlap=0.5), x, most_a_call=most_a_call).rows
    np.testing.assert_array_equal(cut, whole)
    assert_same(whole, expected(x, overlap=0.5))


@pytest.mark.parametrize("count", [0, 1, STRIDE - 1, STRIDE, STRIDE + 1, 2000 * STRIDE])
def test_nothing_is_lost_at_the_end(backend, count):
    block = averager(backend)
    assert_same(run_rows(block, noise(count)).rows, expected(noise(count)))
    assert block.samples_read() == count


def test_the_input_buffer_is_large(backend):
    class Probe(gr.sync_block):
        def work(self, input_items, output_items):
            self.room = output_items[0].nbytes
            return int(gr.WORK_DONE)

    graph, head = gr.top_block(), Probe("probe", None, [np.complex64])
    graph.connect(head, averager(backend), blocks.null_sink(4 * SIZE))
    run(graph)
    assert head.room >= 2**20  # A source is offered half of the buffer; the default is 64 KiB.


def test_a_retune_and_an_overflow_in_what_rewiring_drops_still_hold(backend):
    graph, block, sink = gr.top_block(), averager(backend), Rows(SIZE)
    head = Feed(noise(4000), tags=[tag(0, "rx_time", (EPOCH, 0.0)), tag(0, "rx_freq", 1e6)])
    head.allowed = STRIDE
    graph.connect(head, block, sink)
    graph.start()
    until(lambda: sink.tags)
    with head.writing_late(graph):
        head.allowed = 1000
        head.tags = [tag(600, "rx_time", (EPOCH + 5, 0.0)), tag(700, "rx_freq", 2e6)]
        head.tags.append(tag(800, "lost", True))
        graph.disconnect(head, block)
        graph.connect(head, blocks.copy(8), block)
    head.allowed = 4000
    wait(graph)
    assert (seconds(sink.tags)[1], sink.tags[1]["rx_freq"]) == pytest.approx((5.4, 2e6))
    assert (block.gaps(), block.retunes(), block.samples_lost()) == (1, 1, 5400 - STRIDE)
    assert not any("lost" in row for row in sink.tags)


def test_a_row_that_is_half_copied_at_lock_comes_out_whole(backend):
    size = 2**20  # Such a row leaves in four slices.
    x = noise(100_003).real.astype(np.complex64)  # Rows differ, but each is its own mirror image.
    block = gpudsp.spectrum_averager(size, 1, decibels=False, backend=backend)
    errors = []
    sink = RowSink(
        size, lambda rows, _: errors.extend(relative_error(r[1:], r[:0:-1]) for r in rows)
    )
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(x, True), block, sink)
    graph.start()
    for count in range(2, 18, 2):
        until(lambda count=count: len(errors) >= count)
        graph.lock()
        graph.unlock()
    graph.stop()
    wait(graph)
    assert max(errors) < 1e-5


def test_each_output_carries_its_time_and_axis(backend):
    tags = [tag(0, "rx_time", (EPOCH, 0.9)), tag(0, "rx_freq", 1e8), tag(0, "rx_rate", 2000.0)]
    block = averager(backend)
    got = run_rows(block, noise(3 * STRIDE), tags).tags
    assert seconds(got) == pytest.approx([0.9, 1.028, 1.156], abs=1e-12)
    assert [row["sample"] for row in got] == [0, STRIDE, 2 * STRIDE]
    assert {row["frequency_axis"] for row in got} == {(1e8 - 1000, 2000 / SIZE)}
    assert (block.gaps(), block.retunes()) == (0, 0)


def test_a_time_that_was_predicted_is_no_gap(backend):
    x = noise(4 * STRIDE)
    tags = [tag(0, "rx_time", (EPOCH, 0.0)), tag(300, "rx_time", (EPOCH, 0.3))]
    tags += [tag(0, "rx_freq", 5e6), tag(300, "rx_freq", 5e6), tag(300, "rx_rate", RATE)]
    block = averager(backend)
    assert_same(run_rows(block, x, tags).rows, expected(x))
    assert (block.gaps(), block.retunes()) == (0, 0)


def test_no_output_spans_a_gap(backend):
    x = noise(1200)
    tags = [tag(0, "rx_time", (EPOCH, 0.0)), tag(600, "rx_time", (EPOCH + 1, 0.0))]
    block = averager(backend)
    sink = run_rows(block, x, tags)
    assert_same(sink.rows, np.concatenate([expected(x[:600]), expected(x[600:])]))
    assert seconds(sink.tags) == pytest.approx([0, 0.256, 1, 1.256])
    assert (block.gaps(), block.samples_lost()) == (1, 400)


def test_settling_time_is_discarded_after_a_retune(backend):
    x = noise(1300)
    block = averager(backend, settling_time=0.05)
    sink = run_rows(block, x, [tag(0, "rx_freq", 1e6), tag(600, "rx_freq", 2e6)])
    assert_same(sink.rows, np.concatenate([expected(x[50:600]), expected(x[650:])]))
    assert [row["rx_freq"] for row in sink.tags] == [1e6, 1e6, 2e6, 2e6]
    assert (block.gaps(), block.retunes()) == (0, 1)


def test_density_follows_a_new_rate(backend):
    x = noise(2 * STRIDE)
    rows = run_rows(averager(backend, scaling="density"), x, [tag(STRIDE, "rx_rate", 4e3)]).rows
    assert_same(rows * [[RATE], [4e3]], expected(x, scaling="density"))


def test_a_tag_lands_on_the_first_output_that_holds_its_sample(backend):
    # Outputs begin every 128 samples and hold 160.
    tags = [tag(sample, f"at {sample}", True) for sample in (0, 159, 160, 415)]
    got = run_rows(averager(backend, overlap=0.5), noise(416), tags).tags
    landed = [[key for key in row if key.startswith("at ")] for row in got]
    assert landed == [["at 0", "at 159"], ["at 160"], ["at 415"]]


def test_end_after_ends_an_endless_stream_with_every_result(backend):
    x = noise(STRIDE)
    graph, block, sink = gr.top_block(), averager(backend, partial=True), Rows(SIZE)
    graph.connect(blocks.vector_source_c(x, True), block, sink)
    block.end_after(10 * STRIDE + SIZE)
    run(graph)
    assert [row["frames"] for row in sink.tags] == [AVERAGES] * 10 + [1]


def test_rate_and_frequency_can_be_set_while_running(backend):
    graph, block, sink = gr.top_block(), averager(backend), Rows(SIZE)
    graph.connect(blocks.null_source(8), blocks.throttle(8, 1e5), block, sink)
    graph.start()
    until(lambda: sink.tags)
    block.set_sample_rate(64_000)
    until(lambda: sink.tags[-1]["frequency_axis"] == (-32_000, 1000))
    block.set_center_frequency(1e6)
    until(lambda: sink.tags[-1]["frequency_axis"] == (968_000, 1000))
    block.end_after()
    wait(graph)
    assert (block.retunes(), block.error()) == (2, "")


@pytest.mark.parametrize("ended_by", ["end_after", "head"])
def test_a_slow_source_ends_without_filling_the_large_buffers(backend, ended_by):
    graph, block, sink = gr.top_block(), averager(backend), Rows(SIZE)
    slow = blocks.throttle(8, 20e3)
    slow.set_max_noutput_items(512)
    graph.connect(blocks.null_source(8), slow, block, blocks.head(4 * SIZE, 3), sink)
    if ended_by == "end_after":
        block.end_after(2 * STRIDE)
    run(graph)
    assert len(sink.rows) == (2 if ended_by == "end_after" else 3)
    assert slow.nitems_written(0) < 50_000
