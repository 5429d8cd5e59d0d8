# SPDX-License-Identifier: GPL-3.0-or-later
"""Every block in flowgraphs that stop, change, branch, stall and send nonsense."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pmt
import pytest
from block_rig import ENDLESS, Rig, assert_undisturbed, on_each_block, undisturbed
from block_table import CASES
from gnuradio import blocks, gr
from gnuradio.gpudsp.sinks import MessageSink

from support import noise, run, tag, until, wait


def until_still(count, seconds=0.15):
    """Returns `count()` once it has been the same for a while."""
    values = [None]
    until(lambda: time.sleep(seconds) or values.append(count()) or values[-1] == values[-2])
    return values[-1]


@on_each_block()
def test_after_a_stop_in_mid_stream_it_starts_afresh(case, backend):
    rig = Rig(case, backend, count=ENDLESS)
    length = len(case.inputs()[0])
    rig.start_paused()
    rig.pause_at(length // 2)
    rig.steer(allowed=2 * length)
    rig.graph.stop()
    wait(rig.graph)
    # Messages that stop() leaves in the sink's queue arrive in the next run.
    earlier = len(rig.results()) + (rig.sink.nmsgs(pmt.intern("in")) if case.port else 0)
    rig.steer(sent=0, count=length, allowed=ENDLESS)
    assert_undisturbed(case, rig.run()[earlier:])
    assert (rig.block.samples_read(), rig.block.gaps()) == (length, 0)


@contextmanager
def calling_from_two_threads(block, calls):
    done, failures = threading.Event(), []

    def repeat():
        try:
            while not done.wait(0.001):
                for call in calls:
                    call(block)
        except Exception as failure:
            failures.append(failure)

    threads = [threading.Thread(target=repeat) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert failures == []


@on_each_block()
def test_setters_from_other_threads_disturb_nothing(case, backend):
    rig, length = Rig(case, backend), len(case.inputs()[0])
    calls = [*case.setters, lambda it: it.set_sample_rate(case.rate), lambda it: it.error()]
    with calling_from_two_threads(rig.block, calls):
        rig.start_paused()
        for tenth in range(1, 10):
            rig.pause_at(length * tenth // 10)
        assert_undisturbed(case, rig.finish())


@on_each_block()
def test_a_new_rate_may_replace_the_engine_while_setters_use_it(case, backend):
    rig, length = Rig(case, backend), len(case.inputs()[0])
    with calling_from_two_threads(rig.block, case.setters):
        rig.start_paused()
        for quarter in 1, 2, 3:
            rig.pause_at(length * quarter // 4)
            rig.block.set_sample_rate(case.rate * (1 + 1e-4 * quarter))
        rig.finish()
    assert (rig.block.samples_read(), rig.block.retunes()) == (length, 3)


def test_all_blocks_at_once_each_beside_its_twin_and_a_stock_block(backend):
    rigs, stock = [], []
    for case in CASES:
        first = Rig(case, backend, case.inputs(), beside=rigs[0] if rigs else None)
        rigs += [first, Rig(case, backend, beside=first)]
        stock.append(blocks.vector_sink_b(first.feeds[0].items.shape[1]))
        first.graph.connect(first.feeds[0], stock[-1])
    run(rigs[0].graph)
    for rig in rigs:
        assert_undisturbed(rig.case, rig.finish())
    assert [bytes(sink.data()) for sink in stock] == [case.inputs()[0].tobytes() for case in CASES]


@on_each_block(lambda case: not case.port)
@pytest.mark.parametrize(("history", "multiple"), [(5, 1), (1, 7)])
def test_a_sink_with_history_or_a_multiple_gets_all_it_can_take(case, backend, history, multiple):
    class Picky(gr.basic_block):
        def __init__(self, size):
            gr.basic_block.__init__(self, "picky", [(np.float32, (size,))], None)
            self.set_history(history)
            self.set_output_multiple(multiple)
            self.rows, self.error = np.empty((0, size), np.float32), str

        def general_work(self, input_items, output_items):
            new = input_items[0].reshape(len(input_items[0]), -1)[history - 1 :]
            new = new[: len(new) // multiple * multiple]
            self.rows = np.concatenate([self.rows, new])
            self.consume(0, len(new))
            return 0

    whole = len(undisturbed(case)) // multiple * multiple
    assert_undisturbed(case, Rig(case, backend, sink=Picky).run(), slice(whole))


@on_each_block(lambda case: not case.port)
def test_a_stalled_sink_holds_up_the_source_and_loses_nothing(case, backend):
    release, taken = threading.Event(), []

    class Stalling(gr.sync_block):
        error = str

        def __init__(self, size):
            gr.sync_block.__init__(self, "stalling", [(np.float32, (size,))], None)

        def work(self, input_items, output_items):
            release.wait()
            taken.append(len(input_items[0]))
            return taken[-1]

    rig, length = Rig(case, backend, count=ENDLESS, sink=Stalling), len(case.inputs()[0])
    rig.graph.start()
    try:
        until(lambda: rig.block.samples_read() > 0)
        held_at = until_still(lambda: rig.feeds[0].sent)
        rig.block.end_after()
    finally:
        release.set()
    wait(rig.graph)
    assert held_at * rig.feeds[0].items.shape[1] < 2**30
    rows_an_item = len(undisturbed(case)) / length
    assert sum(taken) == pytest.approx(rig.block.samples_read() * rows_an_item, rel=0.02, abs=1)


def test_a_stalled_subscriber_holds_up_the_source_and_loses_nothing(backend):
    [case] = [case for case in CASES if case.name == "template_correlator"]
    release, got = threading.Event(), []
    sink = MessageSink(lambda found: release.wait() and got.append(found["sample"]))
    template = noise(32)
    rig = Rig(case, backend, [np.tile(template, 9000)], sink=sink, templates=[template])
    rig.graph.start()
    try:
        until(lambda: sink.nmsgs(pmt.intern("in")) > 8192)
        assert until_still(lambda: sink.nmsgs(pmt.intern("in"))) <= 8192 + 64
    finally:
        release.set()
    wait(rig.graph)
    assert got == list(range(0, 32 * 9000, 32))


def nonsense():
    """Messages of every kind of PMT, also under the keys that some port knows."""
    values = [pmt.PMT_NIL, pmt.PMT_T, pmt.intern("x"), pmt.from_long(-1), pmt.from_double(np.nan)]
    values += [pmt.from_uint64(2**64 - 1), pmt.from_complex(1j), pmt.init_u8vector(2, [7, 7])]
    values += [pmt.make_vector(2, pmt.PMT_NIL), pmt.make_tuple(), pmt.cons(pmt.PMT_T, pmt.PMT_F)]
    yield from values
    for value in values[1:]:
        yield pmt.list2(value, value)
        for key in "add", "remove", "alpha_range", "frequency_range":
            yield pmt.dict_add(pmt.make_dict(), pmt.intern(key), value)
        for key in "bits", "hex":
            yield pmt.dict_add(pmt.to_pmt({"add": "bat"}), pmt.intern(key), value)


@on_each_block()
def test_malformed_messages_and_radio_tags_change_nothing(case, backend):
    rig = Rig(case, backend)
    rig.feeds[0].tags = [tag(1, "rx_time", "noon"), tag(2, "rx_rate", -1.0)]
    rig.feeds[0].tags += [tag(3, "rx_freq", np.nan), tag(4, "rx_time", (1, np.inf))]
    rig.start_paused()
    ports = rig.block.message_ports_in()
    for port in (pmt.vector_ref(ports, i) for i in range(pmt.length(ports))):
        for message in nonsense() if str(port) != "system" else ():
            rig.block._post(port, message)
        until(lambda port=port: rig.block.nmsgs(port) == 0)
    assert_undisturbed(case, rig.finish())
