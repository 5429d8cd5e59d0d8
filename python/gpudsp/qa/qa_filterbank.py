# SPDX-License-Identifier: GPL-3.0-or-later
"""`spectrum -o X.fil` and `-o X.h5`, as blimpy reads them."""

import errno
import io
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from batch_support import write_sigmf
from gnuradio.gpudsp.results import Curve, Run, hdf5, hdf5_storage, open_writer

from support import command, noise, refusal, running, tone, until

h5py = pytest.importorskip("h5py")
blimpy = pytest.importorskip("blimpy", reason="./quickstart test fetches blimpy")

each_format = pytest.mark.parametrize("name", ["x.fil", "x.h5"])
RISING = np.arange(1.0, 9)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def writer(name, live=False):
    return open_writer(Path(name), Run("spectrum", "", 8.0, {}, ("frequency", "level"), live))


def curve(seconds, power=RISING, centre=1e9, **extras):
    """Rows are 2 s apart, and have 1 kHz bins from -4 kHz."""
    time = {"time_seconds": 86400 + int(seconds), "time_fraction": seconds % 1}
    about = time | {"center_frequency": centre, "frames": 5}
    return Curve(-4e3, 1e3, power, about, extras, linear=power, interval=2.0)


def write(name, *curves, live=False, fault=None):
    with suppress(ZeroDivisionError, KeyboardInterrupt), writer(name, live) as file:
        for each in curves:
            file.add_curve(each)
        if fault:
            raise fault


def read(name):
    """The header, and the rows from the lowest frequency up."""
    saved = blimpy.Waterfall(str(name))
    return saved.header, saved.data[:, 0, ::-1]


def files():
    return sorted(os.listdir())


@each_format
def test_blimpy_finds_a_tone_at_its_frequency_power_and_time_across_a_gap(name):
    x = noise(8192, sigma=1e-4) + tone(8192, 0.125, 0.1)
    sky = write_sigmf(Path("sky"), x, [(0, 0, 1420e6), (4096, 3072, 1420e6)])
    done = command("spectrum", sky, "--fft-size", 128, "--averages", 8, "-o", name)
    assert done.returncode == 0 and "rows that lie in gaps are 0: 3" in done.stderr
    saved = blimpy.Waterfall(name)
    head, power = saved.header, saved.data[:, 0]
    assert saved.get_freqs()[power[0].argmax()] == pytest.approx(1420.125, abs=1e-9)
    assert power.max(axis=1) == pytest.approx([0.01] * 4 + [0] * 3 + [0.01] * 4, rel=1e-3)
    assert (head["tstart"], head["tsamp"]) == pytest.approx((60370.5, 1024e-6), abs=1e-11)
    assert head["foff"] < 0 and head["rawdatafile"] == "sky.sigmf-meta"
    if name == "x.h5":
        with h5py.File(name) as file:
            assert json.loads(file.attrs["settings"])["averages"] == 8


@each_format
@pytest.mark.filterwarnings("ignore:.*lie in gaps")
def test_rows_off_the_grid_take_the_nearest_place_and_missing_bins_are_0(name):
    weight = np.where(RISING == 2, 0, RISING / 8)
    holed = np.where(weight, RISING, np.nan)
    write(name, *(curve(t, holed, weight=weight) for t in (0.5, 2.5, 7.25, 11.75)))
    present = np.array([1, 1, 0, 1, 0, 0, 1])[:, None]
    assert np.array_equal(read(name)[1], present * np.nan_to_num(holed))
    if name == "x.h5":
        with h5py.File(name) as file:
            assert np.array_equal(np.fliplr(file["weight"]), present * weight)
            assert np.array_equal(file["mask"][:], file["data"][:] == 0)
            assert np.array_equal(file["frames"], 5 * present[:, 0])
            np.testing.assert_array_equal(file["time"], [0, 2, np.nan, 6.75, np.nan, np.nan, 11.25])


@each_format
@pytest.mark.parametrize(("seconds", "centre"), [(6, 2e9), (0, 1e9), (1e9, 1e9)])
def test_a_retune_or_a_jump_in_time_begins_another_file(name, seconds, centre):
    later = [curve(seconds + t, 2 * RISING, centre) for t in (0, 2, 4)]
    with pytest.warns(UserWarning, match="go on in x.part2"):
        write(name, *map(curve, (0, 2, 4)), *later)
    assert np.array_equal(read(name)[1], [RISING] * 3)
    head, power = read(name.replace(".", ".part2."))
    assert np.array_equal(power, [2 * RISING] * 3)
    assert head["fch1"] == pytest.approx((centre + 3e3) / 1e6, abs=1e-9)
    assert head["tstart"] == pytest.approx(40588 + seconds / 86400, abs=1e-10)


