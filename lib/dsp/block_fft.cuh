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

/// The powers of exp(-2 pi i k / n). Each is a product of few exact roots, so its error stays
/// small, and none is loaded: loads would compete with an FFT's shared memory.
class twiddles
{
public:
    twiddles() = default;
    __device__ twiddles(unsigned k, unsigned n)
        : d_first(root_of_unity(k, n)), d_fourth(root_of_unity(4 * k, n))
    {
    }

    /// Multiplies values[i] by power i.
    template <int Count>
    __device__ __forceinline__ void apply(float2 (&values)[Count]) const
    {
        float2 powers[Count + 4];
        powers[1] = recomputed(d_first);
        powers[4] = recomputed(d_fourth);
#pragma unroll
        for (int i = 1; i < Count; ++i) {
            const int part = i < 4 ? i / 2 : i % 4 != 0 ? i % 4 : i / 8 * 4;
            if (part > 0)
                powers[i] = times(powers[part], powers[i - part]);
            values[i] = times(values[i], powers[i]);
        }
    }

private:
    /// Keeps the compiler from moving the powers out of a loop, into registers that it lacks.
    __device__ __forceinline__ static float2 recomputed(float2 root)
    {
#ifdef __CUDACC__
        asm volatile("" : "+f"(root.x), "+f"(root.y));
#endif
        return root;
    }

    float2 d_first{}, d_fourth{};
};

/// A forward Stockham FFT of `Size` points by `Size / Points` threads. Thread t holds points t,
/// t + threads, ... in registers, before and after; shared memory only turns them between passes.
///
/// A block may do several at once, each with its own shared memory. All its threads must take
/// part, or with `InWarp` all those of a warp, which then holds whole transforms.
template <int Size, int Points = 16, bool InWarp = (Size <= 32 * Points)>
class block_fft
{
public:
    static constexpr int size = Size;
    static constexpr int points = Points;
    static constexpr int threads = Size / Points;
    /// Points of shared memory, with those that keep it free of bank conflicts.
    static constexpr int shared_size = threads > 1 ? Size + Size / 16 : 0;
    static constexpr std::size_t shared_bytes = shared_size * sizeof(float2);

    __device__ explicit block_fft(unsigned thread = threadIdx.x) : d_thread(thread)
    {
#pragma unroll
        for (int pass = 1; pass < passes; ++pass)
            d_twiddles[pass] = twiddles(thread % done_before(pass), done_before(pass + 1));
    }

    /// Waits for earlier readers of `shared`. Before writing there again, call synchronize().
    __device__ __forceinline__ void operator()(float2 (&values)[Points],
                                               float2* shared = dynamic_shared<float2>()) const
    {
        run<0>(values, shared);
    }

    __device__ __forceinline__ static void synchronize()
    {
        if constexpr (InWarp)
            __syncwarp();
        else
            __syncthreads();
    }

private:
    static constexpr int passes = [] {
        int count = 1;
        for (int rest = Size; rest > Points; rest /= Points)
            ++count;
        return count;
    }();

    /// The product of the earlier passes' radices. All are `Points` but the first, which needs no
    /// twiddles.
    GPUDSP_INLINE static constexpr unsigned done_before(int pass)
    {
        unsigned done = Size;
        for (int later = pass; later < passes; ++later)
            done /= Points;
        return pass == 0 ? 1 : done;
    }

    template <int Pass>
    __device__ __forceinline__ void run(float2 (&values)[Points], float2* shared) const
    {
        constexpr unsigned done = done_before(Pass);
        constexpr unsigned radix = done_before(Pass + 1) / done;
        constexpr int butterflies = Points / radix;
        if constexpr (Pass > 0)
            d_twiddles[Pass].apply(values);
        float2 out[Points];
#pragma unroll
        for (int b = 0; b < butterflies; ++b)
            register_fft::forward<radix, butterflies>(values + b, out + b * radix);

        if constexpr (Pass + 1 == passes) {
#pragma unroll
            for (int i = 0; i < Points; ++i)
                values[i] = out[i];
        } else {
            const auto padded = [](unsigned index) {
                constexpr unsigned period = done * radix < 16 ? 16 : done * radix;
                return done < 16 ? index + index / period * done : index;
            };
            float2* written = shared + padded(d_thread / done * done * radix + d_thread % done);
            synchronize();
#pragma unroll
            for (int i = 0; i < Points; ++i)
                written[padded(i / radix * radix * threads + i % radix * done)] = out[i];
            synchronize();
#pragma unroll
            for (int i = 0; i < Points; ++i)
                values[i] = shared[padded(d_thread) + padded(i * threads)];
            run<Pass + 1>(values, shared);
        }
    }

    unsigned d_thread;
    twiddles d_twiddles[passes];
};

} // namespace gr::gpudsp
