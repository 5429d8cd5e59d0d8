# SPDX-License-Identifier: GPL-3.0-or-later
"""Our main jobs as a careful user of CuPy would write them, under the names of our figures.

Input is on the GPU and batched, plans and code spectra are cached, and element-wise steps are
fused. Each function gives the figure in our unit. This module needs only CuPy and NumPy.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy as cp
import numpy as np

SAMPLES = 2**27

_windowed = cp.ElementwiseKernel("complex64 x, float32 w", "complex64 y", "y = x * w")
_power = cp.ElementwiseKernel("complex64 x", "float32 y", "y = norm(x)")


def _seconds(job: Callable[[], object]) -> float:
    """The median on the GPU's own clock, after one run to warm up."""
    job()
    times = []
    for _ in range(7):
        start, stop = cp.cuda.Event(), cp.cuda.Event()
        start.record()
        job()
        stop.record()
        stop.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, stop) / 1e3)
    return float(statistics.median(times))


def _noise(*shape: int) -> Any:
    parts = cp.random.default_rng(1).standard_normal((*shape, 2), dtype=cp.float32)
    return parts.view(cp.complex64)[..., 0]


def _hann(size: int) -> Any:
    return cp.hanning(size).astype(cp.float32)


def _summed(rows: Any) -> Any:
    """A matrix product is CuPy's quickest sum down the rows."""
    return cp.ones(rows.shape[0], cp.float32) @ rows


def _powers(frames: Any, window: Any) -> Any:
    return _power(cp.fft.fft(_windowed(frames, window)))


