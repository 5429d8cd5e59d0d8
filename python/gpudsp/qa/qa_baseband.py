# SPDX-License-Identifier: GPL-3.0-or-later
"""OFDM, MIMO detection and small matrices: the functions, the blocks and the front end."""

import os

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import _engines
from gnuradio.gpudsp.samples import encode

from support import Rows, noise, python, relative_error, run, run_rows, source, tag


def random(*shape, seed=1):
    return noise(int(np.prod(shape)), seed, 0.5**0.5).reshape(shape)


def mmse(y, channel, variance):
    adjoint = channel.astype(complex).conj().swapaxes(-1, -2)
    inverse = np.linalg.inv(adjoint @ channel + variance * np.eye(channel.shape[-1]))
    sinr = 1 / (variance * np.einsum("kii->ki", inverse).real) - 1
    return (inverse @ adjoint @ y.transpose(2, 0, 1)).transpose(1, 2, 0), sinr


def test_ofdm_functions_take_any_number_of_symbols_and_antennas(backend):
    grid = random(3, 17, 180)
    x = gpudsp.ofdm_modulate(grid, 256, backend=backend)
    assert x.shape == (3, 3840 + 276 + 2 * 274)
    bins = np.fft.fft(x[:, 20:276], norm="ortho")[:, np.r_[-90:0, 1:91]]
    assert relative_error(bins, grid[:, 0]) < 1e-6
    assert relative_error(gpudsp.ofdm_demodulate(x, 256, backend=backend), grid) < 1e-6
    assert gpudsp.ofdm_demodulate(x[0, :-1], 256, backend=backend).shape == (16, 180)
    assert gpudsp.ofdm_demodulate(x[:, :9], 256, backend=backend).shape == (3, 0, 180)
    assert gpudsp.ofdm_modulate(grid[0], 256, backend=backend) == pytest.approx(x[0], abs=1e-6)
    stored = encode(0.2 * x[1], "ci16")
    assert relative_error(5 * gpudsp.ofdm_demodulate(stored, 256, backend=backend), grid[1]) < 1e-3


def test_mimo_detect_follows_a_channel_that_changes(backend):
    y, channel = random(4, 6, 50), random(2, 50, 4, 3, seed=2)
    x, sinr = gpudsp.mimo_detect(y, channel, 0.1, backend=backend)
    for run_of in range(2):
        wanted = mmse(y[:, 3 * run_of : 3 * run_of + 3], channel[run_of], 0.1)
        assert relative_error(x[:, 3 * run_of : 3 * run_of + 3], wanted[0]) < 1e-6
        assert relative_error(sinr[run_of], wanted[1]) < 1e-6
    assert gpudsp.mimo_detect(y, channel[0], 0.1, "zf", backend)[1].shape == (50, 3)


def test_arrays_stay_in_the_memory_they_came_in(backend):
    grid, channel = random(2, 14, 72), random(72, 2, 2, seed=2)
    there = [
        _engines.DeviceArray(one, _engines.resolve_backend(backend)) for one in (grid, channel)
    ]
    y = gpudsp.ofdm_demodulate(gpudsp.ofdm_modulate(there[0], 128), 128)
    x, _ = gpudsp.mimo_detect(y, there[1], 0.1)
    assert x.__dlpack_device__() == there[0].__dlpack_device__()
    got = _engines.DeviceArray.borrow(x).to_numpy()
    assert relative_error(got, mmse(grid, channel, 0.1)[0]) < 1e-6


