# SPDX-License-Identifier: GPL-3.0-or-later
"""SigMF, with the official package as an independent writer and reader."""

import hashlib
import json
import tarfile
import warnings
from fractions import Fraction

import numpy as np
import pytest
from gnuradio.gpudsp import open_recording, recording_source
from gnuradio.gpudsp.recordings import checksums
from gnuradio.gpudsp.recordings.sigmf_export import metadata_of

from recording_support import (
    breaks,
    chunk,
    collect,
    damaged,
    fmt,
    pairs,
    play,
    read_through,
    riff,
    values,
    write,
)
from support import command, refusal

sigmf = pytest.importorskip("sigmf", reason="./quickstart test fetches the sigmf package")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = pairs(3000)
NOON = 1_600_000_000  # 2020-09-13T12:26:40Z
NUMBERS = ["i8", "u8"] + [
    f"{number}_{order}"
    for number in ("i16", "u16", "i32", "u32", "f32", "f64")
    for order in ("le", "be")
]


def core(**fields):
    return {f"core:{key}": value for key, value in fields.items()}


def pair(folder, captures=(), data=X, **about):
    about = core(datatype="ci16_le", sample_rate=1e6, version="1.2.0") | core(**about)
    write(folder / "x.sigmf-data", data)
    text = json.dumps({"global": about, "captures": list(captures), "annotations": []})
    return write(folder / "x.sigmf-meta", text.encode())


def official(folder, data=X, datatype="ci16_le", channels=1):
    about = core(datatype=datatype, sample_rate=1e6, num_channels=channels)
    file = sigmf.SigMFFile(data_file=write(folder / "x.sigmf-data", data), global_info=about)
    file.add_capture(0, core(frequency=915e6, datetime="2020-09-13T12:26:40.123456789Z"))
    return file


def exported(recording, path):
    """The metadata, which the official package must find valid with no warning."""
    metadata = metadata_of(recording, path)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sigmf.validate.validate(metadata)
    path.write_text(json.dumps(metadata, allow_nan=False))
    return metadata


@pytest.mark.parametrize("number", NUMBERS)
@pytest.mark.parametrize(("kind", "channels"), [("c", 1), ("r", 1), ("c", 3), ("r", 2)])
def test_every_datatype(tmp_path, kind, channels, number):
    bits = int(number.partition("_")[0][1:])
    dtype = np.dtype(f"{'>' if 'be' in number else '<'}{number[0]}{bits // 8}")
    wanted = np.random.default_rng(1).integers(-128, 128, (50, channels, 1 + (kind == "c"))) / 128
    stored = wanted if number[0] == "f" else (wanted + (number[0] == "u")) * 2.0 ** (bits - 1)
    official(tmp_path, stored.astype(dtype), kind + number, channels).tofile(tmp_path / "x")
    wanted += 0.5 / 128 * (kind + number == "cu8")  # Its zero is 127.5.
    wanted = wanted[:, -1] @ [1, 1j][: wanted.shape[2]]
    np.testing.assert_array_equal(values(tmp_path / "x", channel=channels - 1), wanted)


@pytest.mark.parametrize("name", ["x", "x.", "x.sigmf-", "x.sigmf-meta", "x.sigmf-data"])
def test_any_name_of_the_pair(tmp_path, name):
    official(tmp_path).tofile(tmp_path / "x")
    samples, tags = play(tmp_path / name)
    np.testing.assert_array_equal(samples, X)
    assert abs(tags[0].pop("rx_time") - NOON - Fraction("0.123456789")) < 1e-15
    assert tags == {0: {"rx_rate": 1e6, "rx_freq": 915e6}}


@pytest.mark.parametrize("compression", [None, "gz", "xz", "zip"])
def test_archives(tmp_path, compression):
    official(tmp_path).archive(tmp_path / "packed", compression=compression)
    np.testing.assert_array_equal(play(tmp_path / "packed", start=7)[0], X[7:])
    recording = open_recording(tmp_path / "packed")
    assert exported(recording, tmp_path / "y.sigmf-meta")["global"]["core:metadata_only"]
    write(recording.path, recording.path.read_bytes()[:4000])
    with pytest.raises(ValueError, match=r"damaged|0 SigMF"):
        play(recording.path)


def test_an_archive_of_several_recordings_is_refused(tmp_path):
    with tarfile.open(tmp_path / "x.sigmf", "w") as archive:
        for name in ("a.sigmf-meta", "b.sigmf-meta"):
            archive.add(pair(tmp_path), name)
    with pytest.raises(ValueError, match="2 SigMF recordings; unpack"):
        open_recording(tmp_path / "x.sigmf")


def at(start, fraction=None, **fields):
    time = {} if fraction is None else core(datetime=f"2020-09-13T12:26:40{fraction}Z")
    return core(sample_start=start, **fields) | time


