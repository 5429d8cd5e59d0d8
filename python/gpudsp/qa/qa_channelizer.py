# SPDX-License-Identifier: GPL-3.0-or-later
"""The channeliser's block and function, against float64 and what a filter bank must do."""

import numpy as np
import pytest
from block_rig import Feed
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import Setup, channels
from gnuradio.gpudsp.samples import FORMATS, decode, encode
from qa_gpu_edges import X, crossing

from support import Rows, noise, relative_error, run, run_rows, source, tag, tags_of, tone


def defined(x, size, oversampling=1, start=0):
    """With the default taps, if x[0] is sample `start`."""
    half, real = 4 * size, not np.iscomplexobj(x)
    taps = np.kaiser(2 * half + 1, 6)
    taps *= np.sinc(np.arange(-half, half + 1) / size * (1.5 if oversampling == 2 else 1))
    taps[[0, -1]] = 0
    columns = []
    for cycles in range(size // 2 + 1) if real else np.arange(size) - size // 2:
        mixed = x * np.exp(-2j * np.pi * (cycles * (start + np.arange(len(x))) % size) / size)
        gain = (2 if real and 0 < 2 * cycles < size else 1) / taps.sum()
        columns.append(gain * np.convolve(mixed, taps)[half : len(x) + 1 : size // oversampling])
    return np.transpose(columns)


def streams(block, samples, tags=(), most_a_call=None):
    """[times, outputs], and each output's tags."""
    graph = gr.top_block()
    sinks = [blocks.vector_sink_c() for _ in range(block.output_signature().min_streams())]
    graph.connect(source(samples, tags, most_a_call), block)
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    assert block.error() == ""
    return np.array([sink.data() for sink in sinks], "c8").T, [tags_of(sink) for sink in sinks]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("size, oversampling", [(16, 2), (9, 1)])
def test_block_and_function_give_the_same_in_every_format(backend, format, size, oversampling):
    x = encode(noise(3001), format)
    got = gpudsp.channelized(x, size, oversampling=oversampling, backend=backend)
    assert got.dtype == np.complex64
    assert relative_error(got, defined(decode(x), size, oversampling)) < 1e-6
    options = {"oversampling": oversampling, "format": format, "backend": backend}
    kept = gpudsp.channelizer(size, keep=[4, 0, 3], **options)
    assert np.array_equal(streams(kept, x, most_a_call=333)[0], got[:, [4, 0, 3]])
    assert np.array_equal(run_rows(gpudsp.channelizer(size, **options), x).rows.view("c8"), got)


@pytest.mark.parametrize("size", [64, 100])
def test_a_long_array_is_right_in_every_batch(backend, size):
    x = np.tile(noise(1600), 3000)
    got = gpudsp.channelized(x, size, oversampling=2, backend=backend)
    if backend != "cpu":
        resident = gpudsp.channelized(gpudsp._engines.DeviceArray(x, backend), size, oversampling=2)
        assert np.array_equal(resident.to_numpy(), got)
    period = 3200 // size
    wanted = defined(x[:4800], size, 2)[period : 2 * period]
    assert len(got) == 3000 * period - 7
    assert np.abs(got[period : 2999 * period].reshape(-1, period, size) - wanted).max() < 1e-6


def test_an_array_on_the_gpu_is_split_there(gpu):
    x = noise(9000)
    got = gpudsp.channelized(gpudsp._engines.DeviceArray(x, gpu), 32)
    assert relative_error(got.to_numpy(), defined(x, 32)) < 1e-6


@pytest.mark.parametrize("oversampling", [1, 2])
@pytest.mark.parametrize("real", [False, True])
def test_a_tone_keeps_its_amplitude_and_phase_in_its_channel_alone(backend, real, oversampling):
    x, channel = tone(8192, 5 / 64, 0.3 + 0.4j), 5 if real else 32 + 5
    y = gpudsp.channelized(x.real if real else x, 64, 8, oversampling, backend=backend)[8:]
    assert y[:, channel] == pytest.approx(0.3 + 0.4j, abs=1e-5)
    assert np.abs(np.delete(y, channel, axis=1)).max() < 0.5e-3


def gains(offsets, **options):
    """Channel 9 of 16 over the tone that it should hold, for tones so many channels above it."""
    for offset in offsets:
        y = gpudsp.channelized(tone(1024, (1 + offset) / 16), 16, **options)[16:, 9]
        yield y / tone(len(y) + 16, offset / options["oversampling"])[16:]


@pytest.mark.parametrize(
    "window, taps, decibels", [("kaiser:6", 8, 60), ("kaiser:9", 12, 90), ("kaiser:12", 16, 115)]
)
@pytest.mark.parametrize("oversampling, flat, stopped", [(1, 0.25, 0.75), (2, 0.5, 1.0)])
def test_a_channel_is_flat_without_delay_and_rejects_its_neighbours(
    backend, window, taps, decibels, oversampling, flat, stopped
):
    options = {"window": window, "taps_per_channel": taps, "oversampling": oversampling}
    for gain in gains(np.linspace(-flat, flat, 11), backend=backend, **options):
        assert gain == pytest.approx(1, abs=1.5e-3)
    beyond = stopped + np.r_[0:0.5:0.02, 0.5:6:0.7]
    for gain in gains([*beyond, *-beyond], backend=backend, **options):
        assert np.abs(gain).max() < 10 ** (-decibels / 20)


def test_critically_sampled_channels_cross_at_half_amplitude(backend):
    for gain in gains([-0.5, 0.5], oversampling=1, backend=backend):
        assert gain == pytest.approx(0.5, abs=1e-3)


def test_each_output_has_its_own_frequency_and_a_pulse_its_true_time(backend):
    x = np.zeros(4000, np.complex64)
    x[1232] = 1
    radio = [("rx_rate", 2e6), ("rx_freq", 100e6)]
    tags = [tag(n, *each) for n in (0, 2007) for each in [*radio, ("rx_time", (7, n / 2e6))]]
    block = gpudsp.channelizer(16, 8, 2, [11, 0], sample_rate=1e6, backend=backend)
    y, got = streams(block, x, [*tags, tag(1232, "pulse", 1)])
    assert list(np.abs(y).argmax(axis=0)) == [154, 154]
    for stated, center in zip(got, (100.375e6, 99e6), strict=True):
        assert stated == [
            (0, "rx_freq", center),
            (0, "rx_rate", 250e3),
            (0, "rx_time", (7, 0.0)),
            (154, "pulse", 1),
            (250, "rx_freq", center),
            (250, "rx_rate", 250e3),
            (250, "rx_time", (7, pytest.approx(0.001, abs=1e-13))),
        ]


@pytest.mark.parametrize("size", [16, 10])
def test_after_a_gap_the_filter_starts_afresh_and_the_phases_have_run_on(backend, size):
    x, resumed = noise(3000), 86400 * 10**6 + 250003
    tags = [tag(0, "rx_time", (1000, 0.0)), tag(1501, "rx_time", (87400, 0.250003))]
    block = gpudsp.channelizer(size, 8, 2, range(size), sample_rate=1e6, backend=backend)
    y, got = streams(block, x, tags)
    parts = defined(x[:1501], size, 2), defined(x[1501:], size, 2, resumed)
    assert relative_error(y, np.concatenate(parts)) < 1e-6
    assert (len(parts[0]), "rx_time", (87400, 0.250003)) in got[-1]


def test_later_blocks_find_each_tone_where_it_is_and_no_channel_leaves_the_gpu(backend):
    x = X / 100 + tone(len(X), 0.26) + tone(len(X), -0.135)
    tags = [tag(n, "rx_time", (5, n / 1e6)) for n in range(0, len(x), 1003)]
    graph, feed = gr.top_block(), Feed(x, tags=[*tags, tag(0, "rx_freq", 1e8)])
    bank = gpudsp.channelizer(8, 8, 2, [6, 3], sample_rate=1e6, backend=backend)
    chains = [(gpudsp.spectrum_averager(250, 50, backend=backend), Rows(250)) for _ in range(2)]
    graph.connect(feed, bank)
    for port, chain in enumerate(chains):
        graph.connect((bank, port), *chain)
    with crossing(x.nbytes * (backend != "cpu"), 0):
        run(graph)
    for (averager, sink), hertz in zip(chains, (260e3, -135e3), strict=True):
        first, step = sink.tags[0]["frequency_axis"]
        assert first + step * sink.rows[0].argmax() == pytest.approx(1e8 + hertz, abs=1)
        assert sink.rows[0].max() == pytest.approx(0, abs=0.02)
        assert averager.gaps() == 0


@pytest.mark.parametrize(
    "arguments, named",
    [
        ({"channels": 1}, "channels is 1"),
        ({"channels": 9, "oversampling": 2}, "channels is 9, but must be even"),
        ({"oversampling": 3}, "oversampling is 3"),
        ({"taps_per_channel": 1}, "taps_per_channel is 1"),
        ({"keep": [-1]}, "a channel in keep is -1"),
        ({"keep": [5], "format": "ri16"}, "a channel in keep is 5, but must be from 0 to 4"),
        ({"keep": [1.5]}, "a channel in keep is 1.5"),
        ({"keep": np.array([2, 2])}, "only once"),
        ({"window": [1, 1]}, "window"),
        ({"window": [1, -1] * 32}, "the sum of window is 0"),
    ],
)
def test_a_wrong_argument_is_named(arguments, named):
    with pytest.raises(ValueError, match=f"channelizer: .*{named}"):
        gpudsp.channelizer(**{"channels": 8} | arguments)


def test_the_benchmarks_give_the_right_output(backend, monkeypatch):
    for name in "GPU_SAMPLES", "CPU_SAMPLES":
        monkeypatch.setattr(channels, name, 2**18)
    assert len({name for name, _, _ in channels.resident(Setup(backend, 1))}) == 5
