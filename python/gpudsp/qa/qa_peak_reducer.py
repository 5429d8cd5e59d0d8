# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio import gpudsp, gr

from support import Rows, noise, run, run_chain, source, tag, tone


def reduced(rows, output_size, tags=()):
    reducer = gpudsp.peak_reducer(rows.shape[1], output_size)
    return run_chain(source(rows, tags), reducer, Rows(output_size))


@pytest.mark.parametrize("sizes", [(1, 1), (64, 64), (1000, 7), (1000, 999), (4096, 1), (4096, 32)])
def test_each_output_is_its_stretchs_maximum(sizes):
    size, output_size = sizes
    rows = np.random.default_rng(size).normal(-100, 10, (40, size)).astype(np.float32)
    starts = np.arange(output_size) * size // output_size
    assert np.array_equal(reduced(rows, output_size).rows, np.maximum.reduceat(rows, starts, 1))


@pytest.mark.parametrize("value", [1.0, np.inf, np.nan])
@pytest.mark.parametrize("stretch", [3, 100])
def test_one_value_shows_in_its_own_stretch_wherever_it_lies(value, stretch):
    rows = np.full((3 * stretch, 3 * stretch), -np.inf, np.float32)
    np.fill_diagonal(rows, value)
    wanted = np.where(np.repeat(np.eye(3), stretch, axis=0), value, -np.inf)
    np.testing.assert_array_equal(reduced(rows, 3).rows, wanted)


def test_other_tags_pass_unchanged():
    tags = [tag(1, "rx_time", (5, 0.25)), tag(2, "frequency_axis", "not an axis")]
    got = reduced(np.zeros((3, 64), np.float32), 8, tags).tags
    assert got == [{}, {"rx_time": (5, 0.25)}, {"frequency_axis": "not an axis"}]


def test_a_narrow_tone_keeps_its_level_and_frequency():
    size, rate, frequency = 2**16, 1e6, 12345 / 2**16
    graph, sink = gr.top_block(), Rows(256)
    graph.connect(
        source(tone(size, frequency, 0.1) + noise(size, sigma=0.01), [tag(0, "rx_freq", 1e9)]),
        gpudsp.spectrum_averager(size, 1, sample_rate=rate),
        gpudsp.peak_reducer(size, 256),
        sink,
    )
    run(graph)
    first, step = sink.tags[0]["frequency_axis"]
    assert (first, step) == (1e9 - rate / 2 + 127.5 * rate / size, rate / 256)
    assert abs(first + step * sink.rows[0].argmax() - 1e9 - frequency * rate) <= step / 2
    assert sink.rows[0].max() == pytest.approx(-20, abs=0.05)


def test_an_alpha_axis_is_restated():
    correlation = gpudsp.spectral_correlation(16, 32, sample_rate=128.0)
    sink = run_chain(source(noise(1000)), correlation, gpudsp.peak_reducer(256, 64), Rows(64))
    assert sink.tags[0]["alpha_axis"] == (-126.5, 4.0)


@pytest.mark.parametrize(
    "sizes, message",
    [
        ((0, 1), "input_size is 0"),
        ((2**24 + 1024, 1), "input_size is 16778240"),
        ((8, -1), "output_size is -1"),
        ((8, 9), "output_size is 9, but must be from 1 to 8"),
        ((2**20 + 1, 8), "input_size is 1048577, but GNU Radio would need a buffer"),
    ],
)
def test_bad_sizes_are_named(sizes, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.peak_reducer(*sizes)
