// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"
#include "core/cpu_fft.h"
#include "cyclo/cpu_stages.h"
#include "cyclo/fam_pairs_cpu.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// Tasks to each thread in the pair stage, so that none waits long for the last.
constexpr std::size_t tasks_per_thread = 4;

class fam_on_cpu final : public fam_kernels
{
public:
    fam_on_cpu(cpu_device& cpu, const cyclo_plan& plan)
        : d_pool(cpu.pool()), d_plan(plan), d_grid(plan.grid),
          d_fft(fft_kind::forward, d_grid.channels, lane_fft::leaf),
          d_windows(std::min(plan.most_windows, tasks_per_thread * d_pool.size())),
          d_workers(d_pool.size())
    {
        const std::size_t places = lane_fft::footprint(d_grid.frames);
        for (window_state& window : d_windows) {
            window.samples.resize(d_grid.span());
            window.panels = cpu.allocate<float>(cpu_channels::panels_size(d_grid.channels, places));
            window.by_channel = cpu.allocate<kernel_complex>(d_grid.channels * places);
            cpu.zero(window.panels.data(), window.panels.bytes(), stream_id::compute);
            cpu.zero(window.by_channel.data(), window.by_channel.bytes(), stream_id::compute);
            window.channels = {window.panels.data(), window.by_channel.data(), places};
            window.peaks.resize(d_grid.peak_count());
        }
        for (worker_state& worker : d_workers)
            worker = {cpu.allocate<cfloat>(lane_fft::leaf * d_grid.channels),
                      cpu.allocate<cfloat>(lane_fft::leaf * d_grid.channels),
                      cpu.allocate<float>(cpu_strip::scratch_size(places))};
    }

    void run(const cyclo_grid& grid, const window_run& input, float* profiles,
             float* surfaces) override
    {
        d_grid = fam_grid(grid);
        const std::size_t windows = input.count;
        const auto surface_of = [&](std::size_t window) {
            return d_grid.surface_size() > 0 ? surfaces + window * d_grid.surface_size() : nullptr;
        };
        const auto begin = [&](std::size_t window, window_state& state, std::size_t worker) {
            state.level = read_window(d_plan.format, input, window, state.samples);
            channelise(state, d_workers[worker]);
            std::fill_n(surface_of(window), d_grid.surface_size(), 0.0F);
        };
        const auto middle = [&](std::size_t window, window_state& state, int strip,
                                std::size_t worker) {
            correlate_strip(
                {d_grid, state.channels, d_grid.region_lines.first + strip * most_cpu_lanes,
                 d_workers[worker].scratch.data(), state.peaks.data(), surface_of(window)});
        };
        const auto end = [&](std::size_t window, const window_state& state) {
            write_results(state, profiles + window * d_grid.profile_size(), surface_of(window));
        };
        const int strips = ceil_div(d_grid.region_lines.size(), most_cpu_lanes);

        if (d_pool.size() == 1 || windows >= tasks_per_thread * d_pool.size()) {
            // A window stays in one core's cache from its samples to its results.
            d_pool.for_each(windows, [&](std::size_t window, std::size_t worker) {
                window_state& state = d_windows[worker];
                begin(window, state, worker);
                for (int strip = 0; strip < strips; ++strip)
                    middle(window, state, strip, worker);
                end(window, state);
            });
            return;
        }
        d_pool.for_each(windows, [&](std::size_t window, std::size_t worker) {
            begin(window, d_windows[window], worker);
        });
        d_pool.for_each(windows * strips, [&](std::size_t task, std::size_t worker) {
            const std::size_t window = task % windows;
            middle(window, d_windows[window], static_cast<int>(task / windows), worker);
        });
        d_pool.for_each(windows,
                        [&](std::size_t window, std::size_t) { end(window, d_windows[window]); });
    }

private:
    struct window_state {
        std::vector<cfloat> samples;
        buffer<float> panels;
        buffer<kernel_complex> by_channel;
        std::vector<float> peaks;
        window_level level{};
        cpu_channels channels{};
    };

    struct worker_state {
        buffer<cfloat> frames, spectra;
        buffer<float> scratch;
    };

    /// Takes together the frames whose places are neighbours.
    void channelise(window_state& window, const worker_state& worker) const
    {
        const int apart = d_grid.frames / lane_fft::leaf;
        for (int first = 0; first < apart; ++first) {
            for (int row = 0; row < lane_fft::leaf; ++row)
                cut_frame(window, first + row * apart,
                          worker.frames.data() + row * d_grid.channels);
            d_fft.run(worker.frames.data(), worker.spectra.data());
            store_frames(d_grid, worker.spectra.data(), lane_fft::place(d_grid.frames, first),
                         window.channels);
        }
        if (d_plan.coherence)
            bring_to_unit_energy(d_grid, window.channels);
    }

    void cut_frame(const window_state& window, int frame, cfloat* out) const
    {
        const int hop = d_grid.hop();
        for (int quarter = 0; quarter < 4; ++quarter) {
            const cfloat* samples = &window.samples[(frame + quarter) * hop];
            const float* taps = &d_plan.taps[quarter * hop];
            cfloat* rotated = out + (frame + quarter) % 4 * hop;
            for (int n = 0; n < hop; ++n)
                rotated[n] = samples[n] * taps[n];
        }
    }

    void write_results(const window_state& window, float* profile, float* surface) const
    {
        const fam_grid grid = d_grid;
        const window_level level = window.level;
        const bool coherence = d_plan.coherence;
        const int size = grid.profile_size();
        // The plane that is not conjugate is even in alpha.
        const index_range mirrored =
            grid.conjugate ? index_range{0, -1}
                           : grid.alphas.within({size / 2 + 1, size - grid.alphas.first});
        std::fill_n(profile, size, 0.0F);
        for (int i = grid.alphas.first; i <= grid.alphas.last; ++i)
            if (!mirrored.holds(i))
                profile[i] = grid.profile_power(window.peaks.data(), i);
        for (int i = mirrored.first; i <= mirrored.last; ++i)
            profile[i] = profile[size - i];
        to_magnitudes(level, coherence, profile, size);
        to_magnitudes(window.level, d_plan.coherence, surface, d_grid.surface_size());
    }

    thread_pool& d_pool;
    const cyclo_plan d_plan;
    fam_grid d_grid;
    cpu_fft d_fft;
    std::vector<window_state> d_windows;
    std::vector<worker_state> d_workers;
};

} // namespace

std::unique_ptr<fam_kernels> fam_kernels::make(cpu_device& cpu, const cyclo_plan& plan)
{
    return std::make_unique<fam_on_cpu>(cpu, plan);
}

} // namespace gr::gpudsp
