// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/spectrum_kernels.h"

#include "spectrum/frame_loops.h"
#include "spectrum/frame_transform.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

using frame_loops::stripe;

/// The workers share out a step's frames to transform them, and then its bins to multiply them. So
/// the sums, which are large, exist once.
class cpu_correlator final : public spectrum_kernels
{
public:
    cpu_correlator(cpu_device& cpu, const spectrum_layout& layout)
        : d_layout(layout), d_pool(cpu.pool()), d_transform(cpu, layout),
          // An odd number of stripes keeps the frames from sharing the cache's sets.
          d_pitch((ceil_div(layout.fft_bins(), stripe::width) | 1) * stripe::width),
          d_most_frames(frames_a_step()), d_clipped(d_most_frames * layout.inputs),
          d_gains(d_most_frames),
          d_spectra(cpu.allocate<cfloat>(d_clipped.size() * d_pitch + stripe::width)),
          d_sums(layout.planes() * layout.fft_bins())
    {
        std::fill_n(d_spectra.data(), d_spectra.size(), 0);
        for (std::size_t i = 0; i < d_pool.size(); ++i)
            d_workers.push_back({cpu.allocate<float>(d_transform.scratch_size()),
                                 cpu.allocate<double>(layout.inputs * stripe::scratch_an_input)});
    }

    std::size_t most_frames() const override { return d_most_frames; }

    void average(const step_input& input, const pair_finisher& finisher) override
    {
        const frame_run& run = finisher.run;
        transform(input, run.frames);
        for (int row = 0; row < run.touched_rows(); ++row) {
            const int end = run.first_frame(row + 1);
            for (int frame = run.first_frame(row); frame < end; ++frame) {
                d_gains[frame] = std::sqrt(double{run.weight(row, frame)});
                const auto* counts = &d_clipped[frame * d_layout.inputs];
                d_open_clipped = std::accumulate(counts, counts + d_layout.inputs, d_open_clipped);
            }
            if (row < finisher.rows)
                finisher.write_clipped(row, std::exchange(d_open_clipped, 0));
        }
        d_pool.for_each(ceil_div(d_layout.fft_bins(), stripe::width),
                        [&](std::size_t index, std::size_t who) {
                            multiply(index * stripe::width, finisher, d_workers[who]);
                        });
        d_row_open = run.touched_rows() > finisher.rows;
    }

    void clear() override
    {
        if (std::exchange(d_row_open, false))
            std::fill(d_sums.begin(), d_sums.end(), 0);
        d_open_clipped = 0;
    }

private:
    struct worker {
        buffer<float> frame;
        buffer<double> split;
    };

    /// About what the caches hold, but enough that the sums are seldom read and no worker is idle.
    std::size_t frames_a_step() const
    {
        const std::size_t bytes = d_layout.inputs * d_pitch * sizeof(cfloat);
        return std::max(
            {d_pool.size() * mebibyte / bytes,
             std::min({stripe::most_frames, 2 * d_layout.inputs, 256 * mebibyte / bytes}),
             ceil_div(d_pool.size(), d_layout.inputs)});
    }

    void transform(const step_input& input, int frames)
    {
        const std::size_t stride = d_layout.hop * item_size(d_layout.format);
        const std::size_t lines = frames * d_layout.inputs;
        const std::size_t lines_a_task = ceil_div<std::size_t>(16384, d_layout.fft_size);
        d_pool.for_each(ceil_div(lines, lines_a_task), [&](std::size_t task, std::size_t who) {
            const std::size_t end = std::min(lines, (task + 1) * lines_a_task);
            for (std::size_t line = task * lines_a_task; line < end; ++line) {
                const auto* stored = static_cast<const char*>(input.data[line % d_layout.inputs]);
                d_clipped[line] =
                    d_transform(stored + line / d_layout.inputs * stride,
                                d_workers[who].frame.data(), d_spectra.data() + line * d_pitch);
            }
        });
    }

    /// Takes the stripe that begins at `first_bin` through all of the run's rows.
    void multiply(std::size_t first_bin, const pair_finisher& finisher, const worker& own)
    {
        const frame_run& run = finisher.run;
        const std::size_t bins = std::min(stripe::width, d_layout.fft_bins() - first_bin);
        const pair_sums sums{&d_sums[first_bin], finisher.inputs, finisher.fft_bins};
        for (int row = 0; row < run.touched_rows(); ++row) {
            const std::size_t end = run.first_frame(row + 1);
            for (std::size_t frame = run.first_frame(row); frame < end;
                 frame += stripe::most_frames)
                frame_loops::add_products(
                    {d_spectra.data() + frame * d_layout.inputs * d_pitch + first_bin, d_pitch,
                     std::min(stripe::most_frames, end - frame), bins, &d_gains[frame]},
                    own.split.data(), sums);
            if (row == finisher.rows)
                break;
            for (int part = 0; part < finisher.parts(); ++part)
                for (std::size_t i = first_bin; i < first_bin + bins; ++i)
                    if (const int bin = finisher.scale.result_bin(static_cast<int>(i));
                        bin < finisher.bins)
                        finisher.write_part(d_sums.data(), row, part, bin);
            for (int plane = 0; plane < d_layout.planes(); ++plane)
                std::fill_n(sums.in(plane), bins, 0);
        }
    }

    const spectrum_layout& d_layout;
    thread_pool& d_pool;
    frame_transform d_transform;
    std::size_t d_pitch, d_most_frames;
    std::vector<std::uint64_t> d_clipped; ///< [frame][input]
    std::vector<double> d_gains;
    buffer<cfloat> d_spectra; ///< [frame][input], d_pitch apart.
    std::vector<double> d_sums;
    std::vector<worker> d_workers;
    std::uint64_t d_open_clipped = 0;
    bool d_row_open = false;
};

} // namespace

std::unique_ptr<spectrum_kernels> make_cpu_correlator(cpu_device& cpu,
                                                      const spectrum_layout& layout)
{
    return std::make_unique<cpu_correlator>(cpu, layout);
}

} // namespace gr::gpudsp
