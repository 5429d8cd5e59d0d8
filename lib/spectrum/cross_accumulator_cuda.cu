// SPDX-License-Identifier: GPL-3.0-or-later
// The X stage of the FX correlator: the products of every pair of inputs, bin by bin.
#include "spectrum/frame_spectra.cuh"

#include "spectrum/pair_sums.h"

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif

namespace gr::gpudsp {

namespace {

/// A thread multiplies so many inputs by as many others.
constexpr int tile = 4;

/// Sums of floats are short, so that their error is that of the transform: a round of frames is
/// summed, then a slice's rounds, and slices meet in double.
constexpr int most_frames_a_round = 16, most_rounds_a_slice = 32;

constexpr int tiles_for(int groups) { return groups * (groups + 1) / 2; }

/// Four bins are the shortest read that wastes no bandwidth.
constexpr int fewest_bins = 4;
constexpr int most_threads = fewest_bins * tiles_for(max_inputs / tile);

struct tiling {
    int groups; ///< Group g is the inputs g, g + groups, g + 2 groups and g + 3 groups.
    int tiles;  ///< Pairs of groups.
    int bins;   ///< Of a block.
    int round;  ///< Frames in each half of its shared memory.
    int half;   ///< Points there, with room for the inputs that the last frame's groups lack.

