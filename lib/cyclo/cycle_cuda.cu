// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/cycle_passes.h"

#include "core/cuda_fft.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = 128;
constexpr std::size_t strip_points_a_step = std::size_t{1} << 22;

/// A thread owns one element of a pass. The large passes are bound by memory bandwidth.
template <class Pass>
__global__ void __launch_bounds__(threads) run_pass(Pass pass, int columns)
{
    const auto column = static_cast<int>(blockIdx.x * threads + threadIdx.x);
    if (column < columns)
        pass(static_cast<int>(blockIdx.y), column);
}

struct on_gpu {
    using fft = cuda_fft;
    cuda_device& gpu;

    template <class Pass>
    void each(int rows, int columns, const Pass& pass)
    {
        gpu.launch(run_pass<Pass>, {dim3(blocks_for(columns, threads), rows), threads}, pass,
                   columns);
    }
};

} // namespace

std::unique_ptr<cycle_kernels> cycle_kernels::make(cuda_device& gpu, const cycle_layout& layout)
{
    const std::size_t points = std::size_t{1} * layout.grid.fine_bands * layout.grid.size;
    return std::make_unique<cycle_passes::kernels<on_gpu>>(gpu, layout,
                                                           ceil_div(strip_points_a_step, points));
}

} // namespace gr::gpudsp
