// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/peak_refiner.h"
#include "core/cuda_device.cuh"
#include "dsp/warp.cuh"

#include <algorithm>

namespace gr::gpudsp {

namespace {

constexpr unsigned threads = 256;
constexpr unsigned refine_threads = 512;

/// A thread to a value. Memory bounds it.
__global__ void copy_finite_values(const float* from, std::size_t count, float* to)
{
    const std::size_t i = blockIdx.x * threads + threadIdx.x;
    if (i < count)
        to[i] = isfinite(from[i]) ? from[i] : 0.0F;
}

/// The sum of `value` over this lane and those below it.
template <class T>
__device__ moments<T> running_sum(moments<T> value)
{
    const unsigned lane = threadIdx.x % 32;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const T sum = __shfl_sync(~0U, value.sum, (lane - distance) % 32);
        const T squares = __shfl_sync(~0U, value.squares, (lane - distance) % 32);
        if (lane >= distance)
            value = {value.sum + sum, value.squares + squares};
    }
    return value;
}

/// A thread filters one coarse lag, and a warp is a cell, whose total it leaves in `before_cell`.
/// Reading d through the L1 cache bounds it.
__global__ void __launch_bounds__(threads) filter_bits(search_view view)
{
    const search_geometry& geometry = view.geometry;
    const int lag = blockIdx.x * threads + threadIdx.x;
    const float* d =
        view.d + geometry.window_begin(blockIdx.y) + lag * geometry.decimation + view.first_tap;
    float value = 0;
    for (int t = 0; t < view.tap_count; ++t)
        value += view.taps[t] * d[t];

    const std::size_t index = blockIdx.y * geometry.bank.size + lag;
    const moments<float> through = running_sum<float>({value, value * value});
    reinterpret_cast<float2*>(view.coarse)[index] = {value, 0};
    view.within_cell[index] = {through.sum - value, through.squares - value * value};
    if (threadIdx.x % 32 == 31)
        view.before_cell[index / cell_peak::lags] = {through.sum, through.squares};
}

/// A block turns one window's cell totals into running sums, a thread to a cell and a block's
/// worth at a time. Latency bounds it.
__global__ void __launch_bounds__(1024) add_up_cells(search_view view)
{
    __shared__ moments<double> of_warp[32];
    const std::size_t count = view.geometry.window_cells();
    moments<double>* cells = view.before_cell + blockIdx.x * count;
    moments<double> carried{};
    for (unsigned cell = threadIdx.x; cell < count; cell += blockDim.x) {
        const moments<double> own = cells[cell];
        const moments<double> through = running_sum(own);
        if (threadIdx.x % 32 == 31)
            of_warp[threadIdx.x / 32] = through;
        __syncthreads();
        for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
            if (warp == threadIdx.x / 32)
                cells[cell] = {carried.sum + (through.sum - own.sum),
                               carried.squares + (through.squares - own.squares)};
            carried = {carried.sum + of_warp[warp].sum, carried.squares + of_warp[warp].squares};
        }
        __syncthreads();
    }
}

/// Whether the cell's rating is surely below 1. The whole cells under the code bound the variance
/// from below, and their moments lie side by side, unlike those at the peak's own lag.
__device__ bool is_hopeless(const search_view& view, const segment& own, int cell)
{
    const search_geometry& geometry = view.geometry;
    const code_entry& entry = view.codes[own.code];
    const int whole = entry.coarse_length / static_cast<int>(cell_peak::lags) - 1;
    if (whole <= 0)
        return false;
    const moments<double>* first =
        view.before_cell + blockIdx.y * geometry.window_cells() + cell + 1;
    const auto sum = static_cast<float>(first[whole].sum - first->sum);
    const auto squares = static_cast<float>(first[whole].squares - first->squares);
    constexpr float for_rounding = 0.99F;
    const float scatter =
        for_rounding * squares - sum * sum / static_cast<float>(whole * cell_peak::lags);
    const cell_peak peak{
        view.cell_peaks[(blockIdx.y * 2 * geometry.bank.templates + own.row) * geometry.bank.cells +
                        cell]};
    const float gate = entry.coarse_gate * geometry.threshold;
    return peak.height() * peak.height() * static_cast<float>(entry.coarse_length) <
           gate * gate * scatter;
}