def test_one_spectrum_opens_in_blimpy():
    write("x.fil", curve(0))
    with pytest.warns(UserWarning, match="masked rows"):
        write("x.h5", curve(0))
    assert np.array_equal(read("x.fil")[1], [RISING])
    assert np.array_equal(read("x.h5")[1], [RISING, 0 * RISING, 0 * RISING])


@each_format
@pytest.mark.filterwarnings("ignore:the (results so far|older)")
def test_an_older_file_gives_way_only_to_a_whole_run(name):
    partial = name.replace(".", ".partial.")
    write(name, *map(curve, (0, 2, 4)))
    older = Path(name).read_bytes()
    write(name, fault=ZeroDivisionError)
    write(name, fault=ZeroDivisionError, live=True)
    assert files() == [name]
    for fault in ZeroDivisionError, KeyboardInterrupt:
        write(name, *map(curve, (0, 2, 4, 6)), fault=fault)
        assert files() == [name, partial] and len(read(partial)[1]) == 4
    assert Path(name).read_bytes() == older
    write(name, *map(curve, range(0, 10, 2)))
    assert files() == [name, partial] and len(read(name)[1]) == 5


@each_format
@pytest.mark.parametrize("live", [False, True])
def test_another_programs_file_is_kept(name, live):
    Path(name).write_text("a night")
    with pytest.warns(UserWarning, match="is kept as"):
        write(name, *map(curve, (0, 2, 4)), live=live)
    assert Path(files()[0]).read_text() == "a night" and len(read(name)[1]) == 3


@each_format
def test_a_killed_run_keeps_its_rows(name):
    words = [
        "spectrum",
        "-",
        "--format",
        "cf32",
        "--rate",
        "1M",
        "--fft-size",
        64,
        "--averages",
        64,
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running("gpudsp", *words, "--peaks", 1, "--json", "-o", name, **pipes) as process:
        process.stdin.write(tone(20 * 4096, 0.25, 0.1).tobytes())
        process.stdin.flush()
        for _ in range(10):
            assert process.stdout.readline()
        if name == "x.h5":  # On a busy machine rows wait for a moment.
            until(lambda: len(h5py.File(io.BytesIO(Path(name).read_bytes()))["data"]) >= 10)
    assert process.returncode == -9
    assert read(name)[1][:10, 48] == pytest.approx([0.01] * 10, rel=1e-4)


def test_hdf5_is_whole_after_every_write(monkeypatch):
    """With a chunk for each row, the index splits its root and then a leaf."""
    monkeypatch.setattr(hdf5, "_CHUNK", 8)
    monkeypatch.setattr(hdf5, "_ALLOWANCE", np.inf)
    saved, checked = 0, []

    def write_and_read(*arguments):
        write_at(*arguments)
        if saved in (3, 4, 63, 64, 65, *range(119, 124)):
            with h5py.File(io.BytesIO(Path("x.h5").read_bytes())) as file:
                rows, mask = file["data"][:, 0, -1], file["mask"][:]
            checked.append(len(rows) >= saved and np.array_equal(rows, 1 + np.arange(len(rows))))
            checked.append(len(mask) >= len(rows) and not mask[: len(rows)].any())

    write_at = hdf5_storage.write_at
    monkeypatch.setattr(hdf5_storage, "write_at", write_and_read)
    with writer("x.h5") as file:
        for saved in range(124):
            file.add_curve(curve(2 * saved, RISING + saved))
    assert len(checked) > 100 and all(checked)


def test_rows_that_come_too_fast_for_hdf5_are_saved_soon(monkeypatch):
    monkeypatch.setattr(hdf5, "_ALLOWANCE", -np.inf)
    saves = []
    monkeypatch.setattr(
        hdf5.Hdf5Storage,
        "commit",
        lambda self, commit=hdf5.Hdf5Storage.commit: saves.append(commit(self)),
    )
    with pytest.warns(UserWarning, match="gaps"), writer("x.h5") as file:
        file.add_curve(curve(0))
        until(lambda: saves)
        for seconds in 2, 4, 8, 10:
            file.add_curve(curve(seconds))
    assert list(read("x.h5")[1][:, 0]) == [1, 1, 1, 0, 1, 1]


@each_format
def test_a_full_disk_leaves_the_rows_before_it(name, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(hdf5, "_ALLOWANCE", np.inf)
    with pytest.raises(OSError, match="No space"), writer(name, live=True) as file:
        for seconds in 0, 2, 4:
            file.add_curve(curve(seconds))
        monkeypatch.setattr(os, "pwrite", no_room)
        file.add_curve(curve(6))
    assert np.array_equal(read(name)[1], [RISING] * 3)


def test_other_commands_and_a_missing_package_are_refused(monkeypatch):
    assert "only gpudsp spectrum writes .fil" in refusal("scd", "x.cf32", "-o", "x.fil")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ValueError, match="python3-h5py"):
        write("x.h5")
    assert files() == []
