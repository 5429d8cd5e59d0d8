# SPDX-License-Identifier: GPL-3.0-or-later
"""The spectrum job's accuracy, and its instrument features in flowgraphs."""

from pathlib import Path

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import _blocks
from gnuradio.gpudsp.samples import encode

from support import Rows, noise, relative_error, run, run_chain, run_rows, source, tone, until, wait

WAVEFORMS = {
    "sine": lambda phase: np.sin(2 * np.pi * phase),
    "square": lambda phase: np.where(phase < 0.5, 1.0, -1.0),
    "triangle": lambda phase: 4 * abs(phase - 0.5) - 1,
    "sawtooth": lambda phase: 2 * phase - 1,
}


@pytest.mark.parametrize("shape", WAVEFORMS)
def test_no_bin_of_a_full_scale_waveform_is_off_by_3e_minus_7(backend, shape):
    size, averages = 2**21, 30
    window, power, frames = np.hanning(size + 1)[:-1], 0, []
    for frame in range(averages):
        phase = 0.00123456 * np.arange(frame * size, (frame + 1) * size)
        frames.append(encode(WAVEFORMS[shape](phase - np.floor(phase)), "ri16"))
        power += abs(np.fft.rfft(frames[-1] * window / 32768)) ** 2 / averages
    wanted = 2 * np.sqrt(power) / window.sum()
    wanted[[0, -1]] /= 2
    x = np.concatenate(frames)
    got = gpudsp.averaged_spectrum(x, size, averages, scaling="amplitude", backend=backend)
    assert np.max(abs(got[0] - wanted)) <= 3e-7


def test_ten_million_averages_of_a_steady_tone_do_not_drift(backend):
    x, averages = encode(tone(16, 3 / 16, 0.7), "ci8"), 10**7
    block = gpudsp.spectrum_averager(16, averages, decibels=False, format="ci8", backend=backend)
    sink = run_chain(_blocks.replay_source(x, 16 * averages), block, Rows(16))
    one_frame = gpudsp.averaged_spectrum(x, 16, 1, backend=backend)
    assert sink.rows[0, 11] == pytest.approx(one_frame[0, 11], rel=2e-7)


def test_memory_does_not_grow_with_averages_or_time(backend):
    def resident_mebibytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    block = gpudsp.spectrum_averager(4096, 2**38, backend=backend)
    graph = gr.top_block()
    graph.connect(_blocks.replay_source(noise(4096), 2**62), block, blocks.null_sink(4 * 4096))
    graph.start()
    until(lambda: block.samples_read() > 2**25)
    early, so_far = resident_mebibytes(), block.samples_read()
    until(lambda: block.samples_read() > so_far + 2**28)
    late = resident_mebibytes()
    block.end_after()
    wait(graph)
    assert late - early < 4


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(("scaling", "theirs"), [("power", "spectrum"), ("density", "density")])
@pytest.mark.parametrize(("window", "named"), [("flattop", "flattop"), ("kaiser", ("kaiser", 8.6))])
def test_scipy_agrees(backend, real, scaling, theirs, window, named):
    signal = pytest.importorskip("scipy.signal")
    x = noise(500 * 11)
    y = np.roll(x, 2) + noise(len(x), seed=2)
    if real:
        x, y = x.real, y.real
    settings = {"fs": 48e3, "window": named, "nperseg": 1000, "detrend": False}
    settings |= {"scaling": theirs, "return_onesided": real}
    order = (lambda values: values) if real else np.fft.fftshift
    first, second = (order(signal.welch(each, **settings)[1]) for each in (x, y))
    cross = order(signal.csd(x, y, **settings)[1])

    ours = (1000, 10, 0.5, window, scaling, 48e3, backend)
    assert relative_error(gpudsp.averaged_spectrum(x, *ours)[0], first) < 1e-6
    got = gpudsp.cross_spectrum(x, y, *ours)
    assert relative_error(got.first[0], first) < 1e-6
    assert relative_error(got.second[0], second) < 1e-6
    assert relative_error(got.cross[0], cross) < 1e-6
    assert relative_error(got.coherence[0], abs(cross) ** 2 / (first * second)) < 1e-6


