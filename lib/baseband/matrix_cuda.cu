// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/small_matrices.h"
#include "core/cuda_device.cuh"

namespace gr::gpudsp {

namespace {

using small_matrices::complex;

/// Small blocks spread a single subframe over many multiprocessors.
constexpr unsigned threads = 64;

struct one_matrix {
    using real = float;

    std::size_t index;

    template <class Place>
    GPUDSP_INLINE std::size_t places(Place place_of) const
    {
        return place_of(index);
    }

    GPUDSP_INLINE static complex<float> load(const cfloat* from, std::size_t place)
    {
        const float2 value = reinterpret_cast<const float2*>(from)[place];
        return {value.x, value.y};
    }

    GPUDSP_INLINE static void store(cfloat* to, std::size_t place, const complex<float>& value)
    {
        reinterpret_cast<float2*>(to)[place] = {value.x, value.y};
    }

    GPUDSP_INLINE static void store(float* to, std::size_t place, float value)
    {
        to[place] = value;
    }
};

/// A thread owns a matrix, in registers. For detection, neighbours own neighbouring subcarriers,
/// and the grid's rows share the symbols. Memory bounds it up to 4 by 4, and arithmetic beyond.
template <int N, class Task>
__global__ void __launch_bounds__(threads) work_on_matrices(Task task)
{
    const one_matrix own{blockIdx.x * std::size_t{threads} + threadIdx.x};
    if (own.index >= task.count())
        return;
    if constexpr (std::is_same_v<Task, detection_task>) {
        const std::size_t symbols = task.config.symbols;
        small_matrices::run<N>(own, task, static_cast<int>(symbols * blockIdx.y / gridDim.y),
                               static_cast<int>(symbols * (blockIdx.y + 1) / gridDim.y));
    } else {
        small_matrices::run<N>(own, task);
    }
}

class cuda_matrices final : public matrix_kernels
{
public:
    explicit cuda_matrices(cuda_device& gpu) : d_gpu(gpu) {}

    /// Too few matrices to fill the GPU are inverted several times over, for some symbols each.
    void run(const detection_task& task) override
    {
        const std::size_t filling = std::size_t{2} * threads * d_gpu.multiprocessors();
        const std::size_t shares = filling / std::max<std::size_t>(task.count(), 1);
        launch(task, std::clamp<std::size_t>(shares, 1, task.config.symbols));
    }
    void run(const product_task& task) override { launch(task, 1); }
    void run(const inverse_task& task) override { launch(task, 1); }

private:
    template <class Task>
    void launch(const Task& task, std::size_t shares)
    {
        const int side = task.largest_side();
        if (task.count() > 0)
            d_gpu.launch(
                side <= 2   ? work_on_matrices<2, Task>
                : side <= 4 ? work_on_matrices<4, Task>
                            : work_on_matrices<8, Task>,
                {{blocks_for(task.count(), threads), static_cast<unsigned>(shares)}, threads},
                task);
    }

    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<matrix_kernels> matrix_kernels::make(cuda_device& gpu)
{
    return std::make_unique<cuda_matrices>(gpu);
}

} // namespace gr::gpudsp
