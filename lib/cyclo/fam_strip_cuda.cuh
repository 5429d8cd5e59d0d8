// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage on a GPU. No product or cell ever reaches device memory.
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

constexpr int warp_size = 32;
constexpr unsigned whole_warp = 0xffffffffU;
constexpr int exchange_pitch = warp_size + 1;
constexpr int exchange_size = warp_size * exchange_pitch;
constexpr int tile_channels = 8;

/// How the FFT along the frames is spread over threads.
struct pair_split {
    int points;     ///< In one thread.
    int group_size; ///< Threads to a pair.
    int folds;      ///< Above 1024 frames: so many warps each compute every folds-th bin of a pair.

    GPUDSP_INLINE constexpr explicit pair_split(int frames)
        : points(frames < 32 ? frames : 32), group_size(frames < 1024 ? frames / points : 32),
          folds(frames / (points * group_size))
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
        return ceil_div(grid.region_lines.size(), strip_lines()) * folds;
    }

    /// Channels are arranged as [tile][leaf][channel of the tile][thread of the group]. A leaf is
    /// the two points of a thread's first butterfly, so it comes in one load. Tiles put the leaves
    /// at constant offsets, and any 8 neighbouring channels in different banks.
    GPUDSP_INLINE constexpr int leaves() const { return points / 2 * folds; }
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
    const float2* roots;
    int residue; ///< Of the bins that this warp computes, modulo the folds.

    __device__ __forceinline__ void operator()(int leaf, float2* out) const
    {
        constexpr int folds = pair_split(Frames).folds;
        constexpr int leaf_pitch = pair_split(Frames).leaf_pitch();
        constexpr float sign = Conjugate ? 1.0F : -1.0F;
        out[0] = out[1] = {0, 0};
#pragma unroll
        for (int fold = 0; fold < folds; ++fold) {
            const float4 a = upper[(fold * 16 + leaf) * leaf_pitch];
            const float4 b = lower[(fold * 16 + leaf) * leaf_pitch];
            float2 b0 = {b.x, sign * b.y};
            float2 b1 = {b.z, sign * b.w};
            if constexpr (folds > 1) {
                const int frame = (fold * 32 + leaf) * warp_size;
                b0 = times(b0, __ldg(roots + (frame * residue & (Frames - 1))));
                b1 = times(b1, __ldg(roots + ((frame + 16 * warp_size) * residue & (Frames - 1))));
            }
            float2 part[2];
            product_fft::first_butterfly(float2{a.x, a.y}, b0, float2{a.z, a.w}, b1, part);
            for (int i = 0; i < 2; ++i)
                out[i] = fold == 0 ? part[i] : float2{out[i].x + part[i].x, out[i].y + part[i].y};
        }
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

    __device__ __forceinline__ group_fft(const float2* roots, int residue)
    {
        if constexpr (group_size > 1) {
#pragma unroll
            for (int i = 0; i < points; ++i) {
                const int column = threadIdx.x % group_size + i / group_size * group_size;
                d_twiddles[i] =
                    roots[column * (i % group_size * pair_split(Frames).folds + residue)];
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
                    own[k * exchange_pitch + first] = k == 0 && pair_split(Frames).folds == 1
                                                          ? part[k]
                                                          : times(part[k], d_twiddles[first + k]);
            }
            __syncwarp();
            register_fft::forward<points>(exchange + lane * exchange_pitch, bins);
            __syncwarp();
        }
    }

private:
    float2 d_twiddles[group_size > 1 ? points : 1] = {};
};

/// One warp's task: a strip of lines of the block's window, or one fold of it. In a round each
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
    const int wanted_line = grid.region_lines.first + task / split.folds * split.strip_lines() +
                            group % split.strip_lines();
    const int line = min(wanted_line, grid.region_lines.last);
    const int last = grid.last_lower(line);
    const int residue = task % split.folds;
    const auto bin_of = [&](int k) {
        return (k * split.group_size + member) * split.folds + residue;
    };

    const group_fft<Frames> fft(arguments.roots, residue);
    float best[2 * kept + 1] = {};
    for (int lower = grid.first_lower(line) + group / split.strip_lines() +
                     skipped * split.groups_on_line();
         (!Parted || rounds > 0) && __any_sync(whole_warp, lower <= last);
         lower += split.groups_on_line(), --rounds) {
        const channel_pair at = grid.pair(line, min(lower, last));
        float2 bins[split.points];
        fft.run(gpu_products<Frames, Conjugate>{channels + split.first_leaf(at.upper) + member,
                                                channels + split.first_leaf(at.lower) + member,
                                                arguments.roots, residue},
                bins);
#pragma unroll
        for (int k = -kept; k <= kept; ++k) {
            const float2 bin = bins[(k + split.points) % split.points];
            const float power = bin.x * bin.x + bin.y * bin.y;
            best[k + kept] = fmaxf(best[k + kept], power);
            if (Surface && bin_of(k) <= grid.reach()) {
                float* surface = arguments.surfaces + std::size_t{blockIdx.y} * grid.surface_size();
                grid.for_surface_bins(at, bin_of(k),
                                      [&](int index) { raise_shared(surface + index, power); });
            }
        }
    }

    float* peaks = arguments.peaks + std::size_t{blockIdx.y} * grid.peak_count();
#pragma unroll
    for (int k = -kept; k <= kept; ++k) {
        float power = best[k + kept];
        for (int other = split.strip_lines() * split.group_size; other < warp_size; other *= 2)
            power = fmaxf(power, __shfl_xor_sync(whole_warp, power, other));
        if (group >= split.strip_lines() || line != wanted_line || bin_of(k) > grid.reach())
            continue;
        float* peak = peaks + grid.peak_index(line, bin_of(k));
        if constexpr (Parted)
            atomicMax(reinterpret_cast<int*>(peak), __float_as_int(power));
        else
            *peak = power;
    }
    return rounds;
}

} // namespace gr::gpudsp
