// SPDX-License-Identifier: GPL-3.0-or-later
// The strip analyzer on a GPU. Strips that suit a block stay in it (ssca_strips_cuda.cuh). For
// others one kernel writes the products, cuFFT transforms them, and one kernel pools the cells:
// then memory bounds the speed, at 32 bytes a cell. blockIdx.y is the window.
#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"
#include "cyclo/ssca_strips_cuda.cuh"
#include "dsp/complex.h"

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_product_bytes = 128 * mebibyte;
constexpr int longest_run = 32; ///< Of strips in a block.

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

/// The N-point DFT of the taps, with the products' scale and the inverse FFT's. It comes twice, so
/// that a channel's response is a run of it.
std::vector<cfloat> channel_response(const cyclo_plan& plan)
{
    const int size = plan.grid.stride();
    std::vector<cdouble> roots(size);
    for (int n = 0; n < size; ++n)
        roots[n] = std::polar(1.0, -2 * pi * n / size);
    const double scale = double{ssca_kernels::product_scale(plan)} / size;
    std::vector<cfloat> response(2 * roots.size());
    for (int bin = 0; bin < size; ++bin) {
        cdouble sum = 0;
        for (int n = 0; n < plan.grid.channels; ++n)
            sum += double{plan.taps[n]} * roots[bin * n & (size - 1)];
        response[bin] = response[size + bin] = cfloat(sum * scale);
    }
    return response;
}

