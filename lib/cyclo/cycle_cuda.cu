// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/cycle_passes.h"

#include "core/cuda_fft.cuh"
#include "dsp/block_fft.cuh"
#include "dsp/passes.cuh"
#include "dsp/warp.cuh"

namespace gr::gpudsp {

namespace {

using cycle_passes::arrays;
using cycle_passes::pieces;

/// Eight lanes share the transform of a piece. In memory a lane's points lie in twos, so that the
/// eight read 128 bytes at once.
using piece_fft = block_fft<pieces::points>;

constexpr int threads = cycle_grid::segment;
constexpr int warps = threads / warp_size;
constexpr int pieces_in_block = threads / piece_fft::threads;
constexpr std::size_t exchange_bytes = pieces_in_block * piece_fft::shared_bytes;
constexpr std::size_t strip_points_a_step = std::size_t{1} << 22;
constexpr std::size_t piece_cells_a_step = std::size_t{1} << 25;

/// A thread owns one element of row blockIdx.y. Long windows are slower with launch_pass(), which
/// divides to find the row.
template <class Pass>
__global__ void __launch_bounds__(pass_threads) run_row_pass(Pass pass, int columns)
{
    const auto column = static_cast<int>(blockIdx.x * pass_threads + threadIdx.x);
    if (column < columns)
        pass(static_cast<int>(blockIdx.y), column);
}

__device__ __forceinline__ float2* own_exchange()
{
    return dynamic_shared<float2>() + threadIdx.x / piece_fft::threads * piece_fft::shared_size;
}

/// Eight lanes own one piece of window blockIdx.y. Memory bounds the speed.
__global__ void __launch_bounds__(threads) transform_pieces(arrays at)
{
    const int lane = threadIdx.x % piece_fft::threads;
    const int piece = blockIdx.x * pieces_in_block + threadIdx.x / piece_fft::threads;
    // With real and imaginary parts exchanged, a forward transform is an inverse one.
    float2 points[piece_fft::points];
#pragma unroll
    for (int i = 0; i < piece_fft::points; ++i) {
        const kernel_complex bin =
            pieces::cut(at, blockIdx.y, piece / 2, piece % 2 == 1, lane + piece_fft::threads * i);
        points[i] = {bin.y, bin.x};
    }
    const piece_fft fft(lane);
    fft(points, own_exchange());
    auto* out = reinterpret_cast<float4*>(pieces::own(at, blockIdx.y, 0) + piece * pieces::points);
#pragma unroll
    for (int i = 0; i < piece_fft::points; i += 2)
        out[lane + piece_fft::threads * i / 2] = {points[i].y, points[i].x, points[i + 1].y,
                                                  points[i + 1].x};
}

/// Segment blockIdx.y of some neighbouring windows, one in each warp.
class segment_block
{
public:
    static constexpr int lanes = piece_fft::threads;
    static constexpr int own_cells = pieces::width / lanes;
    using cells = kernel_complex[own_cells];

    /// The terms of two bands, so that one barrier a band is enough.
    static constexpr std::size_t shared_bytes = exchange_bytes + sizeof(float[2][warps][threads]);

    /// A warp past the last window repeats that one, and is left out of the sums.
    __device__ __forceinline__ segment_block(const arrays& at, int windows)
        : d_at(at), d_windows(std::min<int>(int{warps}, windows - blockIdx.x * warps)),
          d_window(blockIdx.x * warps + std::min<int>(threadIdx.x / warp_size, d_windows - 1)),
          d_segment(blockIdx.y), d_lane(threadIdx.x % lanes),
          d_piece(d_segment * pieces::in_segment + threadIdx.x % warp_size / lanes), d_fft(d_lane)
    {
    }

    __device__ __forceinline__ void correlate(int band, cells& sums) const
    {
        const auto* own = reinterpret_cast<const float4*>(pieces::own(d_at, d_window, band));
        const auto* other =
            reinterpret_cast<const float4*>(pieces::partner(d_at, d_window, band, d_piece));
        float2 points[piece_fft::points];
#pragma unroll
        for (int i = 0; i < piece_fft::points; i += 2) {
            const float4 a = __ldg(own + d_lane + lanes * i / 2);
            const float4 b = __ldg(other + d_lane + lanes * i / 2);
            points[i] = conjugate_times(float2{a.x, a.y}, float2{b.x, b.y});
            points[i + 1] = conjugate_times(float2{a.z, a.w}, float2{b.z, b.w});
        }
        d_fft(points, own_exchange());
#pragma unroll
        for (int i = 0; i < own_cells; ++i)
            sums[i] = {points[i].x, points[i].y};
    }

