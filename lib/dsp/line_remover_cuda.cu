// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/line_logic.h"

#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

namespace {

constexpr int size = line_kernels::frame, half = line_kernels::half;
using frame_fft = block_fft<size>;
constexpr int points = frame_fft::points, threads = frame_fft::threads;

__device__ float window_at(int index)
{
    return sinf(static_cast<float>(pi) * (index + 0.5F) / size) / sqrtf(size);
}

/// A block owns a frame, and adds it to `out`. A value is the sum of two frames, which is the same
/// in either order. There are few frames, so latency bounds it.
__global__ void __launch_bounds__(threads)
    remove_lines(stream_view input, interval wanted, kernel_complex* out)
{
    __shared__ double levels[size / line_neighbourhood];
    const auto thread = static_cast<int>(threadIdx.x);
    const std::int64_t first = wanted.begin + (std::int64_t{blockIdx.x} - 1) * half;
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const int index = i * threads + thread;
        const kernel_complex value = input.at<stored_complex<float>>(first + index);
        values[i] = {value.x * window_at(index), value.y * window_at(index)};
    }
    const frame_fft fft;
    fft(values);
    __syncthreads();
    auto* powers = dynamic_shared<double>();
#pragma unroll
    for (int i = 0; i < points; ++i)
        powers[i * threads + thread] = kernel_complex{values[i].x, values[i].y}.power();
    __syncthreads();
    if (thread < size / line_neighbourhood)
        levels[thread] = noise_level(powers + thread * line_neighbourhood);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const int bin = i * threads + thread;
        const float gain = line_gain(powers[bin], levels[bin / line_neighbourhood]);
        values[i] = {values[i].x * gain, -values[i].y * gain};
    }
    fft(values);
#pragma unroll
    for (int i = 0; i < points; ++i)
        if (const int index = i * threads + thread; wanted.holds(first + index)) {
            kernel_complex& sum = out[first + index - wanted.begin];
            atomicAdd(&sum.x, values[i].x * window_at(index));
            atomicAdd(&sum.y, -values[i].y * window_at(index));
        }
}

class cuda_lines final : public line_kernels
{
public:
    explicit cuda_lines(cuda_device& gpu) : d_gpu(gpu) {}

    void run(const stream_view& input, const interval& wanted, cfloat* out) override
    {
        d_gpu.zero(out, wanted.size() * sizeof(cfloat), stream_id::compute);
        d_gpu.launch(remove_lines,
                     {blocks_for(wanted.size(), half) + 1, threads, frame_fft::shared_bytes}, input,
                     wanted, reinterpret_cast<kernel_complex*>(out));
    }

private:
    cuda_device& d_gpu;
};

} // namespace

std::unique_ptr<line_kernels> line_kernels::make(cuda_device& gpu)
{
    return std::make_unique<cuda_lines>(gpu);
}

} // namespace gr::gpudsp
