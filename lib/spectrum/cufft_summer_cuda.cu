// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_summer.cuh"

#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;
constexpr int frames_a_thread = 8;
constexpr std::size_t workspace_bytes = 128 * mebibyte;

struct frame_shape {
    int hop;
    int points;  ///< Complex points that cuFFT transforms.
    bool packed; ///< Each point is two real samples.
    int columns; ///< Bins in a frame's spectrum; if packed, mirrored pairs of bins.
};

/// A thread owns one point of eight frames, so it reads the window once for them.
/// Bound by memory bandwidth.
template <class Sample, bool Packed>
__global__ void __launch_bounds__(threads)
    window_frames(const Sample* __restrict__ input, const float* __restrict__ window,
                  frame_shape shape, int frames, float2* __restrict__ out)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int point = static_cast<int>(index % shape.points);
    const int first = static_cast<int>(index / shape.points) * frames_a_thread;
    if (first >= frames)
        return;
    const float2 taps = Packed ? reinterpret_cast<const float2*>(window)[point]
                               : float2{window[point], window[point]};
    float2 values[frames_a_thread];
#pragma unroll
    for (int i = 0; i < frames_a_thread; ++i) {
        const Sample* frame =
            input + static_cast<std::size_t>(min(first + i, frames - 1)) * shape.hop;
        const Sample sample = frame[Packed ? 2 * point : point];
        values[i] = {sample.real(), Packed ? frame[2 * point + 1].real() : sample.imag()};
    }
#pragma unroll
    for (int i = 0; i < frames_a_thread; ++i)
        if (first + i < frames)
            out[(first + i) * shape.points + point] = {values[i].x * taps.x, values[i].y * taps.y};
}

/// A thread owns one bin, or one mirrored pair, over one slice of one row's frames.
/// Bound by memory bandwidth.
template <bool Packed>
__global__ void __launch_bounds__(threads)
    sum_power(const float2* __restrict__ spectra, const float2* __restrict__ turns,
              frame_shape shape, frame_run run, int touched_rows, int slices, row_sums sums)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int k = static_cast<int>(index % shape.columns);
    const int piece = static_cast<int>(index / shape.columns);
    const int row = piece / slices;
    if (row >= touched_rows)
        return;
    const int mirror = shape.points - k;
    const float2 turn = Packed ? turns[k] : float2{};
    const int end = run.first_frame(row + 1);
    double low = 0;
    double high = 0;
#pragma unroll 4
    for (int frame = run.first_frame(row) + piece % slices; frame < end; frame += slices) {
        const float2* z = spectra + static_cast<std::size_t>(frame) * shape.points;
        if constexpr (Packed) {
            const mirrored_bins bins = untangle(z[k], z[k == 0 ? 0 : mirror], turn);
            low += power(bins.low);
            high += power(bins.high);
        } else {
            low += power(z[k]);
        }
    }
    atomicAdd(&sums.of_row(row)[k], low);
    if (Packed && mirror != k)
        atomicAdd(&sums.of_row(row)[mirror], high);
}

frame_shape shape_of(const spectrum_layout& layout)
{
    const auto size = static_cast<int>(layout.fft_size);
    const auto hop = static_cast<int>(layout.hop);
    if (!is_complex(layout.format) && size % 2 == 0)
        return {hop, size / 2, true, size / 4 + 1};
    return {hop, size, false, static_cast<int>(layout.fft_bins())};
}

class cufft_summer final : public frame_summer
{
public:
    cufft_summer(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_format(layout.format), d_shape(shape_of(layout)),
          d_most_frames(
              std::max<std::size_t>(workspace_bytes / sizeof(float2) / d_shape.points, 1)),
          d_window(gpu.upload(layout.window)),
          d_turns(gpu.upload(untangling_turns(d_shape.packed ? d_shape.points : 1))),
          d_frames(gpu.allocate<float2>(d_most_frames * d_shape.points)),
          d_fft(gpu, fft_kind::forward, d_shape.points, d_most_frames)
    {
    }

    std::size_t most_frames() const override { return d_most_frames; }

    void add(const void* input, const frame_run& run, const row_sums& sums) override
    {
        apply_window(input, run.frames);
        d_fft.run(d_frames.data(), d_frames.data(), run.frames);

        const int rows = run.touched_rows();
        const int slices = slices_a_row(run, 2048 * d_gpu.multiprocessors() / d_shape.columns);
        const std::size_t pieces = static_cast<std::size_t>(rows) * slices;
        d_gpu.launch(d_shape.packed ? sum_power<true> : sum_power<false>,
                     {blocks_for(pieces * d_shape.columns, threads), threads}, d_frames.data(),
                     d_turns.data(), d_shape, run, rows, slices, sums);
    }

private:
    void apply_window(const void* input, int frames)
    {
        const std::size_t groups = ceil_div(frames, frames_a_thread);
        with_stored_type(d_format, [&](auto type) {
            using Sample = decltype(type);
            d_gpu.launch(d_shape.packed ? window_frames<Sample, !Sample::complex>
                                        : window_frames<Sample, false>,
                         {blocks_for(groups * d_shape.points, threads), threads},
                         static_cast<const Sample*>(input), d_window.data(), d_shape, frames,
                         d_frames.data());
        });
    }

    cuda_device& d_gpu;
    sample_format d_format;
    frame_shape d_shape;
    std::size_t d_most_frames;
    buffer<float> d_window;
    buffer<float2> d_turns, d_frames;
    cuda_fft d_fft;
};

} // namespace

std::unique_ptr<frame_summer> make_cufft_summer(cuda_device& gpu, const spectrum_layout& layout)
{
    return std::make_unique<cufft_summer>(gpu, layout);
}

} // namespace gr::gpudsp
