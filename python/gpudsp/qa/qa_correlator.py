# SPDX-License-Identifier: GPL-3.0-or-later
"""The FX correlator's functions and block."""

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from gnuradio.gpudsp.bench import Setup, correlator
from gnuradio.gpudsp.samples import decode, encode

from support import Rows, noise, relative_error, run, source, tag

RATE, EPOCH = 1e6, 1_800_000_000


def correlated(block, signals, tags):
    """The sinks of the block's outputs, after a whole run."""
    graph, sizes = gr.top_block(), block.output_signature()
    sinks = [Rows(sizes.sizeof_stream_item(i) // 4) for i in range(sizes.max_streams())]
    for port, (x, own) in enumerate(zip(signals, tags, strict=True)):
        graph.connect(source(x, own), (block, port))
    for port, sink in enumerate(sinks):
        graph.connect((block, port), sink)
    run(graph)
    return sinks


@pytest.mark.parametrize("format", ["cf32", "ci8", "ri16"])
def test_visibilities_equal_scipys_cross_spectra(backend, format):
    signal = pytest.importorskip("scipy.signal")
    x = np.stack([encode(np.roll(noise(8256), i) + noise(8256, i + 2), format) for i in range(5)])
    got = gpudsp.visibilities(
        x, 128, 128, 0.5, scaling="density", sample_rate=RATE, backend=backend
    )
    exact = np.stack([decode(each) for each in x]) * np.ones((1, 1))
    real = format == "ri16"
    _, wanted = signal.csd(
        exact[:, None], exact[None], RATE, nperseg=128, detrend=False, return_onesided=real
    )
    assert got.dtype == np.complex64
    assert relative_error(got[0], wanted if real else np.fft.fftshift(wanted, axes=2)) < 5e-7
    assert np.array_equal(got, got.transpose(0, 2, 1, 3).conj())


def test_stokes_parameters_and_the_cross_spectrum_are_cases_of_visibilities(backend):
    x = noise(4096)
    y = 0.5 * np.roll(x, 1) + noise(4096, 2)
    matrix = gpudsp.visibilities([x, y], 64, 16, backend=backend)
    xx, yy, xy = matrix[:, 0, 0].real, matrix[:, 1, 1].real, matrix[:, 0, 1]
    wanted = np.stack([xx + yy, xx - yy, 2 * xy.real, -2 * xy.imag], axis=1)
    assert relative_error(gpudsp.stokes(x, y, 64, 16, backend=backend), wanted) < 3e-7
    assert relative_error(gpudsp.cross_spectrum(x, y, 64, 16, backend=backend).cross, xy) < 3e-7


def test_a_field_that_turns_from_x_to_y_has_positive_v(backend):
    phase = 2 * np.pi * np.arange(1024) / 8
    [total] = gpudsp.stokes(np.cos(phase), np.sin(phase), 64, 16, backend=backend).sum(axis=2)
    assert total / total[0] == pytest.approx([1, 0, 0, 1], abs=1e-6)


def test_the_delays_of_cables_restore_the_coherence_of_noise(backend):
    late = np.array([0, 300.4, -41.25])
    slopes = np.exp(-2j * np.pi * np.outer(late, np.fft.fftfreq(2**15)))
    x = np.fft.ifft(np.fft.fft(noise(2**15)) * slopes)
    [got] = gpudsp.visibilities(x, 256, 120, sample_rate=RATE, delays=late / RATE, backend=backend)
    # A fractional delay has a jump in phase at the band's edge.
    assert abs(got / got[0, 0] - 1)[..., 3:-3].max() < 0.005


def test_the_block_aligns_its_inputs_and_takes_its_delays_at_the_tagged_rate(backend):
    x, starts, late = noise(3000), [0, 200, 70], [0, 0, 9]
    signals = [np.roll(x, each)[start:] for start, each in zip(starts, late, strict=True)]
    tags = [[tag(0, "rx_rate", RATE), tag(0, "rx_time", (EPOCH, at / RATE))] for at in starts]
    block = gpudsp.fx_correlator(3, 32, 10, backend=backend)
    block.set_delays(np.divide(late, RATE))
    [sink] = correlated(block, signals, tags)
    assert block.error() == "" and block.bins() == len(block.frequencies()) == 32
    wanted = gpudsp.visibilities([x[200:]] * 3, 32, 10, backend="cpu")
    assert relative_error(sink.rows.view("c8").reshape(-1, 3, 3, 32), wanted) < 1e-6
    assert sink.tags[0]["rx_time"] == (EPOCH, pytest.approx(200 / RATE))


def test_an_integration_of_stokes_parameters_bridges_a_gap_on_one_feed(backend):
    x, y, kept = noise(3200), noise(3200, 2), np.r_[:640, 960:3200]
    stamps = [tag(0, "rx_time", (EPOCH, 0.0)), tag(640, "rx_time", (EPOCH, 960 / RATE))]
    block = gpudsp.fx_correlator(
        2, 32, integration=3200 / RATE, sample_rate=RATE, stokes=True, backend=backend
    )
    rows, weights = correlated(block, [x, y[kept]], [stamps[:1], stamps])
    wanted = gpudsp.stokes(x[kept], y[kept], 32, 90, backend="cpu")
    assert relative_error(rows.rows.reshape(-1, 4, 32), wanted) < 1e-6
    assert rows.tags[0]["frames"] == 90 and weights.rows.shape == (1, 32)


@pytest.mark.parametrize(
    ("x", "settings", "said"),
    [
        (np.ones(64), {}, r"shape \(64,\), but must be \[inputs, samples\]"),
        (np.ones((100, 4)), {}, "with 2 to 64 inputs"),
        ([], {}, "x has 0 inputs"),
        ([np.ones(64), np.ones(63)], {}, "equally long"),
        (np.ones((2, 64)), {"delays": 1.0}, "delays must be a number for each input"),
        (np.ones((2, 64)), {"delays": [0, np.nan]}, "a delay is nan"),
        (np.ones((2, 64)), {"scaling": "rms"}, "must be power or density"),
        (np.ones((2, 64)), {"averaging": "max_hold"}, "must be linear or exponential"),
    ],
)
def test_a_wrong_argument_is_explained(x, settings, said):
    with pytest.raises(ValueError, match=said):
        gpudsp.visibilities(x, 16, 1, **settings)


def test_too_few_samples_for_the_delays_are_explained():
    with pytest.warns(UserWarning, match="x has 70 samples, but one needs 71"):
        assert gpudsp.visibilities(np.ones((3, 70)), 16, 4, delays=[1, 8, 2]).shape == (0, 3, 3, 9)


def test_the_benchmarks_check_what_they_time(backend, monkeypatch):
    for side in "GPU", "CPU":
        monkeypatch.setattr(correlator, f"{side}_SAMPLES", 2**16)
        monkeypatch.setattr(correlator, f"{side}_OUTPUTS", 2)
    setup = Setup(backend, 1)
    figures = [correlator._resident(setup, 4, 8), *correlator.in_flowgraph(setup, 4, 256)]
    assert all(value > 0 for _, value, _ in figures)
