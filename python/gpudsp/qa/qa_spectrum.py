# SPDX-License-Identifier: GPL-3.0-or-later
"""The spectrum job as Python users meet it: function, block and command."""

import threading
import time
import wave

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp import _engines
from gnuradio.gpudsp.samples import FORMATS, decode, encode

from support import command, noise, records, refusal, relative_error, run_rows, tone


def float64_power(x, window, hop):
    """The mean power spectrum of all frames, by the definition."""
    frames = np.lib.stride_tricks.sliding_window_view(x, len(window))[::hop] * window
    if np.iscomplexobj(x):
        return np.fft.fftshift(np.mean(abs(np.fft.fft(frames)) ** 2, 0)) / window.sum() ** 2
    power = np.mean(abs(np.fft.rfft(frames)) ** 2, 0) / window.sum() ** 2
    power[1 : (len(window) + 1) // 2] *= 2
    return power


def hann(size):
    return np.hanning(size + 1)[:-1]


@pytest.mark.parametrize("format", FORMATS)
def test_function_and_block_equal_float64_in_every_format(backend, format):
    samples = encode(noise(1000 + 3 * 750), format)
    wanted = float64_power(decode(samples), hann(1000), 750)
    got = gpudsp.averaged_spectrum(samples, 1000, 4, overlap=0.25, backend=backend)
    assert relative_error(got, wanted[None]) < 1e-6
    block = gpudsp.spectrum_averager(1000, 4, 0.25, format=format, backend=backend)
    in_block = wanted if format.startswith("c") else wanted[:500]
    np.testing.assert_allclose(run_rows(block, samples).rows, [10 * np.log10(in_block)], atol=1e-3)


@pytest.mark.parametrize(("size", "format"), [(2**24, "ri16"), (2**21, "cf32"), (100_003, "ri8")])
def test_long_transforms_equal_float64(backend, size, format):
    samples = encode(noise(size + size // 2 + 1), format)
    got = gpudsp.averaged_spectrum(samples, size, 2, overlap=0.5, backend=backend)
    wanted = float64_power(decode(samples), hann(size), size - size // 2)
    assert relative_error(got, wanted[None]) < 1e-6


def test_a_vector_too_long_for_one_call_leaves_the_block_whole(backend):
    samples = encode(noise(2**21), "ri8")
    block = gpudsp.spectrum_averager(2**20, 1, decibels=False, format="ri8", backend=backend)
    wanted = gpudsp.averaged_spectrum(samples, 2**20, 1, backend=backend)[:, :-1]
    assert relative_error(run_rows(block, samples).rows, wanted) < 1e-6


def test_own_taps_and_strided_or_wide_arrays(backend):
    x, taps = noise(512).astype(np.complex128)[::2], np.linspace(1, 2, 64)
    got = gpudsp.averaged_spectrum(x, 64, 4, window=list(taps), backend=backend)
    assert relative_error(got[0], float64_power(x, taps, 64)) < 1e-6


def test_too_few_samples_give_no_rows(backend):
    assert gpudsp.averaged_spectrum(noise(63), 64, 1, backend=backend).shape == (0, 64)


def test_the_function_releases_the_gil():
    x, ticks = noise(2**22), 0
    worker = threading.Thread(target=gpudsp.averaged_spectrum, args=(x, 1024, 99, 0.95))
    worker.start()
    while worker.is_alive():
        ticks += 1
        time.sleep(0.0005)
    assert ticks > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fft_size": -4}, "fft_size is -4, but must be from 16 to 16777216"),
        ({"averages": 0}, "averages is 0"),
        ({"overlap": 1}, "overlap is 1, but must be at least 0 and below 1"),
        ({"window": "hanning"}, "window .* one of rectangular, hann"),
        ({"window": np.ones(64, complex)}, "window is complex"),
        ({"scaling": "watts"}, "scaling .* one of power"),
        ({"sample_rate": 0}, "sample_rate is 0"),
        ({"format": "cs16"}, "format .* one of cf32"),
        ({"backend": "opencl"}, "backend .* auto, cpu"),
        ({"threads": 0}, "threads is 0"),
        ({"settling_time": -1}, "settling_time is -1"),
        ({"fft_size": 2**20 + 1}, "fft_size is 1048577.* 4096 MiB.* such as 1048576"),
    ],
)
def test_a_wrong_parameter_raises_from_the_constructor(options, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.spectrum_averager(**{"fft_size": 64, "averages": 1, **options})


@pytest.mark.parametrize("x", [np.arange(64), np.zeros((2, 64)), np.zeros(64, np.uint8)])
def test_an_array_of_no_format_is_refused(x):
    with pytest.raises(ValueError, match=r"x is .* but must be"):
        gpudsp.averaged_spectrum(x, 16, 1)


@pytest.mark.skipif(not _engines.cuda_unavailable_reason(), reason="there is a GPU")
def test_cuda_without_a_gpu_says_so():
    with pytest.raises(RuntimeError, match="no CUDA GPU"):
        gpudsp.spectrum_averager(64, 1, backend="cuda")
    assert "no CUDA GPU" in refusal("bench", "--backend", "cuda")
    assert gpudsp.spectrum_averager(64, 1).backend() == "cpu"


def test_the_command_finds_tones_between_bins(backend, tmp_path):
    x = tone(50_000, -0.12345, 0.5) + tone(50_000, 0.3, 0.05) + noise(50_000, sigma=0.01)
    encode(x, "ci16").tofile(tmp_path / "x.ci16")
    words = ["--rate", "2.4M", "--fft-size", 1024, "--backend", backend]
    peaks = records("spectrum", tmp_path / "x.ci16", *words)
    assert [peak["frequency"] for peak in peaks[:2]] == pytest.approx([-296280, 720e3], abs=50)
    assert [peak["level"] for peak in peaks[:2]] == pytest.approx([-6.02, -26.02], abs=0.3)


def test_the_command_draws_the_spectrum(tmp_path):
    pytest.importorskip("matplotlib")
    noise(50_000).tofile(tmp_path / "x.cf32")
    records("spectrum", tmp_path / "x.cf32", "--rate", "1M", "--plot", tmp_path / "x.png")
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")


def test_the_command_reads_a_stretch_of_a_wav_file(tmp_path):
    x = np.concatenate([tone(8000, 0.1, 0.9), tone(8000, 0.25, 0.5), tone(8000, 0.4, 0.9)])
    with wave.open(str(tmp_path / "x.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(encode(x, "ri16").tobytes())
    done = command("spectrum", tmp_path / "x.wav", "--start", "8k", "--count", 8000, "--peaks", 1)
    assert done.stdout.split()[:4] == ["frequency", "level", "2000.0", "-9.03"]


def test_the_command_names_what_is_wrong_with_its_input(tmp_path):
    (tmp_path / "empty.cf32").touch()
    noise(100).tofile(tmp_path / "short.cf32")
    noise(100).tofile(tmp_path / "what.bin")
    assert "no samples" in refusal("spectrum", tmp_path / "empty.cf32", "--rate", 1)
    assert "--fft-size" in refusal("spectrum", tmp_path / "short.cf32", "--rate", 1)
    assert "--rate" in refusal("spectrum", tmp_path / "short.cf32")
    assert "--format" in refusal("spectrum", tmp_path / "what.bin", "--rate", 1)
    assert "absent.cf32" in refusal("spectrum", tmp_path / "absent.cf32", "--rate", 1)
    assert "not a number" in refusal("spectrum", tmp_path / "short.cf32", "--rate", "fast")
