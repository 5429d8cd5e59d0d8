// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/frame_accumulator.cuh"

#include "core/stored_sample.h"
#include "dsp/register_fft.h"

namespace gr::gpudsp {

namespace {

constexpr int held = 16; ///< Points in a thread's registers.

struct fused_tables {
    const float* window;
    const float2* second_pass; ///< [16][16]: exp(-2 pi i r j / 256)
    const float2* third_pass;  ///< [Points / 256][256]: exp(-2 pi i r j / Points)
    const float2* turns;       ///< For untangle().
};

/// One spare slot in 16 keeps every exchange free of bank conflicts.
__device__ __forceinline__ constexpr int padded(int index) { return index + index / 16; }

/// A Stockham FFT of radices 16, 16 and Points / 256. Before and after, z[i] of thread t is
/// point t + i * threads.
template <int Points>
__device__ __forceinline__ void transform(float2 (&z)[held], float2* exchange,
                                          const fused_tables& tables)
{
    constexpr int threads = Points / held;
    constexpr int radix = Points / 256;
    const int t = static_cast<int>(threadIdx.x);
    float2 out[held];

    register_fft::forward<held>(z, out);
    __syncthreads();
#pragma unroll
    for (int r = 0; r < held; ++r)
        exchange[padded(held * t) + r] = out[r];
    __syncthreads();
#pragma unroll
    for (int r = 0; r < held; ++r) {
        out[r] = exchange[padded(t) + padded(r * threads)];
        if (r > 0)
            out[r] = times(out[r], tables.second_pass[16 * r + t % 16]);
    }
    register_fft::forward<held>(out, z);

    if constexpr (radix > 1) {
        __syncthreads();
#pragma unroll
        for (int r = 0; r < held; ++r)
            exchange[padded(t / 16 * 256 + t % 16) + padded(16 * r)] = z[r];
        __syncthreads();
#pragma unroll
        for (int b = 0; b < held / radix; ++b) {
            float2 in[radix];
#pragma unroll
            for (int r = 0; r < radix; ++r) {
                in[r] = exchange[padded(t) + padded(b * threads + 256 * r)];
                if (r > 0)
                    in[r] = times(in[r], tables.third_pass[256 * r + b * threads + t]);
            }
            register_fft::forward<radix>(in, out);
#pragma unroll
            for (int r = 0; r < radix; ++r)
                z[b + held / radix * r] = out[r];
        }
    }
}

template <class Sample>
__device__ __forceinline__ float2 windowed_point(const Sample* frame, const float* window,
                                                 int point, int hop, unsigned& clipped)
{
    if constexpr (Sample::complex) {
        const Sample sample = frame[point];
        clipped += sample.clipped() && point < hop;
        return {sample.real() * window[point], sample.imag() * window[point]};
    } else {
        const float2 taps = reinterpret_cast<const float2*>(window)[point];
        const Sample one = frame[2 * point];
        const Sample two = frame[2 * point + 1];
        clipped += (one.clipped() && 2 * point < hop) + (two.clipped() && 2 * point + 1 < hop);
        return {one.real() * taps.x, two.real() * taps.y};
    }
}

/// A block owns one slice of one row: every `slices`th frame of it. Each thread keeps 16 points of
/// the frame and the sums of 16 bins in registers, so device memory sees each sample once, and
/// its bandwidth bounds cf32. Integer formats are bound by the shared-memory exchanges.
template <class Sample, int Points>
__global__ void __launch_bounds__(Points / held, Points >= 512 ? 8192 / Points : 16)
    sum_frames(const Sample* input, int hop, frame_run run, int slices, fused_tables tables,
               row_sums sums)
{
    constexpr int threads = Points / held;
    __shared__ float2 exchange[padded(Points)];
    const int t = static_cast<int>(threadIdx.x);
    const int row = static_cast<int>(blockIdx.x) / slices;
    const int first = run.first_frame(row) + static_cast<int>(blockIdx.x) % slices;
    const int end = run.first_frame(row + 1);

    double totals[held] = {};
    unsigned clipped = 0;
    double middle = 0; // Bin Points / 2 of a real frame is its own mirror image.
    for (int index = first; index < end; index += slices) {
        const Sample* frame = input + static_cast<std::size_t>(index) * hop;
        float2 z[held];
#pragma unroll
        for (int i = 0; i < held; ++i)
            z[i] = windowed_point(frame, tables.window, t + i * threads, hop, clipped);
        transform<Points>(z, exchange, tables);

        if constexpr (Sample::complex) {
#pragma unroll
            for (int i = 0; i < held; ++i)
                totals[i] += power(z[i]);
        } else {
            __syncthreads();
#pragma unroll
            for (int i = held / 2; i < held; ++i)
                exchange[t + i * threads] = z[i];
            __syncthreads();
#pragma unroll
            for (int i = 0; i < held / 2; ++i) {
                const int k = t + i * threads;
                const mirrored_bins bins =
                    untangle(z[i], k == 0 ? z[0] : exchange[Points - k], tables.turns[k]);
                totals[i] += power(bins.low);
                totals[i + held / 2] += power(bins.high);
            }
            middle += power(z[held / 2]);
        }
    }

    double* own = sums.of_row(row);
#pragma unroll
    for (int i = 0; i < held; ++i) {
        const bool mirrored = !Sample::complex && i >= held / 2;
        atomicAdd(&own[mirrored ? Points - t - (i - held / 2) * threads : t + i * threads],
                  totals[i]);
    }
    if (!Sample::complex && t == 0)
        atomicAdd(&own[Points / 2], middle);
    sums.count_clipped(row, clipped);
}

std::vector<float2> twiddles(std::size_t rows, std::size_t columns)
{
    std::vector<float2> table(rows * columns);
    for (std::size_t i = 0; i < table.size(); ++i)
        table[i] = unit_root<float2>((i / columns) * (i % columns), table.size());
    return table;
}

template <class Sample, int Points>
class fused_accumulator final : public frame_accumulator
{
public:
    fused_accumulator(cuda_device& gpu, const spectrum_layout& layout)
        : d_gpu(gpu), d_hop(static_cast<int>(layout.hop)), d_window(gpu.upload(layout.window)),
          d_second_pass(gpu.upload(twiddles(16, 16))),
          d_third_pass(gpu.upload(twiddles(Points / 256, 256))),
          d_turns(gpu.upload(untangling_turns(Points))),
          d_resident_blocks(gpu.prepare(sum_frames<Sample, Points>, Points / held, 0))
    {
    }

