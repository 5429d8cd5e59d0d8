# SPDX-License-Identifier: GPL-3.0-or-later
"""VDIF, DADA and GUPPI, against what the package baseband reads and writes."""

import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import Setup
from gnuradio.gpudsp.bench import vdif as vdif_bench
from gnuradio.gpudsp.recordings import vdif_index
from gnuradio.gpudsp.recordings.readers import read_samples
from gnuradio.gpudsp.samples import decode
from qa_batch_pieces import compare

from recording_support import breaks, damaged, play, read_through, write
from support import python, records, refusal

baseband = pytest.importorskip("baseband", reason="./quickstart test fetches baseband")
from astropy import units  # noqa: E402
from astropy.time import Time  # noqa: E402
from astropy.utils import iers  # noqa: E402
from baseband import dada, data, guppi, vdif  # noqa: E402

iers.conf.auto_download = False
pytestmark = pytest.mark.filterwarnings("ignore:.*(ERFA|leap-second)")

#: 2020-01-01T00:00:00Z
START, RATE = 1577836800, 4096.0
#: Samples and bytes in a frame of the VDIF files with two threads.
FRAME, BYTES = 256, 96


def noise(shape, complex=False):
    x = np.random.default_rng(1).normal(0, 2, (*shape, 2)).astype(np.float32)
    return x.view(np.complex64)[..., 0] if complex else x[..., 0]


def written(format, path, x, rate=RATE, **header):
    header = {"time": Time(START, format="unix"), "samples_per_frame": FRAME, "bps": 8} | header
    with format.open(path, "ws", sample_rate=rate * units.Hz, squeeze=False, **header) as stream:
        stream.write(x)
    return path


def theirs(path, format=baseband, **options):
    """[samples, channels], and the time of the first."""
    with format.open(str(path), "rs", **options) as stream:
        return stream.read().reshape(stream.shape[0], -1), stream.start_time.to_value(
            "unix", "long"
        )


def ours(path, **options):
    samples, tags = play(path, **options)
    return decode(samples), tags


@pytest.fixture
def frames(tmp_path):
    """The frames of 2.5 s in two threads, whose headers tell no rate, and their samples."""
    x = noise((40 * FRAME, 2, 1))
    path = written(vdif, tmp_path / "x.vdif", x, edv=0, nthread=2, bps=2)
    x = theirs(path)[0]
    return np.fromfile(path, np.uint8).reshape(40, 2, BYTES), x / x.max()


@pytest.mark.filterwarnings("ignore:.*meerkat.*bytes early")
@pytest.mark.parametrize(
    ("sample", "full_scale", "rate", "given"),
    [
        ("VDIF", 3.316505, 32e6, False),
        ("MWA_VDIF", 127.5 / 35.5, 1.28e6, True),
        ("AROCHIME_VDIF", 8 / 2.95, 390625, True),  # Its seconds include four leap seconds.
        ("BPS1_VDIF", 1, 8e6, True),
        ("DADA", 128, 16e6, False),
        ("MEERKAT_DADA", 128, 800e6, False),
        ("PUPPI", 128, 250, False),  # Its blocks overlap.
    ],
)
def test_real_files_give_basebands_samples_and_time(sample, full_scale, rate, given):
    path = getattr(data, f"SAMPLE_{sample}")
    x, start = theirs(path, **{"sample_rate": rate * units.Hz} if given else {})
    options = {"sample_rate": rate} if given else {}
    recording = gpudsp.open_recording(path, **options)
    assert (recording.samples, recording.channels, recording.sample_rate) == (*x.shape, rate)
    for channel in {0, 1, x.shape[1] - 1}:
        got, tags = ours(path, channel=channel, **options)
        np.testing.assert_allclose(got, x[:, channel] / full_scale, atol=1e-6)
        # baseband takes MeerKAT's start from MJD_START, which is rounded.
        error = tags[0]["rx_time"] - Fraction(*start.as_integer_ratio())
        assert abs(error) < (1e-6 if sample == "MEERKAT_DADA" else 1e-8)
    assert breaks(path, **options) == (0, 0, 0)


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize(("complex", "channels"), [(False, 1), (True, 1), (False, 4), (True, 2)])
def test_vdif_of_any_packing_is_read_from_any_sample(tmp_path, bits, complex, channels):
    x = noise((4 * FRAME, 1, channels), complex)
    header = {"edv": 1, "bps": bits, "nchan": channels, "complex_data": complex}
    path = written(vdif, tmp_path / "scan_no_0001", x, 64e3, **header)
    wanted = theirs(path, vdif)[0][:, -1] / {1: 1, 2: 3.316505, 4: 8 / 2.95, 8: 127.5 / 35.5}[bits]
    recording = gpudsp.open_recording(path, channel=channels - 1)
    got = read_samples(recording, recording.segments[0], 3, 701)
    np.testing.assert_allclose(got, wanted[3:701], atol=1e-6)


