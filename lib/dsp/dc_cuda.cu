// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/dc_logic.h"

#include "core/cuda_device.cuh"
#include "dsp/decode_pass.h"
#include "dsp/passes.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp {

template void launch_pass(cuda_device&, const decode_pass&, int, int);

namespace {

constexpr unsigned threads = 128;

struct one_warp {
    static constexpr int size = warp_size;
    __device__ static int rank() { return static_cast<int>(threadIdx.x % size); }

    __device__ static double sum(double value) { return warp_sum(value); }
    __device__ static double least(double value)
    {
        return warp_reduce(value, [](double a, double b) { return fmin(a, b); });
    }
};

__device__ std::int64_t block_of_warp(const dc_task& task)
{
    return task.wanted.begin + (blockIdx.x * threads + threadIdx.x) / one_warp::size;
}

/// A warp owns a block of samples, and a lane a cell at a time. Reading the samples bounds it.
template <class Stored>
__global__ void __launch_bounds__(threads) measure_blocks(dc_task task)
{
    const std::int64_t block = block_of_warp(task);
    if (block >= task.wanted.end)
        return;
    const dc_block measured = measure_block<one_warp, Stored>(task, block);
    if (one_warp::rank() == 0)
        task.blocks[block & task.mask] = measured;
}

/// A warp owns a block's offset, and a lane two of its voters. Latency bounds it.
__global__ void __launch_bounds__(threads) estimate_offsets(dc_task task)
{
    const std::int64_t block = block_of_warp(task);
    if (block >= task.wanted.end)
        return;
    const kernel_complex offset = dc_vote<one_warp>(task, block).offset();
    if (one_warp::rank() == 0)
        task.offsets[block & task.mask] = offset;
}

class cuda_dc final : public dc_kernels
{
public:
    explicit cuda_dc(cuda_device& gpu) : d_gpu(gpu) {}

    void measure(const dc_task& task) override
    {
        with_stored_type(task.input.format, [&](auto type) {
            d_gpu.launch(measure_blocks<decltype(type)>, shape_for(task), task);
        });
    }

    void estimate(const dc_task& task) override
    {
        d_gpu.launch(estimate_offsets, shape_for(task), task);
    }

private:
    static launch_shape shape_for(const dc_task& task)
    {
        return {blocks_for(task.wanted.size(), threads / one_warp::size), threads};
    }

    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<dc_kernels> dc_kernels::make(cuda_device& gpu)
{
    return std::make_unique<cuda_dc>(gpu);
}

} // namespace gr::gpudsp
