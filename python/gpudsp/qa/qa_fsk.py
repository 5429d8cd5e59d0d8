# SPDX-License-Identifier: GPL-3.0-or-later
"""The FSK blocks, find_fsk_packets, codes files and `gpudsp detect`."""

from itertools import pairwise

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.samples import FORMATS, encode
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from support import Messages, command, noise, records, refusal, run, source, tag, tone, until, wait

SIGNAL = {"sample_rate": 1e6, "bit_rate": 130e3, "deviation": 50e3}
CODES = {
    name: np.random.default_rng(bits).integers(0, 2, bits)
    for name, bits in (("owl", 256), ("bat", 400))
}
COUNT = 50000
PACKETS = [("owl", 0.0, 1), ("bat", 9000.3, -1), ("owl", 30000.7, 1), ("bat", COUNT - 3077, 1)]


def scene(offset=0.0):
    x = np.zeros(COUNT, np.complex64)
    for name, start, polarity in PACKETS:
        add_fsk_packet(x, CODES[name], 1e6 / 130e3, polarity * 0.05, start, 0.3)
    return x * tone(COUNT, offset / 1e6) + noise(COUNT, sigma=0.1)


def assert_are_the_packets(found):
    assert [(one["code"], one["polarity"]) for one in found] == [(n, p) for n, _, p in PACKETS]
    assert [one["sample"] for one in found] == pytest.approx([s for _, s, _ in PACKETS], abs=0.7)


def fused_and_chained(backend, samples, tags=(), format="cf32", offset=0.0, **signal):
    signal = SIGNAL | signal
    stream = {"offset": offset, "format": format, "backend": backend}
    receiver = gpudsp.fsk_receiver(CODES, **signal, **stream, refine="plain")
    demod = gpudsp.fsk_demod(**signal, **stream)
    correlator = gpudsp.code_correlator(CODES, **signal, backend=backend)
    estimator = gpudsp.toa_estimator(**signal, format=format)
    fused, chained = Messages(), Messages()
    head = source(samples, tags, None if tags else 777)  # With tags it must send all at once.
    graph = gr.top_block()
    graph.connect(head, receiver)
    graph.connect(head, demod, correlator)
    graph.connect((demod, 1), (correlator, 1))
    graph.msg_connect(receiver, "detections", fused, "in")
    graph.msg_connect(correlator, "peaks", estimator, "peaks")
    graph.msg_connect(estimator, "detections", chained, "in")
    run(graph)
    assert receiver.error() == demod.error() == correlator.error() == ""
    assert chained.received == fused.received
    return fused.received


@pytest.mark.parametrize("format", FORMATS)
def test_function_fused_block_and_chain_find_the_same_packets(backend, format):
    samples = encode(scene(250e3), format)
    settings = SIGNAL | {"offset": 250e3, "backend": backend}
    found = gpudsp.find_fsk_packets(samples, CODES, **settings)
    plain = gpudsp.find_fsk_packets(samples, CODES, **settings, refine="plain")
    assert_are_the_packets(found)
    assert_are_the_packets(plain)
    assert fused_and_chained(backend, samples, format=format, offset=250e3) == plain
    for one in found + plain:
        assert one["time_seconds"] + one["time_fraction"] == pytest.approx(one["sample"] / 1e6)
        assert one["snr"] == pytest.approx(6.5, abs=1.5)


def test_a_new_threshold_takes_effect_and_loses_no_packet(backend):
    receiver = gpudsp.fsk_receiver(CODES, **SIGNAL, threshold=1.0, backend=backend)
    graph, sink = gr.top_block(), Messages()
    graph.connect(blocks.vector_source_c(scene(), repeat=True), receiver)
    graph.msg_connect(receiver, "detections", sink, "in")
    graph.start()
    until(lambda: receiver.samples_read() > 20 * COUNT)
    assert sink.received == []
    for step in range(20):
        receiver.set_threshold(0.5 + step % 2 / 10)
        seen = len(sink.received)
        until(lambda seen=seen: len(sink.received) > seen)
    receiver.end_after(0)
    wait(graph)
    names = [one["code"] for one in sink.received]
    assert all(one != other for one, other in pairwise(names))
    assert np.diff([one["sample"] for one in sink.received]).max() < 22000


def test_a_new_false_alarm_rate_gives_what_a_new_block_would(backend):
    def alarms(receiver):
        graph, sink = gr.top_block(), Messages()
        graph.connect(source(noise(4 * COUNT)), receiver)
        graph.msg_connect(receiver, "detections", sink, "in")
        run(graph)
        return sink.received

    changed = gpudsp.fsk_receiver(CODES, **SIGNAL, backend=backend)
    changed.set_false_alarm_rate(100)
    wanted = alarms(gpudsp.fsk_receiver(CODES, **SIGNAL, false_alarm_rate=100, backend=backend))
    assert len(wanted) > 10
    assert alarms(changed) == wanted


@pytest.mark.parametrize("make", [gpudsp.fsk_receiver, gpudsp.code_correlator])
def test_a_wrong_change_of_criterion_is_refused(make):
    by_rate, by_threshold = make(CODES, **SIGNAL), make(CODES, **SIGNAL, threshold=0.8)
    for change, value, message in [
        (by_rate.set_false_alarm_rate, 0, "false_alarm_rate is 0"),
        (by_rate.set_threshold, 0.5, "made to detect by false_alarm_rate"),
        (by_threshold.set_threshold, np.nan, "threshold is nan"),
        (by_threshold.set_false_alarm_rate, 1, "made to detect by threshold"),
    ]:
        with pytest.raises(ValueError, match=message):
            change(value)


