// SPDX-License-Identifier: GPL-3.0-or-later
// Frames that fit one block: a single kernel goes from samples to sums.
#include "spectrum/bin_totals.cuh"
#include "spectrum/frame_spectra.cuh"

#include "core/stored_sample.h"
#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

namespace {

constexpr int fewest_points = 64, most_points = 16384;

/// A filter bank folds so many frames at once, which share most of their samples.
constexpr int most_together = 3;

struct frame_source {
    const void* samples;
    const float* window;
    const float2* turns; ///< For untangle().
    sample_format format;
    int hop, sample_bytes, taps_per_channel;
    int together; ///< Frames in a round: 1 without a filter bank.

    __device__ const void* frame(std::size_t index) const
    {
        return static_cast<const char*>(samples) + index * hop * sample_bytes;
    }
};

/// How frames of `Size` complex points are shared out. A real frame has twice as many samples.
template <int Size, bool Real>
struct block_plan {
    using fft = block_fft<Size, (Size > 4096 ? 32 : 16)>;
    static constexpr int threads = std::max(fft::threads, 32);
    static constexpr int blocks_a_multiprocessor = std::max(8192 / fft::points / threads, 1);
    static constexpr int groups = threads / fft::threads; ///< Each has its own frames.
    static constexpr int frame_samples = Real ? 2 * Size : Size;
    /// Bin Size / 2 of a real frame is its own mirror image, and comes last.
    static constexpr int bins = fft::points + (Real ? 1 : 0);
    /// The longest frame fills half of the registers, so most of its sums are in shared memory.
    using totals = bin_totals<bins, threads, Size == most_points ? 11 : bins>;

