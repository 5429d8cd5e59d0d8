// SPDX-License-Identifier: GPL-3.0-or-later
// The strip analyzer on a GPU: one kernel writes the strips' products, cuFFT transforms them, and
// one kernel pools the cells. Memory bounds the speed, at 32 bytes a cell. blockIdx.y is the
// window.
#include "core/complex_math.cuh"
#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"
#include "cyclo/cuda_stages.cuh"
#include "cyclo/ssca_grid.h"
#include "dsp/register_fft.h"

namespace gr::gpudsp {

namespace {

/// The channels that one thread computes. They are those with one residue modulo `channels` /
/// points, for which a frame folds into that many points.
int points_of(int channels) { return std::min(channels, 32); }

/// [residue][sample of the frame]: the taps, shifted in frequency by the residue.
std::vector<cfloat> folding_taps(const cyclo_plan& plan)
{
    const int channels = plan.grid.channels;
    std::vector<cfloat> taps;
    for (int residue = 0; residue < channels / points_of(channels); ++residue)
        for (int n = 0; n < channels; ++n)
            taps.push_back(plan.taps[n] * unit_root(residue * n, channels));
    return taps;
}

struct strip_arguments {
    ssca_grid grid;
    const float2* samples; ///< [window][span], at unit level.
    const float2* taps;
    float2* strips;        ///< [window][strip of the region][N]
    float* inverse_levels; ///< [window][channel]
    float product_scale;
};

/// A thread owns a sample.
template <class Stored>
__global__ void read_windows(window_run windows, int span, const window_level* levels, float2* out)
{
    const int n = blockIdx.x * stage_threads + threadIdx.x;
    if (n >= span)
        return;
    const Stored sample =
        static_cast<const Stored*>(windows.samples)[windows.offset(blockIdx.y) + n];
    const float gain = levels[blockIdx.y].gain();
    out[std::size_t{blockIdx.y} * span + n] = {sample.real() * gain, sample.imag() * gain};
}

/// The channels blockIdx.z + gridDim.z * k of the frame that begins at `first`.
template <int Points>
__device__ __forceinline__ void channelise(const strip_arguments& arguments, int first, float2* out)
{
    const ssca_grid& grid = arguments.grid;
    const float2* frame = arguments.samples + std::size_t{blockIdx.y} * grid.span() + first;
    const float2* taps = arguments.taps + blockIdx.z * grid.channels;
    float2 folded[Points] = {};
    for (int fold = 0; fold < grid.channels; fold += Points) {
#pragma unroll
        for (int i = 0; i < Points; ++i) {
            const float2 x = __ldg(frame + fold + i);
            const float2 tap = __ldg(taps + fold + i);
            folded[i] = {folded[i].x + x.x * tap.x - x.y * tap.y,
                         folded[i].y + x.x * tap.y + x.y * tap.x};
        }
    }
    register_fft::forward<Points>(folded, out);
}

/// A warp owns the channels of one residue, and a thread every 32nd frame of them.
template <int Points>
__global__ void measure_channels(strip_arguments arguments)
{
    const ssca_grid& grid = arguments.grid;
    float energy[Points] = {};
    for (int frame = threadIdx.x; frame < grid.frames; frame += 32) {
        float2 channels[Points];
        channelise<Points>(arguments, frame * grid.hop(), channels);
#pragma unroll
        for (int k = 0; k < Points; ++k)
            energy[k] += power(channels[k]);
    }
#pragma unroll
    for (int k = 0; k < Points; ++k) {
        for (int other = 16; other > 0; other /= 2)
            energy[k] += __shfl_xor_sync(0xffffffffU, energy[k], other);
        if (threadIdx.x == 0)
            arguments.inverse_levels[blockIdx.y * grid.channels + blockIdx.z + gridDim.z * k] =
                inverse_level(energy[k]);
    }
}

/// A thread owns one sample of the strips of one residue, so a warp writes runs of each.
template <int Points>
__global__ void __launch_bounds__(stage_threads, 2) write_products(strip_arguments arguments)
{
    const ssca_grid& grid = arguments.grid;
    const int n = blockIdx.x * stage_threads + threadIdx.x;
    if (n >= grid.stride())
        return;
    float2 channels[Points];
    channelise<Points>(arguments, n, channels);

    float2 centre =
        arguments.samples[std::size_t{blockIdx.y} * grid.span() + n + grid.channels / 2];
    centre.x *= arguments.product_scale;
    centre.y *= grid.conjugate ? arguments.product_scale : -arguments.product_scale;
    const index_range strips = grid.strips();
    float2* products = arguments.strips + std::size_t{blockIdx.y} * strips.size() * grid.stride();
#pragma unroll
    for (int k = 0; k < Points; ++k) {
        const int strip = blockIdx.z + gridDim.z * k;
        if (strips.holds(strip))
            products[(strip - strips.first) * grid.stride() + n] = times(channels[k], centre);
    }
}

/// A thread owns one alpha and walks across the strips, so a warp reads runs of each.
template <bool Coherence, bool Surface>
__global__ void pool_cells(strip_arguments arguments, const window_level* levels, float* profiles,
                           float* surfaces)
{
    const ssca_grid& grid = arguments.grid;
    const int alpha = blockIdx.x * stage_threads + threadIdx.x;
    if (alpha >= grid.profile_size())
        return;
    const std::size_t window = blockIdx.y;
    const index_range stored = grid.strips();
    const index_range strips = grid.strips({alpha, alpha});
    const float2* cells =
        arguments.strips + window * stored.size() * grid.stride() + grid.bin(alpha);
    float best = 0;
#pragma unroll 8
    for (int strip = strips.first; strip <= strips.last; ++strip) {
        float cell = power(__ldg(cells + (strip - stored.first) * grid.stride()));
        if constexpr (Coherence)
            cell = grid.coherent(cell, strip, alpha,
                                 arguments.inverse_levels + window * grid.channels);
        if constexpr (Surface)
            raise_shared(
                surfaces + window * grid.surface_size() + grid.surface_bin_of(strip, alpha), cell);
        best = fmaxf(best, cell);
    }
    profiles[window * grid.profile_size() + alpha] = levels[window].magnitude(best, Coherence);
}

class ssca_on_gpu final : public ssca_kernels
{
public:
    ssca_on_gpu(cuda_device& gpu, const cyclo_plan& plan)
        : d_gpu(gpu), d_plan(plan), d_levels(gpu, plan), d_taps(gpu.upload(folding_taps(plan))),
          d_samples(gpu.allocate<float2>(plan.most_windows * plan.grid.span())),
          d_inverse_levels(gpu.allocate<float>(plan.most_windows * plan.grid.channels)),
          d_strips(gpu.allocate<float2>(d_inverse_levels.size() * plan.grid.stride())),
          d_fft(gpu, fft_kind::forward, plan.grid.stride(), d_inverse_levels.size())
    {
    }

