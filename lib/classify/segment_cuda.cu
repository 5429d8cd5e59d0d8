// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/segment_passes.h"
#include "classify/slice_passes.h"
#include "classify/whole_block.cuh"
#include "dsp/passes.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const classify::sum_samples&, int, int);
template void launch_pass(cuda_device&, const classify::load_samples&, int, int);
template void launch_pass(cuda_device&, const classify::copy_samples_apart&, int, int);
template void launch_pass(cuda_device&, const classify::sum_cells&, int, int);
template void launch_pass(cuda_device&, const classify::copy_scaled&, int, int);
template void launch_pass(cuda_device&, const classify::fade_ends&, int, int);
template void launch_pass(cuda_device&, const classify::join_bins&, int, int);

namespace classify {

namespace {

constexpr unsigned wide_threads = 256;

/// A block takes every gridDim.x-th task. The latency of its barriers bounds it.
template <class Task>
__global__ void __launch_bounds__(group_threads)
    run_tasks(Task task, int count, view<char> memory, int bytes)
{
    const int first = static_cast<int>(blockIdx.x) * bytes;
    for (int i = blockIdx.x; i < count; i += gridDim.x) {
        workspace<whole_block> work(memory.part(first, first + bytes));
        task(work, i);
    }
}

/// A thread owns a butterfly. Memory bounds it.
__global__ void __launch_bounds__(wide_threads)
    wide_fft_pass(const kernel_complex* from, kernel_complex* to, int size, int done)
{
    next_fft_pass(from, to, size, done, blockIdx.x * wide_threads + threadIdx.x, size);
}

} // namespace

template <class Task>
void launch_tasks(cuda_device& gpu, const Task& task, int count, view<char> memory, int bytes)
{
    const auto blocks = static_cast<unsigned>(std::min(count, memory.size / bytes));
    gpu.launch(run_tasks<Task>, {blocks, group_threads, sizeof(shared_room)}, task, count, memory,
               bytes);
}

template void launch_tasks(cuda_device&, const take_frames&, int, view<char>, int);
template void launch_tasks(cuda_device&, const find_levels&, int, view<char>, int);
template void launch_tasks(cuda_device&, const mark_cells&, int, view<char>, int);
template void launch_tasks(cuda_device&, const extract_band&, int, view<char>, int);
template void launch_tasks(cuda_device&, const sum_coupling&, int, view<char>, int);
template void launch_tasks(cuda_device&, const isolate_band&, int, view<char>, int);

/// Sizes are too many for cuFFT's plans to be made before the stream begins.
void launch_transform(cuda_device& gpu, kernel_complex* in, kernel_complex* out, int size)
{
    kernel_complex *from = in, *to = out;
    for (int done = 1; done < size; done *= radix_after(done, size)) {
        gpu.launch(wide_fft_pass,
                   {blocks_for(size / radix_after(done, size), wide_threads), wide_threads}, from,
                   to, size, done);
        std::swap(from, to);
    }
    if (from == in)
        gpu.copy(out, in, size * sizeof(kernel_complex), stream_id::compute);
}

} // namespace classify

} // namespace gr::gpudsp
