# SPDX-License-Identifier: GPL-3.0-or-later
"""Live radios, through the real gr-uhd and gr-soapy sources and the driver in tools/test_radio.

Every radio is named by its type and driver, so nothing is searched for on the network.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from gnuradio.gpudsp.radios import Settings, open_radio
from gnuradio.gpudsp.samples import encode

from support import Rows, command, noise, records, refusal, tone, until, wait

DRIVER = Path(gpudsp.__file__).parents[3] / "test_radio"
EPOCH = 1_800_000_000
os.environ["SOAPY_SDR_PLUGIN_PATH"] = str(DRIVER)
os.environ["UHD_LOG_CONSOLE_LEVEL"] = "error"

pytestmark = pytest.mark.skipif(not any(DRIVER.glob("*.so")), reason="no SoapySDR test driver")


@pytest.fixture(params=["uhd:type=soapy,", "soapy:"], ids=["uhd", "soapy"])
def radio(request, tmp_path):
    """The name of a radio that plays a tone at an eighth of the rate, at -6 dBFS."""
    kind = request.param.split(":")[0]
    module = pytest.importorskip(f"gnuradio.{kind}")
    if kind == "uhd" and not str(module.__file__).startswith("/usr/"):
        pytest.skip("only the system's UHD loads uhd-soapysdr")
    encode(tone(80_000, 0.125, 0.5) + noise(80_000, sigma=0.01), "ci16").tofile(tmp_path / "scene")
    return f"{request.param}driver=gpudsp_test,scene={tmp_path}/scene,settings={tmp_path}/settings"


def seconds(record):
    return record["time_seconds"] - EPOCH + record["time_fraction"]


def test_settings_reach_the_radio_and_results_carry_its_time(radio, backend, tmp_path):
    tuning = ["--rate", "1M", "--freq", "433.92M", "--gain", 20, "--antenna", "RX2"]
    job = ["--fft-size", 1000, "--averages", 50, "--peaks", 1, "--backend", backend]
    peaks = records("spectrum", radio, *tuning, *job, "--duration", 0.2)
    assert [seconds(peak) for peak in peaks] == pytest.approx([0, 0.05, 0.1, 0.15], abs=1e-9)
    for peak in peaks:
        assert peak["frequency"] == pytest.approx(125e3, abs=5)
        assert peak["level"] == pytest.approx(-6.02, abs=0.05)
        assert peak["center_frequency"] == 433.92e6
    wire = "CS16" if radio.startswith("uhd") else "CF32"
    settings = set((tmp_path / "settings").read_text().splitlines())
    assert {"gain 20", "antenna RX2", f"format {wire}"} <= settings


def test_overflows_are_counted_and_no_spectrum_spans_one(radio, backend):
    job = ["--fft-size", 1000, "--averages", 20, "--peaks", 1, "--backend", backend, "--json"]
    radio += ",overflows=50000:7001/110000:333"
    done = command("spectrum", radio, "--rate", "1M", "--count", 130_000, "--settle", 0.001, *job)
    peaks = [json.loads(line) for line in done.stdout.splitlines()]
    starts = [1000, 21_000, 58_001, 78_001, 111_333]
    assert [seconds(peak) * 1e6 for peak in peaks] == pytest.approx(starts, abs=0.01)
    assert [peak["level"] for peak in peaks] == pytest.approx([-6.02] * 5, abs=0.05)
    assert "gaps in the input: 2, samples lost: 7334" in done.stderr
    assert done.returncode == 0


@pytest.mark.parametrize("radio", ["soapy:"], indirect=True)
def test_an_overflow_of_a_radio_without_a_clock_is_a_gap_too(radio):
    job = ["--rate", "1M", "--count", 90_000, "--fft-size", 1000, "--averages", 20, "--peaks", 1]
    done = command("spectrum", radio + ",untimed=1,overflows=50000:7001", *job, "--json")
    starts = [json.loads(line)["sample"] for line in done.stdout.splitlines()]
    assert starts == [0, 20_000, 50_000, 70_000]
    assert "gaps in the input: 1, samples lost: unknown" in done.stderr


def test_a_retune_ends_the_average_and_is_no_gap(radio, backend):
    opened = open_radio(radio, Settings(1e6, 100e6))
    block = gpudsp.spectrum_averager(1000, 10, format=opened.format, backend=backend)
    graph, sink = gr.top_block(), Rows(1000)
    graph.connect(opened.source, block, sink)
    graph.start()
    until(lambda: sink.tags)
    if radio.startswith("uhd"):
        opened.source.set_center_freq(200e6, 0)
    else:
        opened.source.set_frequency(0, "RF", 200e6)
    until(lambda: sink.tags[-1]["rx_freq"] == 200e6)
    block.end_after()
    wait(graph)
    assert (block.retunes(), block.gaps()) == (1, 0)
    assert {row["frequency_axis"] for row in sink.tags} == {(99.5e6, 1e3), (199.5e6, 1e3)}
    for row in sink.tags:
        assert row["rx_time"][0] - EPOCH + row["rx_time"][1] == pytest.approx(row["sample"] / 1e6)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_and_closes_the_output(radio, tmp_path, ending):
    words = f"spectrum {radio} --rate 1M --fft-size 1000 --averages 10 --peaks 1 --json -o x.npz"
    with subprocess.Popen(
        ["gpudsp", *words.split()], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as process:
        lines = [process.stdout.readline()]
        process.send_signal(ending)
        lines += process.stdout.readlines()
        assert process.wait(30) == 0
    assert np.load(tmp_path / "x.npz")["level"].shape == (len(lines), 1000)


def test_a_radio_that_falls_silent_is_an_error_and_its_results_are_kept(radio, tmp_path):
    job = ["--rate", "1M", "--fft-size", 1000, "--averages", 10, "-o", tmp_path / "x.npz"]
    done = command("spectrum", radio + ",silent_from=40000", *job)
    assert done.returncode == 1
    assert "stopped sending samples" in done.stderr
    assert np.load(tmp_path / "x.npz")["level"].shape == (4, 1000)


def test_the_rate_that_the_radio_really_took_is_used(radio):
    done = command("spectrum", radio, "--rate", 800_400, "--count", 8192, "--peaks", 1, "--json")
    assert json.loads(done.stdout)["frequency"] == pytest.approx(100e3, abs=5)
    assert "a rate of 800000 S/s" in done.stderr


def test_uhd_takes_its_clock_and_time_from_outside(radio, tmp_path):
    sources = ["--rate", "1M", "--clock-source", "external", "--time-source", "external"]
    if radio.startswith("soapy"):
        assert "need a uhd: radio" in refusal("info", radio, *sources)
        return
    assert records("info", radio, *sources)[0]["format"] == "ci16"
    settings = dict(line.split() for line in (tmp_path / "settings").read_text().splitlines())
    assert settings["clock_source"] == settings["time_source"] == "external"
    assert int(settings["time_at_pulse"]) % 10**9 == 0


def test_what_a_radio_cannot_do_is_named(radio):
    assert "--rate" in refusal("spectrum", radio)
    assert "has RX1, RX2" in refusal("spectrum", radio, "--rate", "1M", "--antenna", "TX")
    assert "has 0 to 60 dB" in refusal("spectrum", radio, "--rate", "1M", "--gain", 99)
    assert "no scene" in refusal("spectrum", radio.replace("/scene", "/absent"), "--rate", "1M")
