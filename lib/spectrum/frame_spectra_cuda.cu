// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_spectra.cuh"

#include "core/stored_sample.h"
#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;
constexpr int frames_a_thread = 8;
constexpr int fewest_fused_points = 512, most_fused_points = 4096;

/// A thread owns one point of eight frames of an input, so it reads the window once for them. A
/// filter bank adds up several stretches of each frame. Bound by memory bandwidth.
template <class Sample, bool Packed>
__global__ void __launch_bounds__(threads)
    window_frames(step_input step, const float* __restrict__ window, frame_shape shape,
                  frame_run run, row_sums sums, float2* __restrict__ out)
{
    const auto* __restrict__ input = static_cast<const Sample*>(step.data[blockIdx.y]);
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int point = static_cast<int>(index % shape.points);
    const int first = static_cast<int>(index / shape.points) * frames_a_thread;
    const int position = Packed ? 2 * point : point;
    clip_tally tally(sums, run,
                     static_cast<int>(blockIdx.x * threads / shape.points) * frames_a_thread);

    float2 values[frames_a_thread] = {};
    unsigned clipped = 0; // Two bits for each frame.
    for (int tap = shape.taps_per_channel - 1; tap >= 0; --tap) {
        const int at = tap * shape.fft_size + position;
        const float2 weights = {window[at], window[Packed ? at + 1 : at]};
        clipped = 0;
#pragma unroll
        for (int i = 0; i < frames_a_thread; ++i) {
            const Sample* frame =
                input + static_cast<std::size_t>(min(first + i, run.frames - 1)) * shape.hop;
            const Sample one = frame[at];
            const Sample two = frame[Packed ? at + 1 : at];
            values[i].x += one.real() * weights.x;
            values[i].y += (Packed ? two.real() : one.imag()) * weights.y;
            clipped |= (one.clipped() + (Packed && at + 1 < shape.hop && two.clipped())) << (2 * i);
        }
    }
#pragma unroll
    for (int i = 0; i < frames_a_thread; ++i)
        if (first + i < run.frames)
            out[((first + i) * shape.inputs + blockIdx.y) * shape.points + point] = values[i];
    if (clipped != 0 && position < shape.hop)
        for (int i = 0; i < frames_a_thread && first + i < run.frames; ++i)
            tally.add(first + i, clipped >> (2 * i) & 3);
    tally.finish();
}

/// A block takes one frame of one input at a time from samples to points, so that memory sees each
/// point once instead of three times. Bound by memory bandwidth.
template <int Size, class Fft = block_fft<Size>>
__global__ void __launch_bounds__(Fft::threads, 512 / Fft::threads)
    transform_frames(step_input step, sample_format format, const float* __restrict__ window,
                     frame_shape shape, frame_run run, row_sums sums, float2* __restrict__ out)
{
    const auto thread = static_cast<int>(threadIdx.x);
    const Fft fft;
    unsigned clipped = 0;
    int row = 0;
    int row_end = run.first_frame(1);
    for (unsigned line = blockIdx.x; line < static_cast<unsigned>(run.frames * shape.inputs);
         line += gridDim.x) {
        const auto frame = static_cast<int>(line / shape.inputs);
        if (frame >= row_end) {
            sums.count_clipped(row, clipped);
            clipped = 0;
            row = run.row_of(frame);
            row_end = run.first_frame(row + 1);
        }
        float2 z[Fft::points] = {};
        with_stored_type(format, [&](auto type) {
            using Sample = decltype(type);
            const Sample* samples = static_cast<const Sample*>(step.data[line % shape.inputs]) +
                                    static_cast<std::size_t>(frame) * shape.hop;
#pragma unroll 1
            for (int tap = 0; tap < shape.taps_per_channel; ++tap) {
                const int first = tap * shape.fft_size;
#pragma unroll
                for (int i = 0; i < Fft::points; ++i) {
                    const int point = thread + i * Fft::threads;
                    const float2 value =
                        point_of(samples + first, point, shape.hop - first, clipped);
                    const float2 weights = weights_of<!Sample::complex>(window + first, point);
                    z[i].x += value.x * weights.x;
                    z[i].y += value.y * weights.y;
                }
            }
        });
        fft(z);
#pragma unroll
        for (int i = 0; i < Fft::points; ++i)
            out[line * Size + thread + i * Fft::threads] = z[i];
    }
    sums.count_clipped(row, clipped);
}

frame_shape shape_of(const spectrum_layout& layout)
{
    const auto size = static_cast<int>(layout.fft_size);
    const bool packed = !is_complex(layout.format) && size % 2 == 0;
    return {static_cast<int>(layout.hop),
            size,
            static_cast<int>(layout.taps_per_channel()),
            static_cast<int>(layout.inputs),
            packed ? size / 2 : size,
            packed};
}

} // namespace

template <int Size>
void frame_spectra::choose_kernel()
{
    using fft = block_fft<Size>;
    if (d_shape.points == Size) {
        d_fused = transform_frames<Size>;
        d_fused_shape = {dim3(d_gpu.prepare(d_fused, fft::threads, fft::shared_bytes)),
                         dim3(fft::threads), fft::shared_bytes};
    } else if constexpr (Size < most_fused_points) {
        choose_kernel<2 * Size>();
    }
}

frame_spectra::frame_spectra(cuda_device& gpu, const spectrum_layout& layout, std::size_t bytes)
    : d_gpu(gpu), d_format(layout.format), d_shape(shape_of(layout)),
      d_most_frames(frames_a_step(gpu, layout.inputs * d_shape.points, bytes)),
      d_window(gpu.upload(layout.window)),
      d_turns(gpu.upload(untangling_turns(d_shape.packed ? d_shape.points : 1))),
      d_spectra(gpu.allocate<float2>(d_most_frames * layout.inputs * d_shape.points))
{
    choose_kernel<fewest_fused_points>();
    if (d_fused == nullptr)
        d_fft.emplace(gpu, fft_kind::forward, d_shape.points, d_most_frames * layout.inputs);
}

const float2* frame_spectra::transform(const step_input& input, const frame_run& run,
                                       const row_sums& sums)
{
    const unsigned lines = run.frames * d_shape.inputs;
    if (!d_fft) {
        launch_shape shape = d_fused_shape;
        shape.grid.x = std::min(shape.grid.x, lines);
        d_gpu.launch(d_fused, shape, input, d_format, d_window.data(), d_shape, run, sums,
                     d_spectra.data());
        return d_spectra.data();
    }
    const std::size_t groups = ceil_div(run.frames, frames_a_thread);
    const dim3 grid(blocks_for(groups * d_shape.points, threads), d_shape.inputs);
    with_stored_type(d_format, [&](auto type) {
        using Sample = decltype(type);
        d_gpu.launch(d_shape.packed ? window_frames<Sample, !Sample::complex>
                                    : window_frames<Sample, false>,
                     {grid, threads}, input, d_window.data(), d_shape, run, sums, d_spectra.data());
    });
    d_fft->run(d_spectra.data(), d_spectra.data(), lines);
    return d_spectra.data();
}

} // namespace gr::gpudsp
