// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/cuda_device.cuh"
#include "dsp/passes.h"

namespace gr::gpudsp {

constexpr unsigned pass_threads = 128;

/// A thread owns one column of one row. Latency bounds these small passes.
template <class Pass>
__global__ void __launch_bounds__(pass_threads) run_flat_pass(Pass pass, int rows, int columns)
{
    const std::int64_t index = std::int64_t{blockIdx.x} * pass_threads + threadIdx.x;
    if (index / columns < rows)
        pass(static_cast<int>(index / columns), static_cast<int>(index % columns));
}

template <class Pass>
void launch_pass(cuda_device& gpu, const Pass& pass, int rows, int columns)
{
    const unsigned blocks = blocks_for(static_cast<std::size_t>(rows) * columns, pass_threads);
    gpu.launch(run_flat_pass<Pass>, {blocks, pass_threads}, pass, rows, columns);
}

} // namespace gr::gpudsp
