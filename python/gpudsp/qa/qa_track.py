# SPDX-License-Identifier: GPL-3.0-or-later
"""The tag_tracker block, `gpudsp track`, and changing the codes of a running block."""

import json
import time

import numpy as np
import pmt
import pytest
from gnuradio import gpudsp, gr
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from support import Messages, command, noise, records, refusal, run, source, tag, until, wait

RATE = 32000
SIGNAL = {"sample_rate": RATE, "bit_rate": 8e3, "deviation": 3e3, "false_alarm_rate": 1e-6}
FLAGS = ["--rate", RATE, "--bit-rate", "8k", "--deviation", "3k", "--false-alarm-rate", "1e-6"]
CODES = {
    name: np.random.default_rng(seed).integers(0, 2, 256)
    for seed, name in enumerate(["owl", "bat", "tern"])
}
HEX = {name: np.packbits(bits).tobytes().hex() for name, bits in CODES.items()}


def scene(seconds, rate=RATE, **times):
    """`times` gives the seconds at which each code is sent."""
    x = noise(int(seconds * rate), sigma=0.05)
    for name, starts in times.items():
        for start in starts:
            add_fsk_packet(x, CODES[name], rate / 8e3, 3e3 / rate, start * rate, 0.2)
    return x


def track(backend, x, tags=(), **arguments):
    tracker = gpudsp.tag_tracker(CODES, **SIGNAL, backend=backend, source="file", **arguments)
    found, statuses = Messages(), Messages()
    graph = gr.top_block()
    graph.connect(source(x, tags), tracker)
    graph.msg_connect(tracker, "detections", found, "in")
    graph.msg_connect(tracker, "status", statuses, "in")
    run(graph)
    assert tracker.error() == ""
    return tracker, found.received, statuses.received


def times_of(found, since=0):
    return [one["time_seconds"] - since + one["time_fraction"] for one in found]


def total(statuses, field):
    return sum(status[field] for status in statuses)


@pytest.mark.parametrize("refine", ["plain", "coherent"])
def test_the_tracker_gives_the_receivers_detections_and_learns_the_periods(backend, refine):
    x = scene(6, owl=0.3 + 1.0002 * np.arange(6), bat=[0.6, 2.6, 4.6])
    tracker, found, statuses = track(backend, x, refine=refine, ring_seconds=1)
    wanted = gpudsp.find_fsk_packets(x, CODES, **SIGNAL, refine=refine, backend=backend)
    assert len(wanted) == 9
    assert found == [pytest.approx(one, rel=1e-3, abs=1e-3) for one in wanted]
    assert [one["sample"] for one in found] == pytest.approx(
        [w["sample"] for w in wanted], abs=0.01
    )
    assert tracker.tracked() == {
        "owl": {
            "period": 1,
            "drift": pytest.approx(200, abs=10),
            "jitter": pytest.approx(0, abs=1e-4),
        },
        "bat": {
            "period": 2,
            "drift": pytest.approx(0, abs=10),
            "jitter": pytest.approx(0, abs=1e-4),
        },
    }
    assert len(statuses) == 6 and total(statuses, "detections") == 9
    last = {"sample": 6 * RATE, "time_seconds": 6, "searching": 1, "tracked": 2, "misses": 0}
    assert statuses[-1].items() >= (last | {"search_coverage": 1}).items()


def test_a_silent_tag_is_missed_and_then_searched_for_again(backend):
    sent = [0.1, 0.6, 1.1, 2.85, 3.35]
    _, found, statuses = track(backend, scene(3.5, owl=sent), period=0.5, timeout=1.2)
    assert times_of(found) == pytest.approx(sent, abs=1e-4)
    assert (total(statuses, "misses"), total(statuses, "timeouts")) == (2, 1)


@pytest.mark.parametrize("retune, skipped", [(False, 1), (True, 0)])
def test_tracks_cross_a_timed_gap_but_not_a_retune(backend, retune, skipped):
    x = scene(3, owl=0.2 + 0.5 * np.arange(6))
    x = np.delete(x, slice(RATE, int(1.4 * RATE)))
    tags = [tag(0, "rx_time", (1700000000, 0.0)), tag(RATE, "rx_time", (1700000001, 0.4))]
    tags += [tag(RATE, "rx_freq", 434e6)] * retune
    tracker, found, statuses = track(backend, x, tags, periods={"owl": 0.5})
    assert times_of(found, 1700000000) == pytest.approx([0.2, 0.7, 1.7, 2.2, 2.7], abs=1e-4)
    assert (tracker.gaps(), total(statuses, "skipped")) == (1, skipped)