@pytest.mark.parametrize("side", range(1, 9))
def test_products_and_inverses_are_as_good_as_their_condition_allows(backend, side):
    a, b = random(3, 111, side, side, seed=side), random(3, 111, side, 9 - side)
    assert relative_error(gpudsp.batched_matmul(a, b, backend), a.astype(complex) @ b) < 3e-7
    wanted = np.linalg.inv(a.astype(complex))
    errors = np.linalg.norm(gpudsp.batched_inverse(a, backend) - wanted, axis=(2, 3))
    assert np.all(errors < 5e-7 * np.linalg.cond(a) * np.linalg.norm(wanted, axis=(2, 3)))
    tall = random(20, 8, side)
    assert relative_error(gpudsp.batched_inverse(tall, backend), np.linalg.pinv(tall)) < 1e-5
    assert np.isfinite(gpudsp.batched_inverse(np.ones((side, side)), backend)).all()
    assert gpudsp.batched_inverse(a[:0], backend).shape == (0, 111, side, side)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gpudsp.ofdm_demodulate(random(2, 3, 4)), "must be .antennas, samples."),
        (lambda: gpudsp.ofdm_demodulate(np.zeros(9, np.int16)), "I and Q"),
        (lambda: gpudsp.ofdm_demodulate(random(9, 4000)), "antennas is 9"),
        (lambda: gpudsp.ofdm_modulate(random(14, 73), 128), "subcarriers is 73"),
        (lambda: gpudsp.ofdm_modulate(random(14, 72), 128, "long"), "normal, extended"),
        (lambda: gpudsp.mimo_detect(random(2, 4, 5), random(6, 2, 2), 1), "y is .2, 4, 5."),
        (lambda: gpudsp.mimo_detect(random(2, 4, 5), random(3, 5, 2, 2), 1), "cannot share"),
        (lambda: gpudsp.mimo_detect(random(2, 4, 5), random(5, 2, 3), 1), "layers is 3"),
        (lambda: gpudsp.mimo_detect(random(2, 4, 5), random(5, 2, 2), 0), "noise_variance is 0"),
        (lambda: gpudsp.batched_matmul(random(5, 2, 3), random(4, 3, 2)), "do not match"),
        (lambda: gpudsp.batched_inverse(random(9, 9)), "1 to 8"),
        (lambda: gpudsp.batched_inverse(random(2, 3)), "too wide"),
        (lambda: gpudsp.ofdm_demodulator(128, start=-1), "start is -1"),
        (lambda: gpudsp.LteFrontEnd(128, 2, 2, 0.1, buffers=0), "buffers is 0"),
        (lambda: gpudsp.set_fft_provider("kiss"), "one of fftw, mkl"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_blocks_in_a_chain_separate_two_layers(backend):
    sent, mixing = random(2, 5, 14 * 72), np.array([[1, 0.5j], [-0.3, 0.8]], np.complex64)
    modulator = gpudsp.ofdm_modulator(128, 2, backend=backend)
    channel = blocks.multiply_matrix_cc(mixing.tolist())
    demodulator = gpudsp.ofdm_demodulator(128, 2, backend=backend)
    detector = gpudsp.mimo_detector(2, 2, 1, "zf", 72, backend=backend)
    detector.set_noise_variance(0.01)
    graph, sinks = gr.top_block(), [Rows(2 * 14 * 72), Rows(2 * 14 * 72), Rows(2 * 72)]
    for port in range(2):
        chain = [(block, port) for block in (modulator, channel, demodulator, detector)]
        graph.connect(source(sent[port], [tag(3, "mark", port)]), *chain, sinks[port])
    graph.connect(source(np.tile(mixing.ravel(), (5, 72))), (detector, 2), sinks[2])
    run(graph)
    assert relative_error(np.array([sink.rows.view("c8") for sink in sinks[:2]]), sent) < 1e-6
    wanted = 100 / np.diag(np.linalg.inv(mixing.conj().T @ mixing)).real
    assert sinks[2].rows == pytest.approx(np.tile(wanted, (5, 72)), rel=1e-5)
    assert [row for row, own in enumerate(sinks[0].tags) if "mark" in own] == [3]


def test_the_detector_keeps_the_demodulator_s_positions(backend):
    demodulator = gpudsp.ofdm_demodulator(128, start=100, backend=backend)
    detector = gpudsp.mimo_detector(1, 1, 1, "zf", 72, backend=backend)
    graph, sink = gr.top_block(), blocks.vector_sink_c(14 * 72)
    x = source(noise(100 + 3 * 1920), [tag(0, "rx_time", (9, 0.5))])
    graph.connect(x, demodulator, detector, sink)
    graph.connect(source(np.ones((3, 72), np.complex64)), (detector, 1))
    run(graph)
    positions = [str(each.value) for each in sink.tags() if str(each.key) == "sample"]
    assert positions == ["100", "2020", "3940"]


def test_the_demodulator_keeps_its_place_through_a_gap(backend):
    grid = random(6 * 14, 72)
    x = np.r_[noise(100), gpudsp.ofdm_modulate(grid, 128, backend="cpu")]
    cut, resumed = 100 + 1920 + 1000, 100 + 2 * 1920 + 700
    tags = [tag(0, "rx_time", (5, 0.0)), tag(cut, "rx_time", (5, resumed / 1.92e6))]
    block = gpudsp.ofdm_demodulator(128, start=100, backend=backend)
    sink = run_rows(block, np.r_[x[:cut], x[resumed:]], tags)
    wanted = np.r_[grid[:21], np.zeros((7, 72)), grid[42:]]
    assert relative_error(sink.rows.view("c8").reshape(-1, 72), wanted) < 1e-6
    times = [own["rx_time"][1] for own in sink.tags]
    assert times == pytest.approx(100 / 1.92e6 + 1e-3 * np.array([0, 1, 3, 4, 5]))


@pytest.mark.filterwarnings("ignore:memory cannot be locked")
def test_the_front_end_works_in_place_on_one_core(backend):
    front_end = gpudsp.LteFrontEnd(512, 4, 2, 0.05, format="ci16", backend=backend)
    y, channel, own = 0.2 * random(4, 14, 300), random(300, 4, 2, seed=2), front_end.buffers[1]
    own.samples[:] = [encode(row, "ci16") for row in gpudsp.ofdm_modulate(y, 512, backend="cpu")]
    own.channel[:] = channel
    allowed = os.sched_getaffinity(0)
    with gpudsp.low_latency(max(allowed)):
        assert os.sched_getaffinity(0) == {max(allowed)}
        front_end.process(1)
    assert os.sched_getaffinity(0) == allowed
    del front_end  # The arrays keep their memory.
    for got, wanted in zip((own.symbols, own.sinr), mmse(y, channel, 0.05), strict=True):
        assert relative_error(got, wanted) < 1e-3


@pytest.mark.skipif("mkl" not in gpudsp.fft_providers(), reason="this build has no MKL")
def test_mkl_gives_the_same_spectra_and_leaves_gnu_radio_its_fftw():
    script = """
import numpy as np
from gnuradio import gpudsp
x = np.exp(2j * np.pi * np.arange(4096) / 8)
assert abs(gpudsp.averaged_spectrum(x, 1024, 4, backend="cpu")[0, 640] - 1) < 1e-5
from gnuradio import fft
fft.fft_vcc(1024, True, [])
"""
    settings = os.environ | {"GPUDSP_FFT": "mkl", "LD_DEBUG": "bindings"}
    done = python(script, env=settings, check=True)
    bound = [line for line in done.stderr.splitlines() if "symbol `fftwf_plan_dft_1d'" in line]
    assert bound
    assert not any("libmkl" in line for line in bound)
    assert "libmkl_core" in done.stderr


def test_our_transforms_do_not_inherit_gnu_radio_s_fftw_threads():
    script = """
import ctypes
from gnuradio import fft, gpudsp
fft.fft_vcc(256, True, [], False, 3)
threads = ctypes.CDLL("libfftw3f_threads.so.3").fftwf_planner_nthreads
before = threads()
gpudsp.spectrum_averager(256, 1, backend="cpu")
print(before, threads())
"""
    done = python(script, check=True)
    assert done.stdout.split()[-2:] == ["3", "1"]
