// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_accumulator.cuh"

#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;
constexpr int frames_a_thread = 8;

struct frame_shape {
    int hop, fft_size, taps_per_channel;
    int points;  ///< Complex points that cuFFT transforms.
    bool packed; ///< Each point is two real samples.
    int columns; ///< Bins in a frame's spectrum; if packed, mirrored pairs of bins.
};

/// A thread owns one point of eight frames, so it reads the window once for them. A filter bank
/// adds up several stretches of each frame. Bound by memory bandwidth.
template <class Sample, bool Packed>
__global__ void __launch_bounds__(threads)
    window_frames(const Sample* __restrict__ input, const float* __restrict__ window,
                  frame_shape shape, frame_run run, row_sums sums, float2* __restrict__ out)
{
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
            out[(first + i) * shape.points + point] = values[i];
    if (clipped != 0 && position < shape.hop)
        for (int i = 0; i < frames_a_thread && first + i < run.frames; ++i)
            tally.add(first + i, clipped >> (2 * i) & 3);
    tally.finish();
}

template <bin_sums Kind>
struct running_sums {
    std::array<double, planes_of(Kind)> planes{};

    __device__ void add(float2 x, float2 y, float weight, const frame_run& run)
    {
        const auto added = terms<Kind>(x, y, weight, run.mode);
#pragma unroll
        for (int plane = 0; plane < planes_of(Kind); ++plane)
            planes[plane] = Kind == bin_sums::detailed
                                ? joined(planes[plane], added[plane], plane, run)
                                : planes[plane] + added[plane];
    }

    __device__ void store(double* sum, int bins, const frame_run& run) const
    {
        join_first_plane(sum, planes[0], run);
#pragma unroll
        for (int plane = 1; plane < planes_of(Kind); ++plane)
            atomicAdd(sum + plane * bins, planes[plane]);
    }
};

/// A thread owns one bin, or one mirrored pair, over one slice of one row's frames.
/// Bound by memory bandwidth.
template <bin_sums Kind, bool Packed>
__global__ void __launch_bounds__(threads)
    sum_spectra(const float2* __restrict__ first_input, const float2* __restrict__ second_input,
                const float2* __restrict__ turns, frame_shape shape, frame_run run,
                int touched_rows, int slices, row_sums sums)
{
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    const int k = static_cast<int>(index % shape.columns);
    const int piece = static_cast<int>(index / shape.columns);
    const int row = piece / slices;
    if (row >= touched_rows)
        return;
    const int mirror = shape.points - k;
    const float2 turn = Packed ? turns[k] : float2{};
    const auto bins_of = [&](const float2* z) {
        return Packed ? untangle(z[k], z[k == 0 ? 0 : mirror], turn) : mirrored_bins{z[k], {}};
    };
    const int end = run.first_frame(row + 1);
    running_sums<Kind> low;
    running_sums<Kind> high;
#pragma unroll 4
    for (int frame = run.first_frame(row) + piece % slices; frame < end; frame += slices) {
        const mirrored_bins x = bins_of(first_input + frame * shape.points);
        const mirrored_bins y =
            Kind == bin_sums::paired ? bins_of(second_input + frame * shape.points) : x;
        const float weight = Kind == bin_sums::power ? 1.0F : run.weight(row, frame);
        low.add(x.low, y.low, weight, run);
        if (Packed)
            high.add(x.high, y.high, weight, run);
    }
    low.store(sums.of_row(row) + k, sums.bins, run);
    if (Packed && mirror != k)
        high.store(sums.of_row(row) + mirror, sums.bins, run);
}

template <bool Packed>
auto summing_kernel(bin_sums kind)
{
    return kind == bin_sums::power      ? sum_spectra<bin_sums::power, Packed>
           : kind == bin_sums::detailed ? sum_spectra<bin_sums::detailed, Packed>
                                        : sum_spectra<bin_sums::paired, Packed>;
}

frame_shape shape_of(const spectrum_layout& layout)
{
    const auto size = static_cast<int>(layout.fft_size);
    const bool packed = !is_complex(layout.format) && size % 2 == 0;
    return {static_cast<int>(layout.hop),
            size,
            static_cast<int>(layout.taps_per_channel()),
            packed ? size / 2 : size,
            packed,
            packed ? size / 4 + 1 : static_cast<int>(layout.fft_bins())};
}

class cufft_accumulator final : public frame_accumulator
{
public:
    cufft_accumulator(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_format(layout.format), d_kind(layout.kind), d_shape(shape_of(layout)),
          d_most_frames(frames_a_step(gpu, d_shape.points, 128 * mebibyte)),
          d_window(gpu.upload(layout.window)),
          d_turns(gpu.upload(untangling_turns(d_shape.packed ? d_shape.points : 1))),
          d_fft(gpu, fft_kind::forward, d_shape.points, d_most_frames)
    {
        for (std::size_t input = 0; input < layout.inputs(); ++input)
            d_frames.push_back(gpu.allocate<float2>(d_most_frames * d_shape.points));
    }

    std::size_t most_frames() const override { return d_most_frames; }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        for (std::size_t i = 0; i < d_frames.size(); ++i) {
            apply_window(input.data[i], run, sums, d_frames[i].data());
            d_fft.run(d_frames[i].data(), d_frames[i].data(), run.frames);
        }
        const int rows = run.touched_rows();
        const int slices = slices_a_row(run, 2048 * d_gpu.multiprocessors() / d_shape.columns);
        const std::size_t pieces = static_cast<std::size_t>(rows) * slices;
        d_gpu.launch(d_shape.packed ? summing_kernel<true>(d_kind) : summing_kernel<false>(d_kind),
                     {blocks_for(pieces * d_shape.columns, threads), threads},
                     d_frames.front().data(), d_frames.back().data(), d_turns.data(), d_shape, run,
                     rows, slices, sums);
    }

private:
    void apply_window(const void* input, const frame_run& run, const row_sums& sums, float2* out)
    {
        const std::size_t groups = ceil_div(run.frames, frames_a_thread);
        with_stored_type(d_format, [&](auto type) {
            using Sample = decltype(type);
            d_gpu.launch(d_shape.packed ? window_frames<Sample, !Sample::complex>
                                        : window_frames<Sample, false>,
                         {blocks_for(groups * d_shape.points, threads), threads},
                         static_cast<const Sample*>(input), d_window.data(), d_shape, run, sums,
                         out);
        });
    }

    cuda_device& d_gpu;
    sample_format d_format;
    bin_sums d_kind;
    frame_shape d_shape;
    std::size_t d_most_frames;
    buffer<float> d_window;
    buffer<float2> d_turns;
    cuda_fft d_fft;
    std::vector<buffer<float2>> d_frames; ///< One for each input.
};

} // namespace

std::unique_ptr<frame_accumulator> make_cufft_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout)
{
    return std::make_unique<cufft_accumulator>(gpu, layout);
}

} // namespace gr::gpudsp
