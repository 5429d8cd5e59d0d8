// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/filter_kernels.h"

#include "core/cuda_fft.cuh"
#include "dsp/block_fft.cuh"
#include "dsp/warp.cuh"

#include <algorithm>
#include <optional>

namespace gr::gpudsp {

namespace {

using frame_fft = block_fft<fused_filter_size>;
constexpr int points = frame_fft::points;
constexpr int threads = frame_fft::threads;

/// Points that cuFFT transforms at once, if frames are shorter.
constexpr int staged_points = 1 << 21;

/// Tells mark_non_finite() whether this call met a sample that is not finite. Every call has a new
/// number, so the word never needs clearing.
struct bad_sample_flag {
    std::uint64_t* word;
    std::uint64_t call;
};

template <class Stored>
__device__ __forceinline__ float2 finite_sample(const filter_task& task, std::int64_t index,
                                                const bad_sample_flag& flag)
{
    const float2 value = task.sample<Stored, float2>(index);
    if (std::is_integral_v<typename Stored::component> || both_finite(value.x, value.y))
        return value;
    *flag.word = flag.call;
    return {0, 0};
}

__device__ __forceinline__ void deliver(const filter_task& task, int decimation,
                                        std::int64_t output, float2 value)
{
    if (!task.mixer.stands_at_zero()) {
        const std::uint64_t phase = task.mixer.at(task.position + output * decimation);
        float2 turn;
        sincospif(static_cast<float>(static_cast<int>(phase >> 32)) * 0x1p-31F, &turn.y, &turn.x);
        value = conjugate_times(turn, value);
    }
    reinterpret_cast<float2*>(task.out)[output] = value;
}

/// `group_size` neighbouring threads own an output and share out its taps, so that a warp reads
/// neighbouring samples at any decimation. Loads from the first cache bound it.
template <class Stored>
__global__ void __launch_bounds__(threads)
    convolve(filter_task task, filter_shape shape, int group_size,
             const float2* __restrict__ weights)
{
    const std::int64_t output =
        std::int64_t{blockIdx.x} * (threads / group_size) + threadIdx.x / group_size;
    const int member = static_cast<int>(threadIdx.x % group_size);
    const std::int64_t first = output * shape.decimation;
    float2 sum{0, 0};
    if (output < task.outputs) {
        const auto* stored = static_cast<const Stored*>(task.stored);
        const int zeros = first < task.zeros ? static_cast<int>(task.zeros - first) : 0;
        for (int k = zeros + member; k < shape.taps; k += group_size) {
            const Stored sample = stored[first - task.zeros + k];
            const float2 product = times({sample.real(), sample.imag()}, weights[k]);
            sum = {sum.x + product.x, sum.y + product.y};
        }
    }
    sum = {team_sum(sum.x, group_size), team_sum(sum.y, group_size)};
    if (member == 0 && output < task.outputs)
        deliver(task, shape.decimation, output, sum);
}

/// A block owns a frame from stored samples to outputs, with 16 points in each thread. Only those
/// touch device memory, so the two transforms' arithmetic bounds it.
template <class Stored>
__global__ void __launch_bounds__(threads, 2)
    filter_frames(filter_task task, filter_shape shape, const float2* __restrict__ response,
                  bad_sample_flag flag)
{
    const int outputs = shape.frame_outputs();
    const std::int64_t first = std::int64_t{blockIdx.x} * outputs;
    const auto used = static_cast<int>(shape.samples_for(outputs));
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const int point = i * threads + threadIdx.x;
        values[i] = point < used
                        ? finite_sample<Stored>(task, first * shape.decimation + point, flag)
                        : float2{0, 0};
    }
    const frame_fft fft;
    fft(values);
#pragma unroll
    for (int i = 0; i < points; ++i)
        values[i] = conjugate_times(values[i], response[i * threads + threadIdx.x]);
    fft(values);

    // Through shared memory, so that whole warps mix and write the points that are kept.
    float2* frame = dynamic_shared<float2>();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < points; ++i)
        frame[i * threads + threadIdx.x] = {values[i].x, -values[i].y};
    __syncthreads();
    for (int j = threadIdx.x; j < outputs && first + j < task.outputs; j += threads)
        deliver(task, shape.decimation, first + j, frame[j * shape.decimation]);
}

// Longer frames go through cuFFT. In the three kernels around it, a thread owns a point of frame
// blockIdx.y, and memory bounds them.

template <class Stored>
__global__ void gather_frames(filter_task task, filter_shape shape, std::int64_t first_frame,
                              float2* frames, bad_sample_flag flag)
{
    const int point = blockIdx.x * threads + threadIdx.x;
    const std::int64_t first = (first_frame + blockIdx.y) * shape.frame_outputs();
    frames[blockIdx.y * shape.fft_size + point] =
        point < shape.samples_for(shape.frame_outputs())
            ? finite_sample<Stored>(task, first * shape.decimation + point, flag)
            : float2{0, 0};
}

