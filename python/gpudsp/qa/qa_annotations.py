# SPDX-License-Identifier: GPL-3.0-or-later
"""Annotating a recording changes only our annotations."""

import json

import numpy as np
import pytest
from batch_support import DETECT, scene, write_sigmf

from support import command, records

STARTS = [3000, 12_000]


@pytest.fixture
def meta(tmp_path):
    return write_sigmf(tmp_path / "x", scene(20_000, STARTS))


def edit(meta, change):
    document = json.loads(meta.read_text())
    change(document)
    meta.write_text(json.dumps(document))
    return document


def annotate(meta, *words):
    records("detect", meta, *DETECT, *words, "-o", meta)
    return json.loads(meta.read_text(encoding="utf-8"))


def ours(document):
    return [
        each for each in document["annotations"] if each.get("core:generator") == "gpudsp detect"
    ]


def test_all_else_stays_as_it_was_written(meta):
    def personalise(document):
        document["notes"] = {"antenna": "Yagi, 5 éléments", "gain": None}
        document["global"] |= {"core:geolocation": "33.1 N", "core:sample_rate": "1e6", "my:a": 1}
        document["captures"][0]["core:datetime"] = "at dawn"
        document["annotations"] = [{"core:label": 7}, {"core:sample_start": 9.0, "x": [None]}]

    before = edit(meta, personalise)
    after = annotate(meta, "--rate", "1.0001M", "--freq", "5M")
    found = ours(after)
    assert [each["core:sample_start"] for each in found] == STARTS
    assert after["global"].pop("core:extensions")[0]["name"] == "gpudsp"
    assert after["global"].pop("gpudsp:settings")["gpudsp detect"]["rate"] == 1.0001e6
    assert after == before | {"annotations": before["annotations"] + found}


def test_a_format_that_would_misplace_annotations_is_refused(meta):
    before = meta.read_bytes()
    done = command("detect", meta, "--format", "ci16", *DETECT, "-o", meta)
    assert done.returncode == 2 and "misplaced" in done.stderr
    assert meta.read_bytes() == before


def test_a_rerun_replaces_what_it_looked_for_where_it_looked(meta):
    records("classify", meta, "-o", meta)
    signals = json.loads(meta.read_text())["annotations"]
    assert signals and len(ours(annotate(meta))) == 2
    after = annotate(meta, "--start", 8000, "--threshold", 0.9999)
    assert [each["core:sample_start"] for each in ours(after)] == STARTS[:1]
    assert annotate(meta, "--threshold", 0.9999)["annotations"] == signals


def test_a_remark_on_one_of_our_annotations_stays(meta):
    annotate(meta)
    edit(meta, lambda document: document["annotations"][0].update({"core:comment": "the owl"}))
    assert [each.get("core:comment") for each in ours(annotate(meta))] == ["the owl", None]
    assert [each["core:comment"] for each in ours(annotate(meta, "--threshold", 0.9999))] == [
        "the owl"
    ]


def test_positions_count_from_the_offset_where_the_metadata_does(meta):
    def move(document):
        document["global"]["core:offset"] = document["captures"][0]["core:sample_start"] = 10**6

    edit(meta, move)
    for _ in range(2):
        after = annotate(meta)
    assert [each["core:sample_start"] - 10**6 for each in after["annotations"]] == STARTS


@pytest.mark.parametrize("trial", [["--rate", "2M"], ["--format", "ci16"], ["--freq", "5M"]])
def test_a_trial_flag_does_not_become_the_description_of_a_raw_file(tmp_path, trial):
    scene(20_000, STARTS).tofile(raw := tmp_path / "x_100MHz_1Msps.cf32")
    [described] = records("info", raw)
    records("detect", raw, *trial, *DETECT, "-o", meta := raw.with_suffix(".sigmf-meta"))
    assert records("info", raw) == [described]
    assert len(records("detect", raw, *DETECT, "-o", meta)) == 2
    assert records("info", meta) == [described]
    edit(meta, lambda document: document["global"].update({"core:sample_rate": 3e6}))
    assert records("info", raw)[0]["sample_rate"] == 3e6


def test_our_description_gives_the_rate_that_a_name_lacks(tmp_path):
    scene(20_000, STARTS).tofile(raw := tmp_path / "x.bin")
    flags = ["--rate", "1M", "--format", "cf32"]
    records("detect", raw, *flags, *DETECT, "-o", tmp_path / "x.sigmf-meta")
    assert len(records("detect", raw, *DETECT)) == 2


def test_a_file_with_a_header_is_annotated_again_and_by_several_commands(tmp_path):
    np.save(path := tmp_path / "x_1Msps.npy", scene(20_000, STARTS))
    for job in ["detect", *DETECT], ["classify"], ["detect", *DETECT]:
        records(*job, path, "-o", meta := path.with_suffix(".sigmf-meta"))
    document = json.loads(meta.read_text())
    assert len(document["annotations"]) > len(ours(document)) == 2


def test_an_edited_description_of_a_raw_file_keeps_the_edit(tmp_path):
    scene(20_000, STARTS).tofile(raw := tmp_path / "x.cf32")
    words = ["detect", raw, "--rate", "1M", *DETECT, "-o", found := tmp_path / "found.sigmf-meta"]
    records(*words)
    before = edit(found, lambda document: document["global"].update({"core:author": "Me"}))
    records(*words)
    assert json.loads(found.read_text()) == before
