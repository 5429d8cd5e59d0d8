# SPDX-License-Identifier: GPL-3.0-or-later
"""Cell searches over all of an input, and over what cheap receivers make of it."""

import json
import signal
import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.functions.unique_cells import FALSE_ALARMS, UniqueCells
from gnuradio.gpudsp.samples import encode
from gnuradio.gpudsp.sim import cell_signals as signals

from support import command, noise, python, records, tone

#: The rate, the dwell, and id 7 at sample 500, about 6 dB above what can be found in unit noise.
SCENES = {
    "gps": (4e6, 0.004, lambda count: 0.12 * signals.gps_signal(7, 4e6, count, 500, 0)),
    "umts": (7.68e6, 0.01, lambda count: 0.05 * signals.umts_pilot(7, 7.68e6, count, 500)),
    "lte": (1.92e6, 0.01, lambda count: signals.lte_signal(7, 1.92e6, count, 500)),
}
each_system = pytest.mark.parametrize("system", SCENES)


def scene(system, on=(1,), offset=0.0):
    """The signal has the amplitudes `on`, one for each dwell."""
    rate, dwell, make = SCENES[system]
    gains = np.repeat(on, round(rate * dwell))
    x = gains * make(len(gains)) * tone(len(gains), offset / rate)
    return (x + noise(len(x), 1, np.sqrt(0.5))).astype(np.complex64)


def find(x, system, backend, offset=0.0, ids=(7, 8)):
    rate, dwell, _ = SCENES[system]
    return gpudsp.find_cells(x, system, rate, offset, 400, dwell, ids=ids, backend=backend)


def search(system, name):
    rate, dwell, _ = SCENES[system]
    limits = ["--dwell", str(dwell), "--max-offset", "400", "--ids", "7,8"]
    return ["search", system, str(name), "--format", "cf32", "--rate", str(rate), *limits]


def swapped(x):
    return x.imag + 1j * x.real


@each_system
def test_a_signal_that_comes_late_and_goes_early_is_listed_once(backend, system, tmp_path):
    x = scene(system, [0, 0, 1, 1, 0])
    x.tofile(tmp_path / "in")
    start = 500 + 2 * len(x) / 5
    for found in (
        find(x, system, backend),
        records(*search(system, tmp_path / "in"), "--backend", backend),
    ):
        assert [(c["id"], c["sample"]) for c in found] == [(7, pytest.approx(start, abs=1))]


def test_a_radio_is_searched_once_unless_it_is_given_a_length(tmp_path, monkeypatch):
    pytest.importorskip("gnuradio.soapy")
    driver = Path(gpudsp.__file__).parents[3] / "test_radio"
    if not any(driver.glob("*.so")):
        pytest.skip("no SoapySDR test driver")
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(driver))
    encode(0.1 * scene("lte", [0, 1, 1]), "ci16").tofile(tmp_path / "scene")
    radio = f"soapy:driver=gpudsp_test,scene={tmp_path}/scene"
    words = "search", "lte", radio, "--rate", "1.92M", "--freq", "800M", "--dwell", 0.01
    once = command(*words, "--json")
    assert (once.returncode, once.stdout) == (0, "")
    assert "only the radio's first 0.01 s" in once.stderr
    assert [cell["id"] for cell in records(*words, "--duration", 0.03)] == [7]


def test_a_pipe_is_searched_to_its_end_and_an_interval_lists_every_search(tmp_path):
    scene("lte", [0, 1, 1, 1]).tofile(tmp_path / "in")
    with subprocess.Popen(["cat", tmp_path / "in"], stdout=subprocess.PIPE) as cat:
        piped = records(*search("lte", "-"), stdin=cat.stdout)
    assert [round(cell["sample"]) for cell in piped] == [19700]
    every = records(*search("lte", tmp_path / "in"), "--interval", 0)
    assert [round(cell["sample"]) for cell in every] == [19700, 38900, 58100]


def test_the_listed_detection_is_the_first_that_is_nearly_the_best():
    (cell,) = find(scene("umts", [1, 2, 3.6, 4, 1]), "umts", "cpu")
    assert round(cell["sample"]) == 500 + 2 * 76800


def test_false_cells_do_not_pile_up_with_the_number_of_searches():
    """In noise, the probability that a search reports is uniform."""
    chances = np.random.default_rng(1).random((300, 20_000))
    listed = 0
    for recording in chances:
        unique = UniqueCells()
        for number in np.flatnonzero(recording < FALSE_ALARMS):
            cell = {"id": number, "score": 0.1, "false_alarm_probability": recording[number]}
            unique.add(cell, number)
        listed += len(unique.best())
    assert np.sum(chances < FALSE_ALARMS) > 5000
    assert listed <= 3