@pytest.mark.parametrize("error", [-0.01, 0.01, 0.2])
def test_tags_are_found_again_at_once_if_a_gap_s_length_is_wrong(backend, error):
    sent = 0.25 + 0.5 * np.arange(10)
    x = np.delete(scene(5, owl=sent), slice(2 * RATE, 3 * RATE))
    after = int(3 + error), (3 + error) % 1
    tags = [tag(0, "rx_time", (0, 0.0)), tag(2 * RATE, "rx_time", after)]
    _, found, _ = track(backend, x, tags, period=0.5)
    assert times_of(found) == pytest.approx([*sent[:4], *sent[6:] + error], abs=1e-4)


def test_codes_and_periods_outlive_a_change_of_rate(backend):
    x = np.concatenate([scene(1, owl=[0.1, 0.4, 0.7]), scene(1, 2 * RATE, owl=[0.2, 0.5, 0.8])])
    _, found, _ = track(backend, x, [tag(RATE, "rx_rate", 2.0 * RATE)], periods={"owl": 0.3})
    assert times_of(found) == pytest.approx([0.1, 0.4, 0.7, 1.2, 1.5, 1.8], abs=1e-4)


class Gate(gr.sync_block):
    """Sends the samples of `x` below `limit`."""

    def __init__(self, x, limit):
        gr.sync_block.__init__(self, "gate", in_sig=None, out_sig=[np.complex64])
        self.x, self.limit = x, limit

    def work(self, _, outputs):
        sent = self.nitems_written(0)
        piece = self.x[sent : min(self.limit, sent + len(outputs[0]))]
        outputs[0][: len(piece)] = piece
        time.sleep(0 if len(piece) else 0.002)
        return len(piece) if sent < len(self.x) else int(gr.WORK_DONE)


MALFORMED = [
    "add",
    {},
    {"add": "x"},
    {"add": "x", "hex": "0g" * 32},
    {"add": "x", "bits": [0, 2] * 128},
    {"add": "x", "hex": HEX["bat"], "perod": 1.0},
    {"add": "x", "hex": HEX["bat"], "period": -1},
    {"add": "x", "hex": HEX["bat"] * 2},
    {"add": "owl", "hex": HEX["bat"]},
    {"add": 7, "hex": HEX["bat"]},
    {"remove": "x"},
]


@pytest.mark.parametrize("way", ["method", "hex", "bits", "u8vector"])
@pytest.mark.parametrize("kind", ["fsk_receiver", "code_correlator", "tag_tracker"])
def test_codes_change_while_a_block_runs(backend, kind, way):
    x = scene(4, owl=0.1 + np.arange(4), bat=0.2 + np.arange(4), tern=0.3 + np.arange(4))
    block = getattr(gpudsp, kind)({n: CODES[n] for n in ("owl", "bat")}, **SIGNAL, backend=backend)
    gate, found, graph = Gate(x, 2 * RATE), Messages(), gr.top_block()
    if kind == "code_correlator":
        demod = gpudsp.fsk_demod(RATE, 8e3, 3e3, backend=backend)
        graph.connect(gate, demod, block)
        graph.connect((demod, 1), (block, 1))
    else:
        graph.connect(gate, block)
    graph.msg_connect(block, "peaks" if kind == "code_correlator" else "detections", found, "in")

    def post(message):
        block.to_basic_block()._post(pmt.intern("command"), message)

    graph.start()
    try:
        until(lambda: len(found.received) == 4)
        if way == "method":
            block.remove_code("bat")
            block.add_code("tern", CODES["tern"])
        else:
            bits = CODES["tern"].astype(np.uint8)
            code = {"hex": HEX["tern"]} if way == "hex" else {"bits": bits}
            code = {"bits": bits.tolist()} if way == "bits" else code
            post(pmt.to_pmt({"remove": "bat"}))
            post(pmt.to_pmt({"add": "tern", **code}))
        for message in *map(pmt.to_pmt, MALFORMED), pmt.cons(pmt.PMT_T, pmt.PMT_F):
            post(message)
        until(lambda: block.commands_ignored() == len(MALFORMED) + 1)
    finally:
        gate.limit = len(x)
    wait(graph)
    assert (block.error(), block.code_names()) == ("", ["owl", "tern"])
    assert [one["code"] for one in found.received] == ["owl", "bat"] * 2 + ["owl", "tern"] * 2


