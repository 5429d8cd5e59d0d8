# SPDX-License-Identifier: GPL-3.0-or-later
"""A block that several of ours send messages to ends with the last of them."""

import json
import time

import pmt
import pytest
from block_rig import ENDLESS, Feed
from block_table import FSK, RATE, STARTS, demodulated, fsk_packets
from gnuradio import blocks, gpudsp, gr

from site_simulation import Simulation
from support import Messages, until, wait


class Receivers:
    """Each has one recording of the packets in STARTS, and reads it when told to."""

    def __init__(self, count=2, name="fsk_receiver", inputs=fsk_packets):
        self.graph = gr.top_block()
        self.blocks = [getattr(gpudsp, name)(**FSK, backend="cpu") for _ in range(count)]
        self.feeds = [[Feed(x) for x in inputs()] for _ in self.blocks]
        for block, feeds in zip(self.blocks, self.feeds, strict=True):
            for port, feed in enumerate(feeds):
                feed.allowed = 0
                self.graph.connect(feed, (block, port))

    def into(self, sink, port, own_port="detections"):
        for block in self.blocks:
            self.graph.msg_connect(block, own_port, sink, port)

    def finish(self, index):
        for feed in self.feeds[index]:
            feed.allowed = ENDLESS
        until(self.blocks[index].detail().done)
        time.sleep(0.05)  # For a sink that would end now to do so.

    def run_in_turn(self):
        self.graph.start()
        for index in range(len(self.blocks)):
            self.finish(index)
        wait(self.graph)


def test_a_publisher_logs_and_passes_on_what_all_receivers_find(tmp_path):
    receivers, log, sink = Receivers(3), tmp_path / "hill.jsonl", Messages()
    publisher = gpudsp.detection_publisher("hill", log)
    receivers.into(publisher, "detections")
    receivers.graph.msg_connect(publisher, "detections", sink, "in")
    receivers.run_in_turn()
    logged = [round(json.loads(line)["sample"]) for line in log.read_text().splitlines()]
    assert logged == [round(found["sample"]) for found in sink.received] == 3 * STARTS


def test_gnu_radios_own_sink_waits_too():
    receivers, sink = Receivers(), blocks.message_debug()
    receivers.into(sink, "store")
    receivers.run_in_turn()
    assert sink.num_messages() == 2 * len(STARTS)


def test_an_estimator_serves_two_correlators():
    receivers, sink = Receivers(2, "code_correlator", demodulated), Messages()
    estimator = gpudsp.toa_estimator(RATE, FSK["bit_rate"], FSK["deviation"])
    receivers.into(estimator, "peaks", "peaks")
    receivers.graph.msg_connect(estimator, "detections", sink, "in")
    receivers.run_in_turn()
    assert [found["sample"] for found in sink.received] == pytest.approx(2 * STARTS, abs=2)


def test_a_locator_waits_for_every_stations_publisher(tmp_path):
    site = Simulation().site
    receivers, sink, locator = Receivers(4), Messages(), gpudsp.tag_locator(**site)
    stations = list(site["stations"])[:4]
    publishers = [gpudsp.detection_publisher(name, tmp_path / name) for name in stations]
    for block, publisher in zip(receivers.blocks, publishers, strict=True):
        receivers.graph.msg_connect(block, "detections", publisher, "detections")
        receivers.graph.msg_connect(publisher, "detections", locator, "detections")
    receivers.graph.msg_connect(locator, "positions", sink, "in")
    for feeds in receivers.feeds:
        feeds[0].count = STARTS[1]
    receivers.run_in_turn()
    assert [fix["heard"] for fix in sink.received] == [4]


def test_the_end_of_a_foreign_sender_does_not_cut_a_receiver_off():
    receivers, sink = Receivers(1), Messages()
    receivers.into(sink, "in")
    sink._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))
    receivers.run_in_turn()
    assert len(sink.received) == len(STARTS)


@pytest.mark.parametrize("how", ["unlock", "restart"])
def test_nothing_waits_for_a_receiver_that_was_taken_out(how):
    receivers, sink = Receivers(), Messages()
    graph, removed = receivers.graph, receivers.blocks[1]
    receivers.into(sink, "in")
    graph.start()
    if how == "unlock":
        graph.lock()
    else:
        graph.stop()
        wait(graph)
    graph.disconnect(receivers.feeds[1][0], removed)
    graph.msg_disconnect(removed, "detections", sink, "in")
    (graph.unlock if how == "unlock" else graph.start)()
    receivers.finish(0)
    wait(graph)
    assert len(sink.received) == len(STARTS)
