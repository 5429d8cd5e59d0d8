// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/slice.h"
#include "core/cuda_fft.cuh"

#include <map>

namespace gr::gpudsp::classify {

namespace {

/// Shorter transforms take less time on the CPU than their trip to the GPU does.
constexpr std::size_t shortest_on_gpu = 32768;

class cuda_wide_transform final : public wide_transform
{
public:
    cuda_wide_transform(cuda_device& gpu, std::size_t longest)
        : d_gpu(gpu), d_data(gpu.allocate<cfloat>(longest))
    {
    }

    series run(series x) override
    {
        const std::size_t size = x.size();
        if (size < shortest_on_gpu)
            return transformed(std::move(x), size);
        d_gpu.activate();
        const cuda_fft& plan =
            d_plans.try_emplace(size, d_gpu, fft_kind::forward, size, 1).first->second;
        d_gpu.copy(d_data.data(), x.data(), size * sizeof(cfloat), lane::compute);
        plan.run(d_data.data(), d_data.data(), 1);
        d_gpu.copy(x.data(), d_data.data(), size * sizeof(cfloat), lane::compute);
        d_gpu.synchronize();
        return x;
    }

private:
    cuda_device& d_gpu;
    buffer<cfloat> d_data;
    std::map<std::size_t, cuda_fft> d_plans; ///< Four sizes to an octave at most.
};

} // namespace

std::unique_ptr<wide_transform> wide_transform::make(cuda_device& gpu, std::size_t longest)
{
    return std::make_unique<cuda_wide_transform>(gpu, longest);
}

} // namespace gr::gpudsp::classify