@pytest.mark.parametrize(
    ("captures", "wanted"),
    [
        ([at(0, ""), at(1000, ".001000")], (0, 0, 0)),
        ([at(0, ".000"), at(1400, ".001"), at(2800, ".003")], (0, 0, 0)),
        ([at(0, ".000000"), at(2000, ".000000")], (0, 0, 0)),
        ([at(0), at(1000, ".5")], (0, 0, 0)),
        ([at(0, ""), at(1000, ".001250")], (1, 250, 0)),
        ([at(0, global_index=50), at(1000, global_index=1057), at(2000)], (1, 7, 0)),
        ([at(0, ".000"), at(1000, ".001", global_index=1007)], (1, 7, 0)),
        (
            [at(0, frequency=1e8), at(900, frequency=1e8), at(1000), at(2000, frequency=2e8)],
            (0, 0, 1),
        ),
    ],
    ids=["exact", "rounded", "copied", "late", "gap", "index", "index and time", "retune"],
)
def test_captures_give_true_gaps_and_retunes_only(tmp_path, captures, wanted):
    path = pair(tmp_path, captures)
    assert breaks(path) == wanted
    gaps, _, retunes = breaks(path, sample_rate=2e6, center_frequency=5e6)
    assert (gaps, retunes) == (wanted[0], wanted[2])


def test_start_in_a_later_capture_takes_its_time_and_frequency(tmp_path):
    path = pair(tmp_path, [at(0, ".0", frequency=1e8), at(1000, ".5", frequency=2e8)])
    samples, tags = play(path, start=1500, count=10)
    np.testing.assert_array_equal(samples, X[1500:1510])
    assert abs(tags[0]["rx_time"] - NOON - Fraction("0.5005")) < 1e-15
    assert (list(tags), tags[0]["rx_freq"]) == ([0], 2e8)


def test_a_dataset_with_headers_and_a_trailer(tmp_path):
    captures = [at(0, header_bytes=5), at(1000, header_bytes=3)]
    meta = pair(tmp_path, captures, dataset="x.bin", trailing_bytes=6)
    data = write(
        tmp_path / "x.bin", b"head:" + bytes(X[:1000]) + b"mid" + bytes(X[1000:]) + b"finish"
    )
    for path in (meta, data):
        np.testing.assert_array_equal(play(path)[0], X)
    assert exported(open_recording(meta), meta)["captures"] == captures


GLOBAL = core(datatype="ci16_le", sample_rate=1e6)
CAPTURE = core(frequency=1e8)


@pytest.mark.parametrize(
    "document",
    [
        {"global": GLOBAL, "captures": [CAPTURE | core(datetime="")]},
        {"global": GLOBAL | CAPTURE, "captures": None, "extra": 1},
        {
            "global": core(datatype="CI16", sample_rate="1e6", version=1, hw=None),
            "captures": CAPTURE,
        },
        {"global": GLOBAL | core(num_channels=1.0, sha512="", author=7), "captures": [CAPTURE]},
        {"global": core(datatype="ci16"), "captures": [CAPTURE | {"sdrangel:sample_rate": 10**6}]},
        {
            "global": GLOBAL | core(extensions={"a": "1.0.0"}),
            "captures": [at(9.0), at("0") | CAPTURE],
        },
        {"global": GLOBAL | core(offset=5000), "captures": [at(5000) | CAPTURE]},
        {
            "global": GLOBAL | {"my:gain": float("nan")},
            "captures": [CAPTURE | core(datetime="2020-09-13 14:26:40+02:00", length=5), CAPTURE],
            "annotations": [at(9, sample_count=2.0, label=3), at(2, freq_lower_edge="")],
        },
    ],
)
@pytest.mark.parametrize("coding", ["utf-8-sig", "utf-16"])
def test_breaches_of_the_specification_are_read_and_repaired(tmp_path, document, coding):
    path = write(
        pair(tmp_path), json.dumps(document, indent=1).replace("\n", "\r\n").encode(coding)
    )
    for _ in ("as written", "as repaired"):
        samples, tags = play(path)
        np.testing.assert_array_equal(samples, X)
        assert tags[0] in [{"rx_time": t, "rx_rate": 1e6, "rx_freq": 1e8} for t in (0, NOON)]
        assert "core:dataset" not in exported(open_recording(path), path)["global"]
    np.testing.assert_array_equal(sigmf.fromfile(path).read_samples(), X @ [1, 1j] / 2**15)


def test_refusals_name_the_cause(tmp_path):
    with pytest.raises(ValueError, match=r"ci12.*--format"):
        open_recording(pair(tmp_path, datatype="ci12"))
    assert open_recording(tmp_path / "x", "ci16").samples == 3000
    with pytest.raises(ValueError, match="core:num_channels is 'two'"):
        open_recording(pair(tmp_path, num_channels="two"))
    with pytest.raises(ValueError, match=r"not valid JSON.*line 2"):
        open_recording(write(tmp_path / "x.sigmf-meta", b'{"global":\n{]'))
    pair(tmp_path).with_suffix(".sigmf-data").unlink()
    with pytest.raises(ValueError, match=r"x\.sigmf-data is missing"):
        open_recording(tmp_path / "x")


