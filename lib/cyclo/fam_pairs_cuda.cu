// SPDX-License-Identifier: GPL-3.0-or-later
// The pair stage for windows that shared memory does not hold, and for surfaces.
#include "cyclo/fam_strip_cuda.cuh"

namespace gr::gpudsp {

namespace {

constexpr int streamed_threads = 128;
constexpr int streamed_warps = streamed_threads / warp_size;

/// Moves one leaf from a window's spectra to its arranged channels.
template <int Frames>
__device__ __forceinline__ void arrange_leaf(const float2* __restrict__ spectra, int channels,
                                             int channel, int leaf, int member,
                                             float4* __restrict__ arranged)
{
    constexpr pair_split split(Frames);
    constexpr int half = split.points / 2;
    const int frame = (leaf / half * split.points + leaf % half) * split.group_size + member;
    const float2 early = spectra[frame * channels + channel];
    const float2 late = spectra[(frame + half * split.group_size) * channels + channel];
    arranged[split.first_leaf(channel) + leaf * split.leaf_pitch() + member] = {early.x, early.y,
                                                                                late.x, late.y};
}

/// A thread moves one leaf, and a warp reads runs of a tile's channels.
template <int Frames>
__global__ void arrange(pair_arguments arguments)
{
    constexpr pair_split split(Frames);
    const int channels = arguments.grid.channels;
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int row = thread / split.leaf_pitch();
    const std::size_t first = std::size_t{blockIdx.y} * channels * Frames;
    arrange_leaf<Frames>(arguments.spectra + first, channels,
                         row / split.leaves() * tile_channels + thread % tile_channels,
                         row % split.leaves(), thread / tile_channels % split.group_size,
                         arguments.arranged + first / 2);
}

/// A warp owns one task, and reads the arranged channels through the cache.
template <int Frames, bool Conjugate, bool Surface>
__global__ void __launch_bounds__(streamed_threads, Frames > 1024 ? 2 : 3)
    correlate_streamed(pair_arguments arguments)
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
    return {arrange<Frames>, grid.surface_size() > 0
                                 ? correlate_streamed<Frames, Conjugate, true>
                                 : correlate_streamed<Frames, Conjugate, false>};
}

} // namespace

cuda_pair_stage::cuda_pair_stage(cuda_device& gpu, const cyclo_plan& plan)
    : d_gpu(gpu), d_kernels(plan.grid.conjugate ? choose_kernels<true>(plan.grid)
                                                : choose_kernels<false>(plan.grid)),
      d_shared_bytes(pair_split(plan.grid.frames).group_size == 1
                         ? 0
                         : streamed_warps * exchange_size * sizeof(float2)),
      d_roots(gpu.upload(fam_kernels::roots(plan.grid.frames))),
      d_arranged(
          gpu.allocate<float4>(plan.most_windows * plan.grid.channels * plan.grid.frames / 2))
{
    gpu.prepare(d_kernels.correlate, streamed_threads, d_shared_bytes);
}

void cuda_pair_stage::run(const fam_grid& grid, const float2* spectra, unsigned windows,
                          float* peaks, float* surfaces) const
{
    const int tasks = pair_split(grid.frames).tasks(grid);
    if (tasks == 0)
        return;
    const pair_arguments arguments{
        grid,  spectra, d_arranged.data(), reinterpret_cast<const float2*>(d_roots.data()),
        peaks, surfaces};
    constexpr unsigned threads = 128;
    const unsigned blocks = grid.channels * grid.frames / 2 / threads;
    d_gpu.launch(d_kernels.arrange, {{blocks, windows}, threads}, arguments);
    d_gpu.launch(d_kernels.correlate,
                 {{blocks_for(tasks, streamed_warps), windows}, streamed_threads, d_shared_bytes},
                 arguments);
}

} // namespace gr::gpudsp
