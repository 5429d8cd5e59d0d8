// SPDX-License-Identifier: GPL-3.0-or-later
// A long frame is a matrix of Lines x 4096 samples. One kernel windows and transforms its columns,
// and a second transforms its lines and sums their power. Line r then holds bins r + Lines * c.
// Of a real frame, the lines beyond the middle one mirror those before it, and are left out.
#include "spectrum/bin_totals.cuh"

#include "core/stored_sample.h"
#include "dsp/block_fft.cuh"

namespace gr::gpudsp {

namespace {

using line_fft = block_fft<4096>;
using line_totals = bin_totals<line_fft::points, line_fft::threads>;
constexpr int columns = line_fft::size;
constexpr int most_lines = 512;
constexpr int column_threads = 256;

/// A block of the first kernel does so many frames with the same taps and twiddles.
constexpr int frames_a_block = 4;

struct matrix_shape {
    sample_format format;
    int hop, taps_per_channel;
    int lines, kept_lines;
};

template <int Lines>
struct column_plan {
    using fft = block_fft<Lines, (Lines > 256 ? 32 : std::min(Lines, 16)), false>;
    /// Neighbouring columns in a block: at least a cache line of the result.
    static constexpr int width = column_threads / fft::threads;
    /// Odd, which puts neighbouring columns in different banks.
    static constexpr int apart = fft::threads > 1 ? fft::shared_size | 1 : 0;
    static constexpr std::size_t shared_bytes = width * apart * sizeof(float2);
};

/// Block (columns, frames) transforms neighbouring columns, with neighbouring threads in
/// neighbouring columns. Device memory bounds it.
template <int Lines, class Plan = column_plan<Lines>>
__global__ void __launch_bounds__(column_threads, 2)
    transform_columns(const void* __restrict__ samples, const float* __restrict__ window,
                      matrix_shape shape, frame_run run, row_sums sums, float2* __restrict__ out)
{
    using Fft = typename Plan::fft;
    constexpr int size = Lines * columns;
    const unsigned place = threadIdx.x % Plan::width;
    const int line = static_cast<int>(threadIdx.x / Plan::width);
    const int column = static_cast<int>(blockIdx.x * Plan::width + place);
    const int first = static_cast<int>(blockIdx.y) * frames_a_block;
    const Fft fft(line);
    const float2 turn = root_of_unity(line * column, size);
    const twiddles further(Fft::threads * column, size);
    clip_tally tally(sums, run, first);

#pragma unroll 1
    for (int frame = first; frame < min(first + frames_a_block, run.frames); ++frame) {
        float2 z[Fft::points] = {};
        unsigned clipped = 0;
        with_stored_type(shape.format, [&](auto type) {
            const auto* own = static_cast<const decltype(type)*>(samples) +
                              static_cast<std::size_t>(frame) * shape.hop;
#pragma unroll 1
            for (int tap = 0; tap < shape.taps_per_channel; ++tap) {
                const int start = tap * size + line * columns + column;
#pragma unroll
                for (int i = 0; i < Fft::points; ++i) {
                    constexpr int step = Fft::threads * columns;
                    const auto sample = (own + start)[i * step];
                    const float weight = (window + start)[i * step];
                    clipped += sample.clipped() && i * step < shape.hop - start;
                    z[i] = {z[i].x + sample.real() * weight, z[i].y + sample.imag() * weight};
                }
            }
        });
        tally.add(frame, clipped);
        fft(z, dynamic_shared<float2>() + place * Plan::apart);
        further.apply(z);
        float2* kept = out + (static_cast<std::size_t>(frame) * shape.kept_lines + line) * columns;
#pragma unroll
        for (int i = 0; i < Fft::points; ++i)
            if (line + i * Fft::threads < shape.kept_lines)
                kept[i * Fft::threads * columns + column] =
                    Fft::threads > 1 ? times(z[i], turn) : z[i];
    }
    tally.finish();
}

/// A block owns one line over one slice of one row's frames. Device memory bounds it.
__global__ void __launch_bounds__(line_fft::threads, 2)
    sum_lines(const float2* __restrict__ matrices, matrix_shape shape, frame_run run, int slices,
              wanted_sums wanted, row_sums sums)
{
    const int thread = static_cast<int>(threadIdx.x);
    const int line = static_cast<int>(blockIdx.x % shape.kept_lines);
    const int piece = static_cast<int>(blockIdx.x / shape.kept_lines);
    const int row = piece / slices;
    const int first = run.first_frame(row);
    // Last written, first read: those frames are still in the L2 cache.
    const int last = run.first_frame(row + 1) - 1 - piece % slices;
    if (last < first)
        return;

    const auto line_of = [&](int frame) {
        return matrices + (static_cast<std::size_t>(frame) * shape.kept_lines + line) * columns;
    };
    const line_fft fft;
    line_totals totals(run, wanted, dynamic_shared<float2>() + line_fft::shared_size);
    for (int frame = last; frame >= first; frame -= slices) {
        if (frame - slices >= first)
            prefetch(line_of(frame - slices), columns * sizeof(float2), thread, line_fft::threads);
        float2 z[line_fft::points];
#pragma unroll
        for (int i = 0; i < line_fft::points; ++i)
            z[i] = line_of(frame)[thread + i * line_fft::threads];
        fft(z);
        float powers[line_fft::points];
#pragma unroll
        for (int i = 0; i < line_fft::points; ++i)
            powers[i] = power(z[i]);
        totals.add(powers, row, frame);
    }
    totals.store(sums, row, [&](int i) {
        const int bin = line + shape.lines * (thread + i * line_fft::threads);
        if (bin < sums.bins)
            return bin;
        const bool own_mirror = line == 0 || 2 * line == shape.lines;
        return own_mirror ? -1 : shape.lines * columns - bin;
    });
}

struct kernel_choice {
    void (*kernel)(const void*, const float*, matrix_shape, frame_run, row_sums, float2*) = nullptr;
    unsigned width = 0;
    std::size_t shared_bytes = 0;
};

template <int Lines = 2>
kernel_choice kernel_for(std::size_t fft_size)
{
    using Plan = column_plan<Lines>;
    if (fft_size == std::size_t{Lines} * columns)
        return {transform_columns<Lines>, Plan::width, Plan::shared_bytes};
    if constexpr (Lines < most_lines)
        return kernel_for<2 * Lines>(fft_size);
    else
        return {};
}

std::size_t line_bytes(const spectrum_layout& layout)
{
    return line_fft::shared_bytes + line_totals::shared_bytes(wanted_sums(layout));
}

matrix_shape shape_of(const spectrum_layout& layout)
{
    const auto lines = static_cast<int>(layout.fft_size / columns);
    return {layout.format, static_cast<int>(layout.hop),
            static_cast<int>(layout.taps_per_channel()), lines,
            is_complex(layout.format) ? lines : lines / 2 + 1};
}

class two_pass_accumulator final : public frame_accumulator
{
public:
    two_pass_accumulator(cuda_device& gpu, const spectrum_layout& layout,
                         const kernel_choice& choice)
        : d_gpu(gpu), d_choice(choice), d_shape(shape_of(layout)), d_wanted(layout),
          d_line_bytes(line_bytes(layout)),
          d_resident_blocks(gpu.prepare(sum_lines, line_fft::threads, d_line_bytes)),
          d_most_frames(
              frames_a_step(gpu, std::size_t{columns} * d_shape.kept_lines, 256 * mebibyte)),
          d_window(gpu.upload(layout.window)),
          d_matrices(gpu.allocate<float2>(d_most_frames * d_shape.kept_lines * columns))
    {
        gpu.prepare(choice.kernel, column_threads, choice.shared_bytes);
    }

