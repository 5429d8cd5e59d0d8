# SPDX-License-Identifier: GPL-3.0-or-later
"""The array functions with real CuPy and PyTorch arrays. Nothing here needs GNU Radio."""

import gc
from types import SimpleNamespace

import numpy as np
import pytest
from array_cases import SIZE, assert_spectra_of, packet_at, packet_starts, samples, signal, spectra

from either_package import _engines, gpudsp, require_cuda


def library_named(name):
    """`put` makes the library's array, and `get` reads one back if it is of that kind."""
    module = pytest.importorskip(name.split("-")[0])
    if name != "torch-cpu":
        require_cuda()
    if name == "cupy":
        return SimpleNamespace(
            module=module, put=module.asarray, get=module.ndarray.get, address=lambda x: x.data.ptr
        )
    device = name.removeprefix("torch-")

    def get(x):
        assert x.device.type == device
        return x.cpu().numpy()

    return SimpleNamespace(
        module=module,
        put=lambda x: module.from_numpy(x).to(device),
        get=get,
        address=module.Tensor.data_ptr,
    )


@pytest.fixture(params=["cupy", "torch-cuda", "torch-cpu"])
def library(request):
    return library_named(request.param)


@pytest.fixture(params=["cupy", "torch-cuda"])
def gpu_library(request):
    return library_named(request.param)


@pytest.fixture(params=["torch-cuda", "torch-cpu"])
def pytorch(request):
    return library_named(request.param)


@pytest.mark.parametrize("format", samples.FORMATS)
def test_every_format_is_answered_in_kind(library, format):
    x = signal(format=format)
    assert_spectra_of(x, library.get(spectra(library.put(x))))


def test_the_other_jobs_take_them_too(library):
    x = packet_at(3000.5)
    assert packet_starts(library.put(x)) == pytest.approx([3000.5], abs=0.3)
    wanted = gpudsp.alpha_profile(x, backend="cpu")
    got = library.get(gpudsp.alpha_profile(library.put(x)))
    np.testing.assert_allclose(got, wanted, atol=1e-4 * wanted.max())


def test_channels_come_back_in_kind(library):
    x = signal()
    wanted = gpudsp.channelized(x, 32, backend="cpu")
    np.testing.assert_allclose(
        library.get(gpudsp.channelized(library.put(x), 32)), wanted, atol=1e-6
    )
    with pytest.warns(match="no result"):
        assert library.get(gpudsp.channelized(library.put(x[:9]), 32)).shape == (0, 32)


def test_wide_strided_and_misaligned_arrays_are_converted(library):
    x = signal(8192)
    assert_spectra_of(x, library.get(spectra(library.put(x.astype(complex)))))
    assert_spectra_of(x[::2], library.get(spectra(library.put(x)[::2])))
    assert_spectra_of(x.real, library.get(spectra(library.put(x).real)))
    assert_spectra_of(x[1:], library.get(spectra(library.put(x)[1:])))
    pairs = signal(format="ci16")
    assert_spectra_of(pairs, library.get(spectra(library.put(pairs.T.copy()).T)))
    shifted = library.put(np.r_[np.int16(0), pairs.ravel()])[1:]
    assert_spectra_of(pairs, library.get(spectra(shifted, format="ci16")))


@pytest.mark.parametrize("count", [0, 10])
def test_too_few_samples_give_no_rows(library, count):
    assert library.get(spectra(library.put(signal(count)))).shape == (0, SIZE)


def test_results_outlive_later_calls_and_their_engine(library):
    x = signal(2**23)  # Several batches of rows.
    first = gpudsp.averaged_spectrum(library.put(x), SIZE, 1)
    gpudsp.averaged_spectrum(library.put(signal(seed=2)), SIZE, 1)
    gpudsp.clear_cache()
    gc.collect()
    assert_spectra_of(x, library.get(first).reshape(-1, 4, SIZE).mean(axis=1))


def test_a_plane_of_pairs_comes_back_complex(library):
    x = signal()
    cross = gpudsp.cross_spectrum(library.put(x), library.put(1j * x), SIZE, 4).cross
    assert library.get(cross).dtype == np.complex64
    assert_spectra_of(x, library.get(cross).imag)


def test_the_rows_of_one_array_are_the_inputs_of_a_correlator(library):
    x = signal()
    got = library.get(gpudsp.visibilities(library.put(np.stack([x, x, 1j * x])), SIZE, 4))
    assert_spectra_of(x, got[:, 1, 2].imag)


def test_nothing_is_copied_on_the_way_in_or_out(gpu_library):
    x = gpu_library.put(signal())
    assert gpudsp.functions.arrays._on_gpu(x, None)[0].address == gpu_library.address(x)
    rows = _engines.spectrum_engine(SIZE, 4, results_on_device=True).run_resident(x)[0]
    assert gpu_library.address(gpudsp.functions.libraries.library_of(x).adopt(rows)) == rows.address


def test_the_wrong_place_or_layout_is_refused(gpu_library):
    x = gpu_library.put(signal())
    with pytest.raises(ValueError, match='x is on cuda:0, but backend is "cpu"'):
        spectra(x, backend="cpu")
    with pytest.raises((ValueError, RuntimeError), match="cuda:1"):
        spectra(x, backend="cuda:1")
    with pytest.raises(ValueError, match="contiguous"):
        _engines.spectrum_engine(SIZE, 4).run(x[::2])
    with pytest.raises(ValueError, match="aligned to 8 bytes"):
        _engines.spectrum_engine(SIZE, 4).run(gpu_library.put(signal(4097, "rf32"))[1:])


@pytest.mark.parametrize("own_stream", [False, True])
def test_work_queued_by_the_producer_ends_first(gpu_library, own_stream):
    module, x = gpu_library.module, signal()
    if module.__name__ == "cupy":
        stream = module.cuda.Stream(non_blocking=True) if own_stream else module.cuda.Stream.null
    else:
        stream = module.cuda.stream(module.cuda.Stream() if own_stream else None)
    with stream:
        source, target = gpu_library.put(x), gpu_library.put(0 * x)
        ballast = gpu_library.put(np.zeros(2**25, np.float32))
        for _ in range(2):  # The first round compiles kernels and makes the engine, which waits.
            target *= 0
            for _ in range(500):
                ballast += 1
            target += source
            got = gpu_library.get(spectra(target))
    assert_spectra_of(x, got)


def test_lazy_and_differentiable_tensors_read_as_their_values(pytorch):
    x = signal()
    assert_spectra_of(x.conj(), pytorch.get(spectra(pytorch.put(x).conj())))
    assert_spectra_of(-x.imag, pytorch.get(spectra(pytorch.put(x).conj().imag)))
    got = spectra(pytorch.put(x).requires_grad_())
    assert not got.requires_grad
    assert_spectra_of(x, pytorch.get(got))
    coarse = pytorch.put(signal(format="rf32")).bfloat16()
    assert_spectra_of(pytorch.get(coarse.float()), pytorch.get(spectra(coarse)))


def test_a_pinned_tensor_is_a_host_array():
    torch = library_named("torch-cuda").module
    x = signal()
    assert_spectra_of(x, spectra(torch.from_numpy(x).pin_memory()).numpy())
