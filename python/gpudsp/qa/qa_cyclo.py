# SPDX-License-Identifier: GPL-3.0-or-later
"""The block spectral_correlation, alpha_profile and `gpudsp scd`."""

import wave

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from gnuradio.gpudsp.bench.cyclo import reference_profile
from gnuradio.gpudsp.samples import FORMATS, encode

from support import (
    Rows,
    command,
    noise,
    records,
    refusal,
    relative_error,
    run,
    run_rows,
    source,
    tag,
    tone,
)


def bpsk(count, symbol_rate, carrier=0.0, sigma=0.1, seed=1):
    """Half-sine pulses in noise. Rates are per sample."""
    phase = np.arange(count) * symbol_rate
    symbols = np.random.default_rng(seed + 100).choice([-0.4, 0.4], int(phase[-1]) + 1)
    pulses = symbols[phase.astype(int)] * np.sin(np.pi * (phase % 1))
    return (pulses * tone(count, carrier) + noise(count, seed, sigma)).astype(np.complex64)


def cycles_of(x, channels, frames, conjugate=False):
    return gpudsp.find_cycles(x, window_size=channels * frames // 4, conjugate=conjugate)


@pytest.mark.parametrize("format", FORMATS)
def test_every_window_matches_the_definition(backend, format):
    x = encode(noise(3 * 256 + 24), format)
    wanted = [reference_profile(x[first:], 32, 32) for first in (0, 256, 512)]
    assert relative_error(gpudsp.alpha_profile(x, 32, 32, backend=backend), wanted) < 1e-6


def test_input_shorter_than_a_window_gives_no_profile(backend):
    assert gpudsp.alpha_profile(noise(2239), backend=backend).shape == (0, 4096)


@pytest.mark.parametrize("most_a_call", [None, 77])
def test_block_gives_the_array_functions_profiles_however_it_is_fed(backend, most_a_call):
    x = encode(noise(20 * 128 + 24), "ci16")
    options = {"window": "hann", "conjugate": True, "coherence": True, "backend": backend}
    block = gpudsp.spectral_correlation(32, 16, format="ci16", **options)
    got = run_rows(block, x, most_a_call=most_a_call).rows
    assert len(got) == 20
    assert relative_error(got, gpudsp.alpha_profile(x, 32, 16, **options)) < 1e-6


def test_surface_places_a_signal_at_its_carrier_and_symbol_rate(backend):
    block = gpudsp.spectral_correlation(32, 256, backend=backend, frequency_bins=16, alpha_bins=64)
    profile, surface, graph = Rows(4096), Rows(16 * 64), gr.top_block()
    graph.connect(source(bpsk(2072, 0.26, carrier=0.22)), block, profile)
    graph.connect((block, 1), surface)
    run(graph)
    plane = surface.rows.reshape(16, 64)
    assert relative_error(plane.max(axis=0), profile.rows.reshape(64, -1).max(axis=1)) < 1e-6
    row, column = np.unravel_index(plane[:, 34:].argmax(), (16, 30))
    assert (row, column + 34) == (int((0.22 + 0.5) * 16), int((0.26 + 1) * 32))


def test_profiles_carry_their_time_and_axis_and_none_spans_a_gap(backend):
    tags = [tag(0, "rx_rate", 1000.0), tag(0, "rx_time", (5, 0.0)), tag(150, "rx_time", (9, 0.0))]
    sink = run_rows(gpudsp.spectral_correlation(16, 16, backend=backend), noise(230), tags)
    assert [row["sample"] for row in sink.tags] == [0, 64, 150]
    assert [sum(row["rx_time"]) for row in sink.tags] == pytest.approx([5, 5.064, 9])
    assert sink.tags[0]["alpha_axis"] == (-1000, 1000 / 64)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"channels": -16}, "channels is -16, but must be a power of two from 16 to 1024"),
        ({"frames": 48}, "frames is 48, but must be a power of two from 16 to 4096"),
        ({"alpha_bins": 8}, "frequency_bins is 0, but must be from 1 to 512"),
        ({"frequency_bins": 511, "alpha_bins": 4095}, "GNU Radio would need a buffer"),
        ({"method": "fsm"}, 'method is "fsm", but must be one of fam, ssca'),
        ({"method": "ssca", "channels": 1024, "frames": 256}, "at most 128 for ssca"),
        ({"method": "ssca", "channels": 16, "window": [1] * 8 + [0] * 8}, "middle tap is 0"),
        ({"averages": 0}, "averages is 0"),
        ({"alpha_range": (2, 1)}, r"alpha_range is \(2, 1\)"),
        ({"frequency_range": (0, np.nan)}, r"frequency_range is \(0, nan\)"),
        ({"sample_rate": 0}, "sample_rate is 0"),
        ({"window": [1, 2]}, "window is 2 taps long"),
    ],
)
def test_a_wrong_argument_is_named(wrong, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.spectral_correlation(backend="cpu", **wrong)


@pytest.mark.parametrize("seed", range(8))
def test_symbol_rate_is_the_first_cycle_to_a_third_of_a_grid_step(seed):
    random = np.random.default_rng(seed)
    rate = random.uniform(0.03, 0.3) if seed else 1 / 8  # 1/8 is where alpha = 0 has an image.
    x = bpsk(4 * 4096 + 48, rate, random.uniform(-0.2, 0.2), seed=seed)
    assert cycles_of(x, 64, 256)[0]["alpha"] == pytest.approx(rate, abs=1 / 3 / 4096)


@pytest.mark.parametrize(("channels", "frames"), [(256, 32), (64, 256)])
@pytest.mark.parametrize("conjugate", [False, True])
def test_long_stationary_noise_has_no_cycles_even_in_a_mostly_empty_band(
    channels, frames, conjugate
):
    white = noise(2**17)
    narrow = np.fft.ifft(np.fft.fft(white) * (np.abs(np.fft.fftfreq(2**17) - 0.1) < 0.025))
    for x in (white, narrow + 1e-4 * noise(2**17, 2), np.zeros(5000, np.complex64)):
        assert cycles_of(x, channels, frames, conjugate) == []


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "bpsk.cf32"
    bpsk(20000, 0.0937, carrier=-0.11).tofile(path)
    return path, "--format", "cf32", "--rate", "1M", "--channels", 32, "--frames", 256


def test_command_finds_symbol_rate_and_carrier_and_draws_them(backend, recording, tmp_path):
    plain = records("scd", *recording, "--backend", backend)
    assert plain[0]["alpha"] == pytest.approx(93700, abs=150)
    assert all(line["alpha"] > 0 for line in plain)
    strengths = [line["strength"] for line in plain]
    assert strengths == sorted(strengths, reverse=True)
    conjugate = records("scd", *recording, "--conjugate", "--backend", backend)
    assert conjugate[0]["alpha"] == pytest.approx(-220000, abs=150)
    pytest.importorskip("matplotlib")
    assert records("scd", *recording, "--backend", backend, "--plot", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_command_makes_real_input_analytic(tmp_path):
    with wave.open(str(tmp_path / "audio.wav"), "wb") as file:
        file.setparams((1, 2, 48000, 0, "NONE", ""))
        file.writeframes(encode(bpsk(30000, 1200 / 48000, 7000 / 48000), "ri16").tobytes())
    words = "scd", tmp_path / "audio.wav", "--channels", 64, "--frames", 512
    plain = [line["alpha"] for line in records(*words)]
    assert plain[0] == pytest.approx(1200, abs=2)
    assert max(plain) < 10000  # The real signal itself has a cycle at twice its carrier.
    assert records(*words, "--conjugate")[0]["alpha"] == pytest.approx(14000, abs=2)


def test_command_leaves_out_a_window_with_a_nan_and_says_so(recording):
    x = np.fromfile(recording[0], np.complex64)
    x[5000] = np.nan
    x.tofile(recording[0])
    done = command("scd", *recording, "-o", recording[0].with_suffix(".npz"))
    assert done.returncode == 0 and "1 of 9 stretches are left out for a NaN" in done.stderr
    assert float(done.stdout.splitlines()[1].split()[0]) == pytest.approx(93700, abs=150)
    np.full_like(x, np.nan).tofile(recording[0])
    assert "every result holds a NaN" in command("scd", *recording).stderr


def test_command_refuses_too_few_samples_and_wrong_sizes(recording):
    assert "2072 samples" in refusal("scd", *recording, "--count", 2071)
    assert "power of two" in refusal("scd", *recording, "--channels", 100)