    std::size_t most_frames() const override { return d_most_frames; }

    void add(const step_input& input, const frame_run& run, const row_sums& sums) override
    {
        d_gpu.launch(d_choice.kernel,
                     {{columns / d_choice.width, blocks_for(run.frames, frames_a_block)},
                      column_threads,
                      d_choice.shared_bytes},
                     input.data[0], d_window.data(), d_shape, run, sums, d_matrices.data());
        const int slices = slices_a_row(run, d_resident_blocks / d_shape.kept_lines);
        d_gpu.launch(sum_lines,
                     {dim3(run.touched_rows() * slices * d_shape.kept_lines), line_fft::threads,
                      d_line_bytes},
                     d_matrices.data(), d_shape, run, slices, d_wanted, sums);
    }

private:
    cuda_device& d_gpu;
    kernel_choice d_choice;
    matrix_shape d_shape;
    wanted_sums d_wanted;
    std::size_t d_line_bytes;
    int d_resident_blocks;
    std::size_t d_most_frames;
    buffer<float> d_window;
    buffer<float2> d_matrices;
};

} // namespace

std::unique_ptr<frame_accumulator> make_two_pass_accumulator(cuda_device& gpu,
                                                             const spectrum_layout& layout)
{
    const kernel_choice choice = kernel_for(layout.fft_size);
    if (choice.kernel == nullptr || std::max(choice.shared_bytes + clip_tally::shared_bytes,
                                             line_bytes(layout)) > gpu.shared_limit())
        return nullptr;
    return std::make_unique<two_pass_accumulator>(gpu, layout, choice);
}

} // namespace gr::gpudsp
