# SPDX-License-Identifier: GPL-3.0-or-later
"""Samples that stay on the GPU between our blocks, or go there once for several of them.

A stock Copy on an edge takes it through the host, which must change no bit of a result. Only the
CUDA emulator counts what crosses the link.
"""

import ctypes
from contextlib import contextmanager

import numpy as np
import pytest
from block_rig import ENDLESS, Feed, Rig, assert_undisturbed, on_each_block
from block_table import FSK, STARTS, fsk_packets
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import _engines
from gpu_faults import LOST, MEMORY_FULL, emulated, emulating

from support import Messages, Rows, noise, relative_error, run, run_three_blocks, tag, until, wait

TAPS = np.hanning(9)[1:-1] / 4
X = noise(60_000).astype(np.complex64)


def bytes_across_the_link():
    library = ctypes.CDLL(_engines.__file__)
    counters = [
        getattr(library, f"cuda_emulator_bytes_{way}loaded", None) for way in ("up", "down")
    ]
    for counter in filter(None, counters):
        counter.restype = ctypes.c_uint64
    return np.array([counter() for counter in counters]) if all(counters) else None


@contextmanager
def crossing(up, down):
    """Expects these bytes, and a few for tables and counts."""
    before = bytes_across_the_link()
    yield
    if before is not None:
        assert bytes_across_the_link() - before == pytest.approx([up, down], abs=X.nbytes / 10)


def spectrum(backend, size=256, **options):
    block = gpudsp.spectrum_averager(size, 8, decibels=False, backend=backend, **options)
    return block, Rows(size)


def fir(backend):
    return gpudsp.fir_filter(TAPS, method="direct", backend=backend)


def copy():
    return blocks.copy(gr.sizeof_gr_complex)


def graph_of(*chains):
    graph = gr.top_block()
    graph.chains = chains  # A flowgraph does not keep its Python blocks alive.
    for chain in chains:
        graph.connect(*chain)
    return graph


def through_the_host(gpu, tags=()):
    chain = Feed(X, tags=tags), fir(gpu), copy(), *spectrum(gpu)
    run(graph_of(chain))
    return chain[-1]


