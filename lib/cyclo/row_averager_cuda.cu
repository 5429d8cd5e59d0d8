// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cuda_device.cuh"
#include "cyclo/row_averager.h"

namespace gr::gpudsp {

namespace {

constexpr int threads = 128;

/// A thread owns one value of mean blockIdx.y. Memory bounds the speed.
__global__ void average_rows(averaging_step step)
{
    const int value = blockIdx.x * threads + threadIdx.x;
    if (value < step.size)
        step.add(blockIdx.y, value);
}

class averager_on_gpu final : public row_averager
{
public:
    explicit averager_on_gpu(cuda_device& gpu) : d_gpu(gpu) {}

    void run(const averaging_step& step) override
    {
        const dim3 blocks(blocks_for(step.size, threads), step.groups());
        d_gpu.launch(average_rows, {blocks, threads}, step);
    }

private:
    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<row_averager> row_averager::make(cuda_device& gpu)
{
    return std::make_unique<averager_on_gpu>(gpu);
}

} // namespace gr::gpudsp
