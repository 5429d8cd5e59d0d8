# SPDX-License-Identifier: GPL-3.0-or-later
"""The files of SatDump, SDRangel, PortaPack and osmocom_fft, and the bytes of cheap radios."""

import json
import os
import struct
import threading
import zlib
from fractions import Fraction

import numpy as np
import pytest
from gnuradio.gpudsp import averaged_spectrum, open_recording
from gnuradio.gpudsp.recordings.sigmf_export import metadata_of
from gnuradio.gpudsp.samples import decode, encode

from recording_support import chunk, damaged, fmt, pairs, play, read_through, riff, values, write
from support import noise, tone

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = pairs(1000)
Z = X @ [1, 1j] / 2**15
NOON = 1_600_000_000  # 2020-09-13T12:26:40Z


def tuning(path, **options):
    tags = play(path, **options)[1][0]
    return tags["rx_rate"], tags.get("rx_freq"), tags["rx_time"]


@pytest.mark.parametrize(
    ("extension", "format"), [("f32", "cf32"), ("s16", "ci16"), ("s8", "ci8"), ("cs16", "ci16")]
)
def test_satdump_writes_i_and_q(tmp_path, extension, format):
    stored = encode(noise(1000), format)
    path = write(tmp_path / f"2020-09-13_12-26-40_1000000SPS_137900000Hz.{extension}", stored)
    np.testing.assert_array_equal(play(path)[0], stored)
    assert tuning(path) == (1e6, 137.9e6, NOON)


@pytest.mark.parametrize("milliseconds", ["250", "1600000000.250000"])
def test_satdump_s_milliseconds(tmp_path, milliseconds):
    name = f"2020-09-13_12-26-40-{milliseconds}_48000SPS_10000Hz.wav"
    path = write(tmp_path / name, riff(fmt(), chunk(b"data", X)))
    assert tuning(path) == (48000, 10000, NOON + 0.25)


@pytest.mark.parametrize(
    ("name", "rate", "frequency"),
    [
        ("adc_fs_500MHz.ri16", None, None),
        ("adc_1GHz_clock.ri16", None, None),
        ("x_10MHz_ref_2Msps.cf32", 2e6, None),
        ("x_5MHz_LTE_1.92Msps.cf32", 1.92e6, None),
        ("x_806MHz_LTE_1.92Msps.cf32", 1.92e6, 806e6),
        ("x_-250kHz_48ksps.cf32", 48e3, None),
        ("gqrx_20200101_120000_145800000_1800000_fc_decim_180ksps.cf32", None, 145.8e6),
        ("2020-09-13_12-26-40_6000000SPS_137900000Hz_resampled_3Msps.cf32", None, 137.9e6),
    ],
)
def test_a_number_in_a_name_that_means_something_else_is_unknown(tmp_path, name, rate, frequency):
    recording = open_recording(write(tmp_path / name, X))
    assert (recording.sample_rate, recording.center_frequency) == (rate, frequency)


def test_osmocom_s_name_gives_the_tuning_but_not_its_local_time(tmp_path):
    name = "name-f4.339200e+08-s2.000000e+06-t20200913142640.cfile"
    assert tuning(write(tmp_path / name, noise(9))) == (2e6, 433.92e6, 0)


@pytest.mark.parametrize(("extension", "format"), [("C16", "ci16"), ("C8", "ci8")])
@pytest.mark.parametrize(
    "text",
    [
        b"center_frequency=433920000\r\nsample_rate=500000\r\nlatitude=47.5\r\n",
        'Sample_Rate = "500000" # checked\rcenter_frequency=4.3392e8'.encode("utf-16"),
    ],
    ids=["as written", "edited"],
)
def test_portapack_s_text_file_gives_the_tuning(tmp_path, extension, format, text):
    stored = encode(noise(1000), format)
    files = write(tmp_path / f"BBD_1.{extension}", stored), write(tmp_path / "BBD_1.TXT", text)
    np.testing.assert_array_equal(play(files[0])[0], stored)
    assert tuning(files[0]) == (500e3, 433.92e6, 0)
    assert open_recording(files[0]).files == files


def test_a_portapack_value_that_is_no_number_is_named(tmp_path):
    write(tmp_path / "x.TXT", b"sample_rate=500,000\ncenter_frequency=433920000")
    with pytest.warns(UserWarning, match="x.TXT gives no number of hertz for sample_rate"):
        assert open_recording(write(tmp_path / "x.C16", X)).sample_rate is None


def sdriq(bits=16, stamp=1000 * NOON + 250):
    fields = struct.pack("<IQQII", 768_000, 10_489_550_000, stamp, bits, 0)
    samples = X if bits == 16 else X.astype("<i4") << 8
    return fields + struct.pack("<I", zlib.crc32(fields)) + bytes(samples)


@pytest.mark.parametrize("bits", [16, 24])
@pytest.mark.parametrize(("stamp", "time"), [(1000 * NOON + 250, NOON + 0.25), (NOON, NOON)])
def test_sdriq(tmp_path, bits, stamp, time):
    path = write(tmp_path / "x.sdriq", sdriq(bits, stamp))
    np.testing.assert_array_equal(values(path), Z)
    assert tuning(path) == (768e3, 10_489_550_000, time)


