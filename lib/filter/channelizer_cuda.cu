// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/channelizer_kernels.h"

#include "core/cuda_fft.cuh"
#include "dsp/block_fft.cuh"

#include <algorithm>
#include <optional>

namespace gr::gpudsp {

namespace {

constexpr int threads = 256, points = 16, tile_points = threads * points;

/// Rows that a thread folds at once, in one kernel and ahead of cuFFT.
constexpr int fused_run = 4, staged_run = 8;

/// Taps that a thread loads at once. Their table is padded to a multiple.
constexpr int taps_together = 8;

constexpr int smallest_fused = points, largest_fused = tile_points / fused_run;

struct channelizer_tables {
    const float* taps;
    const int* kept;
    int kept_count;
};

/// One point, before its rotation, of `Run` rows from `row` on that are `oversampling` apart. Their
/// taps lie on nearly the same samples, which are loaded once.
template <class Stored, int Run>
__device__ __forceinline__ void fold(const channelizer_task& task, const channelizer_shape& shape,
                                     const float* __restrict__ taps, int row, int point,
                                     float2 (&sums)[Run])
{
    const auto* __restrict__ stored = static_cast<const Stored*>(task.stored);
    const int size = shape.size, count = shape.taps_per_channel;
    const int held = shape.samples_for(task.rows) - task.zeros;
    const int first = row * shape.decimation() + point - task.zeros;
    const auto add = [](float2& sum, float2 x, float weight) {
        sum = {fmaf(x.x, weight, sum.x), fmaf(x.y, weight, sum.y)};
    };
    if (first < 0 || first + (round_up(count, taps_together) + Run - 2) * size >= held) {
#pragma unroll 1
        for (int tap = 0; tap < count; ++tap)
#pragma unroll
            for (int r = 0; r < Run; ++r)
                if (const int n = first + (tap + r) * size; n >= 0 && n < held)
                    add(sums[r], {stored[n].real(), stored[n].imag()}, taps[tap * size + point]);
        return;
    }
#pragma unroll 1
    for (int tap = 0; tap < count; tap += taps_together) {
        const Stored* from = stored + (first + tap * size);
        const float* weighted = taps + (point + tap * size);
        float2 x[taps_together + Run - 1];
        float weights[taps_together];
#pragma unroll
        for (int i = 0; i < taps_together + Run - 1; ++i) {
            const Stored sample = from[i * size];
            x[i] = {sample.real(), sample.imag()};
        }
#pragma unroll
        for (int i = 0; i < taps_together; ++i)
            weights[i] = weighted[i * size];
#pragma unroll
        for (int i = 0; i < taps_together; ++i)
#pragma unroll
            for (int r = 0; r < Run; ++r)
                if (tap + i < count) // A weight of 0 would not keep a NaN out.
                    add(sums[r], x[i + r], weights[i]);
    }
}

/// Transforms the rows of a tile where they lie. Finds their size from `Size` upward, so that one
/// kernel serves all sizes.
template <int Size = smallest_fused>
__device__ __forceinline__ void transform_tile(float2* tile, int size)
{
    if constexpr (Size < largest_fused)
        if (size > Size) {
            transform_tile<2 * Size>(tile, size);
            return;
        }
    using row_fft = block_fft<Size, points>;
    const unsigned thread = threadIdx.x % row_fft::threads;
    float2* row = tile + threadIdx.x / row_fft::threads * (Size + Size / 16);
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i)
        values[i] = row[thread + i * row_fft::threads];
    const row_fft fft(thread);
    fft(values, row);
    row_fft::synchronize();
#pragma unroll
    for (int i = 0; i < points; ++i)
        row[thread + i * row_fft::threads] = values[i];
}

/// A block owns a tile of rows that are `oversampling` apart, from stored samples to channels, in
/// shared memory. `shape.size` is 2^`bits`. Device memory sees each sample and output once, so
/// the loads' latency and the transforms bound it.
__global__ void __launch_bounds__(threads, 4)
    channelize(channelizer_task task, channelizer_shape shape, channelizer_tables tables, int bits)
{
    const int thread = static_cast<int>(threadIdx.x), block = static_cast<int>(blockIdx.x);
    const int rows = tile_points >> bits, apart = shape.oversampling;
    const int first = block / apart * rows * apart + block % apart;
    const int pitch = shape.size + shape.size / 16, mask = shape.size - 1;
    const int rotation = task.rotation_of(first, shape);
    float2* tile = dynamic_shared<float2>();

    with_stored_type(shape.format, [&](auto type) {
#pragma unroll 1
        for (int i = thread; i < tile_points / fused_run; i += threads) {
            const int row = (i >> bits) * fused_run;
            float2 sums[fused_run] = {};
            fold<decltype(type)>(task, shape, tables.taps, first + row * apart, i & mask, sums);
#pragma unroll
            for (int r = 0; r < fused_run; ++r)
                tile[(row + r) * pitch + ((i + rotation) & mask)] = sums[r];
        }
    });
    __syncthreads();
    transform_tile(tile, shape.size);
    __syncthreads();

    auto* out = static_cast<float2*>(task.out);
    if (tables.kept_count > 0) {
        for (int i = thread; i < tables.kept_count * rows; i += threads) {
            const int row = i & (rows - 1), output = i / rows;
            if (first + row * apart < task.rows)
                out[output * task.rows + first + row * apart] =
                    shape.channel_of(tile + row * pitch, tables.kept[output]);
        }
        return;
    }
    // `most_rows` is whole tiles, so there is room for the rows past the task's last.
    out += first * shape.channels;
    if (is_complex(shape.format)) {
#pragma unroll
        for (int k = 0; k < points; ++k) {
            const int i = thread + k * threads, row = i >> bits;
            out[i + row * (apart - 1) * shape.size] =
                tile[(i ^ shape.first_bin) + row * (pitch - shape.size)];
        }
        return;
    }
    for (int i = thread; i < tile_points; i += threads)
        if (const int row = i >> bits, channel = i & mask; channel < shape.channels)
            out[row * apart * shape.channels + channel] =
                shape.channel_of(tile + row * pitch, channel);
}

// Other sizes go through cuFFT. Memory bounds the kernels before and after it.

/// A thread owns one point of a run of rows. Multiplying odd points by an `odd_sign` of -1 moves
/// the DFT's bins by half of their number.
__global__ void __launch_bounds__(threads)
    fold_rows(channelizer_task task, channelizer_shape shape, const float* taps, float odd_sign,
              float2* folded)
{
    const int i = static_cast<int>(blockIdx.x * threads + threadIdx.x);
    const int run = i / shape.size, point = i % shape.size, apart = shape.oversampling;
    const int first = run / apart * staged_run * apart + run % apart;
    float2 sums[staged_run] = {};
    with_stored_type(shape.format, [&](auto type) {
        fold<decltype(type)>(task, shape, taps, first, point, sums);
    });
    const int place = shape.wrapped(point + task.rotation_of(first, shape));
    const float sign = place % 2 == 1 ? odd_sign : 1;
#pragma unroll
    for (int r = 0; r < staged_run; ++r)
        if (const int row = first + r * apart; row < task.rows)
            folded[row * shape.size + place] = {sign * sums[r].x, sign * sums[r].y};
}

/// A thread owns one output.
__global__ void pick_channels(channelizer_task task, channelizer_shape shape,
                              channelizer_tables tables, const float2* bins)
{
    const int i = static_cast<int>(blockIdx.x * threads + threadIdx.x);
    const bool all = tables.kept_count == 0;
    if (i >= task.rows * (all ? shape.channels : tables.kept_count))
        return;
    const int row = all ? i / shape.channels : i % task.rows;
    const int channel = all ? i % shape.channels : tables.kept[i / task.rows];
    static_cast<float2*>(task.out)[i] = shape.channel_of(bins + row * shape.size, channel);
}

class cuda_channelizer final : public channelizer_kernels
{
public:
    cuda_channelizer(cuda_device& gpu, const channelizer_plan& plan)
        : d_gpu(gpu), d_shape(plan.shape),
          d_kept(plan.kept.empty() ? buffer<int>() : gpu.upload(plan.kept))
    {
        const int size = d_shape.size;
        std::vector<float> taps = plan.taps;
        taps.resize(static_cast<std::size_t>(size) *
                    round_up(d_shape.taps_per_channel, taps_together));
        d_taps = gpu.upload(taps);
        if (is_power_of_two(size) && size >= smallest_fused && size <= largest_fused)
            return;
        d_fft.emplace(gpu, fft_kind::forward, size, d_shape.most_rows);
        // All of an even number of channels are transformed in the result itself.
        if (!plan.kept.empty() || 2 * d_shape.first_bin != size)
            d_bins = gpu.allocate<float2>(static_cast<std::size_t>(d_shape.most_rows) * size);
    }