def _spectrum(size: int, reduce: Callable[[Any], object] = _summed) -> float:
    x, window = _noise(SAMPLES // size, size), _hann(size)
    return float(x.size / _seconds(lambda: reduce(_powers(x, window))) / 1e9)


def _real_spectrum(size: int) -> float:
    windowed = cp.ElementwiseKernel("int16 x, float32 w", "float32 y", "y = x * w")
    x = cp.random.default_rng(1).integers(-8192, 8192, (SAMPLES // size, size), dtype=cp.int16)
    window = _hann(size)
    return SAMPLES / _seconds(lambda: _summed(_power(cp.fft.rfft(windowed(x, window))))) / 1e9


def _filter_bank(size: int = 4096) -> float:
    fold = cp.ElementwiseKernel(
        "raw complex64 x, raw float32 w, int32 size",
        "complex64 y",
        "complex<float> s = 0;"
        "for (int t = 0; t < 8; ++t) s += x[i + t * size] * w[i % size + t * size];"
        "y = s",
    )
    x, taps = _noise(SAMPLES // size, size), _hann(8 * size)

    def job() -> object:
        frames = fold(x, taps, size, size=SAMPLES - 7 * size).reshape(-1, size)
        return _summed(_power(cp.fft.fft(frames)))

    return SAMPLES / _seconds(job) / 1e9


def _channels(size: int, oversampling: int = 1) -> float:
    """The taps' signs put the channels in order, and the transform is in place."""
    hop = size // oversampling
    fold = cp.ElementwiseKernel(
        "raw complex64 x, raw float32 w",
        "complex64 y",
        f"const unsigned row = unsigned(i) / {size}, start = row * {hop};"
        f"const unsigned point = (unsigned(i) + start) % {size};"
        "complex<float> s = 0;"
        f"for (int t = 0; t < 8; ++t) s += x[start + point + t * {size}] * w[point + t * {size}];"
        "y = s",
    )
    x, rows = _noise(SAMPLES), (SAMPLES - 8 * size) // hop + 1
    taps = _hann(8 * size) * (1 - 2 * (cp.arange(8 * size) % 2)).astype(cp.float32)
    plan = cp.cuda.cufft.Plan1d(size, cp.cuda.cufft.CUFFT_C2C, rows)

    def job() -> None:
        frames = fold(x, taps, size=rows * size)
        plan.fft(frames, frames, cp.cuda.cufft.CUFFT_FORWARD)

    return SAMPLES / _seconds(job) / 1e9


def _max_hold(powers: Any) -> Any:
    """In two steps, which is quicker than one."""
    return powers.reshape(128, -1).max(axis=0).reshape(-1, powers.shape[1]).max(axis=0)


def _host_spectrum(size: int = 4096) -> float:
    x, window, times = _noise(SAMPLES // size, size).get(), _hann(size), []
    for _ in range(3):
        began = time.perf_counter()
        _summed(_powers(cp.asarray(x), window)).get()
        times.append(time.perf_counter() - began)
    return SAMPLES / min(times) / 1e6


def _visibilities(inputs: int, size: int) -> float:
    """cuBLAS is called directly, which is quicker than CuPy's own transpose and matmul."""
    windowed = cp.ElementwiseKernel(
        "int16 x, float32 w", "complex64 y", "y = complex<float>((signed char)x, x >> 8) * w"
    )
    frames = 2 * SAMPLES // inputs // size
    x = cp.random.default_rng(1).integers(-8192, 8192, (frames * inputs, size), dtype=cp.int16)
    window, out = _hann(size), cp.empty((size, inputs, inputs), cp.complex64)
    by_bin = cp.empty((size, frames, inputs), cp.complex64)
    one, zero = np.ones(1, np.complex64), np.zeros(1, np.complex64)
    blas, handle = cp.cuda.cublas, cp.cuda.device.get_cublas_handle()

    def job() -> object:
        spectra = cp.fft.fft(windowed(x, window))
        lines = len(spectra)
        blas.cgeam(
            *(handle, blas.CUBLAS_OP_T, blas.CUBLAS_OP_T, lines, size),
            *(one.ctypes.data, spectra.data.ptr, size, zero.ctypes.data, spectra.data.ptr, size),
            *(by_bin.data.ptr, lines),
        )
        operand = by_bin.data.ptr, inputs, lines
        blas.cgemmStridedBatched(
            *(handle, blas.CUBLAS_OP_N, blas.CUBLAS_OP_C, inputs, inputs, frames),
            *(one.ctypes.data, *operand, *operand),
            *(zero.ctypes.data, out.data.ptr, inputs, inputs**2, size),
        )
        return out

    return float(x.size / _seconds(job) / 1e9)


def _alpha_profiles(channels: int, frames: int, batch: int) -> float:
    gather = cp.ElementwiseKernel(
        "raw complex64 x, int32 k, int32 l, int32 p, int32 first",
        "complex64 y",
        "y = x[first + k + p] * conj(x[first + l + p])",
    )
    scatter = cp.ElementwiseKernel(
        "complex64 s, int32 alpha, int32 first",
        "raw int32 profile",
        "if (alpha >= 0) atomicMax(&profile[first + alpha], __float_as_int(abs(s)))",
    )
    hop, reach = channels // 4, frames // 4
    bins = hop * frames + 1
    x = _noise(batch, (frames - 1) * hop + channels)
    index = hop * cp.arange(frames)[:, None] + cp.arange(channels)
    window = cp.hamming(channels).astype(cp.float32)
    turns = cp.outer(cp.arange(frames), cp.arange(channels) - channels // 2) / 4
    mixer = cp.exp(-2j * np.pi * turns).astype(cp.complex64)
    # The profile is even in alpha, so half of the pairs do.
    upper, lower = (cp.asarray(each, cp.int32)[:, None] for each in np.tril_indices(channels))
    frame = cp.arange(frames, dtype=cp.int32)
    signed = cp.where(frame < frames // 2, frame, frame - frames)
    alpha = cp.where(abs(signed) <= reach, (upper - lower) * reach + signed, -1).astype(cp.int32)
    signal = cp.arange(batch, dtype=cp.int32)[:, None, None]

    def job() -> None:
        spectra = cp.fft.fftshift(cp.fft.fft(x[:, index] * window), axes=2) * mixer
        rows = cp.ascontiguousarray(spectra.transpose(0, 2, 1))
        products = gather(rows, upper * frames, lower * frames, frame, signal * (channels * frames))
        scatter(cp.fft.fft(products), alpha, signal * bins, cp.zeros(batch * bins, cp.int32))

    return batch / _seconds(job)


def _tag_search(size: int = 819200, codes: int = 128) -> float:
    """100 ms at 8 MS/s. Gives the codes that fit in half of real time."""
    x, filters, code_spectra = _noise(size), _noise(2, size), _noise(codes, size // 2 + 1)
    demodulate = cp.ElementwiseKernel(
        "complex64 f0, complex64 f1", "float32 d", "d = (abs(f1) - abs(f0)) / (abs(f1) + abs(f0))"
    )
    peak = cp.ReductionKernel("float32 x", "float32 y", "abs(x)", "max(a, b)", "y = a", "0")
    plan = cp.cuda.cufft.Plan1d(size, cp.cuda.cufft.CUFFT_C2R, codes)
    lags = cp.empty((codes, size), cp.float32)

    def job() -> object:
        low, high = cp.fft.ifft(cp.fft.fft(x) * filters)
        products = code_spectra * cp.fft.rfft(demodulate(low, high))
        plan.fft(products, lags, cp.cuda.cufft.CUFFT_INVERSE)
        return peak(lags.reshape(-1, 8192), axis=1).reshape(codes, -1).argmax(axis=1)

    return 0.05 * codes / _seconds(job)


def _umts_frame(size: int = 76800, codes: int = 512) -> float:
    x, code_spectra = _noise(size), _noise(codes, size)
    peak = cp.ReductionKernel("complex64 x", "float32 y", "norm(x)", "max(a, b)", "y = a", "0")
    plan = cp.cuda.cufft.Plan1d(size, cp.cuda.cufft.CUFFT_C2C, codes)

    def job() -> object:
        lags = code_spectra * cp.fft.fft(x)
        plan.fft(lags, lags, cp.cuda.cufft.CUFFT_INVERSE)
        return peak(lags.reshape(-1, 7680), axis=1).reshape(codes, -1).argmax(axis=1)

    return 1e3 * _seconds(job)


PEERS: dict[str, Callable[[], float]] = {
    **{f"spectrum ri16 2^{n}": partial(_real_spectrum, 2**n) for n in range(6, 25)},
    **{f"spectrum cf32 2^{n}": partial(_spectrum, 2**n) for n in range(6, 25)},
    "spectrum cf32 10000": partial(_spectrum, 10000),
    "spectrum cf32 2^12, filter bank of 8 taps": _filter_bank,
    "spectrum cf32 2^12, kurtosis": partial(
        _spectrum, 4096, lambda powers: (_summed(powers), _summed(powers * powers))
    ),
    "spectrum cf32 2^12, max hold": partial(_spectrum, 4096, _max_hold),
    "averaged_spectrum of a NumPy array, cf32 2^12": _host_spectrum,
    **{f"fx 16 inputs, ci8 2^{n}": partial(_visibilities, 16, 2**n) for n in (8, 10, 12, 14)},
    "fx 64 inputs, ci8 2^10": partial(_visibilities, 64, 1024),
    **{f"channelized cf32 {size}": partial(_channels, size) for size in (64, 100, 1024, 4096)},
    "channelized cf32 64, oversampled": partial(_channels, 64, 2),
    "fam alpha profile 256x32": partial(_alpha_profiles, 256, 32, 128),
    "fam alpha profile 64x1024": partial(_alpha_profiles, 64, 1024, 64),
    "fsk search, 128 codes": _tag_search,
    "umts search, 512 codes": _umts_frame,
}


def measure(name: str, gpu: int) -> float:
    with cp.cuda.Device(gpu):
        try:
            return PEERS[name]()
        finally:
            cp.fft.config.get_plan_cache().clear()
            cp.get_default_memory_pool().free_all_blocks()
