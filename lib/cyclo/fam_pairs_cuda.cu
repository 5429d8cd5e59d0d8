// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage for windows that shared memory does not hold, and for surfaces.
#include "cyclo/fam_stairs_cuda.cuh"

namespace gr::gpudsp {

namespace {

constexpr int streamed_threads = 128;
constexpr int streamed_warps = streamed_threads / warp_size;

/// A thread moves one leaf, and a warp reads runs of a tile's channels.
template <int Frames>
__global__ void arrange(pair_arguments arguments)
{
    constexpr pair_split split(Frames);
    const int channels = arguments.grid.channels;
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = thread / split.leaf_pitch();
    const int channel = row / split.leaves() * tile_channels + thread % tile_channels;
    const int leaf = row % split.leaves();
    const int member = thread / tile_channels % split.group_size;
    const std::size_t first = std::size_t{blockIdx.y} * channels * Frames;
    const float2* frames = arguments.spectra + first + channel;
    const int frame = leaf * split.group_size + member;
    const float2 early = frames[frame * channels];
    const float2 late = frames[(frame + Frames / 2) * channels];
    arguments.arranged[first / 2 + split.first_leaf(channel) + leaf * split.leaf_pitch() + member] =
        {early.x, early.y, late.x, late.y};
}

/// A warp owns one task, and reads the arranged channels through the cache.
template <int Frames, bool Conjugate, bool Surface>
__global__ void __launch_bounds__(streamed_threads, 3) correlate_streamed(pair_arguments arguments)
{
    const int task = (blockIdx.x * blockDim.x + threadIdx.x) / warp_size;
    const std::size_t first = std::size_t{blockIdx.y} * arguments.grid.channels * (Frames / 2);
    if (task < pair_split(Frames).tasks(arguments.grid))
        correlate_strip<Frames, Conjugate, Surface, false>(arguments, arguments.arranged + first,
                                                           task);
}

template <bool Conjugate, int Frames = 16>
pair_kernels choose_kernels(const cyclo_grid& grid)
{
    if constexpr (Frames < 4096)
        if (grid.frames > Frames)
            return choose_kernels<Conjugate, 2 * Frames>(grid);
    const bool surface = grid.surface_size() > 0;
    if constexpr (Frames > most_strip_frames) {
        return {arrange<Frames>,
                surface ? correlate_stairs<Frames, Conjugate, true>
                        : correlate_stairs<Frames, Conjugate, false>,
                block_fft<Frames>::shared_bytes};
    } else {
        return {arrange<Frames>,
                surface ? correlate_streamed<Frames, Conjugate, true>
                        : correlate_streamed<Frames, Conjugate, false>,
                pair_split(Frames).group_size == 1
                    ? 0
                    : streamed_warps * exchange_size * sizeof(float2)};
    }
}

} // namespace

cuda_pair_stage::cuda_pair_stage(cuda_device& gpu, const cyclo_plan& plan)
    : d_gpu(gpu), d_kernels(plan.grid.conjugate ? choose_kernels<true>(plan.grid)
                                                : choose_kernels<false>(plan.grid)),
      d_roots(gpu.upload(fam_kernels::roots(plan.grid.frames))),
      d_arranged(
          gpu.allocate<float4>(plan.most_windows * plan.grid.channels * plan.grid.frames / 2))
{
}

void cuda_pair_stage::run(const fam_grid& grid, const float2* spectra, unsigned windows,
                          float* peaks, float* surfaces) const
{
    if (grid.region_lines.size() == 0)
        return;
    const pair_arguments arguments{
        grid,  spectra, d_arranged.data(), reinterpret_cast<const float2*>(d_roots.data()),
        peaks, surfaces};
    constexpr unsigned threads = 128;
    const unsigned blocks = grid.channels * grid.frames / 2 / threads;
    d_gpu.launch(d_kernels.arrange, {{blocks, windows}, threads}, arguments);
    const pair_split split(grid.frames);
    launch_shape shape{{}, streamed_threads, d_kernels.shared_bytes};
    if (grid.frames > most_strip_frames) {
        clear_rows(d_gpu, peaks, grid.peak_count(), windows);
        const int lowers = grid.conjugate ? grid.channels / 2 + 1 : grid.channels;
        shape.grid = {blocks_for(grid.region_lines.size(), 2), blocks_for(lowers, stair_length),
                      windows};
        shape.block = split.group_size;
    } else {
        shape.grid = {blocks_for(split.tasks(grid), streamed_warps), windows};
    }
    d_gpu.launch(d_kernels.correlate, shape, arguments);
}

} // namespace gr::gpudsp