def test_a_dataset_that_ends_early_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="before its last capture"):
        np.testing.assert_array_equal(play(pair(tmp_path, [at(0), at(5000)]))[0], X)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x_433.92M_250k.cs16", X),
        ("x_433.92MHz.wav", riff(fmt(rate=250000), chunk(b"data", X), chunk(b"LIST", b"INFO"))),
    ],
    ids=["raw", "WAV"],
)
def test_other_recordings_are_described_as_non_conforming_datasets(tmp_path, name, content):
    recording, meta = open_recording(write(tmp_path / name, content)), tmp_path / "y.sigmf-meta"
    exported(recording, meta)
    file = sigmf.fromfile(meta)
    np.testing.assert_array_equal(file.read_samples(), X @ [1, 1j] / 2**15)
    assert (file.sample_rate, file.get_captures()[0]["core:frequency"]) == (250e3, 433.92e6)
    np.testing.assert_array_equal(play(meta)[0], X)


def test_what_sigmf_cannot_point_to_is_metadata_only(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    wide = write(tmp_path / "x.wav", riff(fmt(bits=24), chunk(b"data", X)))
    for path in (wide, pair(tmp_path / "elsewhere")):
        about = exported(open_recording(path), tmp_path / "y.sigmf-meta")["global"]
        assert about["core:metadata_only"] and "core:dataset" not in about


def test_damaged_metadata_is_refused_or_stays_within_the_file(tmp_path):
    path = pair(tmp_path, [at(0, ".5", header_bytes=40), at(1000, global_index=2000)], offset=10)
    for content in damaged([path.read_bytes()]):
        read_through(write(path, content))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("2020-09-13T12:26Z", -40),
        ("20200913T1226", -40),
        ("20200913T122640,5Z", 0.5),
        ("2020-09-13 17:56:40.25+05:30", 0.25),
        ("2020-09-13t07:26:40-05", 0),
        ("2020-09-13 13:26:40 +0100", 0),
        ("2020-09-13 12:26:60 UTC", 20),
    ],
)
def test_spellings_of_a_datetime(tmp_path, text, seconds):
    assert play(pair(tmp_path, [at(0, datetime=text)]))[1][0]["rx_time"] == NOON + seconds


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("datetime", text) for text in ("13/09/2020 12:26:40", "2020-09-13", "20201309T1226")),
        ("datetime", 4042322160),
        ("frequency", "433,92 MHz"),
    ],
)
def test_a_value_that_cannot_be_read_is_named(tmp_path, key, value):
    with pytest.warns(UserWarning, match=f"x.sigmf-meta: core:{key} is '?{value}") as said:
        recording = open_recording(pair(tmp_path, [at(0, **{key: value})]))
    assert (len(said), recording.samples) == (1, 3000)


def annotated(folder, annotation):
    path = pair(folder)
    return write(
        path, json.dumps(json.loads(path.read_text()) | {"annotations": [annotation]}).encode()
    )


def test_a_dataset_shorter_than_its_annotations_or_its_length_is_reported(tmp_path):
    for fitting in at(0, sample_count=3000), at(2990, sample_count=99) | {"gpudsp:code": "owl"}:
        assert open_recording(annotated(tmp_path, fitting)).samples == 3000
    with pytest.warns(UserWarning, match="cut short: it has 3000 samples.* 3001"):
        open_recording(annotated(tmp_path, at(1, sample_count=3000)))
    with pytest.warns(UserWarning, match="cut short: it has 3000 samples.* 4000"):
        open_recording(pair(tmp_path, [at(0, length=4000)]))


SHA512 = hashlib.sha512(X).hexdigest()


@pytest.mark.parametrize("stretch", [{}, {"start": 5, "count": 10}])
def test_a_checksum_is_verified_beside_the_run(tmp_path, stretch):
    play(pair(tmp_path, sha512=SHA512.upper()), **stretch)
    with pytest.warns(UserWarning, match="x.sigmf-data: the data fails its checksum") as said:
        samples, _ = play(pair(tmp_path, data=X[:2000], sha512=SHA512), **stretch)
    assert (len(said), len(samples)) == (1, stretch.get("count", 2000))


def test_a_flowgraph_that_ends_early_hears_of_the_checksum(tmp_path):
    source = recording_source(pair(tmp_path, data=X[::-1], sha512=SHA512), repeat=True)
    with pytest.warns(UserWarning, match="checksum"):
        collect(source, 10)


def test_a_large_dataset_is_verified_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "QUICK_BYTES", 1000)
    assert open_recording(pair(tmp_path, sha512=SHA512), verify=True).samples == 3000
    path = pair(tmp_path, data=X[:2000], sha512=SHA512)
    assert len(play(path)[0]) == 2000
    for read in play, open_recording:
        with pytest.raises(ValueError, match="fails its checksum"):
            read(path, verify=True)
    with pytest.warns(UserWarning, match="no core:sha512"):
        open_recording(pair(tmp_path), verify=True)


def test_commands_report_a_wrong_checksum(tmp_path):
    path = pair(tmp_path, data=X[:2000], sha512=SHA512)
    done = command("spectrum", path, "--fft-size", 64, "--backend", "cpu")
    assert done.returncode == 0 and done.stderr.count("fails its checksum") == 1
    assert "fails its checksum" in refusal("info", path, "--verify")
