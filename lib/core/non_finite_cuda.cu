// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/non_finite.h"

#include "core/cuda_device.cuh"
#include "core/stored_sample.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

using tally = unsigned long long; // What atomicAdd takes.

constexpr unsigned threads = 256;

/// A thread owns every (threads in the grid)-th sample, and a block adds its sum to `total`.
/// Reading GPU memory bounds its speed. `total` is in pinned host memory, so the host needs no
/// copy to see it, and finite input never touches it.
template <class Sample>
__global__ void count_non_finite(const Sample* samples, std::size_t count, tally* total)
{
    __shared__ unsigned in_block;
    if (threadIdx.x == 0)
        in_block = 0;
    __syncthreads();
    unsigned own = 0;
    const std::size_t stride = std::size_t{gridDim.x} * threads;
#pragma unroll 4
    for (std::size_t i = blockIdx.x * threads + threadIdx.x; i < count; i += stride) {
        const Sample sample = samples[i];
        own += isfinite(sample.real()) && isfinite(sample.imag()) ? 0 : 1;
    }
    if (own > 0)
        atomicAdd(&in_block, own);
    __syncthreads();
    if (threadIdx.x == 0 && in_block > 0)
        atomicAdd(total, tally{in_block});
}

template <class Sample>
class cuda_counter final : public non_finite_counter
{
public:
    explicit cuda_counter(cuda_device& gpu) : d_gpu(gpu), d_total(gpu.allocate_host<tally>(1))
    {
        *d_total.data() = 0;
    }

    void look_at(const void* stored, std::size_t count) override
    {
        const unsigned blocks =
            std::min<unsigned>(blocks_for(count, 4 * threads), 4 * d_gpu.multiprocessors());
        d_gpu.launch(count_non_finite<Sample>, {blocks, threads},
                     static_cast<const Sample*>(stored), count, d_total.data());
    }

    std::uint64_t take() override
    {
        const tally total = *static_cast<const volatile tally*>(d_total.data());
        return total - std::exchange(d_taken, total);
    }

private:
    cuda_device& d_gpu;
    buffer<tally> d_total;
    tally d_taken = 0;
};

} // namespace

std::unique_ptr<non_finite_counter> non_finite_counter::make(cuda_device& gpu, sample_format format)
{
    if (is_complex(format))
        return std::make_unique<cuda_counter<stored_complex<float>>>(gpu);
    return std::make_unique<cuda_counter<stored_real<float>>>(gpu);
}

} // namespace gr::gpudsp