    std::size_t most_frames() const override { return 1 << 20; }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        const int slices = slices_a_row(run, d_resident_blocks);
        d_gpu.launch(sum_frames<Sample, Points>,
                     {dim3(run.touched_rows() * slices), dim3(Points / held)},
                     static_cast<const Sample*>(input.data[0]), d_hop, run, slices,
                     fused_tables{d_window.data(), d_second_pass.data(), d_third_pass.data(),
                                  d_turns.data()},
                     sums);
    }

private:
    cuda_device& d_gpu;
    int d_hop;
    buffer<float> d_window;
    buffer<float2> d_second_pass, d_third_pass, d_turns;
    int d_resident_blocks;
};

template <class Sample, int Points = 256>
std::unique_ptr<frame_accumulator> make_of_size(cuda_device& gpu, const spectrum_layout& layout)
{
    if (layout.fft_size == (Sample::complex ? Points : 2 * Points))
        return std::make_unique<fused_accumulator<Sample, Points>>(gpu, layout);
    if constexpr (Points < 4096)
        return make_of_size<Sample, 2 * Points>(gpu, layout);
    else
        return nullptr;
}

} // namespace

std::unique_ptr<frame_accumulator> make_fused_accumulator(cuda_device& gpu,
                                                          const spectrum_layout& layout)
{
    if (layout.kind != bin_sums::power || layout.taps_per_channel() > 1)
        return nullptr;
    return with_stored_type(layout.format,
                            [&](auto type) { return make_of_size<decltype(type)>(gpu, layout); });
}

} // namespace gr::gpudsp