/// A thread owns a sample.
template <class Stored>
__global__ void read_windows(strip_arguments arguments, window_run windows,
                             const window_level* levels)
{
    const ssca_grid& grid = arguments.grid;
    const int n = blockIdx.x * stage_threads + threadIdx.x;
    if (n >= grid.span())
        return;
    const Stored sample =
        static_cast<const Stored*>(windows.samples)[windows.offset(blockIdx.y) + n];
    const float gain = levels[blockIdx.y].gain();
    const float2 value = {sample.real() * gain, sample.imag() * gain};
    arguments.samples[std::size_t{blockIdx.y} * grid.span() + n] = value;
    if (arguments.spectra != nullptr && n < grid.stride())
        arguments.spectra[std::size_t{blockIdx.y} * grid.stride() + n] = value;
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
    for (int frame = threadIdx.x; frame < grid.frames; frame += warp_size) {
        float2 channels[Points];
        channelise<Points>(arguments, frame * grid.hop(), channels);
#pragma unroll
        for (int k = 0; k < Points; ++k)
            energy[k] += power(channels[k]);
    }
#pragma unroll
    for (int k = 0; k < Points; ++k) {
        energy[k] = warp_sum(energy[k]);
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
    const int place = blockIdx.x * blockDim.x + threadIdx.x;
    const int n = grid.stride() - arguments.stored + place;
    float2 channels[Points];
    channelise<Points>(arguments, n, channels);

    float2 centre =
        arguments.samples[std::size_t{blockIdx.y} * grid.span() + n + grid.channels / 2];
    centre.x *= arguments.product_scale;
    centre.y *= grid.conjugate ? arguments.product_scale : -arguments.product_scale;
    const index_range strips = grid.strips();
    float2* products =
        arguments.products + std::size_t{blockIdx.y} * strips.size() * arguments.stored;
#pragma unroll
    for (int k = 0; k < Points; ++k) {
        const int strip = blockIdx.z + gridDim.z * k;
        if (strips.holds(strip))
            products[(strip - strips.first) * arguments.stored + place] =
                times(channels[k], centre);
    }
}

/// A thread owns one alpha and walks across the strips, so a warp reads runs of each.
template <bool Plain>
__global__ void pool_cells(strip_arguments arguments)
{
    const ssca_grid& grid = arguments.grid;
    const int alpha = blockIdx.x * stage_threads + threadIdx.x;
    if (alpha >= grid.profile_size())
        return;
    const std::size_t window = blockIdx.y;
    const index_range stored = grid.strips();
    const index_range strips = grid.strips({alpha, alpha});
    const float2* cells =
        arguments.products + window * stored.size() * grid.stride() + grid.bin(alpha);
    float best = 0;
#pragma unroll 8
    for (int strip = strips.first; strip <= strips.last; ++strip) {
        const float cell = power(__ldg(cells + (strip - stored.first) * grid.stride()));
        best = fmaxf(best, Plain ? cell : arguments.finish_cell(window, strip, alpha, cell));
    }
    arguments.profiles[window * grid.profile_size() + alpha] = best;
}

struct strip_kernel {
    void (*function)(strip_arguments, int) = nullptr;
    unsigned threads = 0;
    std::size_t shared_bytes = 0;
};

/// Has no function if strips of `size` do not suit a block.
template <int Size = 1024>
strip_kernel choose_kernel(const cuda_device& gpu, int size)
{
    using fft = strip_fft<Size>;
    if (size == Size && fft::shared_bytes <= gpu.shared_limit())
        return {correlate_strips<Size>, fft::threads, fft::shared_bytes};
    if constexpr (Size < 16384)
        return choose_kernel<2 * Size>(gpu, size);
    else
        return {};
}

class ssca_on_gpu final : public ssca_kernels
{
public:
    ssca_on_gpu(cuda_device& gpu, const cyclo_plan& plan)
        : d_gpu(gpu), d_plan(plan), d_kernel(choose_kernel(gpu, plan.grid.stride())),
          d_stored(fused() ? plan.grid.channels : plan.grid.stride()),
          d_batch(std::clamp<std::size_t>(most_product_bytes / sizeof(float2) / d_stored /
                                              plan.grid.channels,
                                          1, plan.most_windows)),
          d_levels(gpu, plan), d_taps(gpu.upload(folding_taps(plan))),
          d_samples(gpu.allocate<float2>(plan.most_windows * plan.grid.span())),
          d_inverse_levels(gpu.allocate<float>(d_batch * plan.grid.channels)),
          d_products(gpu.allocate<float2>(d_inverse_levels.size() * d_stored)),
          d_fft(gpu, fft_kind::forward, plan.grid.stride(),
                fused() ? plan.most_windows : d_inverse_levels.size())
    {
        if (fused()) {
            d_resident = gpu.prepare(d_kernel.function, d_kernel.threads, d_kernel.shared_bytes);
            d_response = gpu.upload(channel_response(plan));
            d_spectra = gpu.allocate<float2>(plan.most_windows * plan.grid.stride());
        }
    }

    void run(const cyclo_grid& grid, const window_run& windows, float* profiles,
             float* surfaces) override
    {
        const strip_arguments arguments{{grid},
                                        product_scale(d_plan),
                                        d_plan.coherence,
                                        d_stored,
                                        reinterpret_cast<const float2*>(d_taps.data()),
                                        reinterpret_cast<const float2*>(d_response.data()),
                                        d_samples.data(),
                                        d_spectra.data(),
                                        d_products.data(),
                                        d_inverse_levels.data(),
                                        profiles,
                                        surfaces};
        d_levels.measure(windows);
        clear_rows(d_gpu, profiles, grid.profile_size(), windows.count);
        clear_rows(d_gpu, surfaces, grid.surface_size(), windows.count);
        if (arguments.grid.strips().size() > 0)
            correlate(arguments, windows);
        d_levels.to_magnitudes(profiles, grid.profile_size(), windows.count);
        d_levels.to_magnitudes(surfaces, grid.surface_size(), windows.count);
    }

private:
    bool fused() const { return d_kernel.function != nullptr; }

    void correlate(strip_arguments arguments, const window_run& windows)
    {
        const ssca_grid& grid = arguments.grid;
        with_stored_type(d_plan.format, [&](auto type) {
            d_gpu.launch(read_windows<decltype(type)>,
                         for_windows(grid.span(), stage_threads, windows.count), arguments, windows,
                         d_levels.data());
        });
        if (fused())
            d_fft.run(d_spectra.data(), d_spectra.data(), windows.count);
        for (std::size_t first = 0; first < windows.count; first += d_batch) {
            const auto count = static_cast<unsigned>(std::min(d_batch, windows.count - first));
            store_products(arguments, count);
            if (fused())
                correlate_in_blocks(arguments, count);
            else
                correlate_in_memory(arguments, count);
            arguments.samples += std::size_t{count} * grid.span();
            arguments.spectra += fused() ? count * grid.stride() : 0;
            arguments.profiles += std::size_t{count} * grid.profile_size();
            arguments.surfaces += std::size_t{count} * grid.surface_size();
        }
    }

    void store_products(const strip_arguments& arguments, unsigned windows)
    {
        const int points = points_of(arguments.grid.channels);
        const unsigned residues = arguments.grid.channels / points;
        if (d_plan.coherence)
            d_gpu.launch(points == 16 ? measure_channels<16> : measure_channels<32>,
                         {{1, windows, residues}, warp_size}, arguments);
        const unsigned threads = std::min(d_stored, stage_threads);
        d_gpu.launch(points == 16 ? write_products<16> : write_products<32>,
                     {{d_stored / threads, windows, residues}, threads}, arguments);
    }

    void correlate_in_blocks(const strip_arguments& arguments, unsigned windows)
    {
        // Runs are short if the GPU would otherwise idle.
        const int strips = arguments.grid.strips().size();
        const int run =
            std::clamp(strips * static_cast<int>(windows) / (8 * d_resident), 1, longest_run);
        d_gpu.launch(d_kernel.function,
                     {{blocks_for(strips, run), windows}, d_kernel.threads, d_kernel.shared_bytes},
                     arguments, run);
    }

    void correlate_in_memory(const strip_arguments& arguments, unsigned windows)
    {
        const ssca_grid& grid = arguments.grid;
        d_fft.run(d_products.data(), d_products.data(),
                  std::size_t{windows} * grid.strips().size());
        d_gpu.launch(d_plan.coherence || grid.surface_size() > 0 ? pool_cells<false>
                                                                 : pool_cells<true>,
                     for_windows(grid.profile_size(), stage_threads, windows), arguments);
    }

    cuda_device& d_gpu;
    const cyclo_plan d_plan;
    const strip_kernel d_kernel;
    const int d_stored;
    const std::size_t d_batch; ///< Windows whose products are stored at once.
    int d_resident = 0;        ///< Blocks of d_kernel that the GPU holds.
    cuda_levels d_levels;
    buffer<cfloat> d_taps, d_response;
    buffer<float2> d_samples, d_spectra;
    buffer<float> d_inverse_levels;
    buffer<float2> d_products;
    cuda_fft d_fft;
};

} // namespace

std::unique_ptr<ssca_kernels> ssca_kernels::make(cuda_device& gpu, const cyclo_plan& plan)
{
    return std::make_unique<ssca_on_gpu>(gpu, plan);
}

} // namespace gr::gpudsp
