// SPDX-License-Identifier: GPL-3.0-or-later
// The whole method in one kernel, for up to 32 frames. A block owns a window, from its samples to
// its profile, and holds its channels in shared memory. Its warps take equal shares of the pairs,
// whatever the region's shape. The fp32 issue rate bounds the speed.
#include "cyclo/fam_strip_cuda.cuh"
#include "cyclo/fam_window_cuda.cuh"

#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr int most_warps = 8;

/// A warp's part of a window: `rounds` rounds of pairs, from round `skipped` of a strip onward.
struct warp_share {
    int strip, skipped, rounds;
};

struct window_shares {
    warp_share of_warp[most_warps];
};

window_shares share_out(const fam_grid& grid, int warps)
{
    const pair_split split(grid.frames);
    std::vector<int> rounds(split.tasks(grid));
    for (int line = grid.region_lines.first; line <= grid.region_lines.last; ++line) {
        int& of_strip = rounds[(line - grid.region_lines.first) / split.strip_lines()];
        const int pairs = grid.last_lower(line) - grid.first_lower(line) + 1;
        of_strip = std::max(of_strip, ceil_div(pairs, split.groups_on_line()));
    }
    const int total = std::accumulate(rounds.begin(), rounds.end(), 0);
    window_shares shares{};
    int strip = 0;
    int before_strip = 0;
    for (int warp = 0; warp < warps && total > 0; ++warp) {
        const int first = total * warp / warps;
        while (before_strip + rounds[strip] <= first)
            before_strip += rounds[strip++];
        shares.of_warp[warp] = {strip, first - before_strip, total * (warp + 1) / warps - first};
    }
    return shares;
}

template <int Frames>
struct staged_place {
    __device__ __forceinline__ float2& operator()(unsigned channel, unsigned frame) const
    {
        constexpr pair_split split(Frames);
        const unsigned leaf = split.first_leaf(channel) + frame % (Frames / 2) * split.leaf_pitch();
        return dynamic_shared<float2>()[2 * leaf + frame / (Frames / 2)];
    }
};

template <int Frames, bool Conjugate>
__global__ void __launch_bounds__(most_warps* warp_size, 2)
    correlate_staged(channeliser_arguments input, pair_arguments arguments, window_shares shares,
                     float* profiles)
{
    fam_grid grid = arguments.grid;
    grid.frames = Frames;
    grid.conjugate = Conjugate;
    float* peaks = arguments.peaks + std::size_t{blockIdx.y} * grid.peak_count();
    for (int i = grid.peak_index(grid.region_lines.first, -grid.reach()) + threadIdx.x;
         i <= grid.peak_index(grid.region_lines.last, grid.reach()); i += blockDim.x)
        peaks[i] = 0;
    const window_level level =
        window_channeliser<Frames, staged_place<Frames>>(input, grid, {}).run();
    __syncthreads();

    warp_share share{};
#pragma unroll
    for (unsigned warp = 0; warp < most_warps; ++warp)
        if (warp == threadIdx.x / warp_size)
            share = shares.of_warp[warp];
    for (; share.rounds > 0; ++share.strip, share.skipped = 0)
        share.rounds = correlate_strip<Frames, Conjugate, false, true>(
            arguments, dynamic_shared<float4>(), share.strip, share.skipped, share.rounds);
    __syncthreads();

    // Loads come in runs, ahead of the stores that the compiler may not move them past.
    constexpr int run = 4;
    profiles += std::size_t{blockIdx.y} * grid.profile_size();
    for (int first = threadIdx.x; first < grid.profile_size(); first += run * blockDim.x) {
        float powers[run];
#pragma unroll
        for (int i = 0; i < run; ++i)
            powers[i] = grid.profile_power(peaks, first + i * blockDim.x);
#pragma unroll
        for (int i = 0; i < run; ++i)
            profiles[first + i * blockDim.x] = level.magnitude(powers[i], input.coherence);
    }
}

std::size_t window_bytes(const cyclo_grid& grid)
{
    return sizeof(float2) * grid.channels * grid.frames;
}

std::vector<cfloat> channel_twiddles(int channels)
{
    std::vector<cfloat> twiddles;
    for (int k = 0; k < 16; ++k)
        for (int column = 0; column < channels / 16; ++column)
            twiddles.push_back(unit_root(k * column, channels));
    return twiddles;
}

template <int Frames>
auto staged_kernel(bool conjugate)
{
    return conjugate ? correlate_staged<Frames, true> : correlate_staged<Frames, false>;
}

class staged_fam final : public fam_kernels
{
public:
    staged_fam(cuda_device& gpu, const cyclo_plan& plan)
        : d_gpu(gpu), d_format(plan.format), d_coherence(plan.coherence),
          d_threads(std::clamp(plan.grid.channels, warp_size, most_warps * warp_size)),
          d_kernel(plan.grid.frames == 16 ? staged_kernel<16>(plan.grid.conjugate)
                                          : staged_kernel<32>(plan.grid.conjugate)),
          d_taps(gpu.upload(plan.taps)),
          d_twiddles(gpu.upload(channel_twiddles(plan.grid.channels))),
          d_peaks(gpu.allocate<float>(plan.most_windows * fam_grid(plan.grid).peak_count()))
    {
        gpu.prepare(d_kernel, d_threads, window_bytes(plan.grid));
    }

    void run(const cyclo_grid& plane, const window_run& windows, float* profiles, float*) override
    {
        const fam_grid grid(plane);
        d_gpu.launch(d_kernel,
                     {{1, windows.count}, static_cast<unsigned>(d_threads), window_bytes(grid)},
                     channeliser_arguments{windows, d_format, d_coherence, d_taps.data(),
                                           reinterpret_cast<const float2*>(d_twiddles.data())},
                     pair_arguments{grid, nullptr, nullptr, nullptr, d_peaks.data(), nullptr},
                     share_out(grid, d_threads / warp_size), profiles);
    }

private:
    cuda_device& d_gpu;
    sample_format d_format;
    bool d_coherence;
    int d_threads;
    void (*d_kernel)(channeliser_arguments, pair_arguments, window_shares, float*);
    buffer<float> d_taps;
    buffer<cfloat> d_twiddles;
    buffer<float> d_peaks;
};

} // namespace

std::unique_ptr<fam_kernels> make_staged_fam(cuda_device& gpu, const cyclo_plan& plan)
{
    constexpr std::size_t largest = 128 * 1024; // As far as window_channeliser goes.
    if (pair_split(plan.grid.frames).group_size > 1 || plan.grid.surface_size() > 0 ||
        window_bytes(plan.grid) > std::min(gpu.shared_limit(), largest))
        return nullptr;
    return std::make_unique<staged_fam>(gpu, plan);
}

} // namespace gr::gpudsp
