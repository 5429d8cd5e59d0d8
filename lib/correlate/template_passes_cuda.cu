// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/template_passes.h"

#include "core/cuda_device.cuh"

namespace gr::gpudsp {

namespace {

constexpr unsigned threads = 128;

/// A thread owns one column of one row. Latency bounds these small passes.
template <class Pass>
__global__ void __launch_bounds__(threads) run_pass(Pass pass, int rows, int columns)
{
    const std::int64_t index = std::int64_t{blockIdx.x} * threads + threadIdx.x;
    if (index / columns < rows)
        pass(static_cast<int>(index / columns), static_cast<int>(index % columns));
}

class cuda_runner final : public pass_runner
{
public:
    explicit cuda_runner(cuda_device& gpu) : d_gpu(gpu) {}

    void run(const any_pass& pass, int rows, int columns) override
    {
        const unsigned blocks = blocks_for(static_cast<std::size_t>(rows) * columns, threads);
        std::visit(
            [&](auto chosen) {
                d_gpu.launch(run_pass<decltype(chosen)>, {blocks, threads}, chosen, rows, columns);
            },
            pass);
    }

private:
    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<pass_runner> pass_runner::make(cuda_device& gpu)
{
    return std::make_unique<cuda_runner>(gpu);
}

} // namespace gr::gpudsp
