# SPDX-License-Identifier: GPL-3.0-or-later
"""Coherent refinement, PSK, several carriers and recorded templates, as users reach them."""

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from support import as_hex, noise, records, refusal, run_messages, run_three_blocks, source, tone

BITS = np.random.default_rng(5).integers(0, 2, 512)
HEX = as_hex(BITS)
FSK = {"sample_rate": 8e6, "bit_rate": 1e6, "deviation": 380e3}
FLAGS = ["--format", "cf32", "--rate", "8M", "--bit-rate", "1M"]


def fsk(start, offset, sigma=0.05, count=20000):
    x = np.zeros(count, np.complex64)
    add_fsk_packet(x, BITS, 8, 380e3 / 8e6, start, 0.2)
    return x * tone(count, offset / 8e6) + noise(count, int(start), sigma)


def dpsk(start, offset):
    """Each sample holds a whole level, so the first bit begins half a sample before `start`."""
    x = np.zeros(20000, np.complex64)
    x[start : start + 8 * len(BITS)] = np.repeat(0.2 * (-1) ** np.cumsum(BITS), 8)
    return x * tone(len(x), offset / 8e6) + noise(len(x), sigma=0.05)


def test_function_block_and_command_refine_alike_on_two_frequencies(backend, tmp_path):
    x = fsk(1000.25, -1e6 + 4e3) + fsk(9000.6, 2e6 - 11e3)
    settings = FSK | {"offset": [-1e6, 2e6], "refine": "coherent", "backend": backend}
    found = gpudsp.find_fsk_packets(x, {"owl": BITS}, **settings)
    assert [one["sample"] for one in found] == pytest.approx([1000.25, 9000.6], abs=0.1)
    assert [one["frequency_offset"] for one in found] == pytest.approx([4e3, 2989e3], abs=30)

    receiver = gpudsp.fsk_receiver({"owl": BITS}, **settings)
    assert run_messages("detections", source(x), receiver) == found

    x.tofile(tmp_path / "x")
    flags = [
        "--deviation",
        "380k",
        "--offset",
        "-1M",
        "--other-offset",
        "2M",
        "--refine",
        "coherent",
        "--backend",
    ]
    lines = records("detect", tmp_path / "x", *FLAGS, "--code", HEX, *flags, backend)
    assert [one["sample"] for one in lines] == [one["sample"] for one in found]


def test_dpsk_needs_no_deviation_and_the_chain_agrees(backend):
    x, signal = dpsk(3000, 15e3), {"sample_rate": 8e6, "bit_rate": 1e6, "modulation": "dpsk"}
    [one] = gpudsp.find_fsk_packets(x, {"owl": BITS}, **signal, refine="plain", backend=backend)
    assert (one["sample"], one["polarity"]) == (pytest.approx(2999.5, abs=0.1), 1)

    assert run_three_blocks(source(x), {"owl": BITS}, backend, **signal) == [pytest.approx(one)]


def test_a_template_stands_in_for_a_code(backend, tmp_path):
    recorded, x = fsk(2345.7, 0, sigma=0.005, count=9000), fsk(7000.4, 3e3, sigma=0.2)
    template = gpudsp.cut_template(recorded, **FSK)
    assert template.bits.tolist() == BITS.tolist()
    [one] = gpudsp.find_fsk_packets(x, {"owl": template}, **FSK, backend=backend)
    assert one["sample"] == pytest.approx(7000.4, abs=0.4)

    recorded.tofile(tmp_path / "owl.cf32")
    x.tofile(tmp_path / "x")
    words = "detect", tmp_path / "x", *FLAGS, "--deviation", "380k", "--backend", backend
    assert records(*words, "--template", tmp_path / "owl.cf32") == [pytest.approx(one)]
    assert "record the tag closer" in refusal(*words, "--template", tmp_path / "x")
    with pytest.raises(ValueError, match="record it at this sample rate"):
        gpudsp.find_fsk_packets(x, {"owl": template}, 4e6, 1e6, 380e3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"refine": "best"}, "one of plain, coherent"),
        ({"modulation": "qam"}, "one of fsk, psk"),
        ({"modulation": "psk"}, "deviation is 380000, but must be 0 or left out"),
        ({"deviation": None}, "deviation is 0"),
        ({"bt": 0.01}, "bt is 0.01"),
        ({"max_offset": -1}, "max_offset is -1"),
        ({"max_offset": float("nan")}, "max_offset is nan"),
        ({"max_offset": 4e6, "deviation": 1e3}, "at most 256"),
        ({"offset": []}, "offset must be a number"),
        ({"offset": [0, 5e6]}, "offset is 5000000"),
    ],
)
def test_a_wrong_argument_is_named(change, words):
    with pytest.raises(ValueError, match=f"fsk_receiver: .*{words}"):
        gpudsp.fsk_receiver({"owl": BITS}, **(FSK | change))


def test_the_command_says_what_is_missing(tmp_path):
    noise(100).tofile(tmp_path / "x")
    assert "--deviation is required" in refusal("detect", tmp_path / "x", *FLAGS, "--code", HEX)
    assert "--template" in refusal("detect", tmp_path / "x", *FLAGS, "--modulation", "dpsk")