    void run(const cyclo_grid& grid, const window_run& windows, float* profiles,
             float* surfaces) override
    {
        const strip_arguments arguments{{grid},
                                        d_samples.data(),
                                        reinterpret_cast<const float2*>(d_taps.data()),
                                        d_strips.data(),
                                        d_inverse_levels.data(),
                                        product_scale(d_plan)};
        d_levels.measure(windows);
        if (arguments.grid.strips().size() > 0)
            transform_strips(arguments, windows);

        const std::size_t bins = grid.surface_size();
        if (bins > 0)
            d_gpu.zero(surfaces, windows.count * bins * sizeof(float), stream_id::compute);
        const auto pool = d_plan.coherence
                              ? (bins > 0 ? pool_cells<true, true> : pool_cells<true, false>)
                              : (bins > 0 ? pool_cells<false, true> : pool_cells<false, false>);
        d_gpu.launch(pool, for_windows(grid.profile_size(), stage_threads, windows.count),
                     arguments, d_levels.data(), profiles, surfaces);
        d_levels.to_magnitudes(surfaces, grid.surface_size(), windows.count);
    }

private:
    void transform_strips(const strip_arguments& arguments, const window_run& windows)
    {
        const ssca_grid& grid = arguments.grid;
        with_stored_type(d_plan.format, [&](auto type) {
            d_gpu.launch(read_windows<decltype(type)>,
                         for_windows(grid.span(), stage_threads, windows.count), windows,
                         grid.span(), d_levels.data(), d_samples.data());
        });
        const int points = points_of(grid.channels);
        const unsigned residues = grid.channels / points;
        if (d_plan.coherence)
            d_gpu.launch(points == 16 ? measure_channels<16> : measure_channels<32>,
                         {{1, windows.count, residues}, 32}, arguments);
        launch_shape shape = for_windows(grid.stride(), stage_threads, windows.count);
        shape.grid.z = residues;
        d_gpu.launch(points == 16 ? write_products<16> : write_products<32>, shape, arguments);
        d_fft.run(d_strips.data(), d_strips.data(),
                  std::size_t{windows.count} * grid.strips().size());
    }

    cuda_device& d_gpu;
    const cyclo_plan d_plan;
    cuda_levels d_levels;
    buffer<cfloat> d_taps;
    buffer<float2> d_samples;
    buffer<float> d_inverse_levels;
    buffer<float2> d_strips;
    cuda_fft d_fft;
};

} // namespace

std::unique_ptr<ssca_kernels> ssca_kernels::make(cuda_device& gpu, const cyclo_plan& plan)
{
    return std::make_unique<ssca_on_gpu>(gpu, plan);
}

} // namespace gr::gpudsp
