// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/spectrum_kernels.h"

#include "core/cpu_fft.h"
#include "spectrum/frame_loops.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// Each worker has its own sums. Where a step holds many rows, a worker takes whole rows;
/// otherwise the workers share each row's frames, and their sums meet when the row is finished.
class cpu_spectrum final : public spectrum_kernels
{
public:
    cpu_spectrum(cpu_device& cpu, const spectrum_layout& layout)
        : d_layout(layout), d_pool(cpu.pool()),
          d_fft(is_complex(layout.format) ? fft_kind::forward : fft_kind::real_forward,
                layout.fft_size),
          d_frames_a_task(ceil_div(samples_a_task, layout.fft_size))
    {
        for (std::size_t i = 0; i < d_pool.size(); ++i)
            d_workers.push_back({cpu.allocate<cfloat>(layout.fft_bins()),
                                 cpu.allocate<cfloat>(layout.fft_bins()),
                                 cpu.allocate<double>(layout.fft_bins())});
    }

    std::size_t most_frames() const override { return 1 << 16; }

    void average(const void* input, const frame_run& run, const bin_scale& scale,
                 float* rows) override
    {
        const int finished = run.finished_rows();
        for (int row = 0; row < run.touched_rows(); ++row) {
            if (row == 1 && finished > static_cast<int>(d_pool.size())) {
                d_pool.for_each(finished - 1, [&](std::size_t index, std::size_t who) {
                    const int own = static_cast<int>(index) + 1;
                    add(d_workers[who], input, run.first_frame(own), run.first_frame(own + 1));
                    write_row(d_workers[who], run, scale, rows + own * d_layout.bins);
                });
                row = finished - 1;
                continue;
            }
            add_together(input, run.first_frame(row), run.first_frame(row + 1));
            if (row < finished)
                write_row(gathered(), run, scale, rows + row * d_layout.bins);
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
        buffer<cfloat> frame, bins;
        buffer<double> sums;
        bool has_sums = false;
    };

    void add(worker& own, const void* input, std::size_t first, std::size_t end) const
    {
        if (!std::exchange(own.has_sums, true))
            std::fill_n(own.sums.data(), own.sums.size(), 0.0);
        const std::size_t stride = d_layout.hop * item_size(d_layout.format);
        auto* windowed = reinterpret_cast<float*>(own.frame.data());
        for (std::size_t frame = first; frame < end; ++frame) {
            frame_loops::apply_window(d_layout.format,
                                      static_cast<const char*>(input) + frame * stride,
                                      d_layout.window.data(), d_layout.fft_size, windowed);
            if (is_complex(d_layout.format))
                d_fft.run(own.frame.data(), own.bins.data());
            else
                d_fft.run(windowed, own.bins.data());
            frame_loops::add_power(own.bins.data(), own.sums.size(), own.sums.data());
        }
    }

    void add_together(const void* input, std::size_t first, std::size_t end)
    {
        d_pool.for_each(
            ceil_div(end - first, d_frames_a_task), [&](std::size_t task, std::size_t who) {
                const std::size_t begin = first + task * d_frames_a_task;
                add(d_workers[who], input, begin, std::min(end, begin + d_frames_a_task));
            });
    }

    /// The one worker that is left with the sums of all.
    worker& gathered()
    {
        worker* keeper = nullptr;
        for (worker& each : d_workers) {
            if (!each.has_sums)
                continue;
            if (keeper == nullptr) {
                keeper = &each;
                continue;
            }
            std::transform(each.sums.data(), each.sums.data() + each.sums.size(),
                           keeper->sums.data(), keeper->sums.data(), std::plus<>());
            each.has_sums = false;
        }
        return keeper != nullptr ? *keeper : d_workers.front();
    }

    void write_row(worker& own, const frame_run& run, const bin_scale& scale, float* row) const
    {
        const double share = 1 / static_cast<double>(run.averages);
        for (int bin = 0; bin < static_cast<int>(d_layout.bins); ++bin)
            row[bin] = scale(own.sums.data()[scale.fft_bin(bin)] * share, bin);
        own.has_sums = false;
    }

    const spectrum_layout& d_layout;
    thread_pool& d_pool;
    cpu_fft d_fft;
    std::size_t d_frames_a_task;
    std::vector<worker> d_workers;
};

} // namespace

std::unique_ptr<spectrum_kernels> spectrum_kernels::make(cpu_device& cpu,
                                                         const spectrum_layout& layout)
{
    return std::make_unique<cpu_spectrum>(cpu, layout);
}

} // namespace gr::gpudsp
