// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cuda_device.cuh"
#include "spectrum/spectrum_kernels.h"

#include <algorithm>

namespace gr::gpudsp {

/// The sums of the rows in progress, in a ring, so that the open row stays where it is from one
/// step to the next. A row is all zeros until frames are added to it.
struct row_sums {
    double* data;
    int bins, ring_rows, first;

    __device__ double* of_row(int row) const
    {
        return data + static_cast<std::size_t>((first + row) % ring_rows) * bins;
    }
};

/// Into how many slices to cut each row's frames so that there are about `wanted` pieces of work.
inline int slices_a_row(const frame_run& run, int wanted)
{
    const auto longest = static_cast<int>(std::min<std::int64_t>(run.frames, run.averages));
    return std::clamp(wanted / run.touched_rows(), 1, longest);
}

/// Adds the power spectra of a run's frames to their rows' sums.
class frame_summer
{
public:
    virtual ~frame_summer() = default;
    virtual std::size_t most_frames() const = 0;
    virtual void add(const void* input, const frame_run& run, const row_sums& sums) = 0;
};

/// One kernel from samples to sums. Null unless a frame is 256 to 4096 complex points, or twice
/// as many real ones, and a power of two.
std::unique_ptr<frame_summer> make_fused_summer(cuda_device& gpu, const spectrum_layout& layout);

/// Any size, by cuFFT.
std::unique_ptr<frame_summer> make_cufft_summer(cuda_device& gpu, const spectrum_layout& layout);

__device__ __forceinline__ float power(float2 z) { return z.x * z.x + z.y * z.y; }

__device__ __forceinline__ float2 times(float2 a, float2 b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

struct mirrored_bins {
    float2 low, high;
};

/// A real frame of 2M samples is transformed as M complex points. This takes points k and M - k
/// of that to bins k and M - k of the frame's own spectrum. `turn` is exp(-i pi k / M).
__device__ __forceinline__ mirrored_bins untangle(float2 low, float2 high, float2 turn)
{
    const float2 even = {0.5F * (low.x + high.x), 0.5F * (low.y - high.y)};
    const float2 odd = times({0.5F * (low.y + high.y), 0.5F * (high.x - low.x)}, turn);
    return {{even.x + odd.x, even.y + odd.y}, {even.x - odd.x, odd.y - even.y}};
}

/// exp(-2 pi i k / n), rounded once.
inline float2 unit_root(std::size_t k, std::size_t n)
{
    const double angle = -2 * pi * static_cast<double>(k) / static_cast<double>(n);
    return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

/// The turns that untangle() needs for k from 0 to points / 2.
inline std::vector<float2> untangling_turns(std::size_t points)
{
    std::vector<float2> turns(points / 2 + 1);
    for (std::size_t k = 0; k < turns.size(); ++k)
        turns[k] = unit_root(k, 2 * points);
    return turns;
}

} // namespace gr::gpudsp