def test_a_block_with_two_inputs_has_four_outputs(backend):
    x, y = noise(64 * 20), noise(64 * 25, seed=2)
    block = gpudsp.spectrum_averager(64, 10, decibels=False, inputs=2, backend=backend)
    graph, sinks = gr.top_block(), [Rows(64), Rows(64), Rows(128), Rows(64)]
    graph.connect(source(x, most_a_call=100), (block, 0))
    graph.connect(source(y, most_a_call=33), (block, 1))
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    wanted = gpudsp.cross_spectrum(x, y[: len(x)], 64, 10, backend="cpu")
    for sink, plane in zip(sinks, wanted, strict=True):
        assert relative_error(sink.rows.view(plane.dtype), plane) < 1e-5


def test_kurtosis_is_a_second_output_and_a_function(backend):
    x = noise(64 * 100, sigma=0.01) + tone(64 * 100, 0.25, 0.5)
    block = gpudsp.spectrum_averager(64, 100, kurtosis=True, excision=1e-6, backend=backend)
    graph, levels, kurtosis = gr.top_block(), Rows(64), Rows(64)
    graph.connect(source(x), block, levels)
    graph.connect((block, 1), kurtosis)
    run(graph)
    assert np.flatnonzero(np.isnan(levels.rows[0])).tolist() == [47, 48, 49]
    power = abs(np.fft.fftshift(np.fft.fft(x.reshape(100, 64) * np.hanning(65)[:-1]), 1)) ** 2
    wanted = 101 / 99 * (100 * np.sum(power**2, 0) / np.sum(power, 0) ** 2 - 1)
    assert relative_error(kurtosis.rows[0], wanted) < 1e-5
    assert relative_error(gpudsp.spectral_kurtosis(x, 64, 100, backend=backend)[0], wanted) < 1e-5


def test_each_spectrum_is_tagged_with_frames_and_clipped_samples(backend):
    x = encode(noise(64 * 10, sigma=0.1), "cu8")
    x[[3, 300, 301, 639], [0, 1, 1, 0]] = 0, 255, 0, 255
    block = gpudsp.spectrum_averager(64, 4, format="cu8", partial=True, backend=backend)
    tags = run_rows(block, x).tags
    assert [(row["frames"], row["clipped"]) for row in tags] == [(4, 1), (4, 2), (2, 1)]


def test_reset_averages_and_calibration_change_a_running_block(backend):
    block = gpudsp.spectrum_averager(64, 4, averaging="max_hold", backend=backend)
    gain, graph, sink = blocks.multiply_const_cc(1), gr.top_block(), Rows(64)
    graph.connect(
        blocks.vector_source_c(tone(64, 0.25), True), blocks.throttle(8, 1e5), gain, block, sink
    )
    graph.start()
    try:
        until(lambda: sink.tags)
        gain.set_k(0.1)
        block.set_averages(7)
        turned_down = block.samples_read()
        until(lambda: sink.tags[-1]["sample"] > turned_down + 30_000)
        assert (sink.rows[-1, 48], sink.tags[-1]["frames"]) == (pytest.approx(0, abs=1e-3), 7)
        block._post(pmt.intern("reset"), pmt.PMT_T)
        until(lambda: abs(sink.rows[-1, 48] + 20) < 1e-3)
        block.set_calibration(-5)
        until(lambda: abs(sink.rows[-1, 48] + 25) < 1e-3)
    finally:
        block.end_after()
        wait(graph)


def test_a_block_knows_its_bins():
    block = gpudsp.spectrum_averager(100, 1, sample_rate=1e3, backend="cpu")
    np.testing.assert_array_equal(block.frequencies(), np.arange(-500, 500, 10))
    assert block.enbw() == pytest.approx(15)
    block = gpudsp.spectrum_averager(100, 1, sample_rate=1e3, format="ri8", backend="cpu")
    np.testing.assert_array_equal(block.frequencies(), np.arange(0, 500, 10))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"averaging": "median"}, "averaging .* one of linear"),
        ({"taps_per_channel": 33}, "taps_per_channel is 33, but must be from 1 to 32"),
        ({"taps_per_channel": 4, "window": [1] * 64}, "256 taps long"),
        ({"excision": 1e-3, "averages": 8}, "averages is 8, but must be 32 or more"),
        ({"excision": 1e-3, "overlap": 0.5}, "overlap is 0.5, but must be 0"),
        ({"excision": -1}, "excision is -1"),
        ({"kurtosis": True, "averages": 1}, "averages is 1"),
        ({"inputs": 3}, "inputs is 3"),
        ({"inputs": 2, "averaging": "max_hold"}, "averaging"),
        ({"inputs": 2, "kurtosis": True}, "inputs is 2"),
        ({"calibration": float("nan")}, "calibration is nan"),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.spectrum_averager(**{"fft_size": 64, "averages": 64, **options})
