// SPDX-License-Identifier: GPL-3.0-or-later
// Whole strips in one block. No product or cell ever reaches device memory.
//
// A channel, taken at every sample, is the window through a filter: the inverse FFT of the window's
// spectrum times the filter's response. That convolution is circular, so the last products of a
// strip come from write_products(). The fp32 issue rate and the bandwidth of shared memory bound
// the speed.
#pragma once

#include "cyclo/cuda_stages.cuh"
#include "cyclo/ssca_grid.h"
#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

/// What the strip analyzer's kernels read and write.
struct strip_arguments {
    ssca_grid grid;
    float product_scale;
    bool coherence;
    int stored;             ///< The products at the end of each strip that go through memory.
    const float2* taps;     ///< See folding_taps().
    const float2* response; ///< See channel_response().
    float2* samples;        ///< [window][span], at unit level.
    float2* spectra;        ///< [window][N]; null if all products are stored.
    float2* products;       ///< [window][strip of the region][stored]
    float* inverse_levels;  ///< [window][channel]
    float* profiles;        ///< |cell|^2
    float* surfaces;        ///< |cell|^2; zeroed by the caller.

    /// A cell's |value|^2 as the profile takes it. The surface gets it here.
    __device__ __forceinline__ float finish_cell(std::size_t window, int strip, int alpha,
                                                 float cell) const
    {
        if (coherence)
            cell = grid.coherent(cell, strip, alpha, inverse_levels + window * grid.channels);
        if (grid.surface_size() > 0)
            raise_shared(
                surfaces + window * grid.surface_size() + grid.surface_bin_of(strip, alpha), cell);
        return cell;
    }
};

/// Long strips take 32 points a thread, which saves an exchange.
template <int Size>
using strip_fft = block_fft<Size, (Size >= 8192 ? 32 : 16)>;

/// A block owns `run` neighbouring strips of window blockIdx.y. The profiles start at 0.
template <int Size>
__global__ void __launch_bounds__(strip_fft<Size>::threads,
                                  (Size < 8192 ? 768 : 512) / strip_fft<Size>::threads)
    correlate_strips(strip_arguments arguments, int run)
{
    constexpr int points = strip_fft<Size>::points;
    constexpr int threads = strip_fft<Size>::threads;
    const ssca_grid& grid = arguments.grid;
    const std::size_t window = blockIdx.y;
    const int thread = threadIdx.x;
    const index_range region = grid.strips();
    const int first = region.first + run * static_cast<int>(blockIdx.x);
    const int last = std::min(first + run - 1, region.last);
    const float2* spectrum = arguments.spectra + window * Size + thread;
    const float2* centres = arguments.samples + window * grid.span() + grid.channels / 2 + thread;
    float* profile = arguments.profiles + window * 2 * Size + thread;
    const float sign = grid.conjugate ? 1.0F : -1.0F;

    // threadIdx.y is 0. It keeps the compiler from saving one FFT's twiddles for the other, in
    // registers that it lacks.
    const strip_fft<Size> to_channel(threadIdx.x);
    const strip_fft<Size> to_cells(threadIdx.x + threadIdx.y);
    for (int strip = first; strip <= last; ++strip) {
        const int lowest = strip * grid.reach(); // Of its alphas. Bins below that wrap around.
        // A forward FFT of conjugates gives the conjugate of the channel.
        const float2* response = arguments.response + Size - lowest + thread;
        float2 values[points];
#pragma unroll
        for (int i = 0; i < points; ++i)
            values[i] = conjugate_times(spectrum[i * threads], response[i * threads]);
        to_channel(values);

        const float2* stored =
            arguments.products + (window * region.size() + strip - region.first) * grid.channels;
        const int into_stored = thread - (Size - grid.channels);
#pragma unroll
        for (int i = 0; i < points; ++i) {
            const float2 centre = centres[i * threads];
            values[i] = conjugate_times(values[i], {centre.x, sign * centre.y});
            if (i >= points * 3 / 4 && into_stored + i * threads >= 0)
                values[i] = stored[into_stored + i * threads];
        }
        to_cells(values);

        float cells[points];
#pragma unroll
        for (int i = 0; i < points; ++i)
            cells[i] = power(values[i]);
        const index_range wanted = grid.cells(strip);
        if (arguments.coherence || grid.surface_size() > 0 || wanted.size() < Size) {
            // Shared memory lets this loop stay rolled.
            float* own = dynamic_shared<float>() + thread;
            strip_fft<Size>::synchronize();
#pragma unroll
            for (int i = 0; i < points; ++i)
                own[i * threads] = cells[i];
#pragma unroll 2
            for (int i = 0; i < points; ++i) {
                const int alpha = lowest + grid.bin(thread + i * threads - lowest);
                float& cell = own[i * threads];
                cell = wanted.holds(alpha) ? arguments.finish_cell(window, strip, alpha, cell) : 0;
            }
#pragma unroll
            for (int i = 0; i < points; ++i)
                cells[i] = own[i * threads];
        }
#pragma unroll
        for (int i = 0; i < points; ++i)
            raise_to((i * threads < lowest - thread ? profile + Size : profile) + i * threads,
                     cells[i]);
    }
}

} // namespace gr::gpudsp
