// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/spectrum_kernels.h"

#include "spectrum/frame_loops.h"
#include "spectrum/frame_transform.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// Each worker has its own sums. Where a step holds many rows that do not depend on each other, a
/// worker takes whole rows. Otherwise the workers share each row's frames, and their sums meet
/// when the row is finished.
class cpu_spectrum final : public spectrum_kernels
{
public:
    cpu_spectrum(cpu_device& cpu, const spectrum_layout& layout)
        : d_layout(layout), d_pool(cpu.pool()), d_transform(cpu, layout),
          d_frames_a_task(ceil_div(samples_a_task, layout.fft_size)), d_workers(d_pool.size())
    {
        const std::size_t bins = layout.fft_bins();
        for (worker& each : d_workers) {
            each.scratch = cpu.allocate<float>(d_transform.scratch_size());
            if (!adds_power())
                each.spectrum = cpu.allocate<cfloat>(bins);
            each.sums = cpu.allocate<double>(planes_of(layout.kind) * bins);
        }
    }

    std::size_t most_frames() const override { return 1 << 16; }

    void average(const step_input& input, const pair_finisher& finisher) override
    {
        const frame_run& run = finisher.run;
        const auto write_row = [&](worker& own, int row) {
            for (int bin = 0; bin < finisher.bins; ++bin)
                finisher.write(own.sums.data(), row, bin);
            finisher.write_clipped(row, own.clipped);
            own.has_sums = false;
        };
        const bool row_each =
            finisher.memory == nullptr && finisher.rows > static_cast<int>(d_pool.size());
        for (int row = 0; row < run.touched_rows(); ++row) {
            if (row == 1 && row_each) {
                d_pool.for_each(finisher.rows - 1, [&](std::size_t index, std::size_t who) {
                    const int own = static_cast<int>(index) + 1;
                    add(d_workers[who], input, run, own, run.first_frame(own),
                        run.first_frame(own + 1));
                    write_row(d_workers[who], own);
                });
                row = finisher.rows - 1;
                continue;
            }
            add_together(input, run, row);
            if (row < finisher.rows)
                write_row(gathered(run), row);
        }
    }

    void clear() override
    {
        for (worker& each : d_workers)
            each.has_sums = false;
    }

private:
    static constexpr std::size_t samples_a_task = 16384;

    struct alignas(64) worker {
        buffer<float> scratch;
        buffer<cfloat> spectrum; ///< Unless adds_power().
        buffer<double> sums;
        std::uint64_t clipped = 0;
        bool has_sums = false;
    };

    /// Whether the transform's last pass adds to the sums itself.
    bool adds_power() const
    {
        return d_transform.in_two_passes() != nullptr && d_layout.kind == bin_sums::power &&
               is_complex(d_layout.format);
    }

    static worker& open(worker& own)
    {
        if (!std::exchange(own.has_sums, true)) {
            std::fill_n(own.sums.data(), own.sums.size(), 0.0);
            own.clipped = 0;
        }
        return own;
    }

    void add(worker& own, const step_input& input, const frame_run& run, int row, int first,
             int end) const
    {
        open(own);
        const std::size_t stride = d_layout.hop * item_size(d_layout.format);
        for (int frame = first; frame < end; ++frame) {
            const void* stored = static_cast<const char*>(input.data[0]) + frame * stride;
            if (adds_power()) {
                own.clipped += d_transform.in_two_passes()->add_power(stored, own.scratch.data(),
                                                                      own.sums.data());
                continue;
            }
            own.clipped += d_transform(stored, own.scratch.data(), own.spectrum.data());
            frame_loops::add_frame(d_layout, own.spectrum.data(), run.weight(row, frame), run,
                                   own.sums.data());
        }
    }

    void add_together(const step_input& input, const frame_run& run, int row)
    {
        const int first = run.first_frame(row);
        const int end = run.first_frame(row + 1);
        d_pool.for_each(
            ceil_div(end - first, d_frames_a_task), [&](std::size_t task, std::size_t who) {
                const int begin = first + static_cast<int>(task) * d_frames_a_task;
                add(d_workers[who], input, run, row, begin, std::min(end, begin + d_frames_a_task));
            });
    }

    /// The one worker that is left with the sums of all.
    worker& gathered(const frame_run& run)
    {
        d_holders.clear();
        for (worker& each : d_workers)
            if (each.has_sums)
                d_holders.push_back(&each);
        if (d_holders.empty())
            return open(d_workers[0]);
        worker& keeper = *d_holders.back();
        d_holders.pop_back();
        if (d_holders.empty())
            return keeper;

        const std::size_t bins = d_layout.fft_bins();
        const std::size_t pieces = ceil_div(bins, samples_a_task);
        d_pool.for_each(planes_of(d_layout.kind) * pieces, [&](std::size_t task, std::size_t) {
            const auto plane = static_cast<int>(task / pieces);
            const std::size_t begin = plane * bins + task % pieces * samples_a_task;
            const std::size_t end = std::min(begin + samples_a_task, (plane + 1) * bins);
            double* sums = keeper.sums.data();
            for (const worker* other : d_holders)
                for (std::size_t i = begin; i < end; ++i)
                    sums[i] = joined(sums[i], other->sums.data()[i], plane, run);
        });
        for (worker* other : d_holders) {
            keeper.clipped += other->clipped;
            other->has_sums = false;
        }
        return keeper;
    }

    const spectrum_layout& d_layout;
    thread_pool& d_pool;
    frame_transform d_transform;
    int d_frames_a_task;
    std::vector<worker> d_workers;
    std::vector<worker*> d_holders;
};

} // namespace

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cpu_device& cpu,
                                                         const spectrum_layout& layout)
{
    if (layout.inputs > 1)
        return make_cpu_correlator(cpu, layout);
    return std::make_unique<cpu_spectrum>(cpu, layout);
}

} // namespace gr::gpudsp