__global__ void weigh_frames(float2* frames, const float2* __restrict__ response)
{
    const unsigned point = blockIdx.x * threads + threadIdx.x;
    float2& bin = frames[blockIdx.y * gridDim.x * threads + point];
    bin = conjugate_times(bin, response[point]);
}

__global__ void deliver_frames(filter_task task, filter_shape shape, std::int64_t first_frame,
                               const float2* frames)
{
    const int j = blockIdx.x * threads + threadIdx.x;
    const std::int64_t output = (first_frame + blockIdx.y) * shape.frame_outputs() + j;
    if (j >= shape.frame_outputs() || output >= task.outputs)
        return;
    const float2 value = frames[blockIdx.y * shape.fft_size + j * shape.decimation];
    deliver(task, shape.decimation, output, {value.x, -value.y});
}

/// Threads stride over the samples. It nearly always returns at once.
template <class Stored>
__global__ void mark_non_finite(filter_task task, filter_shape shape, bad_sample_flag flag)
{
    if (*flag.word != flag.call)
        return;
    for (std::int64_t index = blockIdx.x * threads + threadIdx.x; index < task.length;
         index += gridDim.x * threads)
        propagate_non_finite<Stored>(task, shape, index, 0, task.outputs);
}

class cuda_filter final : public filter_kernels
{
public:
    cuda_filter(cuda_device& gpu, const filter_shape& shape)
        : d_gpu(gpu), d_shape(shape),
          d_weights(gpu.allocate<float2>(std::max(shape.taps, shape.fft_size))),
          d_flag(gpu.upload(std::vector<std::uint64_t>{0}))
    {
        if (shape.fft_size <= fused_filter_size)
            return;
        const std::size_t frames = std::max(staged_points / shape.fft_size, 1);
        d_frames = gpu.allocate<float2>(frames * shape.fft_size);
        d_fft.emplace(gpu, fft_kind::forward, shape.fft_size, frames);
    }

    void load(const std::vector<cfloat>& weights, const oscillator&) override
    {
        d_gpu.copy(d_weights.data(), weights.data(), d_weights.bytes(), stream_id::compute);
        d_gpu.synchronize();
    }

    void run(const filter_task& task) override
    {
        with_stored_type(d_shape.format, [&](auto type) {
            if (d_shape.fft_size == 0)
                run_direct<decltype(type)>(task);
            else
                run_frames<decltype(type)>(task);
        });
    }

private:
    template <class Stored>
    void run_direct(const filter_task& task)
    {
        const auto group_size =
            static_cast<int>(next_power_of_two(std::min({d_shape.decimation, d_shape.taps, 32})));
        d_gpu.launch(convolve<Stored>, {blocks_for(task.outputs, threads / group_size), threads},
                     task, d_shape, group_size, d_weights.data());
    }

    template <class Stored>
    void run_frames(const filter_task& task)
    {
        const bad_sample_flag flag{d_flag.data(), ++d_calls};
        const unsigned frames = blocks_for(task.outputs, d_shape.frame_outputs());
        if (d_fft)
            run_staged<Stored>(task, *d_fft, frames, flag);
        else
            d_gpu.launch(filter_frames<Stored>, {frames, threads, frame_fft::shared_bytes}, task,
                         d_shape, d_weights.data(), flag);
        if constexpr (std::is_floating_point_v<typename Stored::component>)
            d_gpu.launch(mark_non_finite<Stored>, {std::min(frames, 256U), threads}, task, d_shape,
                         flag);
    }

    template <class Stored>
    void run_staged(const filter_task& task, const cuda_fft& fft, unsigned frames,
                    const bad_sample_flag& flag)
    {
        const auto room = static_cast<unsigned>(d_frames.size() / d_shape.fft_size);
        for (unsigned first = 0; first < frames; first += room) {
            const unsigned count = std::min(room, frames - first);
            const launch_shape each_point{{blocks_for(d_shape.fft_size, threads), count}, threads};
            d_gpu.launch(gather_frames<Stored>, each_point, task, d_shape, first, d_frames.data(),
                         flag);
            fft.run(d_frames.data(), d_frames.data(), count);
            d_gpu.launch(weigh_frames, each_point, d_frames.data(), d_weights.data());
            fft.run(d_frames.data(), d_frames.data(), count);
            d_gpu.launch(deliver_frames,
                         {{blocks_for(d_shape.frame_outputs(), threads), count}, threads}, task,
                         d_shape, first, d_frames.data());
        }
    }

    cuda_device& d_gpu;
    filter_shape d_shape;
    buffer<float2> d_weights, d_frames;
    std::optional<cuda_fft> d_fft;
    buffer<std::uint64_t> d_flag;
    std::uint64_t d_calls = 0;
};

} // namespace

std::unique_ptr<filter_kernels> filter_kernels::make(cuda_device& gpu, const filter_shape& shape)
{
    return std::make_unique<cuda_filter>(gpu, shape);
}

} // namespace gr::gpudsp
