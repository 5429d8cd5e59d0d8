// SPDX-License-Identifier: GPL-3.0-or-later
// CUDA's keywords, vector types and intrinsics as plain C++. Warp functions need the whole warp.
#pragma once

#include "scheduler.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static thread_local

struct alignas(8) float2 {
    float x, y;
};
struct alignas(16) float4 {
    float x, y, z, w;
};
struct alignas(16) double2 {
    double x, y;
};

using std::isfinite;
using std::max;
using std::min;

namespace cuda_emulator {

template <class To, class From>
To bits_as(From value)
{
    To result{};
    std::memcpy(&result, &value, std::min(sizeof(To), sizeof(From)));
    return result;
}

template <class T>
T value_of_lane(T own, unsigned source)
{
    return bits_as<T>(warp_exchange(bits_as<std::uint64_t>(own)).of_lane[source % 32]);
}

} // namespace cuda_emulator

[[noreturn]] inline void __trap() { std::abort(); }
inline void __syncthreads() { cuda_emulator::block_barrier(); }
inline void __syncwarp() { cuda_emulator::warp_exchange(0); }

template <class T>
T __shfl_sync(unsigned, T value, unsigned source, unsigned width = 32)
{
    return cuda_emulator::value_of_lane(value,
                                        cuda_emulator::lane() / width * width + source % width);
}

template <class T>
T __shfl_xor_sync(unsigned, T value, unsigned mask)
{
    return cuda_emulator::value_of_lane(value, cuda_emulator::lane() ^ mask);
}

inline unsigned __ballot_sync(unsigned, bool vote)
{
    const auto& votes = cuda_emulator::warp_exchange(vote ? 1 : 0);
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < 32; ++lane)
        ballot |= unsigned(votes.of_lane[lane]) << lane;
    return ballot & votes.present;
}

inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }

template <class T>
T atomicAdd(T* address, T value)
{
    const T old = *address;
    *address = old + value;
    return old;
}

template <class T>
T atomicMax(T* address, T value)
{
    const T old = *address;
    *address = std::max(old, value);
    return old;
}

template <class T>
T __ldg(const T* address)
{
    return *address;
}

inline int __float_as_int(float value) { return cuda_emulator::bits_as<int>(value); }
inline unsigned __float_as_uint(float value) { return cuda_emulator::bits_as<unsigned>(value); }
inline float __int_as_float(int value) { return cuda_emulator::bits_as<float>(value); }
inline float __uint_as_float(unsigned value) { return cuda_emulator::bits_as<float>(value); }
inline long long __double_as_longlong(double value)
{
    return cuda_emulator::bits_as<long long>(value);
}
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }

inline void sincospif(float turns, float* sine, float* cosine)
{
    *sine = float(std::sin(M_PI * turns));
    *cosine = float(std::cos(M_PI * turns));
}
