// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage for up to 1024 frames. No product or cell ever reaches device memory.
//
// A group of 1 to 32 threads transforms one pair at a time, with 32 points (or all 16) in each
// thread's registers, and follows one line, so each thread keeps the largest cells of its own 17
// bins in registers too. A warp's groups take a strip of neighbouring lines: they share one channel
// of their pairs, and their other channels lie side by side in memory.
//
// With up to 32 frames the fp32 issue rate bounds the speed. With more, a group turns its points
// around once through shared memory, and the bandwidth of that and of the L1 cache weighs as much.
#pragma once

#include "core/complex_math.cuh"
#include "cyclo/fam_pairs_cuda.cuh"
#include "cyclo/product_fft.h"

#include <climits>

namespace gr::gpudsp {

constexpr int exchange_pitch = warp_size + 1;
constexpr int exchange_size = warp_size * exchange_pitch;
constexpr int tile_channels = 8;
constexpr int most_strip_frames = 1024; ///< Longer windows are left to fam_stairs_cuda.cuh.

/// How the FFT along the frames is spread over threads.
struct pair_split {
    int points;     ///< In one thread.
    int group_size; ///< Threads to a pair.

    GPUDSP_INLINE constexpr explicit pair_split(int frames)
        : points(frames < 32 || frames > most_strip_frames ? 16 : 32), group_size(frames / points)
    {
    }

    /// Lone threads share a line in fours, since a narrow strip idles less where its lines end.
    GPUDSP_INLINE constexpr int groups_on_line() const { return group_size == 1 ? 4 : 1; }
    GPUDSP_INLINE constexpr int strip_lines() const
    {
        return warp_size / group_size / groups_on_line();
    }
    GPUDSP_INLINE int tasks(const fam_grid& grid) const
    {
        return ceil_div(grid.region_lines.size(), strip_lines());
    }

    /// Channels are arranged as [tile][leaf][channel of the tile][thread of the group]. A leaf is
    /// the two points of a thread's first butterfly, so it comes in one load. Tiles put the leaves
    /// at constant offsets, and any 8 neighbouring channels in different banks.
    GPUDSP_INLINE constexpr int leaves() const { return points / 2; }
    GPUDSP_INLINE constexpr int leaf_pitch() const { return tile_channels * group_size; }
    GPUDSP_INLINE constexpr unsigned first_leaf(unsigned channel) const
    {
        return channel / tile_channels * leaves() * leaf_pitch() +
               channel % tile_channels * group_size;
    }
};

/// The leaves of product_fft for one thread's share of a pair.
template <int Frames, bool Conjugate>
struct gpu_products {
    const float4* upper;
    const float4* lower;

    __device__ __forceinline__ void operator()(int leaf, float2* out) const
    {
        constexpr float sign = Conjugate ? 1.0F : -1.0F;
        const float4 a = upper[leaf * pair_split(Frames).leaf_pitch()];
        const float4 b = lower[leaf * pair_split(Frames).leaf_pitch()];
        product_fft::first_butterfly(float2{a.x, a.y}, float2{b.x, sign * b.y}, float2{a.z, a.w},
                                     float2{b.z, sign * b.w}, out);
    }
};

/// A group's FFT: `group_size`-point transforms, twiddles, an exchange, and a 32-point transform,
/// which leaves thread t with the bins t + group_size * k.
template <int Frames>
class group_fft
{
public:
    static constexpr int points = pair_split(Frames).points;
    static constexpr int group_size = pair_split(Frames).group_size;

    __device__ __forceinline__ explicit group_fft(const float2* roots)
    {
        if constexpr (group_size > 1) {
#pragma unroll
            for (int i = 0; i < points; ++i) {
                const int column = threadIdx.x % group_size + i / group_size * group_size;
                d_twiddles[i] = roots[column * (i % group_size)];
            }
        }
    }

