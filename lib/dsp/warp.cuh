// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cuda_runtime.h>

namespace gr::gpudsp {

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;

/// Combines the values of all lanes that lie a multiple of `apart` from this one. The whole warp
/// must call it.
template <class T, class Combine>
__device__ __forceinline__ T warp_reduce(T value, Combine combine, int apart = 1)
{
#pragma unroll
    for (int distance = warp_size / 2; distance >= apart; distance /= 2)
        value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
}

/// The sum over each `team` neighbouring lanes, a power of two. The whole warp must call it.
template <class T>
__device__ __forceinline__ T team_sum(T value, int team)
{
    for (int distance = team / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(whole_warp, value, distance);
    return value;
}

template <class T>
__device__ __forceinline__ T warp_sum(T value)
{
    return team_sum(value, warp_size);
}

template <class T>
__device__ __forceinline__ T warp_max(T value, int apart = 1)
{
    return warp_reduce(
        value, [](T a, T b) { return max(a, b); }, apart);
}

} // namespace gr::gpudsp
