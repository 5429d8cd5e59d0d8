# SPDX-License-Identifier: GPL-3.0-or-later
"""No command destroys a file that the user has, and none loses the results of a run."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from batch_support import DETECT, scene, write_sigmf
from gnuradio.gpudsp.results.destinations import Origin, origin_of, writing

from support import command, records, refusal, until

STARTS = [3000, 12_000]
RAW = ["x.cf32", "--rate", "1M"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene(20_000, STARTS).tofile("x.cf32")


@pytest.fixture
def attributes():
    try:
        os.setxattr("x.cf32", "user.test", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def harmless_refusal(*words, **options):
    before = everything()
    said = refusal(*words, **options)
    assert everything() == before
    return said


def from_a_pipe(*words):
    line = ["gpudsp", words[0], "-", "--format", "cf32", "--rate", "1M", *map(str, words[1:])]
    done = subprocess.run(line, input=Path("x.cf32").read_bytes(), capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_output_is_an_input_under_another_name(link):
    link("x.cf32", "out.png")
    assert "is an input (x.cf32)" in harmless_refusal("spectrum", *RAW, "--plot", "out.png")
    link("x.cf32", "x.png")
    assert "is an input" in harmless_refusal("batch", "spectrum", *RAW, "--plot", "{name}.png")


def test_no_output_is_a_file_that_is_read():
    shutil.copy("x.cf32", "bare")
    words = ["--format", "cf32", "--rate", "1M", "--waterfall", "bare"]
    assert "is an input" in harmless_refusal("spectrum", "bare", *words)
    with open("bare") as redirected:
        assert "is an input" in harmless_refusal("spectrum", "-", *words, stdin=redirected)
    Path("x.csv").write_text(f"owl,{DETECT[1]}\n")
    search = [*RAW, "--codes", "x.csv", *DETECT[2:], "-o"]
    assert "is an input" in harmless_refusal("track", *search, "x.csv")
    assert "is an input" in harmless_refusal("batch", "detect", *search, "{name}.csv")
    Path("list.csv").write_text("x.cf32\n")
    assert "is an input" in harmless_refusal(
        "batch", "scd", "@list.csv", *RAW[1:], "-o", "list.csv"
    )
    meta = write_sigmf(Path("a"), scene(100))
    assert "is an input" in harmless_refusal("train", meta, "-o", "a.sigmf-data")
    Path("model").write_text("mine")
    assert "is an input" in harmless_refusal("evaluate", "--model", "model", "--plot", "model")


def test_two_outputs_are_two_files():
    said = harmless_refusal("spectrum", *RAW, "--plot", "a.png", "--waterfall", "./a.png")
    assert "named twice" in said
    assert "named twice" in harmless_refusal("simulate", "-o", "a.codes", "--format", "ci16")


def test_another_recording_is_never_written_over():
    monday, tuesday = (write_sigmf(Path(name), scene(20_000)) for name in ("monday", "tuesday"))
    records("detect", tuesday, *DETECT, "-o", tuesday)
    os.symlink(tuesday, "link.sigmf-meta")
    os.symlink("tuesday.sigmf-data", "link.csv")
    records("detect", *RAW, *DETECT, "-o", "x.sigmf-meta")
    Path("bare.sigmf-data").write_bytes(bytes(8))
    for name in tuesday, "link.sigmf-meta", "x.sigmf-meta", "bare.sigmf-meta":
        assert "another recording" in harmless_refusal("detect", monday, *DETECT, "-o", name)
    assert "is a link" in harmless_refusal("detect", monday, *DETECT, "-o", "link.csv")
    assert "another recording" in harmless_refusal("train", monday, "-o", tuesday)


def test_simulate_replaces_only_its_own_unnamed_files(attributes):
    for seed in 1, 2:
        records("simulate", "-o", "a.ci16", "--count", 1000, "--seed", seed)
    with open("a.codes", "a") as codes:
        codes.write("owl 1234\n")
    assert "a.codes would be replaced" in harmless_refusal("simulate", "-o", "a.ci16")
    site = ["simulate", "site", "--tags", 1, "--duration", 0.02, "-o"]
    for seed in 1, 2:
        records(*site, "simulated", "--seed", seed)
    for name in "site.json", "hill.jsonl", "map.png":
        Path(name).write_text("mine")
        assert f"{name} would be replaced" in harmless_refusal(*site, ".")
        os.remove(name)
    records("spectrum", *RAW, "--plot", "map.png")
    assert "map.png would be replaced" in harmless_refusal(*site, ".")


def test_a_log_with_other_columns_is_refused_before_any_sample_is_read():
    Path("log.csv").write_text("a,b\n")
    reading, written = os.pipe()
    words = ["-", "--format", "cf32", "--rate", "1M", "-o", "log.csv"]
    assert "other columns" in harmless_refusal("spectrum", *words, stdin=reading)
    os.close(reading), os.close(written)


@pytest.mark.parametrize("name", ["x.jsonl", "x.csv", "x.npz", "found.sigmf-meta"])
def test_results_of_a_file_are_replaced_and_those_of_a_pipe_never(attributes, name):
    for _ in range(2):
        records("detect", *RAW, *DETECT, "-o", name)
    assert set(os.listdir()) == {"x.cf32", name}
    from_a_pipe("detect", *DETECT, "-o", name)
    assert "cannot be made again" in harmless_refusal("detect", *RAW, *DETECT, "-o", name)


def test_a_live_run_keeps_the_archive_of_the_night_before():
    from_a_pipe("spectrum", "--fft-size", 64, "-o", "night.npz")
    assert "the older night.npz is kept as" in from_a_pipe("spectrum", "-o", "night.npz")
    [older] = Path().glob("night.*.npz")
    assert (np.load(older)["level"].size, np.load("night.npz")["level"].size) == (64, 4096)


def test_a_copy_of_a_log_is_kept_although_it_has_lost_its_attribute():
    from_a_pipe("detect", *DETECT, "-o", "hill.jsonl")
    log = Path(shutil.copyfile("hill.jsonl", "copy.jsonl")).read_bytes()
    records("detect", *RAW, *DETECT, "--count", 8000, "-o", "copy.jsonl")
    assert [path.read_bytes() for path in Path().glob("copy.*.jsonl")] == [log]
    assert len(Path("copy.jsonl").read_text().splitlines()) == 1


def test_partial_results_replace_only_earlier_partial_results(attributes):
    Path("a.partial.csv").write_text("mine")
    for content in b"first", b"second":
        with (
            pytest.warns(match="a.partial-2.csv"),
            writing(Path("a.csv"), failed=lambda: 1) as file,
        ):
            file.write(content)
    assert [Path(f"a.partial{n}.csv").read_text() for n in ("", "-2")] == ["mine", "second"]
    assert origin_of(Path("a.csv")) is Origin.NOTHING


def test_publishing_a_recording_again_doubles_no_row():
    words = ["detect", *RAW, *DETECT, "-o", "hill.jsonl", "--publish", "ipc://socket"]
    records(*words, "--count", 8000)
    assert "had 1 of these rows" in command(*words).stderr
    logged = [json.loads(line)["sample"] for line in Path("hill.jsonl").read_text().splitlines()]
    assert logged == pytest.approx(STARTS, abs=1)


@pytest.mark.parametrize("endings", [["SIGHUP"], ["SIGHUP", "SIGTERM"], ["SIGTERM", "SIGHUP"]])
def test_a_run_whose_terminal_closes_writes_its_results(endings):
    terminal, other_end = pty.openpty()
    words = "gpudsp spectrum - --format cf32 --rate 1M -o night.npz --plot night.png"
    with subprocess.Popen(
        words.split(),
        stdin=subprocess.PIPE,
        stdout=other_end,
        stderr=other_end,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as run:
        run.stdin.write(Path("x.cf32").read_bytes() * 40)  # More than a pipe holds.
        run.stdin.flush()
        os.close(terminal), os.close(other_end)
        for name in endings:
            run.send_signal(getattr(signal, name))
            time.sleep(0.02)
        assert run.wait(60) == 0
    assert np.load("night.npz")["level"].shape == (1, 4096) and Path("night.png").exists()


def test_under_nohup_a_run_outlives_its_terminal():
    words = "nohup gpudsp detect - --format cf32 --rate 1M -o log.jsonl"
    with subprocess.Popen([*words.split(), *DETECT], stdin=subprocess.PIPE) as run:
        run.stdin.write(Path("x.cf32").read_bytes() * 40)
        until(lambda: Path("log.jsonl").stat().st_size)
        run.send_signal(signal.SIGHUP)
        time.sleep(0.2)
        run.communicate(Path("x.cf32").read_bytes(), timeout=60)
    assert len(Path("log.jsonl").read_text().splitlines()) == 41 * len(STARTS)


@pytest.mark.parametrize(
    "job",
    [
        ["spectrum", "--fft-size", "64", "--averages", "1"],
        ["detect", *DETECT, "--code", "0123456789abcdef"],
        ["classify"],
    ],
    ids=lambda job: job[0],
)
def test_a_picture_is_drawn_with_an_odd_name_and_nobody_reading(job):
    name = os.fsdecode(b"rx_$a_$b_\\_m\xfchle_\xe6\xb1\xa0.cf32")
    Path(name).write_bytes(Path("x.cf32").read_bytes() + b"cut")  # It gives a warning too.
    picture = "p" * 251 + ".png"
    reading, written = os.pipe()
    os.close(reading)
    words = ["gpudsp", job[0], name, "--rate", "1M", *job[1:], "--plot", picture]
    assert subprocess.run(words, stdout=written, stderr=written, timeout=60).returncode == 0
    os.close(written)
    assert Path(picture).read_bytes().startswith(b"\x89PNG")


def test_a_batch_takes_a_name_that_is_not_utf_8():
    odd = shutil.copy("x.cf32", os.fsdecode(b"m\xfchle.cf32"))
    job = ["--peaks", 1, "--workers", 1, "-o", "peaks.csv", "--plot", "{name}.png"]
    done = command("batch", "spectrum", odd, *RAW, *job)
    assert done.returncode == 0 and r"m\xfchle.cf32" in done.stdout
    assert (
        r"m\xfchle.cf32" in Path("peaks.csv").read_text() and len(list(Path().glob("*.png"))) == 2
    )


@pytest.mark.parametrize("name", ["batch.json", "lock"])
def test_a_batch_takes_no_folder_of_the_user_for_its_state(name):
    Path(name).write_text("mine")
    assert "other files" in harmless_refusal("batch", "scd", *RAW, "--state", ".", "--restart")