    tiling(int inputs, std::size_t shared_limit)
        : groups(ceil_div(inputs, tile)), tiles(tiles_for(groups)),
          bins(std::max(static_cast<int>(next_power_of_two(ceil_div(128, tiles))), fewest_bins))
    {
        const int points = static_cast<int>(shared_limit / 2 / sizeof(float2)) - (tile - 1) * bins;
        round = std::min(std::min(points, 4096) / (inputs * bins), most_frames_a_round);
        half = (round * inputs + tile - 1) * bins;
    }
};

/// Needs no register, and is complete after wait_for_copies().
__device__ __forceinline__ void copy_later(float2* to, const float2* from)
{
#ifdef __CUDACC__
    __pipeline_memcpy_async(to, from, sizeof(float2));
#else
    *to = *from;
#endif
}

__device__ __forceinline__ void wait_for_copies()
{
#ifdef __CUDACC__
    __pipeline_commit();
    __pipeline_wait_prior(0);
#endif
}

/// Starts to copy one bin of every `tiles`th spectrum of a round to shared memory.
__device__ __forceinline__ void stage(const float2* __restrict__ spectra,
                                      const float2* __restrict__ turns, const frame_shape& shape,
                                      const tiling& plan, int bin, int first_line, int lines,
                                      float2* __restrict__ staged)
{
    if (!shape.packed) {
        for (int line = first_line; line < lines; line += plan.tiles)
            copy_later(staged + line * plan.bins, spectra + line * shape.points + bin);
        return;
    }
    const int k = min(bin, shape.points - bin);
    const int mirror = k == 0 ? 0 : shape.points - k;
    const float2 turn = turns[k];
#pragma unroll 4
    for (int line = first_line; line < lines; line += plan.tiles) {
        const float2* z = spectra + line * shape.points;
        const mirrored_bins both = untangle(z[k], z[mirror], turn);
        staged[line * plan.bins] = k == bin ? both.low : both.high;
    }
}

/// A block owns a few bins of all inputs over one slice of one row's frames, so each point is read
/// once. A thread owns one bin of a pair of groups, whose 16 sums stay in registers. Memory
/// bandwidth bounds it for few inputs, and arithmetic and shared memory for many.
__global__ void __launch_bounds__(most_threads)
    sum_products(const float2* __restrict__ spectra, const float2* __restrict__ turns,
                 frame_shape shape, tiling plan, frame_run run, int slices, row_sums sums)
{
    const int column = static_cast<int>(threadIdx.x) % plan.bins;
    const int own_tile = static_cast<int>(threadIdx.x) / plan.bins;
    const int stripes = ceil_div(sums.bins, plan.bins);
    const int bin = static_cast<int>(blockIdx.x) % stripes * plan.bins + column;
    const int piece = static_cast<int>(blockIdx.x) / stripes;
    const int row = piece / slices;
    const int row_begin = run.first_frame(row);
    const int row_end = run.first_frame(row + 1);
    const int length = round_up(ceil_div(row_end - row_begin, slices), plan.round);
    const int begin = row_begin + piece % slices * length;
    const int end = min(begin + length, row_end);
    if (begin >= end)
        return;
    int left = own_tile;
    int right = 0;
    while (left > right)
        left -= ++right;

    // One half of the shared memory is filled while the other is multiplied.
    float2* shared = dynamic_shared<float2>() + column;
    float2 totals[tile][tile] = {};
    for (int first = begin - plan.round, side = 0; first < end; first += plan.round, side ^= 1) {
        const int frames = first < begin ? 0 : min(end - first, plan.round);
        float2* staged = shared + side * plan.half;
        wait_for_copies();
        for (int line = own_tile; run.growth != 0 && line < frames * shape.inputs;
             line += plan.tiles) {
            const float root = sqrtf(run.weight(row, first + line / shape.inputs));
            staged[line * plan.bins].x *= root;
            staged[line * plan.bins].y *= root;
        }
        __syncthreads();
        if (const int next = first + plan.round; next < end)
            stage(spectra + next * shape.inputs * shape.points, turns, shape, plan,
                  min(bin, sums.bins - 1), own_tile, min(end - next, plan.round) * shape.inputs,
                  shared + (side ^ 1) * plan.half);

        // An input beyond the last reads a later line, and its sums are dropped.
        float2 parts[tile][tile] = {};
        const float2* frame = staged;
#pragma unroll 2
        for (int f = 0; f < frames; ++f, frame += shape.inputs * plan.bins) {
            float2 x[tile];
#pragma unroll
            for (int i = 0; i < tile; ++i)
                x[i] = frame[(left + i * plan.groups) * plan.bins];
#pragma unroll
            for (int j = 0; j < tile; ++j) {
                const float2 y = frame[(right + j * plan.groups) * plan.bins];
#pragma unroll
                for (int i = 0; i < tile; ++i) {
                    parts[i][j].x = fmaf(x[i].x, y.x, fmaf(x[i].y, y.y, parts[i][j].x));
                    parts[i][j].y = fmaf(x[i].x, y.y, fmaf(-x[i].y, y.x, parts[i][j].y));
                }
            }
        }
#pragma unroll
        for (int i = 0; i < tile; ++i)
#pragma unroll
            for (int j = 0; j < tile; ++j)
                totals[i][j] = {totals[i][j].x + parts[i][j].x, totals[i][j].y + parts[i][j].y};
    }

    if (bin >= sums.bins)
        return;
    const pair_sums own{sums.of_row(row) + bin, shape.inputs, sums.bins};
#pragma unroll
    for (int i = 0; i < tile; ++i)
#pragma unroll
        for (int j = 0; j < tile; ++j) {
            const int one = left + i * plan.groups;
            const int other = right + j * plan.groups;
            const int low = min(one, other);
            const int high = max(one, other);
            if (high >= shape.inputs || (left == right && i > j))
                continue;
            atomicAdd(own.real(low, high), static_cast<double>(totals[i][j].x));
            if (low == high)
                atomicAdd(own.total(), static_cast<double>(totals[i][j].x));
            else
                atomicAdd(own.imag(low, high),
                          static_cast<double>(one == low ? totals[i][j].y : -totals[i][j].y));
        }
}

class cross_accumulator final : public frame_accumulator
{
public:
    cross_accumulator(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_spectra(gpu, layout, 256 * mebibyte),
          d_plan(d_spectra.shape().inputs, gpu.shared_limit()),
          d_threads(d_plan.tiles * d_plan.bins), d_shared_bytes(2 * sizeof(float2) * d_plan.half),
          d_resident_blocks(gpu.prepare(sum_products, d_threads, d_shared_bytes))
    {
    }

    std::size_t most_frames() const override { return d_spectra.most_frames(); }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        const float2* spectra = d_spectra.transform(input, run, sums);
        const int stripes = ceil_div(sums.bins, d_plan.bins);
        const auto longest = static_cast<int>(std::min<std::int64_t>(run.frames, run.averages));
        const int rounds = ceil_div(longest, d_plan.round);
        const int slices = std::clamp(slices_a_row(run, d_resident_blocks / stripes),
                                      ceil_div(rounds, most_rounds_a_slice), rounds);
        d_gpu.launch(sum_products,
                     {dim3(run.touched_rows() * slices * stripes), dim3(d_threads), d_shared_bytes},
                     spectra, d_spectra.turns(), d_spectra.shape(), d_plan, run, slices, sums);
    }

private:
    cuda_device& d_gpu;
    frame_spectra d_spectra;
    tiling d_plan;
    int d_threads;
    std::size_t d_shared_bytes;
    int d_resident_blocks;
};

} // namespace

std::unique_ptr<frame_accumulator> make_cross_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout)
{
    return std::make_unique<cross_accumulator>(gpu, layout);
}

} // namespace gr::gpudsp