@pytest.mark.parametrize("chunk", [vdif_index.CHUNK, 7 * BYTES + 8])
def test_invalid_and_missing_frames_are_gaps_of_their_thread(frames, tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(vdif_index, "CHUNK", chunk)
    content, x = frames
    content[[0, 15], 1, 3] |= 0x80
    content[20:23] = content[20:23, ::-1]
    path = write(
        tmp_path / "y.vdif", np.delete(content.reshape(80, -1), [2 * 30 + 1, 2 * 31 + 1], 0)
    )
    got, tags = ours(path, channel=1)
    np.testing.assert_allclose(got, np.delete(x[:, 1].reshape(40, -1), [0, 15, 30, 31], 0).ravel())
    stamps = {at // FRAME: (tag["rx_time"] - START) * 16 for at, tag in tags.items()}
    assert stamps == {0: 1, 14: 16, 28: 32} and tags[0]["rx_rate"] == RATE
    assert breaks(path, channel=1) == (2, 3 * FRAME, 0)
    np.testing.assert_allclose(ours(path)[0], x[:, 0])
    assert breaks(path) == (0, 0, 0)


def test_frames_that_came_twice_or_out_of_order_are_sorted(frames, tmp_path):
    content, x = frames
    path = write(tmp_path / "y.vdif", content[[0, 1, 2, 4, 3, 5, 5, *range(6, 40)]])
    np.testing.assert_allclose(ours(path)[0], x[:, 0])
    assert breaks(path) == (0, 0, 0)


def test_damage_costs_only_the_frames_that_it_touches(frames, tmp_path):
    content, x = frames
    content[10].view("<u4")[:] = 0x11223344  # What recorders write for a lost packet.
    whole, cut = content.tobytes(), 2 * BYTES * 25 + 50
    path = write(tmp_path / "y.vdif", whole[40:cut] + whole[cut + 13 : -BYTES - 9])
    with pytest.warns(UserWarning, match="bytes are in no whole frame"):
        got, tags = ours(path)
    np.testing.assert_allclose(got, np.delete(x[:, 0].reshape(40, -1), [0, 10, 25, 39], 0).ravel())
    assert [(tag["rx_time"] - START) * 16 for tag in tags.values()] == [1, 11, 26]


def test_less_than_a_second_without_a_rate_asks_for_it():
    assert "give --rate" in refusal("spectrum", data.SAMPLE_MWA_VDIF)


def tone_on_the_sky(tmp_path, format, complex, sign):
    """A band of 1 MHz channels around 1400 MHz. In the last channel of the second polarisation, a
    tone lies 125 kHz above the middle."""
    channels, rate = (1 if format is guppi and not complex else 4), 1e6 if complex else 2e6
    stored = sign * 125e3 + (0 if complex else 500e3)
    wave = 100 * np.exp(2j * np.pi * stored / rate * np.arange(4 * FRAME))
    x = noise((len(wave), 2, channels), complex)
    x[:, 1, -1] += wave if complex else wave.real
    shape = {"npol": 2, "nchan": channels}
    if format is dada:
        header = {"complex_data": complex, "FREQ": 1400.0, "BW": float(sign)} | shape
        path = written(dada, tmp_path / "x.dada", x, rate, **header)
    else:
        header = {"OBSFREQ": 1400.0, "PKTSIZE": 128, "sideband": sign > 0} | shape
        path = written(guppi, tmp_path / "x.raw", x, rate, **header)
    return path, 2 * channels - 1, 1400e6 + sign * (channels - 1) / 2 * 1e6 + 125e3


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("complex", [True, False])
@pytest.mark.parametrize("format", [dada, guppi], ids=["dada", "guppi"])
def test_a_tone_stands_at_its_sky_frequency_in_either_side_band(tmp_path, format, complex, sign):
    path, channel, sky = tone_on_the_sky(tmp_path, format, complex, sign)
    x, tags = ours(path, channel=channel, start=1)
    power = np.abs(np.fft.fft(x[:512]) if complex else np.fft.rfft(x[:512]))
    axis = (np.fft.fftfreq if complex else np.fft.rfftfreq)(512, 1 / tags[0]["rx_rate"])
    assert tags[0]["rx_freq"] + axis[power.argmax()] == pytest.approx(sky, abs=1)
    assert power.max() == pytest.approx(100 / 128 * (512 if complex else 256), rel=0.01)
    recording = gpudsp.open_recording(path, channel=channel)
    assert np.array_equal(decode(read_samples(recording, recording.segments[0], 3, 9)), x[2:8])
    assert breaks(path, channel=channel) == (0, 0, 0)


@pytest.mark.parametrize(
    ("format", "options"),
    [
        (dada, {"complex_data": True}),
        (guppi, {"PKTSIZE": 128}),
        (guppi, {"PKTFMT": "SIMPLE", "PKTSIZE": 128}),
    ],
)
def test_a_missing_block_is_a_gap(tmp_path, format, options):
    x = np.round(10 * noise((4 * FRAME, 2, 3), True))
    path = written(format, tmp_path / "x", x, npol=2, nchan=3, **options)
    write(path, np.delete(np.fromfile(path, np.uint8).reshape(4, -1), 2, 0))
    assert np.array_equal(ours(path, channel=4)[0] * 128, np.delete(x[:, 1, 1], np.s_[512:768]))
    assert breaks(path) == (1, FRAME, 0)


def test_dada_may_say_that_polarisations_lie_together(tmp_path):
    x = np.round(10 * noise((FRAME, 2, 3)))
    path = written(dada, tmp_path / "x", x, npol=2, nchan=3, ORDER="TFP")
    assert np.array_equal(ours(path, channel=3)[0] * 128, x.reshape(-1, 3, 2)[:, 0, 1])


@pytest.mark.parametrize(("sample", "kept"), [("VDIF", 40000), ("DADA", 15750), ("PUPPI", 2944)])
def test_a_cut_file_keeps_what_is_whole_or_is_refused(tmp_path, sample, kept):
    source = Path(getattr(data, f"SAMPLE_{sample}"))
    path = write(tmp_path / source.name, source.read_bytes()[:-1000])
    with pytest.warns(UserWarning, match="left out|bytes early"):
        assert np.array_equal(ours(path)[0], ours(source)[0][:kept])
    write(path, source.read_bytes()[:1000])
    with pytest.raises(ValueError, match=r"no whole|cut short"):
        gpudsp.open_recording(path)


def test_what_is_foreign_or_cannot_be_read_is_refused(tmp_path):
    junk, header = np.random.default_rng(1).bytes(50000), Path(data.SAMPLE_DADA).read_bytes()
    for name, content, options, words in [
        ("x.vdif", junk, {}, "no whole VDIF frame"),
        ("x.vdif", bytes(50000), {}, "no whole VDIF frame"),
        ("x.dada", junk, {}, "DADA header"),
        ("x.dada", header.replace(b"NBIT         8", b"NBIT         2"), {}, "NBIT is 2"),
        ("x.dada", header.replace(b"TSAMP", b"TSUMP"), {}, "has no TSAMP"),
        ("x.dada", header, {"format": "ci16"}, "makes it ci8"),
        ("x.dada", header, {"channel": 2}, "from 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            gpudsp.open_recording(write(tmp_path / name, content), **options)
    assert gpudsp.open_recording(write(tmp_path / "x.vdif", junk), "ci16").samples == 12500


def test_damaged_files_are_refused_or_read_whole(frames, tmp_path):
    x = noise((2 * FRAME, 1, 2), True)
    others = [
        written(dada, tmp_path / "x.dada", x, nchan=2, complex_data=True),
        written(guppi, tmp_path / "x.raw", x, nchan=2, npol=1, PKTSIZE=128),
    ]
    originals = {".vdif": frames[0].tobytes()} | {each.suffix: each.read_bytes() for each in others}
    for suffix, original in originals.items():
        for number, content in enumerate(damaged([original], 60)):
            read_through(write(tmp_path / f"{number}{suffix}", content))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "baseband.dada", None)
    with pytest.raises(ValueError, match=r"reading DADA needs .* pip install baseband"):
        gpudsp.open_recording(data.SAMPLE_DADA)


def test_a_running_flowgraph_can_be_deleted():
    script = """
import sys, time
from gnuradio import blocks, gpudsp, gr
graph = gr.top_block()
graph.connect(gpudsp.recording_source(sys.argv[1], repeat=True), blocks.null_sink(4))
graph.start()
time.sleep(0.05)
del graph"""
    assert python(script, data.SAMPLE_VDIF, timeout=120).returncode == 0


def test_the_commands_need_no_flags(frames, tmp_path):
    [facts] = records("info", data.SAMPLE_PUPPI, "--channel", 7)
    assert (facts["channels"], facts["center_frequency"]) == (
        8,
        pytest.approx(356_687_875, abs=0.01),
    )
    path = write(tmp_path / "y.vdif", np.delete(frames[0], 17, 0))
    job = ["spectrum", path, "--channel", 1, "--fft-size", 64, "--averages", 4, "--peaks", 1]
    assert len(compare(tmp_path, "cpu", job, 2048)) > 3


def test_the_benchmark_reads_what_baseband_reads(monkeypatch):
    monkeypatch.setattr(vdif_bench, "FRAMES", 32)
    assert [value > 0 for _, value, _ in vdif_bench.measure(Setup("cpu", 2))] == [True] * 3
