// SPDX-License-Identifier: GPL-3.0-or-later
// In each kernel blockIdx.y is the window, and memory bounds the speed.
#include "cyclo/cuda_stages.cuh"

#include "core/stored_sample.h"

namespace gr::gpudsp {

namespace {

constexpr int samples_per_block = 16 * stage_threads;

/// A block owns a run of a window's samples, and each warp reports the largest it saw.
template <class Stored>
__global__ void measure_levels(window_run windows, int span, window_level* levels)
{
    const auto* samples = static_cast<const Stored*>(windows.samples) + windows.offset(blockIdx.y);
    const int first = blockIdx.x * samples_per_block;
    const window_level level = warp_level(samples, first, min(first + samples_per_block, span));
    if (threadIdx.x % warp_size == 0)
        atomicMax(&levels[blockIdx.y].bits, level.bits);
}

/// A thread owns a value.
__global__ void finish_rows(int size, const window_level* levels, bool coherence, float* rows)
{
    rows += std::size_t{blockIdx.y} * size;
    const int i = blockIdx.x * stage_threads + threadIdx.x;
    if (i < size)
        rows[i] = levels[blockIdx.y].magnitude(rows[i], coherence);
}

} // namespace

cuda_levels::cuda_levels(cuda_device& gpu, const cyclo_plan& plan)
    : d_gpu(gpu), d_span(plan.grid.span()), d_format(plan.format), d_coherence(plan.coherence),
      d_levels(gpu.allocate<window_level>(plan.most_windows))
{
}

void cuda_levels::measure(const window_run& windows) const
{
    d_gpu.zero(d_levels.data(), windows.count * sizeof(window_level), stream_id::compute);
    with_stored_type(d_format, [&](auto type) {
        d_gpu.launch(measure_levels<decltype(type)>,
                     for_windows(d_span, samples_per_block, windows.count), windows, d_span,
                     d_levels.data());
    });
}

void cuda_levels::to_magnitudes(float* rows, int size, unsigned windows) const
{
    if (size > 0)
        d_gpu.launch(finish_rows, for_windows(size, stage_threads, windows), size, data(),
                     d_coherence, rows);
}

} // namespace gr::gpudsp