    void run(const channelizer_task& task) override
    {
        const channelizer_tables tables{d_taps.data(), d_kept.data(),
                                        static_cast<int>(d_kept.size())};
        const std::size_t size = d_shape.size, apart = d_shape.oversampling, rows = task.rows;
        const auto runs_of = [&](std::size_t run) { return ceil_div(rows, run * apart) * apart; };
        if (!d_fft) {
            d_gpu.launch(channelize,
                         {static_cast<unsigned>(runs_of(tile_points / size)), threads,
                          block_fft<tile_points>::shared_bytes},
                         task, d_shape, tables, std::ilogb(d_shape.size));
            return;
        }
        const bool in_result = d_bins.size() == 0;
        float2* bins = in_result ? static_cast<float2*>(task.out) : d_bins.data();
        d_gpu.launch(fold_rows, {blocks_for(runs_of(staged_run) * size, threads), threads}, task,
                     d_shape, tables.taps, in_result ? -1.0F : 1.0F, bins);
        d_fft->run(bins, bins, rows);
        const std::size_t outputs = d_kept.size() > 0 ? d_kept.size() : d_shape.channels;
        if (!in_result)
            d_gpu.launch(pick_channels, {blocks_for(rows * outputs, threads), threads}, task,
                         d_shape, tables, bins);
    }

private:
    cuda_device& d_gpu;
    channelizer_shape d_shape;
    buffer<float> d_taps;
    buffer<int> d_kept;
    buffer<float2> d_bins;
    std::optional<cuda_fft> d_fft;
};

} // namespace

std::unique_ptr<channelizer_kernels> channelizer_kernels::make(cuda_device& gpu,
                                                               const channelizer_plan& plan)
{
    return std::make_unique<cuda_channelizer>(gpu, plan);
}

} // namespace gr::gpudsp