def test_ctrl_c_keeps_what_was_found(tmp_path):
    with (tmp_path / "in").open("wb") as file:
        file.write(scene("lte").tobytes())
        file.truncate(2**36)  # An hour of silence, which takes no room.
    words = [*search("lte", tmp_path / "in"), "--backend", "cpu", "-o", tmp_path / "out.jsonl"]
    program = """if True:
        import os, signal, sys
        from gnuradio.gpudsp import cli
        from gnuradio.gpudsp.functions import unique_cells
        def add_and_interrupt(*given, add=unique_cells.UniqueCells.add):
            add(*given)
            os.kill(os.getpid(), signal.SIGINT)
        unique_cells.UniqueCells.add = add_and_interrupt
        sys.exit(cli.main())"""
    done = python(program, *words, timeout=60)
    assert done.returncode == 130
    assert "only a part" in done.stderr
    assert json.loads((tmp_path / "out.partial.jsonl").read_text())["id"] == 7
    assert not (tmp_path / "out.jsonl").exists()


def test_a_signal_handler_can_end_the_search_of_a_long_array():
    x = np.tile(scene("gps"), 1000)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    began = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            gpudsp.find_cells(x, "gps", 4e6, max_offset=50e3, dwell=0.004, backend="cpu")
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
    assert time.process_time() - began < 10


@pytest.mark.parametrize(
    "system, offset", [("lte", 0), ("lte", 2e5), ("umts", 0), ("umts", -1e6), ("gps", 5e5)]
)
def test_swapped_i_and_q_give_the_same_cell_and_are_named(backend, system, offset):
    x = scene(system, [0, 2], offset + 300)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        (wanted,) = find(x, system, backend, offset)
    with pytest.warns(UserWarning, match="I and Q are swapped"):
        (cell,) = find(swapped(x), system, backend, offset)
    assert (wanted["spectrum"], cell["spectrum"]) == ("normal", "inverted")
    for field, tolerance in ("id", 0), ("sample", 0.05), ("frequency_offset", 2), ("score", 1e-3):
        assert cell[field] == pytest.approx(wanted[field], abs=tolerance)


def test_real_samples_with_an_inverted_spectrum_are_read_too(backend):
    x = signals.lte_signal(7, 4e6, 40000, 500) * tone(40000, -0.25) + noise(40000)
    with pytest.warns(UserWarning, match="inverted"):
        (cell,) = gpudsp.find_cells(x.real, "lte", 4e6, 1e6, 0, backend=backend)
    assert (cell["id"], round(cell["sample"])) == (7, 500)


def test_the_command_names_a_swap_only_where_a_cell_shows_it(tmp_path):
    for on, ids in (1, [7]), (0, []):
        swapped(scene("lte", [on, on])).tofile(tmp_path / "in")
        done = command(*search("lte", tmp_path / "in"), "--json")
        assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ids
        assert (done.returncode, done.stderr.count("swapped")) == (0, on)


@pytest.mark.filterwarnings("error")
def test_the_image_of_a_cell_that_was_not_asked_for_is_no_swap():
    x = signals.lte_signal(7, 1.92e6, 19200, 500)
    assert find(x + 0.1 * x.conj(), "lte", "cpu", ids=[8]) == []


@pytest.mark.parametrize("swap", [False, True])
def test_gps_codes_that_drift_against_their_doppler_show_a_swap(swap):
    """The tuner is 3 kHz off by itself, which a single satellite could not tell from a swap."""
    rate, count = 2.5e6, 750_000
    x = sum(
        signals.gps_signal(prn, rate, count, 100, shift) for prn, shift in [(3, 5e3), (9, -4e3)]
    )
    x = 0.3 * x * tone(count, -3e3 / rate) + noise(count, 1, np.sqrt(0.5))
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = gpudsp.find_cells(
            swapped(x) if swap else x, "gps", rate, dwell=0.002, interval=0.09
        )
    assert {cell["id"] for cell in found} == {3, 9}
    assert ["wrong sign" in str(each.message) for each in said] == [True] * swap


@each_system
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_dc_spike_60_db_above_the_noise_changes_nothing(backend, system, share):
    offset = share * SCENES[system][0]
    x = scene(system, offset=offset)
    (wanted,), (cell,) = (find(x + dc, system, backend, offset) for dc in (0, 600 - 800j))
    for field, tolerance in ("id", 0), ("sample", 0.01), ("frequency_offset", 1), ("score", 1e-3):
        assert cell[field] == pytest.approx(wanted[field], abs=tolerance)
    assert find(np.full_like(x, 0.3 - 0.1j), system, backend, offset) == []
