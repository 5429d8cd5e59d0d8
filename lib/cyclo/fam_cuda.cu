// SPDX-License-Identifier: GPL-3.0-or-later
// The stages around the pairs. In each, blockIdx.y is the window, and memory bounds the speed.
#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"
#include "cyclo/fam_pairs_cuda.cuh"
#include "cyclo/window_level.h"

namespace gr::gpudsp {

namespace {

constexpr int threads = 256;
constexpr int samples_per_block = 16 * threads;
constexpr int values_per_block = 4 * threads;
constexpr int channels_per_block = 16;

/// A block owns a run of a window's samples, and each warp reports the largest it saw.
template <class Stored>
__global__ void measure_levels(fam_grid grid, const Stored* samples, window_level* levels)
{
    samples += std::size_t{blockIdx.y} * grid.stride();
    const int first = blockIdx.x * samples_per_block;
    const int end = min(first + samples_per_block, grid.span());
    std::uint32_t largest = 0;
#pragma unroll 4
    for (int n = first + threadIdx.x; n < end; n += threads) {
        const Stored sample = samples[n];
        largest = max(largest, max(window_level::magnitude_bits(sample.real()),
                                   window_level::magnitude_bits(sample.imag())));
    }
    for (int other = 16; other > 0; other /= 2)
        largest = max(largest, __shfl_xor_sync(0xffffffffU, largest, other));
    if (threadIdx.x % 32 == 0)
        atomicMax(&levels[blockIdx.y].bits, largest);
}

/// A thread owns a sample, which has the same place in each of the four frames that hold it.
template <class Stored>
__global__ void cut_frames(fam_grid grid, const Stored* samples, const window_level* levels,
                           const float* taps, float2* frames)
{
    const int n = blockIdx.x * threads + threadIdx.x;
    if (n >= grid.span())
        return;
    const Stored sample = samples[std::size_t{blockIdx.y} * grid.stride() + n];
    const float gain = levels[blockIdx.y].gain();
    frames += std::size_t{blockIdx.y} * grid.channels * grid.frames + (n & (grid.channels - 1));
    const int latest = n / grid.hop();
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
        const int frame = latest - quarter;
        const float tap = __ldg(taps + n - frame * grid.hop());
        if (frame >= 0 && frame < grid.frames)
            frames[frame * grid.channels] = {sample.real() * gain * tap,
                                             sample.imag() * gain * tap};
    }
}

/// A block owns 16 channels, and a thread every 16th frame of one of them.
__global__ void bring_to_unit_energy(fam_grid grid, float2* spectra)
{
    constexpr int rows = threads / channels_per_block;
    __shared__ float parts[rows][channels_per_block];
    const int column = threadIdx.x % channels_per_block;
    const int row = threadIdx.x / channels_per_block;
    spectra += std::size_t{blockIdx.y} * grid.channels * grid.frames +
               blockIdx.x * channels_per_block + column;
    float energy = 0;
    for (int frame = row; frame < grid.frames; frame += rows) {
        const float2 value = spectra[frame * grid.channels];
        energy += value.x * value.x + value.y * value.y;
    }
    parts[row][column] = energy;
    __syncthreads();
    energy = 0;
    for (int part = 0; part < rows; ++part)
        energy += parts[part][column];
    const float gain = unit_energy_gain(energy);
    for (int frame = row; frame < grid.frames; frame += rows) {
        float2& value = spectra[frame * grid.channels];
        value = {value.x * gain, value.y * gain};
    }
}

/// A block owns a run of the profile's values.
__global__ void write_profiles(fam_grid grid, const float* __restrict__ peaks,
                               const window_level* levels, bool coherence,
                               float* __restrict__ profiles)
{
    peaks += std::size_t{blockIdx.y} * grid.peak_count();
    profiles += std::size_t{blockIdx.y} * grid.profile_size();
    const window_level level = levels[blockIdx.y];
#pragma unroll
    for (int offset = 0; offset < values_per_block; offset += threads) {
        const int i = blockIdx.x * values_per_block + offset + threadIdx.x;
        if (i < grid.profile_size())
            profiles[i] = level.magnitude(grid.profile_power(peaks, i), coherence);
    }
}

/// A thread owns a bin of the surface.
__global__ void finish_surfaces(fam_grid grid, const window_level* levels, bool coherence,
                                float* surfaces)
{
    surfaces += std::size_t{blockIdx.y} * grid.surface_size();
    const int i = blockIdx.x * threads + threadIdx.x;
    if (i < grid.surface_size())
        surfaces[i] = levels[blockIdx.y].magnitude(surfaces[i], coherence);
}

class fam_on_gpu final : public fam_kernels
{
public:
    fam_on_gpu(cuda_device& gpu, const fam_plan& plan)
        : d_gpu(gpu), d_grid(plan.grid), d_format(plan.format), d_coherence(plan.coherence),
          d_taps(gpu.upload(plan.taps)), d_levels(gpu.allocate<window_level>(plan.most_windows)),
          d_spectra(gpu.allocate<float2>(plan.most_windows * d_grid.frames * d_grid.channels)),
          d_peaks(gpu.allocate<float>(plan.most_windows * d_grid.peak_count())),
          d_fft(gpu, fft_kind::forward, d_grid.channels, plan.most_windows * d_grid.frames),
          d_pairs(gpu, plan)
    {
    }

