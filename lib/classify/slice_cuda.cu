// SPDX-License-Identifier: GPL-3.0-or-later
// transform_size() gives 5, 6, 7 or 8 times a power of two. One step of decimation in frequency
// splits such a transform into that many rows, so cuFFT needs one small plan for each octave, and
// all are made before the stream begins.
#include "classify/slice.h"
#include "core/arguments.h"
#include "core/complex_math.cuh"
#include "core/cuda_fft.cuh"

#include <map>

namespace gr::gpudsp::classify {

namespace {

/// Shorter transforms take less time on the CPU than their trip to the GPU does.
constexpr std::size_t shortest_on_gpu = 32768;
constexpr unsigned threads = 256;

std::size_t row_size_of(std::size_t size) { return next_power_of_two(size) / 8; }

/// A thread owns a point of row blockIdx.y, whose transform is every gridDim.y-th bin from that
/// one on. Its sines bound it.
__global__ void split_into_rows(const float2* __restrict__ x, float2* __restrict__ rows)
{
    const unsigned row_size = gridDim.x * threads;
    const unsigned size = gridDim.y * row_size;
    const unsigned point = blockIdx.x * threads + threadIdx.x;
    float2 sum{0, 0};
    for (unsigned n = point; n < size; n += row_size) {
        const float turns = static_cast<float>(n * blockIdx.y % size) / static_cast<float>(size);
        float2 root;
        sincospif(-2 * turns, &root.y, &root.x);
        const float2 turned = times(x[n], root);
        sum = {sum.x + turned.x, sum.y + turned.y};
    }
    rows[blockIdx.y * row_size + point] = sum;
}

/// A thread owns a bin of row blockIdx.y. Memory bounds it.
__global__ void interleave_rows(const float2* __restrict__ rows, float2* __restrict__ bins)
{
    const unsigned bin = blockIdx.x * threads + threadIdx.x;
    bins[bin * gridDim.y + blockIdx.y] = rows[blockIdx.y * gridDim.x * threads + bin];
}

class cuda_wide_transform final : public wide_transform
{
public:
    cuda_wide_transform(cuda_device& gpu, std::size_t longest)
        : d_gpu(gpu), d_data(gpu.allocate<float2>(longest)), d_rows(gpu.allocate<float2>(longest))
    {
        for (std::size_t size = shortest_on_gpu; size <= next_power_of_two(longest); size *= 2)
            d_plans.try_emplace(row_size_of(size), gpu, fft_kind::forward, row_size_of(size), 1);
    }

    series run(series x) override
    {
        const std::size_t size = x.size();
        if (size < shortest_on_gpu)
            return transformed(std::move(x), size);
        if (size > d_data.size() || size != transform_size(size))
            throw std::logic_error(text("gpudsp: the classifier has no transform of size ", size));
        const std::size_t row_size = row_size_of(size);
        const launch_shape each_point{{blocks_for(row_size, threads), blocks_for(size, row_size)},
                                      threads};
        d_gpu.activate();
        d_gpu.copy(d_data.data(), x.data(), size * sizeof(cfloat), stream_id::compute);
        d_gpu.launch(split_into_rows, each_point, d_data.data(), d_rows.data());
        for (std::size_t first = 0; first < size; first += row_size)
            d_plans.at(row_size).run(d_rows.data() + first, d_rows.data() + first, 1);
        d_gpu.launch(interleave_rows, each_point, d_rows.data(), d_data.data());
        d_gpu.copy(x.data(), d_data.data(), size * sizeof(cfloat), stream_id::compute);
        d_gpu.synchronize();
        return x;
    }

private:
    cuda_device& d_gpu;
    buffer<float2> d_data, d_rows;
    std::map<std::size_t, cuda_fft> d_plans; ///< By the size of a row.
};

} // namespace

std::unique_ptr<wide_transform> wide_transform::make(cuda_device& gpu, std::size_t longest)
{
    return std::make_unique<cuda_wide_transform>(gpu, longest);
}

} // namespace gr::gpudsp::classify