    static constexpr std::size_t shared_bytes(const wanted_sums& wanted, int together)
    {
        return together * groups * fft::shared_bytes + totals::shared_bytes(wanted);
    }
};

template <bool Real, class Visitor>
__device__ __forceinline__ void with_samples(const frame_source& source, int frame, Visitor visit)
{
    with_stored_type(source.format, [&](auto type) {
        using Sample = decltype(type);
        if constexpr (Sample::complex != Real)
            visit(static_cast<const Sample*>(source.frame(frame)));
    });
}

/// Writes the thread's points of `count` frames that follow one another, each the sum of the
/// filter bank's stretches, `apart` points from one frame to the next. The samples slide through
/// registers, so each is read once for all frames.
template <class Fft, class Sample>
__device__ __forceinline__ void fold(const Sample* frame, const frame_source& source, int count,
                                     int thread, float2* out, int apart, unsigned& clipped)
{
    constexpr int columns = 4; // At once, which hides the loads' latency.
    constexpr int stretch = Sample::complex ? Fft::size : 2 * Fft::size;
    const int last = count + source.taps_per_channel - 2;
#pragma unroll 1
    for (int first = thread; first < Fft::size; first += columns * Fft::threads) {
        float2 recent[columns][most_together];
        float2 sums[columns][most_together] = {};
        const auto load = [&](int column, int index) {
            return point_of(frame + min(index, last) * stretch, first + column * Fft::threads,
                            index < count ? stretch : 0, clipped);
        };
#pragma unroll
        for (int c = 0; c < columns; ++c)
#pragma unroll
            for (int f = 1; f < most_together; ++f)
                recent[c][f] = load(c, f - 1);
#pragma unroll 2
        for (int tap = 0; tap < source.taps_per_channel; ++tap) {
#pragma unroll
            for (int c = 0; c < columns; ++c) {
                const float2 weights = weights_of<!Sample::complex>(source.window + tap * stretch,
                                                                    first + c * Fft::threads);
#pragma unroll
                for (int f = 0; f < most_together; ++f) {
                    recent[c][f] = f + 1 < most_together ? recent[c][f + 1] : load(c, tap + f);
                    sums[c][f].x += recent[c][f].x * weights.x;
                    sums[c][f].y += recent[c][f].y * weights.y;
                }
            }
        }
#pragma unroll
        for (int c = 0; c < columns; ++c)
#pragma unroll
            for (int f = 0; f < most_together; ++f)
                if (f < count)
                    out[f * apart + first + c * Fft::threads] = sums[c][f];
    }
}

/// The powers of the thread's bins. Those of a real frame are k, then Size - k, then Size / 2.
template <class Fft, int Bins>
__device__ __forceinline__ void powers_of(const float2 (&z)[Fft::points], const float2* turns,
                                          int thread, float2* shared, float (&powers)[Bins])
{
    constexpr int half = Fft::points / 2;
    if constexpr (Bins == Fft::points) {
#pragma unroll
        for (int i = 0; i < Bins; ++i)
            powers[i] = power(z[i]);
    } else {
        Fft::synchronize();
#pragma unroll
        for (int i = half; i < Fft::points; ++i)
            shared[thread + i * Fft::threads] = z[i];
        Fft::synchronize();
#pragma unroll
        for (int i = 0; i < half; ++i) {
            const int k = thread + i * Fft::threads;
            const mirrored_bins bins =
                untangle(z[i], k == 0 ? z[0] : shared[Fft::size - k], turns[k]);
            powers[i] = power(bins.low);
            powers[half + i] = power(bins.high);
        }
        powers[Fft::points] = power(z[half]);
    }
}

/// A group of threads owns one slice of one row: every `slices`th round of its frames. Each thread
/// keeps its points of the frame and the sums of its bins, so device memory sees each sample once.
/// The transform's arithmetic and exchanges bound it, or with a filter bank the L2 cache.
template <int Size, bool Real, class Plan = block_plan<Size, Real>>
__global__ void __launch_bounds__(Plan::threads, Plan::blocks_a_multiprocessor)
    sum_frames(frame_source source, frame_run run, int slices, wanted_sums wanted, row_sums sums)
{
    using Fft = typename Plan::fft;
    constexpr int apart = Plan::groups * Fft::shared_size;
    const int thread = static_cast<int>(threadIdx.x % Fft::threads);
    const int group = Plan::groups > 1 ? static_cast<int>(threadIdx.x / Fft::threads) : 0;
    const int piece = static_cast<int>(blockIdx.x) * Plan::groups + group;
    const int row = piece / slices;
    const int first = run.first_frame(row) + piece % slices * source.together;
    const int end = run.first_frame(row + 1);
    const int stride = slices * source.together;
    const bool folds = source.taps_per_channel > 1;

    float2* exchanges = dynamic_shared<float2>() + group * Fft::shared_size;
    typename Plan::totals totals(run, wanted, dynamic_shared<float2>() + source.together * apart);
    const Fft fft(thread);
    unsigned clipped = 0;
    // A group that has run out of frames still takes part in its warp's transforms.
    for (int round = first; Plan::groups > 1 ? __any_sync(~0U, round < end) : round < end;
         round += stride) {
        const int count = min(end - round, source.together);
        // A filter bank's stretches would push one another out of the cache.
        if (!folds && round + stride < end)
            prefetch(source.frame(round + stride), Plan::frame_samples * source.sample_bytes,
                     thread, Fft::threads);
        if (folds) {
            Fft::synchronize();
            if (count > 0)
                with_samples<Real>(source, round, [&](const auto* frame) {
                    fold<Fft>(frame, source, count, thread, exchanges, apart, clipped);
                });
        }
#pragma unroll 1
        for (int f = 0; f < source.together; ++f) {
            float2* exchange = exchanges + f * apart;
            float2 z[Fft::points] = {};
            if (folds) {
#pragma unroll
                for (int i = 0; i < Fft::points; ++i)
                    z[i] = exchange[thread + i * Fft::threads];
            } else if (Plan::groups == 1 || count > 0) {
                with_samples<Real>(source, round, [&](const auto* frame) {
#pragma unroll
                    for (int i = 0; i < Fft::points; ++i) {
                        const int point = thread + i * Fft::threads;
                        const float2 value = point_of(frame, point, source.hop, clipped);
                        const float2 weights = weights_of<Real>(source.window, point);
                        z[i] = {value.x * weights.x, value.y * weights.y};
                    }
                });
            }
            fft(z, exchange);
            float powers[Plan::bins];
            powers_of<Fft>(z, source.turns, thread, exchange, powers);
            if (f < count)
                totals.add(powers, row, round + f);
        }
    }

    if (first >= end)
        return;
    totals.store(sums, row, [&](int i) {
        constexpr int half = Fft::points / 2;
        if (!Real || i < half)
            return thread + i * Fft::threads;
        return i < Fft::points ? Size - thread - (i - half) * Fft::threads
               : thread == 0   ? Size / 2
                               : -1;
    });
    sums.count_clipped(row, clipped);
}

using summing_kernel = void (*)(frame_source, frame_run, int, wanted_sums, row_sums);

struct kernel_choice {
    summing_kernel kernel = nullptr;
    int threads = 0, groups = 0;
    std::size_t (*shared_bytes)(const wanted_sums&, int together) = nullptr;
};

template <bool Real, int Size = fewest_points>
kernel_choice kernel_for(std::size_t fft_size)
{
    using Plan = block_plan<Size, Real>;
    if (fft_size == Plan::frame_samples)
        return {sum_frames<Size, Real>, Plan::threads, Plan::groups, Plan::shared_bytes};
    if constexpr (Size < most_points)
        return kernel_for<Real, 2 * Size>(fft_size);
    else
        return {};
}

class one_pass_accumulator final : public frame_accumulator
{
public:
    one_pass_accumulator(cuda_device& gpu, const spectrum_layout& layout,
                         const kernel_choice& choice, int together)
        : d_gpu(gpu), d_choice(choice), d_wanted(layout), d_window(gpu.upload(layout.window)),
          d_turns(gpu.upload(untangling_turns(layout.fft_size / 2))),
          d_source{nullptr,
                   d_window.data(),
                   d_turns.data(),
                   layout.format,
                   static_cast<int>(layout.hop),
                   static_cast<int>(item_size(layout.format)),
                   static_cast<int>(layout.taps_per_channel()),
                   together},
          d_shared_bytes(choice.shared_bytes(d_wanted, together)),
          d_resident_blocks(gpu.prepare(choice.kernel, choice.threads, d_shared_bytes))
    {
    }