    __device__ __forceinline__ static void add(const cells& part, cells& whole)
    {
#pragma unroll
        for (int i = 0; i < own_cells; ++i)
            whole[i] = plus(whole[i], part[i]);
    }

    /// Writes the sum of the windows' terms as the statistic of one window, at a scale of 1.
    __device__ __forceinline__ void write(int index, const cells& sums)
    {
        const cycle_grid& grid = d_at.grid;
        if (index >= grid.all_bands || !d_at.needs(index, d_segment))
            return;
        const cycle_band band = d_at.bands[index];
        float values[own_cells];
        float total = 0;
#pragma unroll
        for (int i = 0; i < own_cells; ++i) {
            values[i] = d_at.statistic_of(band, shift_of(i), sums[i]);
            total += grid.clear(shift_of(i)) ? values[i] : 0;
        }
        const float scale = d_at.scale_for(
            d_window, warp_sum(total) / static_cast<float>(grid.clear_in(d_segment)));

        const int warp = threadIdx.x / warp_size;
        float* terms =
            dynamic_shared<float>() + exchange_bytes / sizeof(float) + d_half * warps * threads;
        d_half ^= 1;
#pragma unroll
        for (int i = 0; i < own_cells; ++i)
            terms[warp * threads + i * warp_size + threadIdx.x % warp_size] =
                arrays::term(values[i], scale);
        __syncthreads();
        // Warp i adds up cell i of each lane.
        float sum = 0;
#pragma unroll
        for (int window = 0; window < warps; ++window)
            sum += window < d_windows ? terms[window * threads + threadIdx.x] : 0;
        d_at.statistic[(blockIdx.x * grid.all_bands + index) * grid.size + shift_of(warp)] = sum;
        if (threadIdx.x == 0)
            d_at.scale_at(blockIdx.x, index, d_segment) = 1;
    }

private:
    __device__ __forceinline__ int shift_of(int cell) const
    {
        return d_piece * pieces::width + d_lane + lanes * cell;
    }

    const arrays& d_at;
    int d_windows, d_window, d_segment, d_lane, d_piece;
    piece_fft d_fft;
    int d_half = 0;
};

/// A block owns the group of fine bands blockIdx.z, and keeps the wider bands' sums in registers.
/// The fp32 issue rate bounds the speed.
__global__ void __launch_bounds__(threads, 2) correlate_segments(arrays at, int windows)
{
    const int first_band = blockIdx.z * pieces::group;
    segment_block block(at, windows);
    segment_block::cells widest{};
#pragma unroll 1
    for (int first = first_band; first < first_band + pieces::group; first += 4) {
        segment_block::cells wider{};
#pragma unroll 1
        for (int band = first; band < first + 4; ++band)
            if (at.needs(band, blockIdx.y)) {
                segment_block::cells fine;
                block.correlate(band, fine);
                block.write(band, fine);
                segment_block::add(fine, wider);
            }
        block.write(pieces::wider(at.grid, first), wider);
        segment_block::add(wider, widest);
    }
    block.write(pieces::widest(at.grid, first_band), widest);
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
    static constexpr int summed = warps;
    cuda_device& gpu;

    template <class Pass>
    void each(int rows, int columns, const Pass& pass)
    {
        gpu.launch(run_row_pass<Pass>,
                   {dim3(blocks_for(columns, pass_threads), rows), pass_threads}, pass, columns);
    }

    void correlate_pieces(const arrays& at, int windows)
    {
        gpu.launch(
            transform_pieces,
            {dim3(2 * at.grid.fine_bands / pieces_in_block, windows), threads, exchange_bytes}, at);
        const dim3 blocks(blocks_for(windows, warps), at.segments(),
                          at.grid.fine_bands / pieces::group);
        gpu.launch(correlate_segments, {blocks, threads, segment_block::shared_bytes}, at, windows);
    }

    void add_windows(const arrays& at, int windows)
    {
        each(at.grid.all_bands, at.grid.size, add_terms{at, windows});
    }
};

} // namespace

std::unique_ptr<cycle_kernels> cycle_kernels::make(cuda_device& gpu, const cycle_layout& layout)
{
    gpu.prepare(correlate_segments, threads, segment_block::shared_bytes);
    const std::size_t points = std::size_t{1} * layout.grid.fine_bands * layout.grid.size;
    const std::size_t step = pieces::suit(layout.grid) ? piece_cells_a_step : strip_points_a_step;
    return std::make_unique<cycle_passes::kernels<on_gpu>>(gpu, layout, ceil_div(step, points));
}

} // namespace gr::gpudsp
