// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/demodulator.h"

#include "core/stored_sample.h"
#include "dsp/block_fft.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp {

namespace {

using frame_fft = block_fft<demod_framing::size>;
constexpr int points = frame_fft::points;
constexpr int threads = frame_fft::threads;

__device__ float largest_in_block(float value)
{
    __shared__ float of_warp[threads / 32];
    value = warp_max(value);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    for (const float other : of_warp)
        value = fmaxf(value, other);
    return value;
}

/// Reads a thread's points of the frame, divided by the scale that it returns.
template <class Stored>
__device__ __forceinline__ float load_frame(const demod_task& task, std::int64_t first,
                                            float2 (&values)[points])
{
    float largest = 0;
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const std::int64_t position = first + i * threads + threadIdx.x;
        float2 value{0, 0};
        if (task.inputs.holds(position)) {
            const Stored sample =
                static_cast<const Stored*>(task.samples)[position - task.inputs.begin];
            const kernel_complex offset = task.dc.at(position);
            value = {sample.real() - offset.x, sample.imag() - offset.y};
        }
        values[i] = isfinite(value.x) && isfinite(value.y) ? value : float2{0, 0};
        largest = fmaxf(largest, fmaxf(fabsf(values[i].x), fabsf(values[i].y)));
    }
    const float scale = frame_scale(largest_in_block(largest));
    const float factor = 1 / scale;
#pragma unroll
    for (float2& value : values)
        value = {value.x * factor, value.y * factor};
    return scale;
}

/// A block owns a frame from stored samples to d and u: one transform in, and one out for each
/// tone, with 16 points in each thread. Only the samples and the results touch device memory, so
/// the three transforms' arithmetic bounds it.
template <class Stored>
__global__ void __launch_bounds__(threads, 2)
    demodulate(demod_task task, demod_framing framing, std::int64_t first_frame,
               const float2* __restrict__ responses)
{
    const std::int64_t frame = first_frame + blockIdx.x;
    const frame_fft fft;
    float2 spectrum[points];
    const float scale = load_frame<Stored>(task, framing.first_input(frame), spectrum);
    fft(spectrum);

    float magnitudes[2][points];
#pragma unroll
    for (int bit = 0; bit < 2; ++bit) {
        float2 tone[points];
#pragma unroll
        for (int i = 0; i < points; ++i)
            tone[i] =
                conjugate_times(spectrum[i], responses[(bit * points + i) * threads + threadIdx.x]);
        fft(tone);
#pragma unroll
        for (int i = 0; i < points; ++i)
            magnitudes[bit][i] = sqrtf(tone[i].x * tone[i].x + tone[i].y * tone[i].y);
    }

#pragma unroll
    for (int i = 0; i < points; ++i) {
        const int point = i * threads + threadIdx.x;
        const std::int64_t position = framing.first_output(frame) + point;
        if (point < framing.overlap || !task.outputs.holds(position))
            continue;
        const float total = magnitudes[1][i] + magnitudes[0][i];
        const float difference = magnitudes[1][i] - magnitudes[0][i];
        task.d[position - task.outputs.begin] =
            total > demod_framing::silence ? difference / total : 0.0F;
        task.u[position - task.outputs.begin] = difference * scale;
    }
}

class cuda_demod final : public demod_kernels
{
public:
    cuda_demod(cuda_device& gpu, const demod_framing& framing, const std::vector<cfloat>& responses)
        : d_gpu(gpu), d_framing(framing), d_responses(gpu.upload(responses))
    {
    }

    void run(const demod_task& task, sample_format format) override
    {
        const interval frames = d_framing.frames_for(task.outputs);
        with_stored_type(format, [&](auto type) {
            d_gpu.launch(demodulate<decltype(type)>,
                         {static_cast<unsigned>(frames.size()), threads, frame_fft::shared_bytes},
                         task, d_framing, frames.begin,
                         reinterpret_cast<const float2*>(d_responses.data()));
        });
    }

private:
    cuda_device& d_gpu;
    demod_framing d_framing;
    buffer<cfloat> d_responses;
};

} // namespace

std::unique_ptr<demod_kernels> demod_kernels::make(cuda_device& gpu, const demod_framing& framing,
                                                   const std::vector<cfloat>& responses)
{
    return std::make_unique<cuda_demod>(gpu, framing, responses);
}

} // namespace gr::gpudsp