def test_a_tracker_may_start_empty_and_be_given_a_tags_period():
    tracker = gpudsp.tag_tracker({}, **SIGNAL, backend="cpu", longest_code=256)
    tracker.add_code("owl", CODES["owl"], period=0.3)
    message = pmt.to_pmt({"add": "bat", "hex": HEX["bat"], "period": 0.4})
    tracker.to_basic_block()._post(pmt.intern("command"), message)
    with pytest.raises(ValueError, match='the period of "tern" is'):
        tracker.add_code("tern", CODES["tern"], period=0.001)
    graph = gr.top_block()
    graph.connect(source(scene(1, owl=[0.1, 0.4, 0.7], bat=[0.2, 0.6])), tracker)
    run(graph)
    assert {name: one["period"] for name, one in tracker.tracked().items()} == pytest.approx(
        {"owl": 0.3, "bat": 0.4}
    )


def test_the_command_lists_what_detect_lists(backend, tmp_path):
    scene(5, owl=0.3 + np.arange(5), bat=0.1 + 0.7 * np.arange(7)).tofile(tmp_path / "x.cf32")
    (tmp_path / "codes.txt").write_text("".join(f"{name} {HEX[name]}\n" for name in HEX))
    words = [tmp_path / "x.cf32", *FLAGS, "--codes", tmp_path / "codes.txt", "--start", 5000]
    words += ["--backend", backend]
    wanted = records("detect", *words)
    done = command(
        "track", *words, "--period", "bat=0.7", "--status", 2, "-o", tmp_path / "a.jsonl"
    )
    assert done.returncode == 0, done.stderr
    assert "2 tracked and 1 searched for; misses: 0" in done.stdout
    statuses = [json.loads(line) for line in done.stderr.splitlines()]
    assert (len(statuses), statuses[-1]["sample"]) == (3, 5 * RATE)
    assert total(statuses, "detections") == len(wanted) == 11
    logged = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert logged[0].pop("settings")["command"] == "track"
    wanted = [one | {"format_version": 1} for one in wanted]
    assert logged == [pytest.approx(one, rel=1e-3, abs=1e-3) for one in wanted]
    assert '"swift", but must be that of a code' in refusal("track", *words, "--period", "swift=1")


@pytest.mark.parametrize(
    "sent",
    [
        np.arange(0.1, 24, 2.37),
        np.arange(0.3, 6, 0.125),
        np.arange(0.3, 24) + np.random.default_rng(1).uniform(-0.005, 0.005, 24),
        np.r_[np.arange(0.3, 8), np.arange(7.6, 16), np.arange(17.1, 24)],
        np.r_[np.arange(0.3, 12, 2), np.arange(12.3, 20, 0.4)],
        np.cumsum(np.random.default_rng(2).uniform(0.1, 1.5, 20)),
    ],
    ids=["odd period", "short period", "jitter", "restarts", "faster", "no rhythm"],
)
def test_every_packet_is_found_whatever_the_rhythm(backend, sent):
    tracker, found, statuses = track(backend, scene(sent[-1] + 0.1, owl=sent))
    assert times_of(found) == pytest.approx(sent, abs=1e-4)
    assert total(statuses, "detections") == len(sent)
    intervals, learnt = np.diff(sent[-6:]), tracker.tracked().get("owl")
    if np.ptp(intervals) < 0.1:
        assert learnt["period"] == pytest.approx(np.mean(intervals), abs=0.003)
        assert learnt["jitter"] == pytest.approx(0.008 if np.ptp(intervals) > 1e-3 else 0, abs=2e-3)