def reference(x, size=256):
    window = np.hanning(size + 1)[:-1]
    frames = x[: len(x) // (8 * size) * 8 * size].reshape(-1, 8, size) * window
    power = np.mean(np.abs(np.fft.fft(frames)) ** 2, axis=1) / window.sum() ** 2
    return np.fft.fftshift(power, axes=1)


def filtered(x):
    return np.convolve(x.astype(complex), TAPS)[: len(x)]


def test_a_chain_uploads_its_input_and_downloads_its_spectra_and_no_more(gpu):
    chain = Feed(X), fir(gpu), *spectrum(gpu)
    with crossing(X.nbytes, X.nbytes / 16):
        run(graph_of(chain))
    assert relative_error(chain[-1].rows, reference(filtered(X))) < 1e-5
    assert np.array_equal(chain[-1].rows, through_the_host(gpu).rows)


def test_tags_and_gaps_pass_as_they_do_through_the_host(gpu):
    def tags():
        times = [tag(0, "rx_time", (1, 0.0)), tag(25_001, "rx_time", (10**6, 0.5))]
        return [*times, tag(0, "rx_rate", 1e6), tag(40_000, "rx_freq", 1e9), tag(9000, "mark", 7)]

    chain = Feed(X, tags=tags()), fir(gpu), *spectrum(gpu)
    run(graph_of(chain))
    wanted = through_the_host(gpu, tags=tags())
    assert np.array_equal(chain[-1].rows, wanted.rows)
    assert chain[-1].tags == wanted.tags
    assert chain[-2].gaps() == 1


def test_a_stock_block_and_a_cpu_block_on_the_same_edge_get_one_download(gpu):
    head, stock, ours, on_cpu = fir(gpu), blocks.vector_sink_c(), spectrum(gpu), spectrum("cpu")
    graph = graph_of((Feed(X), head, stock), (head, *ours), (head, *on_cpu))
    with crossing(X.nbytes, X.nbytes * 17 / 16):
        run(graph)
    assert relative_error(np.array(stock.data()), filtered(X)) < 1e-5
    assert relative_error(on_cpu[1].rows, reference(filtered(X))) < 1e-5
    assert np.array_equal(ours[1].rows, through_the_host(gpu).rows)


def test_a_fan_out_uploads_once_also_if_one_reader_skips_the_start(gpu):
    feed = Feed(X)
    branches = [spectrum(gpu, 256, settling_time=1000), spectrum(gpu, 64), spectrum(gpu, 1000)]
    graph = graph_of(*[(feed, *branch) for branch in branches])
    with crossing(X.nbytes, X.nbytes * 3 / 16):
        run(graph)
    for (_, sink), first in zip(branches, (1000, 0, 0), strict=True):
        assert relative_error(sink.rows, reference(X[first:], sink.size)) < 1e-5


def test_one_input_may_be_on_the_gpu_and_the_other_on_the_host(gpu):
    def cross_spectra(*between):
        block, sinks = spectrum(gpu, inputs=2)[0], [Rows(size) for size in (256, 256, 512, 256)]
        outputs = [((block, port), sink) for port, sink in enumerate(sinks)]
        run(graph_of((Feed(X), fir(gpu), *between, block), (Feed(X), (block, 1)), *outputs))
        return np.hstack([sink.rows for sink in sinks])

    got = cross_spectra()
    assert relative_error(got[:, :512], np.hstack([reference(filtered(X)), reference(X)])) < 1e-5
    assert np.array_equal(got, cross_spectra(copy()))


def test_both_outputs_of_the_demodulator_stay_on_the_gpu(gpu):
    signal = {name: value for name, value in FSK.items() if name != "codes"}
    before = bytes_across_the_link()
    found = run_three_blocks(Feed(fsk_packets()[0]), FSK["codes"], gpu, **signal)
    assert [round(one["sample"], -1) for one in found] == STARTS
    assert before is None or (bytes_across_the_link() - before)[1] < X.nbytes / 10


@on_each_block(lambda case: case.name == "tag_tracker" or case.variant == "psk")
def test_a_search_for_tags_behind_a_filter_reads_it_on_the_gpu(case, gpu):
    x = case.inputs()[0][:20_000]

    def detections(*between):
        head = gpudsp.fir_filter([1.0], method="direct", backend=gpu)
        block, sink = case.make(gpu, max_offset=100), Messages()
        graph = graph_of((Feed(x), head, *between, block))
        graph.msg_connect(block, case.port, sink, "in")
        before = bytes_across_the_link()
        run(graph)
        return sink.received, None if before is None else bytes_across_the_link() - before

    found, crossed = detections()
    through_a_copy, crossed_with_a_copy = detections(copy())
    assert [case.identify(one) for one in found] == case.planted[:2]
    assert found == through_a_copy
    if crossed is not None:
        assert crossed_with_a_copy - crossed == pytest.approx([x.nbytes] * 2, rel=0.05)
        assert crossed[0] < 1.25 * x.nbytes


@on_each_block(lambda case: not case.variant or case.variant in ("cross", "coherent", "psk"))
def test_each_block_gives_the_same_beside_another_reader(case, gpu):
    alone, first = Rig(case, gpu).run(), Rig(case, gpu)
    second = Rig(case, gpu, beside=first)
    assert_undisturbed(case, first.run())
    assert np.array_equal(first.results(), alone)
    assert np.array_equal(second.results(), alone)


def test_a_fan_out_goes_round_its_buffer_many_times(gpu):
    # A buffer keeps its size at unlock(), and this one was made for a stock block.
    feed, stock, branches = Feed(X), blocks.null_sink(8), [spectrum(gpu, 256), spectrum(gpu, 1000)]
    feed.allowed = 0
    graph = graph_of((feed, stock))
    graph.start()
    graph.lock()
    for branch in branches:
        graph.connect(feed, *branch)
    graph.unlock()
    with crossing(X.nbytes, X.nbytes / 8):
        feed.allowed = ENDLESS
        wait(graph)
    for _, sink in branches:
        assert relative_error(sink.rows, reference(X, sink.size)) < 1e-5


def test_a_chain_goes_round_its_buffer(gpu):
    # As above, for a buffer of 2^20 floats.
    x = noise(2_200_000, seed=2)
    feed, stock = Feed(x.astype(np.complex64)), blocks.null_sink(4)
    signal = {name: value for name, value in FSK.items() if name != "codes"}
    demod = gpudsp.fsk_demod(**signal, backend=gpu)
    feed.allowed = 0
    graph = graph_of((feed, demod, stock), ((demod, 1), blocks.null_sink(4)))
    graph.start()
    graph.lock()
    direct, copied = (gpudsp.spectrum_averager(1000, 8, format="rf32", backend=gpu) for _ in "ab")
    sinks = Rows(direct.bins()), Rows(direct.bins())
    graph.connect(demod, direct, sinks[0])
    graph.connect(demod, blocks.copy(4), copied, sinks[1])
    graph.unlock()
    feed.allowed = ENDLESS
    wait(graph)
    assert len(sinks[0].rows) == len(x) // 8000
    assert np.array_equal(sinks[0].rows, sinks[1].rows)


def test_readers_may_come_and_go_at_unlock(gpu):
    feed, head, (block, sink), stock = Feed(X), fir(gpu), spectrum(gpu), blocks.vector_sink_c()
    graph = graph_of((feed, head, block, sink))

    def change_after(count, change, to_stock):
        """Once all has been passed on, so that unlock() loses nothing."""
        feed.allowed = count
        until(lambda: block.samples_read() == count and len(sink.rows) == count // 2048)
        until(lambda: len(stock.data()) == to_stock)
        graph.lock()
        change(head, stock)
        graph.unlock()

    feed.allowed = 0
    graph.start()
    change_after(20_000, graph.connect, 0)
    change_after(40_000, graph.disconnect, 20_000)
    feed.allowed = ENDLESS
    wait(graph)
    assert np.array_equal(sink.rows, through_the_host(gpu).rows)
    assert relative_error(np.array(stock.data()), filtered(X)[20_000:40_000]) < 1e-5
    assert (block.gaps(), block.error(), head.error()) == (0, "", "")


def test_an_edge_between_two_gpus_goes_through_the_host(gpu):
    if len(names := [each["backend"] for each in gpudsp.backends()][1:]) < 2:
        pytest.skip("needs two GPUs")
    head, branches = fir(names[0]), [spectrum(names[index]) for index in (0, 1, 1)]
    graph = graph_of((Feed(X), head), *[(head, *branch) for branch in branches])
    with crossing(2 * X.nbytes, X.nbytes * 19 / 16):
        run(graph)
    for _, sink in branches:
        assert relative_error(sink.rows, reference(filtered(X))) < 1e-5


@emulated
@pytest.mark.parametrize(("fault", "words"), [(MEMORY_FULL, "out of memory"), (LOST, "failure")])
def test_a_gpu_that_fails_ends_the_flowgraph_with_a_message(gpu, fault, words):
    feed, head, after, beside = Feed(X, ENDLESS), fir(gpu), spectrum(gpu), spectrum(gpu)
    graph = graph_of((feed, head, *after), (feed, *beside))
    if fault == LOST:
        graph.start()
        until(lambda: len(after[1].rows) > 0)
    with emulating(fault):
        wait(graph) if fault == LOST else run(graph)
    assert any(words in block.error() for block in (head, after[0], beside[0]))


@emulated
def test_a_full_gpu_at_each_unlock_leaves_a_message(gpu):
    feed, head, (block, sink) = Feed(X, ENDLESS), fir(gpu), spectrum(gpu)
    graph = graph_of((feed, head, block, sink))
    graph.start()
    until(lambda: len(sink.rows) > 0)
    with emulating(MEMORY_FULL):
        for _ in range(3):
            graph.lock()
            graph.unlock()
        wait(graph)
    assert "out of memory" in head.error()
