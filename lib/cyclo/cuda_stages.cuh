// SPDX-License-Identifier: GPL-3.0-or-later
// What both methods do on a GPU before and after their own arithmetic.
#pragma once

#include "core/cuda_device.cuh"
#include "cyclo/cyclo_kernels.h"
#include "cyclo/window_level.h"
#include "dsp/warp.cuh"

namespace gr::gpudsp {

constexpr int stage_threads = 256;

/// Blocks of stage_threads that take `per_block` of a window's items. blockIdx.y is the window.
inline launch_shape for_windows(std::size_t items, int per_block, unsigned windows)
{
    return {{blocks_for(items, per_block), windows}, stage_threads};
}

inline void clear_rows(cuda_device& gpu, float* rows, int size, unsigned windows)
{
    if (size > 0)
        gpu.zero(rows, sizeof(float) * size * windows, stream_id::compute);
}

/// Floats from 0 upward are ordered as their bits are.
__device__ __forceinline__ void raise_to(float* bin, float power)
{
    atomicMax(reinterpret_cast<int*>(bin), __float_as_int(power));
}

/// For a bin that many cells share. Most lose, and cost only a load.
__device__ __forceinline__ void raise_shared(float* bin, float power)
{
    if (power > *static_cast<volatile float*>(bin))
        raise_to(bin, power);
}

/// The level of the samples from `first` to `end` that fall to this warp, of all its block's.
template <class Stored>
__device__ __forceinline__ window_level warp_level(const Stored* samples, int first, int end)
{
    std::uint32_t largest = 0;
#pragma unroll 4
    for (int n = first + threadIdx.x; n < end; n += blockDim.x) {
        const Stored sample = samples[n];
        largest = max(largest, max(window_level::magnitude_bits(sample.real()),
                                   window_level::magnitude_bits(sample.imag())));
    }
    return {warp_max(largest)};
}

/// The levels of one step's windows.
class cuda_levels
{
public:
    cuda_levels(cuda_device& gpu, const cyclo_plan& plan);

    const window_level* data() const { return d_levels.data(); }

    void measure(const window_run& windows) const;

    /// Turns each |cell|^2 into |S|, in rows of `size`.
    void to_magnitudes(float* rows, int size, unsigned windows) const;

private:
    cuda_device& d_gpu;
    int d_span;
    sample_format d_format;
    bool d_coherence;
    buffer<window_level> d_levels;
};

} // namespace gr::gpudsp
