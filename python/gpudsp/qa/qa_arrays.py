# SPDX-License-Identifier: GPL-3.0-or-later
"""DLPack and the engine cache, with NumPy alone. The emulator runs the GPU's part too."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from array_cases import SIZE, assert_spectra_of, packet_at, packet_starts, samples, signal, spectra

from either_package import _engines, gpudsp

DeviceArray = _engines.DeviceArray


class Foreign:
    """An array of some other library, which speaks DLPack as it was before version 1."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=stream)


class Recent(Foreign):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.mark.parametrize("format", samples.FORMATS)
def test_a_foreign_host_array_is_read_in_every_format(backend, format):
    x = signal(format=format)
    assert_spectra_of(x, spectra(Foreign(x), backend=backend))


@pytest.mark.parametrize("kind", [Foreign, Recent])
@pytest.mark.parametrize("format", samples.FORMATS)
def test_a_gpu_array_is_answered_on_its_gpu(gpu, kind, format):
    x = signal(format=format)
    got = spectra(kind(DeviceArray(x, gpu)))
    assert got.backend == gpu
    assert_spectra_of(x, got.to_numpy())


def test_a_gpu_producer_is_told_our_stream_and_a_host_one_none(backend):
    x = Foreign(DeviceArray(signal(), backend))
    _engines.spectrum_engine(SIZE, 4, backend=backend).run(x)
    assert x.streams == [None] if backend == "cpu" else x.streams[0] > 2


def test_every_job_takes_a_gpu_array(gpu):
    x = packet_at(3000.5)
    assert packet_starts(Foreign(DeviceArray(x, gpu))) == pytest.approx([3000.5], abs=0.3)
    profiles = gpudsp.alpha_profile(Foreign(DeviceArray(x[:500], gpu)), 16, 16).to_numpy()
    wanted = gpudsp.alpha_profile(x[:500], 16, 16, backend="cpu")
    np.testing.assert_allclose(profiles, wanted, atol=1e-4 * wanted.max())


def test_a_gpu_array_that_cannot_be_used_says_why(gpu):
    x = DeviceArray(signal(), gpu)
    with pytest.raises(ValueError, match=f'x is on {gpu}, but backend is "cpu"'):
        spectra(x, backend="cpu")
    with pytest.raises(ValueError, match=f"samples are on {gpu}, but the backend is cpu"):
        _engines.spectrum_engine(SIZE, 1, backend="cpu").run(x)
    with pytest.raises(ValueError, match="must be contiguous complex64"):
        spectra(DeviceArray(signal().astype(complex), gpu))
    with pytest.raises(ValueError, match=r"int32 of shape \(9,\)"):
        spectra(DeviceArray(np.zeros(9, np.int32), gpu))
    assert spectra(DeviceArray(signal(10), gpu)).shape == (0, SIZE)


def test_other_devices_and_broken_layouts_are_refused():
    elsewhere = Foreign(signal())
    elsewhere.__dlpack_device__ = lambda: (10, 0)
    with pytest.raises(ValueError, match="DLPack type 10"):
        spectra(elsewhere)
    engine = _engines.spectrum_engine(SIZE, 1, backend="cpu")
    with pytest.raises(ValueError, match="contiguous"):
        engine.run(Foreign(signal()[::2]))
    with pytest.raises(ValueError, match="ends within a sample"):
        engine.run(Foreign(np.zeros(3, np.float32)))


def test_dlpack_shares_memory_and_releases_it():
    x = signal()
    owners = sys.getrefcount(x)
    borrowed = DeviceArray.borrow(x)
    again = np.from_dlpack(borrowed)
    assert np.shares_memory(again, x)
    assert DeviceArray.borrow(Recent(borrowed)).address == x.ctypes.data  # Versioned both ways.
    borrowed.__dlpack__(), borrowed.__dlpack__(max_version=(1, 0))  # Offered and never taken.
    del borrowed
    assert sys.getrefcount(x) == owners + 1
    del again
    assert sys.getrefcount(x) == owners


def test_a_plane_of_pairs_comes_back_complex(backend):
    x = signal()
    given = x if backend == "cpu" else DeviceArray(x, backend)
    options = {"format": None, "backend": backend, "complex_planes": [0]}
    options |= {"fft_size": SIZE, "averages": 4, "needs": None}
    got = gpudsp.functions.arrays.run_rows(_engines.spectrum_engine, [given], **options)[0]
    got = got if backend == "cpu" else got.to_numpy()
    assert got.dtype == np.complex64
    assert_spectra_of(x, got.view(np.float32))


def test_a_loop_reuses_one_engine_and_the_cache_is_bounded(backend):
    gpudsp.clear_cache()
    inputs = [signal(4096 + 300 * seed, seed=seed) for seed in range(3)]
    for x, got in [(x, spectra(x, backend=backend)) for x in inputs]:
        assert_spectra_of(x, got)
    assert gpudsp.clear_cache() == 1
    for size in range(16, 26):
        gpudsp.averaged_spectrum(inputs[0], size, 1, backend="cpu")
    assert gpudsp.clear_cache() == gpudsp.functions.engine_cache.MOST_ENGINES


def test_a_window_changed_in_place_is_noticed():
    x, window = signal(), np.ones(SIZE)
    spectra(x, window=window)
    window[:] = np.hanning(SIZE + 1)[:-1]
    assert_spectra_of(x, spectra(x, window=window))


def test_threads_never_share_an_engine():
    inputs = [signal(100_000, seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for x, got in zip(
            inputs, pool.map(lambda x: spectra(x, backend="cpu"), inputs), strict=True
        ):
            assert_spectra_of(x, got)


def on_two_threads(x):
    return spectra(x, backend="cpu", threads=2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_inherit_engines_without_their_threads():
    x = signal(100_000)
    on_two_threads(x)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_spectra_of(x, pool.apply_async(on_two_threads, [x]).get(30))


def test_an_overlap_near_1_takes_no_more_memory_than_its_result():
    size = 2**19  # A row for each hop of the input would take 171 GiB.
    x = np.ones(size + 3, np.complex64)
    [row] = gpudsp.averaged_spectrum(x, size, 2, overlap=1 - 3 / size, backend="cpu")
    assert row[size // 2] == pytest.approx(1)
