// SPDX-License-Identifier: GPL-3.0-or-later
// The stages around the pairs. In each, blockIdx.y is the window, and memory bounds the speed.
#include "core/complex_math.cuh"
#include "core/cuda_fft.cuh"
#include "core/stored_sample.h"
#include "cyclo/fam_pairs_cuda.cuh"

namespace gr::gpudsp {

namespace {

constexpr int threads = stage_threads;
constexpr int values_per_block = 4 * threads;
constexpr int channels_per_block = 16;

/// A thread owns a sample, which has the same place in each of the four frames that hold it.
template <class Stored>
__global__ void cut_frames(fam_grid grid, window_run windows, const window_level* levels,
                           const float* taps, float2* frames)
{
    const int n = blockIdx.x * threads + threadIdx.x;
    if (n >= grid.span())
        return;
    const Stored sample =
        static_cast<const Stored*>(windows.samples)[windows.offset(blockIdx.y) + n];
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
    for (int frame = row; frame < grid.frames; frame += rows)
        energy += power(spectra[frame * grid.channels]);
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

class fam_on_gpu final : public fam_kernels
{
public:
    fam_on_gpu(cuda_device& gpu, const cyclo_plan& plan)
        : d_gpu(gpu), d_grid(plan.grid), d_format(plan.format), d_coherence(plan.coherence),
          d_taps(gpu.upload(plan.taps)), d_levels(gpu, plan),
          d_spectra(gpu.allocate<float2>(plan.most_windows * d_grid.frames * d_grid.channels)),
          d_peaks(gpu.allocate<float>(plan.most_windows * d_grid.peak_count())),
          d_fft(gpu, fft_kind::forward, d_grid.channels, plan.most_windows * d_grid.frames),
          d_pairs(gpu, plan)
    {
    }

    void run(const cyclo_grid& plane, const window_run& windows, float* profiles,
             float* surfaces) override
    {
        const fam_grid grid(plane);
        channelise(windows);
        clear_rows(d_gpu, surfaces, grid.surface_size(), windows.count);
        d_pairs.run(grid, d_spectra.data(), windows.count, d_peaks.data(), surfaces);
        d_gpu.launch(write_profiles,
                     for_windows(grid.profile_size(), values_per_block, windows.count), grid,
                     d_peaks.data(), d_levels.data(), d_coherence, profiles);
        d_levels.to_magnitudes(surfaces, grid.surface_size(), windows.count);
    }

private:
    void channelise(const window_run& windows)
    {
        d_levels.measure(windows);
        with_stored_type(d_format, [&](auto type) {
            d_gpu.launch(cut_frames<decltype(type)>,
                         for_windows(d_grid.span(), threads, windows.count), d_grid, windows,
                         d_levels.data(), d_taps.data(), d_spectra.data());
        });
        d_fft.run(d_spectra.data(), d_spectra.data(), std::size_t{windows.count} * d_grid.frames);
        if (d_coherence)
            d_gpu.launch(bring_to_unit_energy,
                         for_windows(d_grid.channels, channels_per_block, windows.count), d_grid,
                         d_spectra.data());
    }

    cuda_device& d_gpu;
    const fam_grid d_grid;
    const sample_format d_format;
    const bool d_coherence;
    buffer<float> d_taps;
    cuda_levels d_levels;
    buffer<float2> d_spectra;
    buffer<float> d_peaks;
    cuda_fft d_fft;
    cuda_pair_stage d_pairs;
};

} // namespace

std::unique_ptr<fam_kernels> fam_kernels::make(cuda_device& gpu, const cyclo_plan& plan)
{
    if (auto staged = make_staged_fam(gpu, plan))
        return staged;
    return std::make_unique<fam_on_gpu>(gpu, plan);
}

} // namespace gr::gpudsp
