# SPDX-License-Identifier: GPL-3.0-or-later
"""A batch goes on after a GPU has failed, and after an upgrade."""

import hashlib
import json
import os
import sys
from pathlib import Path

import pytest
from batch_support import scene

from support import command, finished, parsed, records, refusal

#: The command, in which the first `FAILING` processes that analyse anything lose their GPU.
WITH_FAILING_GPUS = """
import os, sys
from gnuradio.gpudsp.cli import main, stream

def run(*arguments, healthy=stream.Stream.run):
    lost = [name for name in os.listdir() if name.startswith("lost-")]
    if f"lost-{os.getpid()}" in lost or len(lost) < int(os.environ["FAILING"]):
        open(f"lost-{os.getpid()}", "w").close()
        raise RuntimeError("gpudsp: CUDA failed while copying: unspecified launch failure")
    healthy(*arguments)

stream.Stream.run = run
if __name__ == "__main__":
    sys.exit(main())
"""
JOB = ["--rate", "1M", "--peaks", "1", "--workers", "1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    for name in "abc":
        scene(8192).tofile(f"{name}.cf32")


def with_failing_gpus(failing, *files):
    Path("failing.py").write_text(WITH_FAILING_GPUS)
    words = [sys.executable, "failing.py", "batch", "spectrum", *files, *JOB, "--json"]
    return finished(*words, timeout=200, env=os.environ | {"FAILING": str(failing)})


def test_a_worker_whose_gpu_has_failed_is_replaced():
    done = with_failing_gpus(1, "a.cf32", "b.cf32", "c.cf32")
    assert done.returncode == 0 and "CUDA failed" in done.stderr, done.stderr
    assert [peak["file"] for peak in parsed(done.stdout)] == ["a.cf32", "b.cf32", "c.cf32"]


def test_a_gpu_that_always_fails_ends_the_batch_with_the_cause():
    done = with_failing_gpus(99, "a.cf32")
    assert done.returncode == 1 and "a.cf32: CUDA failed" in done.stderr.splitlines()[-2]


def test_an_output_that_another_command_has_replaced_is_written_again():
    words = ["batch", "spectrum", "a.cf32", *JOB, "-o", "{name}.csv", "--state", "state"]
    records(*words)
    records("spectrum", "a.cf32", "--rate", "1M", "--fft-size", 64, "-o", "a.csv")
    records(*words)
    assert len(Path("a.csv").read_text().splitlines()) == 1 + 4096


def leave_state_of_the_first_release(*names):
    """Its job has no --verify, and its checksums are of these very texts."""

    def checksum(text):
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    job = {"JOB": "spectrum", "gpudsp version": "0.1.0", "--rate": 1e6, "--peaks": 1}
    os.mkdir("state")
    Path("state/lock").touch()
    Path("state/batch.json").write_text(json.dumps({"format_version": 1, "job": job}))
    for name in names:
        os.utime(name, ns=(5, 5))
        described = (
            f"({job}, ((65536, 5), Encoding(complex=True, kind='f', width=4, big_endian=False, "
            "channels=1), [Segment(start=0, first_byte=0, sample_rate=1000000.0, frequency=None, "
            "time=0, resolution=0, lost=0)], None))"
        )
        work = Path("state", f"{checksum(repr(os.path.realpath(name)))}-{checksum(described)}")
        work.mkdir()
        (work / "records.jsonl").write_text('{"level": 7}\n')
        (work / "warnings.json").write_text("[]")


def test_the_state_of_an_earlier_release_is_resumed():
    leave_state_of_the_first_release("a.cf32", "b.cf32", "c.cf32")
    os.utime("b.cf32")
    words = ["batch", "spectrum", "a.cf32", "b.cf32", *JOB, "--state", "state"]
    assert "--fft-size was 4096, but now it is 64" in refusal(*words, "--fft-size", 64)
    done = command(*words, "--json")
    assert "b.cf32 is done again" in done.stderr
    assert [peak["level"] == 7 for peak in parsed(done.stdout)] == [True, False]
    again = records(*words[:2], "c.cf32", *words[2:])
    assert [peak["level"] == 7 for peak in again] == [True, True, False]
