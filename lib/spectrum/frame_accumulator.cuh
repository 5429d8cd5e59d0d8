// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/complex_math.cuh"
#include "core/cuda_device.cuh"
#include "core/unit_root.h"
#include "spectrum/row_sums.cuh"
#include "spectrum/spectrum_kernels.h"

#include <algorithm>

namespace gr::gpudsp {

/// Frames of so many complex points to keep between kernels, in about `bytes`. Each step reads the
/// window and the sums anew, so even the longest frames go several at a time if memory is
/// plentiful.
inline std::size_t frames_a_step(cuda_device& gpu, std::size_t points, std::size_t bytes)
{
    const std::size_t frame_bytes = points * sizeof(float2);
    const std::size_t wanted = std::max(bytes, 8 * frame_bytes);
    return std::max<std::size_t>(std::min(wanted, gpu.free_memory() / 32) / frame_bytes, 1);
}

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

// These two are for a power of two. They give null for any other layout, and for one
// that needs more shared memory than the GPU has.

/// One kernel from samples to sums: 64 to 16384 complex points, or twice as many real ones.
std::unique_ptr<frame_accumulator> make_one_pass_accumulator(cuda_device& gpu,
                                                             const spectrum_layout& layout);

/// Two kernels: 2^13 to 2^21 points.
std::unique_ptr<frame_accumulator> make_two_pass_accumulator(cuda_device& gpu,
                                                             const spectrum_layout& layout);

/// Any size, by cuFFT.
std::unique_ptr<frame_accumulator> make_cufft_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout);

/// For several inputs, which the others do not take. Its sums are pair_sums.
std::unique_ptr<frame_accumulator> make_cross_accumulator(cuda_device& gpu,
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

/// Asks for the L2 cache to fetch `bytes`, shared out among `threads`.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* data,
                                         [[maybe_unused]] int bytes, [[maybe_unused]] int thread,
                                         [[maybe_unused]] int threads)
{
#ifdef __CUDACC__
    constexpr int line = 128;
    for (int at = thread * line; at < bytes; at += threads * line)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(data) + at));
#endif
}

} // namespace gr::gpudsp
