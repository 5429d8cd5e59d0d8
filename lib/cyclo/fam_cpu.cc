// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"
#include "core/cpu_fft.h"
#include "cyclo/cpu_stages.h"
#include "cyclo/fam_pairs_cpu.h"

#include <algorithm>
#include <array>

namespace gr::gpudsp {

namespace {

/// Frames to a call of FFTW. Every number of frames is a multiple of it.
constexpr int frames_per_fft = 16;

/// Tasks to each thread in the pair stage, so that none waits long for the last.
constexpr std::size_t tasks_per_thread = 4;

class fam_on_cpu final : public fam_kernels
{
public:
    fam_on_cpu(cpu_device& cpu, const cyclo_plan& plan)
        : d_pool(cpu.pool()), d_plan(plan), d_grid(plan.grid), d_roots(roots(d_grid.frames)),
          d_fft(fft_kind::forward, d_grid.channels, frames_per_fft), d_windows(plan.most_windows),
          d_workers(d_pool.size())
    {
        for (window_state& window : d_windows) {
            window.samples.resize(d_grid.span());
            window.by_frame.resize(most_cpu_lanes + 2 * d_grid.frames * pitch());
            window.by_channel.resize(d_grid.channels * d_grid.frames);
            window.peaks.resize(d_grid.peak_count());
        }
        for (worker_state& worker : d_workers)
            worker = {cpu.allocate<cfloat>(frames_per_fft * d_grid.channels),
                      cpu.allocate<cfloat>(frames_per_fft * d_grid.channels),
                      cpu.allocate<float>(cpu_strip::scratch_size(d_grid))};
    }

    void run(const cyclo_grid& grid, const window_run& input, float* profiles,
             float* surfaces) override
    {
        d_grid = fam_grid(grid);
        const std::size_t windows = input.count;
        const auto surface_of = [&](std::size_t window) {
            return d_grid.surface_size() > 0 ? surfaces + window * d_grid.surface_size() : nullptr;
        };
        const auto begin = [&](std::size_t window, std::size_t worker) {
            window_state& state = d_windows[window];
            state.level = read_window(d_plan.format, input, window, state.samples);
            channelise(state, d_workers[worker]);
            std::fill_n(surface_of(window), d_grid.surface_size(), 0.0F);
        };
        const auto end = [&](std::size_t window, std::size_t) {
            write_results(d_windows[window], profiles + window * d_grid.profile_size(),
                          surface_of(window));
        };
        const auto middle = [&](std::size_t window, int strip, std::size_t worker) {
            correlate_strip({d_grid, d_windows[window].channels(), d_roots.data(),
                             d_grid.region_lines.first + strip * most_cpu_lanes,
                             d_workers[worker].scratch.data(), d_windows[window].peaks.data(),
                             surface_of(window)});
        };
        const int strips = ceil_div(d_grid.region_lines.size(), most_cpu_lanes);

        if (d_pool.size() == 1 || windows >= tasks_per_thread * d_pool.size()) {
            // A window stays in one core's cache from its samples to its results.
            d_pool.for_each(windows, [&](std::size_t window, std::size_t worker) {
                begin(window, worker);
                for (int strip = 0; strip < strips; ++strip)
                    middle(window, strip, worker);
                end(window, worker);
            });
            return;
        }
        d_pool.for_each(windows, begin);
        d_pool.for_each(windows * strips, [&](std::size_t task, std::size_t worker) {
            middle(task % windows, static_cast<int>(task / windows), worker);
        });
        d_pool.for_each(windows, end);
    }

private:
    struct window_state {
        std::vector<cfloat> samples, by_channel;
        std::vector<float> by_frame, peaks;
        window_level level{};

        cpu_channels channels() { return {by_frame.data() + most_cpu_lanes, by_channel.data()}; }
    };

    struct worker_state {
        buffer<cfloat> frames, spectra;
        buffer<float> scratch;
    };

    int pitch() const { return cpu_channels::pitch(d_grid); }

    void channelise(window_state& window, const worker_state& worker) const
    {
        for (int first = 0; first < d_grid.frames; first += frames_per_fft) {
            for (int row = 0; row < frames_per_fft; ++row)
                cut_frame(window, first + row, worker.frames.data() + row * d_grid.channels);
            d_fft.run(worker.frames.data(), worker.spectra.data());
            for (int row = 0; row < frames_per_fft; ++row)
                split(worker.spectra.data() + row * d_grid.channels,
                      window.channels().by_frame + 2 * (first + row) * pitch());
        }
        if (d_plan.coherence)
            bring_to_unit_energy(window.channels().by_frame);
        arrange(window.channels());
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

    void split(const cfloat* spectrum, float* real) const
    {
        float* imag = real + pitch();
        for (int channel = 0; channel < d_grid.channels; ++channel) {
            real[channel] = spectrum[channel].real();
            imag[channel] = spectrum[channel].imag();
        }
    }

    void bring_to_unit_energy(float* by_frame) const
    {
        constexpr int run = 16;
        const int size = 2 * d_grid.frames * pitch();
        for (float* first = by_frame; first < by_frame + d_grid.channels; first += run) {
            std::array<double, run> energy{};
            for (int row = 0; row < size; row += pitch())
                for (int i = 0; i < run; ++i)
                    energy[i] += first[row + i] * first[row + i];
            std::array<float, run> gain{};
            for (int i = 0; i < run; ++i)
                gain[i] = unit_energy_gain(static_cast<float>(energy[i]));
            for (int row = 0; row < size; row += pitch())
                for (int i = 0; i < run; ++i)
                    first[row + i] *= gain[i];
        }
    }

    /// Fills by_channel from by_frame.
    void arrange(const cpu_channels& channels) const
    {
        const float sign = d_grid.conjugate ? 1.0F : -1.0F;
        const std::size_t frames = d_grid.frames;
        const int count = d_grid.channels;
        const std::size_t row = pitch();
        constexpr std::size_t run = 8; // A cache line of one channel.
        for (std::size_t first = 0; first < frames; first += run)
            for (int channel = 0; channel < count; ++channel) {
                const float* from = channels.by_frame + 2 * first * row + channel;
                auto* to = reinterpret_cast<float*>(channels.by_channel + channel * frames + first);
                for (std::size_t i = 0; i < run; ++i) {
                    to[2 * i] = from[2 * i * row];
                    to[2 * i + 1] = sign * from[(2 * i + 1) * row];
                }
            }
    }

    void write_results(const window_state& window, float* profile, float* surface) const
    {
        const fam_grid grid = d_grid;
        const window_level level = window.level;
        const bool coherence = d_plan.coherence;
        std::fill_n(profile, grid.profile_size(), level.magnitude(0, coherence));
        for (int i = grid.alphas.first; i <= grid.alphas.last; ++i) {
            const int mirror = grid.profile_size() - i;
            profile[i] =
                !grid.conjugate && mirror < i && grid.alphas.holds(mirror)
                    ? profile[mirror]
                    : level.magnitude(grid.profile_power(window.peaks.data(), i), coherence);
        }
        to_magnitudes(window.level, d_plan.coherence, surface, d_grid.surface_size());
    }

    thread_pool& d_pool;
    const cyclo_plan d_plan;
    fam_grid d_grid;
    const std::vector<cfloat> d_roots;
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