    std::size_t most_frames() const override { return 1 << 24; }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        const int slices = slices_a_row(run, d_resident_blocks * d_choice.groups);
        const std::size_t pieces = static_cast<std::size_t>(run.touched_rows()) * slices;
        d_source.samples = input.data[0];
        d_gpu.launch(d_choice.kernel,
                     {blocks_for(pieces, d_choice.groups), dim3(d_choice.threads), d_shared_bytes},
                     d_source, run, slices, d_wanted, sums);
    }

private:
    cuda_device& d_gpu;
    kernel_choice d_choice;
    wanted_sums d_wanted;
    buffer<float> d_window;
    buffer<float2> d_turns;
    frame_source d_source;
    std::size_t d_shared_bytes;
    int d_resident_blocks;
};

} // namespace

std::unique_ptr<frame_accumulator> make_one_pass_accumulator(cuda_device& gpu,
                                                             const spectrum_layout& layout)
{
    const kernel_choice choice = is_complex(layout.format) ? kernel_for<false>(layout.fft_size)
                                                           : kernel_for<true>(layout.fft_size);
    const bool folds = layout.taps_per_channel() > 1;
    if (choice.kernel == nullptr || (folds && layout.hop != layout.fft_size))
        return nullptr;
    for (int together = folds ? most_together : 1; together >= (folds ? 2 : 1); --together)
        if (choice.shared_bytes(wanted_sums(layout), together) <= gpu.shared_limit())
            return std::make_unique<one_pass_accumulator>(gpu, layout, choice, together);
    return nullptr;
}

} // namespace gr::gpudsp
