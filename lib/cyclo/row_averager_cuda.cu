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
        step(blockIdx.y, value);
}

} // namespace

template <>
void launch_pass(cuda_device& gpu, const averaging_step& pass, int rows, int columns)
{
    gpu.launch(average_rows, {dim3(blocks_for(columns, threads), rows), threads}, pass);
}

} // namespace gr::gpudsp