/// The lanes of a warp share the cells, and all get the result.
__device__ rated_lag best_lag(const search_view& view, const segment& own, int taken)
{
    rated_lag best{};
#pragma unroll 4
    for (int cell = threadIdx.x % 32; cell < own.cells; cell += 32) {
        if (is_hopeless(view, own, own.first_cell + cell))
            continue;
        const rated_lag rated = rate_cell(view, blockIdx.y, own, own.first_cell + cell);
        if (is_next_best(view, rated, best, taken))
            best = rated;
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        const rated_lag other{__shfl_xor_sync(~0U, best.rating, distance),
                              __shfl_xor_sync(~0U, best.lag, distance)};
        if (other.beats(best))
            best = other;
    }
    return best;
}

/// A warp owns a segment of one window. Reading the cells bounds it.
__global__ void __launch_bounds__(threads) pick_candidates(search_view view)
{
    const int index = (blockIdx.x * threads + threadIdx.x) / 32;
    if (index >= view.segment_count)
        return;
    const segment own = view.segment_of(blockIdx.y, index);
#pragma unroll 1
    for (int round = 0, taken = no_lag; round < segment::candidates; ++round) {
        const rated_lag best = best_lag(view, own, taken);
        if (best.rating < 1)
            return;
        taken = best.lag;
        if (threadIdx.x % 32 == 0)
            view.candidates[atomicAdd(&view.counts->candidates, 1U)] = {own.code, best.lag};
    }
}

struct whole_block {
    template <class Term>
    __device__ static auto sum(int count, Term term)
    {
        using result = decltype(term(0));
        constexpr int sums = std::extent_v<decltype(result::of)>;
        __shared__ result of_warp[refine_threads / 32];
        result total{};
#pragma unroll 8
        for (int i = threadIdx.x; i < count; i += refine_threads) {
            const result one = term(i);
            for (int k = 0; k < sums; ++k)
                total.of[k] += one.of[k];
        }
        for (auto& value : total.of)
            value = warp_sum(value);
        __syncthreads();
        if (threadIdx.x % 32 == 0)
            of_warp[threadIdx.x / 32] = total;
        __syncthreads();
        total = {};
        for (const result& part : of_warp)
            for (int k = 0; k < sums; ++k)
                total.of[k] += part.of[k];
        return total;
    }
};

/// A block takes one candidate at a time through a few passes over its packet. Candidates are
/// few, so the latency of those passes bounds it.
__global__ void __launch_bounds__(refine_threads) refine_candidates(search_view view)
{
    for (unsigned index = blockIdx.x; index < view.counts->candidates; index += gridDim.x) {
        peak_refiner<whole_block> refiner(view, view.candidates[index]);
        if (refiner.refine() && threadIdx.x == 0)
            view.peaks[atomicAdd(&view.counts->peaks, 1U)] = refiner.peak();
    }
}

class cuda_search final : public search_kernels
{
public:
    explicit cuda_search(cuda_device& gpu)
        : d_gpu(gpu), d_refine_blocks(gpu.prepare(refine_candidates, refine_threads, 0))
    {
    }

    void copy_finite(const float* from, std::size_t count, float* to) override
    {
        d_gpu.launch(copy_finite_values, {blocks_for(count, threads), threads}, from, count, to);
    }

    void decimate(const search_view& view) override
    {
        const auto windows = static_cast<unsigned>(view.windows);
        d_gpu.launch(filter_bits,
                     {{blocks_for(view.geometry.bank.size, threads), windows}, threads}, view);
    }

    void find_peaks(const search_view& view) override
    {
        const auto windows = static_cast<unsigned>(view.windows);
        const auto cells = static_cast<unsigned>(view.geometry.window_cells());
        d_gpu.launch(add_up_cells, {windows, std::min(cells, 1024U)}, view);
        d_gpu.launch(pick_candidates,
                     {{blocks_for(view.segment_count, threads / 32), windows}, threads}, view);
        d_gpu.launch(refine_candidates, {d_refine_blocks, refine_threads}, view);
    }

private:
    cuda_device& d_gpu;
    unsigned d_refine_blocks;
};

} // namespace

std::unique_ptr<search_kernels> search_kernels::make(cuda_device& gpu)
{
    return std::make_unique<cuda_search>(gpu);
}

} // namespace gr::gpudsp
