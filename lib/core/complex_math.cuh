// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cuda_runtime.h>

namespace gr::gpudsp {

__device__ __forceinline__ float power(float2 z) { return z.x * z.x + z.y * z.y; }

__device__ __forceinline__ float2 times(float2 a, float2 b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/// conj(a) b
__device__ __forceinline__ float2 conjugate_times(float2 a, float2 b)
{
    return {a.x * b.x + a.y * b.y, a.x * b.y - a.y * b.x};
}

} // namespace gr::gpudsp
