// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/complex_math.cuh"
#include "core/cuda_device.cuh"
#include "dsp/register_fft.h"

namespace gr::gpudsp {

/// exp(-2 pi i k / n)
__device__ __forceinline__ float2 root_of_unity(unsigned k, unsigned n)
{
    float2 root;
    sincospif(-2.0F * static_cast<float>(k) / static_cast<float>(n), &root.y, &root.x);
    return root;
}

/// Multiplies values[k] by root^k. Powers come by halving k, which keeps their error small.
template <int Count>
__device__ __forceinline__ void twiddle(float2 (&values)[Count], float2 root)
{
    float2 powers[Count + 1];
    powers[1] = root;
#pragma unroll
    for (int k = 1; k < Count; ++k) {
        if (k > 1)
            powers[k] = times(powers[k / 2], powers[k - k / 2]);
        values[k] = times(values[k], powers[k]);
    }
}

/// A forward FFT of 4096 points by one block, in three passes of radix 16. Thread t holds points
/// t, t + 256, ... in registers, before and after; shared memory only turns them between passes.
class block_fft
{
public:
    static constexpr int size = 4096;
    static constexpr int threads = 256;
    static constexpr int points = size / threads;
    static constexpr int padded_row = threads + 1; ///< Spreads a column over all banks.
    static constexpr std::size_t shared_bytes = points * padded_row * sizeof(float2);

    __device__ block_fft()
        : d_outer(root_of_unity(threadIdx.x, size)),
          d_inner(root_of_unity(threadIdx.x % points, threads))
    {
    }

    /// Between two calls, the block must pass a barrier.
    __device__ __forceinline__ void operator()(float2 (&values)[points]) const
    {
        float2* shared = dynamic_shared<float2>();
        const unsigned low = threadIdx.x % points;
        const unsigned high = threadIdx.x / points;
        float2 turned[points];

        register_fft::forward<points>(values, turned);
        twiddle(turned, d_outer);
#pragma unroll
        for (int k = 0; k < points; ++k)
            shared[k * threads + threadIdx.x] = turned[k];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < points; ++i)
            values[i] = shared[high * threads + i * points + low];

        register_fft::forward<points>(values, turned);
        twiddle(turned, d_inner);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < points; ++k)
            shared[low * padded_row + k * points + high] = turned[k];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < points; ++i)
            turned[i] = shared[i * padded_row + threadIdx.x];

        register_fft::forward<points>(turned, values);
    }

private:
    float2 d_outer, d_inner;
};

} // namespace gr::gpudsp