    template <class Leaf>
    __device__ __forceinline__ void run(const Leaf& leaf, float2* bins) const
    {
        if constexpr (group_size == 1) {
            product_fft::forward<points>(leaf, 0, 1, bins);
        } else {
            const int lane = threadIdx.x % warp_size;
            float2* exchange = dynamic_shared<float2>() + threadIdx.x / warp_size * exchange_size;
            float2* own =
                exchange + lane / group_size * group_size * exchange_pitch + lane % group_size;
#pragma unroll
            for (int first = 0; first < points; first += group_size) {
                float2 part[group_size];
                product_fft::forward<group_size>(leaf, first / group_size, points / group_size,
                                                 part);
#pragma unroll
                for (int k = 0; k < group_size; ++k)
                    own[k * exchange_pitch + first] =
                        k == 0 ? part[k] : times(part[k], d_twiddles[first + k]);
            }
            __syncwarp();
            register_fft::forward<points>(exchange + lane * exchange_pitch, bins);
            __syncwarp();
        }
    }

private:
    float2 d_twiddles[group_size > 1 ? points : 1] = {};
};

/// One warp's task: a strip of lines of the block's window. In a round each
/// group takes one pair. The warp leaves out `skipped` rounds, does at most `rounds`, and returns
/// how many of those are left. With `Parted`, other warps may have a part too, and the peaks start
/// at 0.
template <int Frames, bool Conjugate, bool Surface, bool Parted>
__device__ __forceinline__ int correlate_strip(const pair_arguments& arguments,
                                               const float4* channels, int task, int skipped = 0,
                                               int rounds = INT_MAX)
{
    constexpr pair_split split(Frames);
    constexpr int kept = split.points / 4;
    fam_grid grid = arguments.grid;
    grid.frames = Frames;
    grid.conjugate = Conjugate;

    // A group past the last line or pair repeats that one, which changes no maximum.
    const int member = threadIdx.x % split.group_size;
    const int group = threadIdx.x % warp_size / split.group_size;
    const int wanted_line =
        grid.region_lines.first + task * split.strip_lines() + group % split.strip_lines();
    const int line = min(wanted_line, grid.region_lines.last);
    const int last = grid.last_lower(line);
    const auto bin_of = [&](int k) { return k * split.group_size + member; };

    const group_fft<Frames> fft(arguments.roots);
    float best[2 * kept + 1] = {};
    for (int lower = grid.first_lower(line) + group / split.strip_lines() +
                     skipped * split.groups_on_line();
         (!Parted || rounds > 0) && __any_sync(whole_warp, lower <= last);
         lower += split.groups_on_line(), --rounds) {
        const channel_pair at = grid.pair(line, min(lower, last));
        float2 bins[split.points];
        fft.run(gpu_products<Frames, Conjugate>{channels + split.first_leaf(at.upper) + member,
                                                channels + split.first_leaf(at.lower) + member},
                bins);
#pragma unroll
        for (int k = -kept; k <= kept; ++k) {
            const float cell = power(bins[(k + split.points) % split.points]);
            best[k + kept] = fmaxf(best[k + kept], cell);
            if (Surface && bin_of(k) <= grid.reach()) {
                float* surface = arguments.surfaces + std::size_t{blockIdx.y} * grid.surface_size();
                grid.for_surface_bins(at, bin_of(k),
                                      [&](int index) { raise_shared(surface + index, cell); });
            }
        }
    }

    float* peaks = arguments.peaks + std::size_t{blockIdx.y} * grid.peak_count();
#pragma unroll
    for (int k = -kept; k <= kept; ++k) {
        const float cell = warp_max(best[k + kept], split.strip_lines() * split.group_size);
        if (group >= split.strip_lines() || line != wanted_line || bin_of(k) > grid.reach())
            continue;
        float* peak = peaks + grid.peak_index(line, bin_of(k));
        if constexpr (Parted)
            raise_to(peak, cell);
        else
            *peak = cell;
    }
    return rounds;
}

} // namespace gr::gpudsp
