# SPDX-License-Identifier: GPL-3.0-or-later
"""Arguments as people write them in Python."""

import warnings

import numpy as np
import pytest
import scipy.signal
from batch_support import DETECT
from gnuradio import gpudsp

from support import command, noise

WINDOWS = [
    *["boxcar", "hann", "hamming", "blackman", "blackmanharris", "nuttall", "flattop"],
    *["bartlett", "triang", "barthann", "bohman", "parzen", "cosine", "lanczos", "tukey"],
    ("kaiser", 14),
    ("tukey", 0.25),
    ("tukey", 0),
    ("gaussian", 7.5),
]


@pytest.mark.parametrize("size", [32, 33, 35])
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_a_window_is_scipys_of_that_name(window, size):
    taps = gpudsp._engines.window_taps(window, size)
    np.testing.assert_allclose(taps, scipy.signal.get_window(window, size), atol=1e-12)


def test_functions_and_blocks_take_scipys_tuples():
    x = noise(1024)
    wanted = scipy.signal.welch(x, 1, ("kaiser", 6), 64, 0, None, False, False, "spectrum")[1]
    got = gpudsp.averaged_spectrum(x, 64, 16, window=("kaiser", 6))[0]
    np.testing.assert_allclose(got, np.fft.fftshift(wanted), rtol=1e-4)
    assert gpudsp.spectrum_averager(
        64, 1, window=("tukey", 1), sample_rate=64
    ).enbw() == pytest.approx(1.5)
    with pytest.raises(ValueError, match=r"chebwin.*or taps"):
        gpudsp.averaged_spectrum(x, 64, 16, window=("chebwin", 80))


@pytest.mark.parametrize("number", [float, np.float32, np.float64, np.int16])
def test_a_whole_number_of_any_type_is_a_size(number, tmp_path):
    x = noise(4096)
    for call in (
        lambda n: gpudsp.averaged_spectrum(x, n(100), averages=n(4), threads=n(2)),
        lambda n: gpudsp.alpha_profile(x, n(16), n(16)),
        lambda n: gpudsp.filtered(x, [1, 1], n(4)),
        lambda n: gpudsp.ofdm_demodulate(x[None, :1920], n(128)),
        lambda n: gpudsp.spectrum_averager(n(64), averages=n(2)).frequencies(),
        lambda n: gpudsp.lte_search(1.92e6, ids=[n(3)]).gaps(),
        lambda n: gpudsp.spectrum_averager(64, 1).set_averages(n(3)) or 0,
        lambda n: gpudsp.spectrum_averager(64, 1).end_after(n(3)) or 0,
    ):
        np.testing.assert_array_equal(call(number), call(int))


@pytest.mark.parametrize("size", [64.5, np.float32(64.5), float("nan"), float("inf")])
def test_a_fraction_is_refused_by_name(size):
    with pytest.raises(ValueError, match=r"averaged_spectrum: fft_size is .*whole number"):
        gpudsp.averaged_spectrum(noise(256), size, 1)
    with pytest.raises(ValueError, match=r"spectrum_averager: averages is .*whole number"):
        gpudsp.spectrum_averager(64, size)


@pytest.mark.parametrize("job", ["detect", "track", "classify"])
def test_a_command_says_that_its_input_is_too_short(job, tmp_path):
    noise(100).tofile(tmp_path / "x.cf32")
    flags = [] if job == "classify" else DETECT
    said = command(job, tmp_path / "x.cf32", "--rate", "1M", *flags).stderr
    assert ("needs 512 samples" if job == "classify" else "has 2048 samples") in said


SHORT = {
    "spectrum": (2048, lambda x: gpudsp.averaged_spectrum(x, 256, 8)),
    "overlap": (1345, lambda x: gpudsp.averaged_spectrum(x, 250, 4, 0.542, taps_per_channel=4)),
    "cross": (512, lambda x: gpudsp.cross_spectrum(x, x, 256, 2).cross),
    "kurtosis": (1024, lambda x: gpudsp.spectral_kurtosis(x, 64, 16)),
    "fam": (140, lambda x: gpudsp.alpha_profile(x, 16, 16, averages=2)),
    "ssca": (319, lambda x: gpudsp.alpha_profile(x, 64, 16, method="ssca")),
    "signals": (76, lambda x: gpudsp.alpha_profile(np.stack([x, x, x]), 16, 16)),
    "scores": (64, lambda x: gpudsp.correlate_templates(x, {"a": noise(64)})),
    "ofdm": (138, lambda x: gpudsp.ofdm_demodulate(x, 128)),
    "extended": (160, lambda x: gpudsp.ofdm_demodulate(x, 128, "extended")),
    "channels": (23, lambda x: gpudsp.channelized(x, 9, 5)),
    "filter": (8, lambda x: gpudsp.filtered(x, [1], 8)),
}


@pytest.mark.parametrize(
    ("needed", "call"),
    [
        (1024, lambda x: gpudsp.find_cycles(x, window_size=1024)),
        (
            160,
            lambda x: gpudsp.find_fsk_packets(x, {"a": [0, 1] * 8}, 10e3, 1e3, 1e3, threshold=0.9),
        ),
        (128, lambda x: gpudsp.find_templates(x, [noise(128)], 1e6)),
        (512, lambda x: gpudsp.classify(x, 1e6)),
        (2046, lambda x: gpudsp.find_cells(x, "gps", 2.046e6, ids=[1])),
    ],
)
def test_a_search_of_too_few_samples_says_so(needed, call):
    with pytest.warns(match=f"one needs {needed} "):
        assert len(call(noise(100))) == 0


@pytest.mark.parametrize("name", SHORT)
def test_an_input_too_short_for_a_result_is_told_what_it_needs(name):
    needed, call = SHORT[name]
    with pytest.warns(match=f"x has {needed - 1} samples, but one needs {needed} ") as warned:
        assert np.size(call(noise(needed - 1))) == 0
    assert warned[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.size(call(noise(needed)))
