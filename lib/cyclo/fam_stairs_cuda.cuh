// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage for long windows. No product or cell ever reaches device memory.
//
// A block transforms one pair at a time, and steps to and fro between two neighbouring lines. Each
// pair then shares a channel with the last, which stays in registers, as do the largest cells of
// both lines. The fp32 issue rate and the bandwidth of shared memory bound the speed.
#pragma once

#include "cyclo/fam_strip_cuda.cuh"
#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

/// The pairs that a block takes from each of its lines.
constexpr int stair_length = 16;

/// One thread's share of the pairs from lower channel `first` on, on one line.
template <int Frames, bool Surface>
class line_part
{
public:
    using fft = block_fft<Frames, pair_split(Frames).points>;

    __device__ __forceinline__ line_part(const fam_grid& grid, int line, int first)
        : d_grid(grid), d_line(line),
          d_lowers(index_range{grid.first_lower(line),
                               grid.region_lines.holds(line) ? grid.last_lower(line) : -1}
                       .within({first, first + stair_length - 1}))
    {
    }

    __device__ __forceinline__ index_range lowers() const { return d_lowers; }

    __device__ __forceinline__ void add(int lower, const float2 (&bins)[fft::points],
                                        float* surface)
    {
#pragma unroll
        for (int k = -kept; k <= kept; ++k) {
            const float cell = power(bins[(k + fft::points) % fft::points]);
            d_best[k + kept] = fmaxf(d_best[k + kept], cell);
            if (Surface && bin_of(k) <= d_grid.reach())
                d_grid.for_surface_bins(d_grid.pair(d_line, lower), bin_of(k),
                                        [&](int index) { raise_shared(surface + index, cell); });
        }
    }

    __device__ __forceinline__ void write(float* peaks) const
    {
#pragma unroll
        for (int k = -kept; k <= kept; ++k)
            if (d_lowers.size() > 0 && bin_of(k) <= d_grid.reach())
                raise_to(peaks + d_grid.peak_index(d_line, bin_of(k)), d_best[k + kept]);
    }

private:
    static constexpr int kept = fft::points / 4;

    __device__ __forceinline__ static int bin_of(int k)
    {
        return k * fft::threads + static_cast<int>(threadIdx.x);
    }

    const fam_grid& d_grid;
    int d_line;
    index_range d_lowers;
    float d_best[2 * kept + 1] = {};
};

/// blockIdx.x counts pairs of lines, and blockIdx.y their stairs. blockIdx.z is the window. The
/// peaks start at 0.
template <int Frames, bool Conjugate, bool Surface>
__global__ void __launch_bounds__(pair_split(Frames).group_size,
                                  512 / pair_split(Frames).group_size)
    correlate_stairs(pair_arguments arguments)
{
    using part = line_part<Frames, Surface>;
    constexpr pair_split split(Frames);
    fam_grid grid = arguments.grid;
    grid.frames = Frames;
    grid.conjugate = Conjugate;

    // A pair on the second line has the upper channel of the first line's next pair.
    const int line = grid.region_lines.first + 2 * static_cast<int>(blockIdx.x);
    const int first_line = Conjugate ? line + 1 : line;
    const int second_line = Conjugate ? line : line + 1;
    const int begin = std::min(grid.first_lower(line), grid.first_lower(line + 1)) +
                      stair_length * static_cast<int>(blockIdx.y);
    part first(grid, first_line, begin);
    part second(grid, second_line, begin);
    const int last = std::max(first.lowers().last, second.lowers().last);
    if (last < begin)
        return;

    const std::size_t window = blockIdx.z;
    const float4* channels = arguments.arranged + window * grid.channels * (Frames / 2);
    float* surface = arguments.surfaces + window * grid.surface_size();
    const typename part::fft fft;
    float4 uppers[split.leaves()];
    float4 lowers[split.leaves()];
    // A channel beyond the band belongs to no pair, so any other can stand for it.
    const auto load = [&](int channel, float4* leaves) {
        const float4* own =
            channels + split.first_leaf(channel & (grid.channels - 1)) + threadIdx.x;
#pragma unroll
        for (int leaf = 0; leaf < split.leaves(); ++leaf)
            leaves[leaf] = __ldg(own + leaf * split.leaf_pitch());
    };
    const auto correlate = [&](part& on, int lower) {
        if (!on.lowers().holds(lower))
            return;
        constexpr float sign = Conjugate ? 1.0F : -1.0F;
        float2 values[split.points];
#pragma unroll
        for (int leaf = 0; leaf < split.leaves(); ++leaf) {
            const float4 a = uppers[leaf];
            const float4 b = lowers[leaf];
            values[leaf] = times(float2{a.x, a.y}, float2{b.x, sign * b.y});
            values[leaf + split.leaves()] = times(float2{a.z, a.w}, float2{b.z, sign * b.w});
        }
        fft(values);
        on.add(lower, values, surface);
    };
    load(grid.pair(first_line, begin).upper, uppers);
    for (int lower = begin; lower <= last; ++lower) {
        load(lower, lowers);
        correlate(first, lower);
        load(grid.pair(second_line, lower).upper, uppers);
        correlate(second, lower);
    }
    first.write(arguments.peaks + window * grid.peak_count());
    second.write(arguments.peaks + window * grid.peak_count());
}

} // namespace gr::gpudsp