def test_a_damaged_sdriq_header_is_never_believed(tmp_path):
    path = write(tmp_path / "x.sdriq", b"\1" + sdriq()[1:])
    with pytest.raises(ValueError, match=r"fails its checksum.*--format"):
        open_recording(path)
    with pytest.warns(UserWarning, match="is ignored"):
        np.testing.assert_array_equal(play(path, format="ci16")[0], X)
    for content in damaged([sdriq()[:99]], 100):
        read_through(write(path, content))


@pytest.mark.parametrize(
    ("about", "shift"),
    [
        ({"sdrangel:rx_bits": 24}, 8),
        ({"sdrangel:rx_bits": 16}, 8),
        ({"core:recorder": "SDRangel"}, 8),
        ({}, 16),
    ],
)
def test_only_sdrangel_s_sigmf_has_24_bits_in_32(tmp_path, about, shift):
    files = write(tmp_path / "x.sigmf-data", X.astype("<i4") << shift), tmp_path / "x.sigmf-meta"
    files[1].write_text(json.dumps({"global": {"core:datatype": "ci32_le"} | about}))
    np.testing.assert_array_equal(values(files[1]), Z)
    assert open_recording(files[1]).files == files


def test_sdrangel_s_wav_has_utc_in_its_name_and_local_time_inside(tmp_path):
    auxi = struct.pack("<8H16xII124x", 2020, 9, 7, 13, 14, 26, 40, 260, 145_800_000, 48000)
    content = riff(fmt(), chunk(b"auxi", auxi), chunk(b"data", X))
    path = write(tmp_path / "pass_2020-09-13T12_26_40_250.wav", content)
    assert tuning(path) == (48000, 145.8e6, NOON + Fraction(1, 4))
    with pytest.warns(UserWarning, match="may be local"):
        open_recording(write(tmp_path / "renamed.wav", content))


@pytest.mark.parametrize(
    ("name", "content"),
    [("x.sdriq", sdriq(24)), ("x.wav", riff(fmt(bits=8), chunk(b"data", X)))],
    ids=["24 bits", "8-bit WAV"],
)
def test_our_sigmf_about_such_a_file_keeps_its_scale_and_zero(tmp_path, name, content):
    path, meta = write(tmp_path / name, content), tmp_path / "y.sigmf-meta"
    meta.write_text(json.dumps(metadata_of(open_recording(path), meta)))
    np.testing.assert_array_equal(values(meta), values(path))


def test_the_zero_of_cu8_lies_between_127_and_128():
    silence = np.tile(np.array([[127, 128], [128, 127]], np.uint8), (32, 1))
    assert decode(silence).mean() == 0
    assert averaged_spectrum(silence, fft_size=64, averages=1, backend="cpu")[0, 32] < 1e-12
    error = decode(encode(noise(9999, sigma=0.1), "cu8")) - noise(9999, sigma=0.1)
    assert abs(error.mean()) < 1e-4 and np.abs(error.real).max() <= 0.5 / 128


BURSTS = noise(9000, sigma=0.1) + tone(9000, 0.1234, 2) * (np.arange(9000) % 1000 < 300)
OTHER = {"cu8": "ci8", "ci8": "cu8"}


@pytest.mark.parametrize("format", OTHER)
@pytest.mark.parametrize(
    "signal",
    [noise(4000, sigma=0.01), noise(4000, sigma=0.15), tone(4000, 0.1234, 0.2)],
    ids=["quiet", "noisy", "tone"],
)
def test_bytes_outrank_the_name_but_not_the_user(tmp_path, format, signal):
    stored = encode(signal, format)
    path = write(tmp_path / f"x.{OTHER[format]}", stored)
    with pytest.warns(UserWarning, match=rf"the bytes are \w*signed \({format}\)"):
        np.testing.assert_array_equal(play(path)[0], stored)
    with pytest.warns(UserWarning, match=f"try --format {format}"):
        assert open_recording(path, OTHER[format]).format == OTHER[format]


@pytest.mark.parametrize("format", OTHER)
@pytest.mark.parametrize("amplitude", [0, 0.7, 0.95, 1, 1.06, 3, 30, 1e6])
def test_loud_or_clipped_bytes_are_not_doubted(tmp_path, format, amplitude):
    for signal in (
        tone(4000, 0.1234, amplitude),
        tone(4000, 0.125, amplitude * (0.8 + 0.6j)),
        noise(4000, sigma=amplitude),
    ):
        assert (
            open_recording(write(tmp_path / f"x.{format}", encode(signal, format))).format == format
        )


def test_loud_bytes_of_the_wrong_sign_are_named(tmp_path):
    with pytest.warns(UserWarning, match="try --format cu8"):
        open_recording(write(tmp_path / "x.cs8", encode(BURSTS, "cu8")))


def piped(tmp_path, content):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, args=(tmp_path / "pipe", content), daemon=True).start()
    return tmp_path / "pipe"


def test_bytes_of_the_wrong_sign_in_a_pipe_are_named(tmp_path):
    with pytest.warns(UserWarning, match="try --format ci8") as said:
        play(piped(tmp_path, encode(noise(4000), "ci8")), format="cu8")
    assert len(said) == 1


def test_an_sdriq_header_in_a_pipe_is_not_taken_for_samples(tmp_path):
    with pytest.raises(ValueError, match="bare samples"):
        play(piped(tmp_path, sdriq()), format="ci16")
