// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/complex_math.cuh"
#include "core/cuda_device.cuh"
#include "core/unit_root.h"
#include "spectrum/spectrum_kernels.h"

#include <algorithm>

namespace gr::gpudsp {

/// The sums of the rows in progress, in a ring, so that the open row stays where it is from one
/// step to the next. A row is all zeros until frames are added to it.
struct row_sums {
    /// After a row's planes come these counters, one for each lane of a warp, so that a signal
    /// that clips throughout does not queue at one address.
    static constexpr int clip_counters = 32;

    double* data;
    int bins, planes, ring_rows, first;

    GPUDSP_INLINE std::size_t row_size() const
    {
        return static_cast<std::size_t>(planes) * bins + clip_counters;
    }

    GPUDSP_INLINE double* of_row(int row) const
    {
        return data + (first + row) % ring_rows * row_size();
    }

    __device__ void count_clipped(int row, unsigned count) const
    {
        if (count > 0)
            atomicAdd(of_row(row) + planes * bins + threadIdx.x % clip_counters,
                      static_cast<double>(count));
    }

    /// Reads and clears the row's count.
    __device__ std::uint64_t take_clipped(int row) const
    {
        double* counters = of_row(row) + planes * bins;
        double total = 0;
        for (int i = 0; i < clip_counters; ++i)
            total += counters[i];
        for (int i = 0; total > 0 && i < clip_counters; ++i)
            counters[i] = 0;
        return static_cast<std::uint64_t>(total);
    }
};

/// Into how many slices to cut each row's frames so that there are about `wanted` pieces of work.
inline int slices_a_row(const frame_run& run, int wanted)
{
    const auto longest = static_cast<int>(std::min<std::int64_t>(run.frames, run.averages));
    return std::clamp(wanted / run.touched_rows(), 1, longest);
}

/// Adds a run's frames to their rows' sums.
class frame_accumulator
{
public:
    virtual ~frame_accumulator() = default;
    virtual std::size_t most_frames() const = 0;
    virtual void add(const step_input& input, const frame_run& run, const row_sums& sums) = 0;
};

/// One kernel from samples to sums. Null unless the sums are of power alone, the window is
/// plain, and a frame is a power of two: 256 to 4096 complex points, or twice as many real ones.
std::unique_ptr<frame_accumulator> make_fused_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout);

/// Any size, by cuFFT.
std::unique_ptr<frame_accumulator> make_cufft_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout);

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

/// The turns that untangle() needs for k from 0 to points / 2.
inline std::vector<float2> untangling_turns(std::size_t points)
{
    std::vector<float2> turns(points / 2 + 1);
    for (std::size_t k = 0; k < turns.size(); ++k)
        turns[k] = unit_root<float2>(k, 2 * points);
    return turns;
}

} // namespace gr::gpudsp
