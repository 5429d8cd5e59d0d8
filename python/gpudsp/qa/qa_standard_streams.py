# SPDX-License-Identifier: GPL-3.0-or-later
"""The command with a standard stream that is closed or empty."""

import json

import pytest

from support import finished, records, refusal, tone


@pytest.fixture
def shell(tmp_path):
    tone(8192, 0.25).tofile(tmp_path / "x.cf32")
    return lambda line: finished("sh", "-c", f"gpudsp {line}", timeout=60, cwd=tmp_path)


def test_a_closed_standard_output_is_refused_unless_a_file_is_written(shell, tmp_path):
    done = shell("spectrum x.cf32 --rate 4 >&-")
    assert done.returncode == 2
    assert done.stderr == "gpudsp: standard output is closed, so the results would be lost\n"
    done = shell("spectrum x.cf32 --rate 4 --peaks 1 -o x.jsonl >&-")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads((tmp_path / "x.jsonl").read_text())["frequency"] == pytest.approx(1)


def test_a_closed_standard_error_keeps_messages_out_of_the_results(shell):
    done = shell("spectrum x.cf32 --rate 4 --peaks 1 --json 2>&-")
    assert done.returncode == 0 and json.loads(done.stdout)["frequency"] == pytest.approx(1)
    done = shell("spectrum x.cf32 2>&-")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_closed_standard_input_has_no_samples(shell):
    done = shell("spectrum - --format cu8 --rate 4 <&-")
    assert (done.returncode, done.stderr) == (2, "gpudsp: standard input: there are no samples\n")


def test_info_refuses_a_pipe_without_a_whole_sample():
    for content in "", "abc":
        assert "no samples" in refusal("info", "-", "--format", "ci16", input=content)
    [described] = records("info", "-", "--format", "ci16", input="abcd")
    assert (described["format"], described["samples"]) == ("ci16", None)
