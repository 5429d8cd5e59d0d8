# SPDX-License-Identifier: GPL-3.0-or-later
"""That the benchmarks run and name their figures. No test judges a time."""

import shutil
import sys

import numpy as np
import pytest
from gnuradio.gpudsp.bench import Setup, accuracy, chains, recording, spectrum, whole_jobs

from support import records, refusal


def test_the_default_run_gives_each_baselines_figure_once():
    figures = records("bench", "--backend", "cpu")
    units = {figure["figure"]: figure["unit"] for figure in figures}
    assert len(units) == len(figures)
    assert units["spectrum ri16 2^21"] == "GS/s"
    assert units["fam alpha profile 256x32"] == "profiles/s"
    assert units["fsk search"] == "tags"
    assert units["umts search, 512 codes"] == "ms a frame"
    assert all(figure["value"] > 0 for figure in figures)


def test_what_cannot_be_run_or_drawn_is_refused(tmp_path):
    assert "must be one of spectrum" in refusal("bench", "speed")
    assert "accuracy" in refusal("bench", "fam", "--plot", tmp_path / "x.png")


def test_arrivals_are_as_good_as_the_definitions_and_no_better_than_the_bound(backend, monkeypatch):
    monkeypatch.setattr(accuracy, "PACKETS", 30)
    got = {name: value for name, value, _ in accuracy._at_snr(Setup(backend, 1), -15)}
    assert got["found at -15 dB"] == 100
    assert got["Cramér-Rao bound at -15 dB"] == pytest.approx(0.052, abs=0.001)
    assert 0.052 < got["RMS error at -15 dB"] < 1.15 * got["reference's RMS error at -15 dB"]


def test_the_tracking_suite_finds_every_packet_that_it_times():
    (figure,) = records("bench", "tracking", "--backend", "cpu")
    assert (figure["figure"], figure["unit"]) == ("tracking tasks", "tasks/s")


def test_chains_and_modes_give_the_right_output(backend, monkeypatch):
    for name in "GPU_SAMPLES", "CPU_SAMPLES":
        monkeypatch.setattr(spectrum, name, 2**19)
    monkeypatch.setattr(spectrum, "PERIOD", 2**18)
    setup = Setup(backend, 1)
    assert len({name for name, _, _ in spectrum.modes(setup)}) == 11

    monkeypatch.setattr(chains, "CPU_SAMPLES", (2**18, 2**22))
    monkeypatch.setattr(chains, "GPU_SAMPLES", (2**18, 2**27))
    pattern = chains.random_samples(chains.PERIOD, "ci16")
    for taps, sizes in ((np.hanning(9), [4096]), (None, [256, 1024])):
        assert chains._seconds(setup, pattern, taps, sizes) > 0
    monkeypatch.setattr(chains, "reference_spectrum", lambda _, size: np.ones(size))
    with pytest.raises(RuntimeError, match="the timed output is wrong"):
        chains._seconds(setup, pattern, None, [256])


def test_the_whole_jobs_give_the_right_output(backend, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", [shutil.which("gpudsp")])
    path, search = recording.write(tmp_path, 2, codes=4)
    common = [str(path), "--rate", "8M", "--json", "--backend", backend]
    whole_jobs.command_seconds(["scd", *common], recording.has_the_symbol_rate, [1])
    whole_jobs.command_seconds(["detect", *common, *search], recording.has_each_packet_once, [1, 2])
    with pytest.raises(RuntimeError, match="the timed output is wrong"):
        whole_jobs.command_seconds(["spectrum", *common], recording.has_each_packet_once, [1])
