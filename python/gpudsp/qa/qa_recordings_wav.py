# SPDX-License-Identifier: GPL-3.0-or-later
import struct
import wave
from datetime import datetime, timezone
from fractions import Fraction

import numpy as np
import pytest
import scipy.io.wavfile
from gnuradio.gpudsp import open_recording

from recording_support import (
    breaks,
    chunk,
    damaged,
    fmt,
    pairs,
    play,
    read_through,
    riff,
    values,
    write,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X = pairs(1000)


def utc(*fields):
    return int(datetime(*fields, tzinfo=timezone.utc).timestamp())


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_integers_of_every_width_keep_their_scale(tmp_path, width, channels):
    half = 2 ** (8 * width - 1)
    levels = np.random.default_rng(1).integers(-half, half, (333, channels))
    levels[:2] = [[-half], [half - 1]]
    stored = (levels + (128 if width == 1 else 0)).astype("<i8").view(np.uint8).reshape(-1, 8)
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((channels, width, 8000, 0, "NONE", ""))
        file.writeframes(stored[:, :width].tobytes())
    wanted = levels @ [1, 1j] if channels == 2 else levels[:, -1]
    got = values(tmp_path / "x.wav", channel=2 if channels == 3 else 0)
    np.testing.assert_allclose(got, wanted / half, rtol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats(tmp_path, dtype):
    scipy.io.wavfile.write(tmp_path / "x.wav", 96000, X.astype(dtype) / 64)
    samples, tags = play(tmp_path / "x.wav")
    np.testing.assert_array_equal(samples, X @ [1, 1j] / 64)
    assert tags == {0: {"rx_time": 0, "rx_rate": 96000}}


def test_stereo_is_two_real_channels_if_the_flag_or_the_name_says_so(tmp_path):
    content = riff(fmt(), chunk(b"data", X))
    path = write(tmp_path / "x.wav", content)
    np.testing.assert_array_equal(play(path, format="ri16", channel=1)[0], X[:, 1])
    with pytest.raises(ValueError, match="--format ri16"):
        open_recording(path, channel=1)
    audio = open_recording(write(tmp_path / "HDSDR_20200101_120000Z_7100kHz_AF.wav", content))
    assert (audio.format, audio.channels, audio.center_frequency) == ("ri16", 2, None)


def test_silence_of_8_bits_has_no_offset(tmp_path):
    path = write(tmp_path / "x.wav", riff(fmt(bits=8), chunk(b"data", b"\x80" * 2000)))
    assert not play(path, output="ci8")[0].any()
    assert (play(path, format="cu8")[0] == 128).all()


def test_a_tone_in_the_name_is_no_centre_frequency(tmp_path):
    path = write(tmp_path / "beep_1000Hz.wav", riff(fmt(), chunk(b"data", X)))
    assert open_recording(path).center_frequency is None


def test_a_time_that_is_no_date_is_reported(tmp_path):
    auxi = chunk(b"auxi", struct.pack("<8H16xI", 2021, 13, 4, 18, 12, 30, 5, 0, 7))
    with pytest.warns(UserWarning, match="time is no date"):
        open_recording(write(tmp_path / "x.wav", riff(fmt(), auxi, chunk(b"data", X))))


def extensible():
    return chunk(b"fmt ", struct.pack("<HHIIHHHHIH14x", 0xFFFE, 2, 48000, 0, 4, 16, 22, 12, 3, 1))


def rf64(size, *chunks):
    ds64 = chunk(b"ds64", struct.pack("<QQQI", size and size + 72, size, size // 4, 0))
    return riff(ds64, fmt(), *chunks, name=b"RF64", size=2**32 - 1)


@pytest.mark.parametrize(
    "content",
    [
        riff(extensible(), chunk(b"data", X)),
        riff(chunk(b"JUNK", b"odd"), fmt(), chunk(b"data", X), chunk(b"LIST", b"INFOabcd")),
        riff(chunk(b"note", b"odd")[:-1], fmt(), chunk(b"data", X)),
        riff(chunk(b"data", X), fmt()),
        riff(fmt(), chunk(b"data", X)) + b"TAG" + b"x" * 125,
        riff(fmt(), chunk(b"data", X, 2**32 - 1), size=2**32 - 1),
        rf64(4000, chunk(b"data", X, 2**32 - 1), chunk(b"LIST", b"INFO")),
        struct.pack(">4sI8sIHHIIHH", b"RIFX", 4036, b"WAVEfmt ", 16, 1, 2, 48000, 0, 4, 16)
        + struct.pack(">4sI", b"data", 4000)
        + X.astype(">i2").tobytes(),
    ],
    ids=["extensible", "extras", "unpadded", "late fmt", "ID3", "streamed", "RF64", "RIFX"],
)
def test_layouts_give_exactly_the_samples(tmp_path, content):
    np.testing.assert_array_equal(play(write(tmp_path / "x.dat", content))[0], X)


@pytest.mark.parametrize(
    "content",
    [
        riff(fmt(), chunk(b"data", X, 0), size=0),
        riff(fmt(), chunk(b"data", X, 0), size=36),
        riff(fmt(), chunk(b"data", X, 400), size=436),
        riff(fmt(), chunk(b"data", X, 9000), size=9036),
        riff(fmt(), chunk(b"data", X.tobytes() + b"ab")),
        rf64(0, chunk(b"data", X, 2**32 - 1)),
    ],
    ids=["zeros", "empty", "stale", "truncated", "cut sample", "RF64"],
)
def test_a_killed_recorder_loses_no_sample_and_gets_a_warning(tmp_path, content):
    with pytest.warns(UserWarning, match="x.wav"):
        np.testing.assert_array_equal(play(write(tmp_path / "x.wav", content))[0], X)


def test_a_length_that_wrapped_at_4_gib(tmp_path):
    path = write(tmp_path / "x.wav", riff(fmt(), chunk(b"data", b"", 4000), size=4036))
    with path.open("r+b") as file:  # The file is sparse.
        file.seek(44 + 2**32)
        file.write(X.tobytes())
    np.testing.assert_array_equal(play(path, start=2**30)[0], X)


@pytest.mark.parametrize(
    "auxi",
    [
        struct.pack("<8H16xI128x", 2021, 3, 4, 18, 12, 30, 5, 0, 7_100_000),
        f'<?xml version="1.0"?><SDR-XML-Root><Definition RadioCenterFreq="7100000" '
        f'UTCSeconds="{utc(2021, 3, 18, 12, 30, 5)}"/></SDR-XML-Root>'.encode("utf-16"),
    ],
    ids=["binary", "XML"],
)
def test_auxi_outranks_the_name(tmp_path, auxi):
    content = riff(fmt(), chunk(b"auxi", auxi), chunk(b"data", X))
    tags = play(write(tmp_path / "HDSDR_20200101_120000Z_7000kHz_RF.wav", content))[1]
    time = utc(2021, 3, 18, 12, 30, 5)
    assert tags == {0: {"rx_time": time, "rx_rate": 48000, "rx_freq": 7.1e6}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (riff(fmt(coding=7, bits=8), chunk(b"data", X)), "coding 7"),
        (riff(fmt(channels=0), chunk(b"data", X)), "0 channels"),
        (riff(fmt()), "no data chunk"),
        (riff(fmt(), chunk(b"data", b""), chunk(b"LIST", b"INFO")), "no samples"),
        (riff(chunk(b"data", X)), "fmt"),
        (X, "--format"),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"x.wav.*{cause}"):
        play(write(tmp_path / "x.wav", content))


KIWI_RATE = Fraction("12001.08")


def kiwi(blocks, first_second=370358, age=1):
    """`blocks` numbers the blocks of 512 samples that arrived. The first two stamps are stale."""
    chunks = [fmt(rate=12001)]
    for index, block in enumerate(blocks):
        time = [0, 358742, (first_second + block * 512 / KIWI_RATE) % 604800][min(index, 2)]
        stamp = struct.pack("<BxII", age, *divmod(round(time * 10**9), 10**9))
        chunks += [chunk(b"kiwi", stamp), chunk(b"data", pairs(512, block))]
    return riff(*chunks)


@pytest.mark.parametrize(
    ("name", "second", "began"),
    [
        ("20200813T065221Z_77500_A_iq.wav", 370358, utc(2020, 8, 13, 6, 52, 20)),
        ("20200815T235940Z_77500_A_iq.wav", 604799, utc(2020, 8, 15, 23, 59, 41)),
        ("renamed.wav", 604799, 604799),
    ],
)
def test_kiwi_stamps_give_the_rate_and_utc_with_no_false_gap(tmp_path, name, second, began):
    path = write(tmp_path / name, kiwi(range(60), second))
    samples, tags = play(path)
    np.testing.assert_array_equal(samples, np.concatenate([pairs(512, n) for n in range(60)]))
    assert list(tags) == list(range(0, 60 * 512, 512))
    for offset, tag in tags.items():
        assert abs(tag["rx_time"] - began - offset / KIWI_RATE) < 2e-9
        assert tag["rx_rate"] == pytest.approx(float(KIWI_RATE), abs=1e-4)
    assert breaks(path) == breaks(path, sample_rate=12000) == breaks(path, sample_rate=9e3)
    assert breaks(path) == (0, 0, 0)


def test_blocks_that_a_kiwi_lost_are_gaps(tmp_path):
    path = write(tmp_path / "x.wav", kiwi([*range(20), 23, *range(25, 40)]))
    assert breaks(path) == (2, 4 * 512, 0)
    assert open_recording(path).sample_rate == pytest.approx(float(KIWI_RATE), abs=1e-4)


def test_a_kiwi_without_gps_gets_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="no GPS fix"):
        open_recording(write(tmp_path / "x.wav", kiwi(range(9), age=255)))


def test_damaged_files_are_refused_or_stay_within_the_file(tmp_path):
    auxi = chunk(b"auxi", struct.pack("<8H16xI", 2021, 3, 4, 18, 12, 30, 5, 0, 7))
    originals = [kiwi(range(8)), riff(extensible(), auxi, chunk(b"data", X[:9]))]
    for content in damaged([*originals, rf64(36, chunk(b"data", X[:9], 2**32 - 1))]):
        read_through(write(tmp_path / "x.wav", content))
