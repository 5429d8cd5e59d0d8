# SPDX-License-Identifier: GPL-3.0-or-later
"""The FIR filter's block and function, against GNU Radio's filters and float64."""

from fractions import Fraction

import numpy as np
import pytest
from gnuradio import blocks, filter, gpudsp, gr
from gnuradio.gpudsp.samples import FORMATS, decode, encode

from support import noise, relative_error, run, run_rows, source, tag, tags_of, tone, until, wait

RATE = 1e6


def through(block, samples, tags=(), most_a_call=None):
    """A block's output, and its tags as (offset, key, value)."""
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source(samples, tags, most_a_call), block, sink)
    run(graph)
    assert not hasattr(block, "error") or block.error() == ""
    return np.array(sink.data(), np.complex64), tags_of(sink)


def defined(x, taps, decimation=1, turns=0.0):
    mixed = x * np.exp(-2j * np.pi * turns * (np.arange(len(x)) + (len(taps) - 1) / 2))
    return np.convolve(mixed, taps)[: len(x) // decimation * decimation : decimation]


@pytest.mark.parametrize("count, decimation", [(1, 1), (12, 1), (33, 5), (1024, 1), (1001, 8)])
def test_it_agrees_with_gnu_radios_filters(backend, count, decimation):
    x, taps = noise(20003), noise(count, seed=2)
    ours = through(gpudsp.fir_filter(taps, decimation, backend=backend), x)[0]
    assert relative_error(ours, through(filter.fir_filter_ccc(decimation, taps), x)[0]) < 2e-6
    by_fft = through(filter.fft_filter_ccc(decimation, taps), x)[0]  # It drops the last frame.
    assert len(by_fft) > len(ours) - 2048
    assert relative_error(ours[: len(by_fft)], by_fft) < 2e-6

    for offset in (123e3, -431e3):
        ours = through(gpudsp.fir_filter(taps, decimation, offset, RATE, backend=backend), x)[0]
        stock = filter.freq_xlating_fir_filter_ccc(decimation, taps, offset, RATE)
        # GNU Radio's phases are floats, whose error grows along the stream.
        assert relative_error(ours, through(stock, x)[0]) < 5e-3
        assert relative_error(ours, defined(x, taps, decimation, offset / RATE)) < 1e-6


@pytest.mark.parametrize("format", FORMATS)
def test_block_and_function_give_the_same_in_every_format(backend, format):
    x, taps = encode(noise(9000), format), np.hanning(300)
    block = gpudsp.fir_filter(taps, 3, 2e5, RATE, format=format, backend=backend)
    got = gpudsp.filtered(x, taps, 3, 2e5, RATE, backend)
    assert got.dtype == np.complex64
    assert relative_error(got, defined(decode(x), taps, 3, 0.2)) < 1e-6
    assert np.array_equal(through(block, x, most_a_call=333)[0], got)


def test_a_long_array_is_right_in_every_batch(backend):
    x = np.tile(noise(5000), 1000)
    for count in (3, 500, 4000):
        taps = noise(count, seed=2)
        periods = gpudsp.filtered(x, taps, 2, 0.25, backend=backend).reshape(1000, -1)
        wanted = defined(x[:10000], taps, 2, 0.25)[2500:]
        assert np.abs(periods[1:] - wanted).max() < 1e-5 * np.std(wanted)
    assert gpudsp.filtered(x[:3], taps, 4, backend=backend).shape == (0,)


def test_an_array_on_the_gpu_is_filtered_there(gpu):
    x, taps = noise(30000), noise(100, seed=2)
    on_gpu = [gpudsp._engines.DeviceArray(array, gpu) for array in (x, taps)]
    got = gpudsp.filtered(*on_gpu, 3)
    assert relative_error(got.to_numpy(), defined(x, taps, 3)) < 1e-6


def test_tags_are_for_the_new_rate_and_centre(backend):
    tags = [
        tag(0, "rx_time", (1700000000, 0.5)),
        tag(0, "rx_rate", 2e6),
        tag(0, "rx_freq", 100e6),
        tag(1234, "note", 7),
        tag(2007, "rx_time", (1700000000, 0.5 + 2007 / 2e6)),
        tag(2007, "rx_rate", 2e6),
        tag(2007, "rx_freq", 100e6),
    ]
    block = gpudsp.fir_filter(np.ones(20) / 20, 10, 3e5, RATE, backend=backend)
    y, got = through(block, tone(5000, 0.15), tags)
    assert y[2:] == pytest.approx(np.full(498, y[2]), abs=1e-5)  # The tagged rate sets the shift.
    assert abs(y[2]) == pytest.approx(1, abs=1e-5)
    assert got == [
        (0, "rx_freq", 100.3e6),
        (0, "rx_rate", 2e5),
        (0, "rx_time", (1700000000, 0.5)),
        (123, "note", 7),
        (200, "rx_freq", 100.3e6),
        (200, "rx_rate", 2e5),
        (200, "rx_time", (1700000000, pytest.approx(0.501, abs=1e-13))),
    ]


def test_without_a_rate_it_states_none():
    assert through(gpudsp.fir_filter([1], 2), noise(100))[1] == []
    assert through(gpudsp.fir_filter([1], 2, 0, RATE), noise(100))[1] == [(0, "rx_rate", 5e5)]


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_after_a_gap_of_days_the_filter_starts_afresh_and_the_shift_has_run_on(backend, method):
    x, taps, days = noise(9002), noise(41, seed=2), 40 * 86400
    tags = [tag(0, "rx_time", (1000, 0.0)), tag(5002, "rx_time", (1000 + days, 0.25))]
    block = gpudsp.fir_filter(taps, 4, 123457.3, RATE, method, backend=backend)
    y, got = through(block, x, tags)
    turns = Fraction(123457.3) / 10**6
    run_on = np.exp(-2j * np.pi * float(turns * (days * 10**6 + 250000) % 1))
    parts = [defined(part, taps, 4, float(turns)) for part in (x[:5002], run_on * x[5002:])]
    assert relative_error(y, np.concatenate(parts)) < 1e-6
    assert (1250, "rx_time", (1000 + days, 0.25)) in got
    assert block.gaps() == 1


def test_a_later_block_sees_the_new_axis_and_no_false_gap(backend):
    graph = gr.top_block()
    tags = [tag(n, "rx_time", (5, n / RATE)) for n in range(0, 20000, 1003)]
    narrow = gpudsp.fir_filter(np.ones(8) / 8, 8, 2e5, RATE, backend=backend)
    sink = blocks.vector_sink_c()
    graph.connect(source(tone(20000, 0.21), [*tags, tag(0, "rx_freq", 1e8)]), narrow, sink)
    run(graph)
    averager = gpudsp.spectrum_averager(250, 10, backend=backend)
    rows = run_rows(averager, np.array(sink.data(), np.complex64), sink.tags())
    first, step = rows.tags[0]["frequency_axis"]
    assert first + step * rows.rows[0].argmax() == pytest.approx(1e8 + 2.1e5, abs=1)
    assert averager.gaps() == 0


def test_it_returns_the_taps_that_it_has():
    block = gpudsp.fir_filter([0.25, 0.5, 0.25], most_taps=4, backend="cpu")
    assert block.taps() == [0.25, 0.5, 0.25]
    assert {type(tap) for tap in block.taps()} == {float}
    block.set_taps([0.5, 0.5j])
    with pytest.raises(ValueError, match="taps"):
        block.set_taps(np.ones(5000))
    assert block.taps() == [0.5, 0.5j]


def test_taps_and_offset_change_while_it_runs(backend):
    block = gpudsp.fir_filter([1.0], 2, 1e5, RATE, backend=backend)
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    endless = blocks.vector_source_c(tone(10, 0.1), True)
    graph.connect(endless, blocks.throttle(8, 5e5), block, sink)
    block.set_center_frequency(1e8)
    graph.start()
    for change in (lambda: block.set_taps(np.ones(501) / 250.5), lambda: block.set_offset(100.1e3)):
        read = block.samples_read()
        until(lambda read=read: block.samples_read() > read + 30000)
        change()
    block.end_after(block.samples_read() + 30000)
    wait(graph)
    assert (block.error(), block.method()) == ("", "fft")

    y = np.array(sink.data())
    assert len(y) == block.samples_read() // 2
    stated = [(offset, value) for offset, key, value in tags_of(sink) if key == "rx_freq"]
    assert [value for _, value in stated] == [100.1e6, 100.1001e6]
    moved = stated[1][0]
    assert set(np.round(y[:moved], 4)) == {1, 2}
    hertz = np.angle(y[1:] / y[:-1]) / (2 * np.pi) * RATE / 2
    assert hertz == pytest.approx(np.where(np.arange(len(hertz)) < moved, 0, -100), abs=0.5)


@pytest.mark.parametrize(
    "arguments, named",
    [
        ({"taps": []}, "number of taps is 0"),
        ({"taps": [[1, 2]]}, "taps must be a sequence"),
        ({"taps": "hann"}, "taps must be a sequence"),
        ({"taps": [1, np.inf]}, "a tap is"),
        ({"decimation": -2}, "decimation is -2"),
        ({"offset": 1e5}, "offset is 100000"),
        ({"method": "fast"}, 'method is "fast"'),
    ],
)
def test_a_wrong_argument_is_named(arguments, named):
    for attempt in (gpudsp.fir_filter, lambda **given: gpudsp.filtered(noise(9), **given)):
        with pytest.raises(ValueError, match=f"fir_filter: .*{named}"):
            attempt(**{"taps": [1]} | arguments)