    void run(const void* samples, std::size_t windows, float* profiles, float* surfaces) override
    {
        channelise(samples, windows);
        const std::size_t bins = d_grid.surface_size();
        if (bins > 0)
            d_gpu.zero(surfaces, windows * bins * sizeof(float), lane::compute);
        d_pairs.run(d_spectra.data(), static_cast<unsigned>(windows), d_peaks.data(), surfaces);
        d_gpu.launch(write_profiles, shape(d_grid.profile_size(), values_per_block, windows),
                     d_grid, d_peaks.data(), d_levels.data(), d_coherence, profiles);
        if (bins > 0)
            d_gpu.launch(finish_surfaces, shape(bins, threads, windows), d_grid, d_levels.data(),
                         d_coherence, surfaces);
    }

private:
    static launch_shape shape(std::size_t items, int per_block, std::size_t windows)
    {
        return {{blocks_for(items, per_block), static_cast<unsigned>(windows)}, threads};
    }

    void channelise(const void* samples, std::size_t windows)
    {
        d_gpu.zero(d_levels.data(), windows * sizeof(window_level), lane::compute);
        with_stored_type(d_format, [&](auto type) {
            using stored = decltype(type);
            const auto* typed = static_cast<const stored*>(samples);
            d_gpu.launch(measure_levels<stored>, shape(d_grid.span(), samples_per_block, windows),
                         d_grid, typed, d_levels.data());
            d_gpu.launch(cut_frames<stored>, shape(d_grid.span(), threads, windows), d_grid, typed,
                         d_levels.data(), d_taps.data(), d_spectra.data());
        });
        d_fft.run(d_spectra.data(), d_spectra.data(), windows * d_grid.frames);
        if (d_coherence)
            d_gpu.launch(bring_to_unit_energy, shape(d_grid.channels, channels_per_block, windows),
                         d_grid, d_spectra.data());
    }

    cuda_device& d_gpu;
    const fam_grid d_grid;
    const sample_format d_format;
    const bool d_coherence;
    buffer<float> d_taps;
    buffer<window_level> d_levels;
    buffer<float2> d_spectra;
    buffer<float> d_peaks;
    cuda_fft d_fft;
    cuda_pair_stage d_pairs;
};

} // namespace

std::unique_ptr<fam_kernels> fam_kernels::make(cuda_device& gpu, const fam_plan& plan)
{
    return std::make_unique<fam_on_gpu>(gpu, plan);
}

} // namespace gr::gpudsp
