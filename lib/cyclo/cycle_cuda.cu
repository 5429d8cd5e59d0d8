// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/cycle_passes.h"

#include "core/cuda_fft.cuh"
#include "dsp/phasor.h"
#include "dsp/register_fft.h"

namespace gr::gpudsp {

namespace {

using cycle_passes::arrays;
using cycle_passes::pieces;

constexpr int threads = 128;
constexpr int warps = threads / 32;
constexpr std::size_t strip_points_a_step = std::size_t{1} << 22;
constexpr std::size_t piece_cells_a_step = std::size_t{1} << 25;

/// A thread owns one element of a pass. The large passes are bound by memory bandwidth.
template <class Pass>
__global__ void __launch_bounds__(threads) run_pass(Pass pass, int columns)
{
    const auto column = static_cast<int>(blockIdx.x * threads + threadIdx.x);
    if (column < columns)
        pass(static_cast<int>(blockIdx.y), column);
}

/// One segment of one window, in a warp. Eight lanes share a piece's transform of 128 points: 16 in
/// each lane's registers, and then 8 across the lanes.
class segment_warp
{
public:
    static constexpr int lanes = 8, radix = 16;
    static constexpr int pitch = radix + 1; ///< Spreads a warp over the banks.
    using cells = kernel_complex[pieces::width / lanes];

    __device__ __forceinline__ segment_warp(const arrays& at, int window, int segment,
                                            kernel_complex* exchange)
        : d_at(at), d_window(window), d_segment(segment), d_lane(threadIdx.x % lanes),
          d_piece(segment * pieces::in_segment + threadIdx.x % 32 / lanes),
          d_exchange(exchange + threadIdx.x / lanes * lanes * pitch)
    {
#pragma unroll
        for (int k = 0; k < radix; ++k)
            sincospif(static_cast<float>(-k * d_lane) / pieces::width, &d_twiddles[k].y,
                      &d_twiddles[k].x);
    }

    /// Cell i lies at the shift d_lane + 8 i of this lane's piece.
    __device__ __forceinline__ void correlate(int band, cells& sums) const
    {
        const kernel_complex* own = pieces::own(d_at, d_window, band) + d_lane;
        const kernel_complex* other = pieces::partner(d_at, d_window, band, d_piece) + d_lane;
        kernel_complex points[radix];
        kernel_complex bins[radix];
#pragma unroll
        for (int i = 0; i < radix; ++i) {
            const kernel_complex a = own[lanes * i];
            points[i] = product({a.x, -a.y}, other[lanes * i]);
        }
        register_fft::forward<radix>(points, bins);
        __syncwarp();
#pragma unroll
        for (int k = 0; k < radix; ++k)
            d_exchange[d_lane * pitch + k] = product(bins[k], d_twiddles[k]);
        __syncwarp();
#pragma unroll
        for (int half = 0; half < 2; ++half) {
#pragma unroll
            for (int lane = 0; lane < lanes; ++lane)
                points[lane] = d_exchange[lane * pitch + half * lanes + d_lane];
            register_fft::forward<lanes>(points, bins);
#pragma unroll
            for (int m = 0; m < lanes / 2; ++m)
                sums[2 * m + half] = bins[m];
        }
    }

    __device__ __forceinline__ static void add(const cells& part, cells& whole)
    {
#pragma unroll
        for (int i = 0; i < pieces::width / lanes; ++i)
            whole[i] = plus(whole[i], part[i]);
    }

    __device__ __forceinline__ void write(int index, const cells& sums) const
    {
        const cycle_grid& grid = d_at.grid;
        if (index >= grid.all_bands || !d_at.needs(index, d_segment))
            return;
        const cycle_band band = d_at.bands[index];
        float* values = d_at.statistic + (d_window * grid.all_bands + index) * grid.size;
        float total = 0;
#pragma unroll
        for (int i = 0; i < pieces::width / lanes; ++i) {
            const int shift = d_piece * pieces::width + d_lane + lanes * i;
            const float value = d_at.statistic_of(band, shift, sums[i]);
            values[shift] = value;
            total += grid.clear(shift) ? value : 0;
        }
#pragma unroll
        for (int distance = 16; distance > 0; distance /= 2)
            total += __shfl_xor_sync(~0U, total, distance);
        if (threadIdx.x % 32 == 0)
            d_at.set_scale(d_window, index, d_segment,
                           total / static_cast<float>(grid.clear_in(d_segment)));
    }

private:
    const arrays& d_at;
    int d_window, d_segment, d_lane, d_piece;
    kernel_complex* d_exchange;
    kernel_complex d_twiddles[radix];
};

/// A warp owns segment blockIdx.y for one window and the group of fine bands blockIdx.z, and keeps
/// the wider bands' sums in registers. A block's warps take neighbouring windows, and so have the
/// same work.
__global__ void __launch_bounds__(threads) correlate_segments(arrays at, int windows)
{
    __shared__ kernel_complex exchange[threads * segment_warp::pitch];
    const int window = blockIdx.x * warps + threadIdx.x / 32;
    const int segment = blockIdx.y;
    const int first_band = blockIdx.z * pieces::group;
    if (window >= windows)
        return;
    const segment_warp warp(at, window, segment, exchange);
    segment_warp::cells widest{};
#pragma unroll 1
    for (int first = first_band; first < first_band + pieces::group; first += 4) {
        segment_warp::cells wider{};
#pragma unroll 1
        for (int band = first; band < first + 4; ++band)
            if (at.needs(band, segment)) {
                segment_warp::cells fine;
                warp.correlate(band, fine);
                warp.write(band, fine);
                segment_warp::add(fine, wider);
            }
        warp.write(pieces::wider(at.grid, first), wider);
        segment_warp::add(wider, widest);
    }
    warp.write(pieces::widest(at.grid, first_band), widest);
}

struct add_terms {
    arrays at;
    int windows;
    GPUDSP_INLINE void operator()(int band, int shift) const
    {
        if (!at.needs(band, shift / cycle_grid::segment))
            return;
        const int cell = band * at.grid.size + shift;
        at.sums[cell] = ordered_sum(at.sums[cell], 0, windows, [&](int window) {
            const unsigned place = window * at.grid.all_bands * at.grid.size + cell;
            return arrays::term(at.statistic[place], at.scale[place / cycle_grid::segment]);
        });
    }
};

struct on_gpu {
    using fft = cuda_fft;
    cuda_device& gpu;

    template <class Pass>
    void each(int rows, int columns, const Pass& pass)
    {
        gpu.launch(run_pass<Pass>, {dim3(blocks_for(columns, threads), rows), threads}, pass,
                   columns);
    }

    void correlate_pieces(const arrays& at, int windows)
    {
        const dim3 blocks(blocks_for(windows, warps), at.segments(),
                          at.grid.fine_bands / pieces::group);
        gpu.launch(correlate_segments, {blocks, threads}, at, windows);
    }

    void add_windows(const arrays& at, int windows)
    {
        each(at.grid.all_bands, at.grid.size, add_terms{at, windows});
    }
};

} // namespace

std::unique_ptr<cycle_kernels> cycle_kernels::make(cuda_device& gpu, const cycle_layout& layout)
{
    const std::size_t points = std::size_t{1} * layout.grid.fine_bands * layout.grid.size;
    const std::size_t step = pieces::suit(layout.grid) ? piece_cells_a_step : strip_points_a_step;
    return std::make_unique<cycle_passes::kernels<on_gpu>>(gpu, layout, ceil_div(step, points));
}

} // namespace gr::gpudsp