def test_times_follow_the_radio_across_a_gap(backend):
    epoch = 1_800_000_000
    tags = [tag(0, "rx_time", (epoch, 0.25)), tag(20000, "rx_time", (epoch + 7, 0.995))]
    found = fused_and_chained(backend, scene(), tags)
    assert_are_the_packets(found)
    assert [one["time_seconds"] - epoch for one in found] == [0, 0, 8, 8]
    assert found[1]["time_fraction"] == pytest.approx(0.25 + found[1]["sample"] / 1e6, abs=1e-12)
    assert found[2]["time_fraction"] == pytest.approx(found[2]["sample"] / 1e6 - 0.025, abs=1e-12)


def test_an_rx_rate_tag_replaces_the_sample_rate(backend):
    found = fused_and_chained(backend, scene(), [tag(0, "rx_rate", 1e6)], sample_rate=3e6)
    assert found == gpudsp.find_fsk_packets(
        scene(), CODES, **SIGNAL, refine="plain", backend=backend
    )


def test_estimator_drops_malformed_messages():
    estimator, sink, graph = gpudsp.toa_estimator(**SIGNAL), Messages(), gr.top_block()
    graph.msg_connect(estimator, "detections", sink, "in")
    graph.start()
    for message in (5, "text", {"code": "owl"}, {"code": 3}):
        estimator.to_basic_block()._post(pmt.intern("peaks"), pmt.to_pmt(message))
    until(lambda: estimator.dropped() == 4)
    graph.stop()
    wait(graph)
    assert sink.received == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"codes": [0, 1]}, "codes must map names"),
        ({"codes": {"a": [1, -1] * 50}}, 'code "a" must be a sequence of 0 and 1'),
        ({"codes": {"a": "0101"}}, 'code "a" must be a sequence of 0 and 1'),
        ({"codes": {"a": [0, 1] * 16}}, "give a threshold"),
        ({"sample_rate": 0}, "sample_rate is 0"),
        ({"threshold": 2}, "threshold is 2"),
    ],
)
def test_constructor_names_a_wrong_argument(change, words):
    with pytest.raises(ValueError, match=f"fsk_receiver: .*{words}"):
        gpudsp.fsk_receiver(**({"codes": CODES} | SIGNAL | change))


@pytest.mark.parametrize(
    "content",
    [
        b"owl a5f\nbat 01\n",
        b"\xef\xbb\xbfowl a5f\r\n\r\nbat 01",
        b"# tags\rowl   0xA5F # the old one\r// next\rbat\t0X01\r",
        b'\xef\xbb\xbfName,Hex code\r\n"owl","A5F",\r\n,,\r\nbat, 01\r\n',
        b"# list\nid;code\nowl;a5f\nbat;01\n",
        "name\thex\r\nowl\ta5f\r\nbat\t01\r\n".encode("utf-16"),
    ],
)
def test_codes_files_read_the_same_however_they_were_saved(content, tmp_path):
    (tmp_path / "codes").write_bytes(content)
    codes = gpudsp.read_codes(tmp_path / "codes")
    as_text = {name: "".join(map(str, bits)) for name, bits in codes.items()}
    assert as_text == {"owl": "101001011111", "bat": "00000001"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"owl a5g\nbat 01\n", 'line 1: "a5g" is not hexadecimal'),
        (b"owl a5\n\nbat\n", "line 3: expected 2 fields"),
        (b"owl a5\nowl 01\n", "line 2: the name"),
        (b"owl a5\n\xff\x00 01\n", "line 2: it has the character U.0000"),
        pytest.param(b"owl " + b"a" * 20000, "line 1: longer than", id="long"),
        (b"name,hex\n# none\n", "no codes"),
    ],
)
def test_a_wrong_codes_file_is_refused_by_line(content, words, tmp_path):
    (tmp_path / "codes").write_bytes(content)
    with pytest.raises(ValueError, match=words):
        gpudsp.read_codes(tmp_path / "codes")


def test_two_names_of_one_code_are_warned_of(tmp_path):
    (tmp_path / "codes").write_text("owl a5\nbat a50\ntern 0xA5\n")
    with pytest.warns(UserWarning, match="owl and tern have the same code"):
        assert len(gpudsp.read_codes(tmp_path / "codes")) == 3


@pytest.fixture
def detect(tmp_path):
    scene(-100e3).tofile(tmp_path / "x.cf32")
    lines = [f"{name} {np.packbits(bits).tobytes().hex()}\n" for name, bits in CODES.items()]
    (tmp_path / "codes").write_text("".join(lines))
    signal = "--format cf32 --rate 1M --bit-rate 130k --deviation 50k --offset -100k"
    return "detect", tmp_path / "x.cf32", *signal.split()


def test_command_counts_from_the_recording_s_start_and_draws(backend, detect, tmp_path):
    words = *detect, "--codes", tmp_path / "codes", "--backend", backend
    assert_are_the_packets(records(*words))
    [one] = records(*words, "--start", 20000, "--count", 20000)
    assert one["sample"] == pytest.approx(30000.7, abs=0.5)
    assert (one["time_seconds"], one["time_fraction"]) == (0, pytest.approx(one["sample"] / 1e6))
    pytest.importorskip("matplotlib")
    assert len(command(*words, "--plot", tmp_path / "a.png").stdout.splitlines()) == 5
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_command_takes_a_sync_word_with_a_threshold(detect):
    word = np.packbits(CODES["bat"][:48]).tobytes().hex()
    found = records(*detect, "--code", word, "--threshold", 0.85)
    assert [one["polarity"] for one in found] == [-1, 1]
    assert records(*detect, "--code", "9a7d1337beef", "--threshold", 0.85) == []
    assert "threshold" in refusal(*detect, "--code", "aaaa365c")
    assert "not hexadecimal" in refusal(*detect, "--code", "xyz")
