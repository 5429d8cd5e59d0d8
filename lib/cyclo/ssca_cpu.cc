// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"
#include "core/cpu_fft.h"
#include "cyclo/cpu_stages.h"
#include "cyclo/ssca_grid.h"

#include <array>
#include <utility>

namespace gr::gpudsp {

namespace {

/// Frames to a call of FFTW. N and every number of frames are multiples of it.
constexpr int frames_per_fft = 16;

/// Keeps the rows of products, which are written across, out of each other's cache sets.
constexpr int row_padding = 16;

/// The threads share one window at a time, whose products are too large for a core's cache.
class ssca_on_cpu final : public ssca_kernels
{
public:
    ssca_on_cpu(cpu_device& cpu, const cyclo_plan& plan)
        : d_pool(cpu.pool()), d_plan(plan), d_grid{plan.grid},
          d_channel_fft(fft_kind::forward, d_grid.channels, frames_per_fft),
          d_strip_fft(fft_kind::forward, d_grid.stride()), d_samples(d_grid.span()),
          d_inverse_levels(d_grid.channels),
          d_products(cpu.allocate<cfloat>(d_grid.channels * pitch())), d_workers(d_pool.size())
    {
        for (worker_state& worker : d_workers)
            worker = {cpu.allocate<cfloat>(frames_per_fft * d_grid.channels),
                      cpu.allocate<cfloat>(frames_per_fft * d_grid.channels),
                      cpu.allocate<cfloat>(d_grid.stride()), std::vector<float>(d_grid.stride()),
                      std::vector<float>(d_grid.profile_size())};
    }

    void run(const cyclo_grid& grid, const window_run& windows, float* profiles,
             float* surfaces) override
    {
        d_grid = {grid};
        for (std::size_t window = 0; window < windows.count; ++window) {
            const window_level level = read_window(d_plan.format, windows, window, d_samples);
            float* profile = profiles + window * grid.profile_size();
            float* surface = surfaces + window * grid.surface_size();
            correlate(profile, surface);
            to_magnitudes(level, d_plan.coherence, profile, grid.profile_size());
            to_magnitudes(level, d_plan.coherence, surface, grid.surface_size());
        }
    }

private:
    struct worker_state {
        buffer<cfloat> frames, spectra, strip;
        std::vector<float> powers, profile;
    };

    std::size_t pitch() const { return d_grid.stride() + row_padding; }

    void correlate(float* profile, float* surface)
    {
        std::fill_n(profile, d_grid.profile_size(), 0.0F);
        std::fill_n(surface, d_grid.surface_size(), 0.0F);
        if (d_plan.coherence)
            measure_channels();
        d_pool.for_each(d_grid.stride() / frames_per_fft,
                        [&](std::size_t task, std::size_t worker) {
                            multiply(static_cast<int>(task) * frames_per_fft, d_workers[worker]);
                        });
        const index_range strips = d_grid.strips();
        d_pool.for_each(strips.size(), [&](std::size_t task, std::size_t worker) {
            pool_strip(strips.first + static_cast<int>(task), d_workers[worker], surface);
        });
        for (worker_state& worker : d_workers)
            for (int i = d_grid.alphas.first; i <= d_grid.alphas.last; ++i)
                profile[i] = std::max(profile[i], std::exchange(worker.profile[i], 0.0F));
    }

    /// The spectra of the frames that begin at `first`, `first + step`, ...
    const cfloat* channelise(int first, int step, const worker_state& worker) const
    {
        const float* taps = d_plan.taps.data();
        const std::size_t channels = d_grid.channels;
        for (int row = 0; row < frames_per_fft; ++row) {
            const auto* from = reinterpret_cast<const float*>(&d_samples[first + row * step]);
            auto* to = reinterpret_cast<float*>(worker.frames.data() + row * channels);
            for (std::size_t n = 0; n < channels; ++n) {
                to[2 * n] = from[2 * n] * taps[n];
                to[2 * n + 1] = from[2 * n + 1] * taps[n];
            }
        }
        d_channel_fft.run(worker.frames.data(), worker.spectra.data());
        return worker.spectra.data();
    }

    void measure_channels()
    {
        std::vector<double> energy(d_grid.channels);
        for (int frame = 0; frame < d_grid.frames; frame += frames_per_fft) {
            const cfloat* spectra = channelise(frame * d_grid.hop(), d_grid.hop(), d_workers[0]);
            for (int row = 0; row < frames_per_fft; ++row)
                for (double& sum : energy)
                    sum += std::norm(*spectra++);
        }
        for (int channel = 0; channel < d_grid.channels; ++channel)
            d_inverse_levels[channel] = inverse_level(static_cast<float>(energy[channel]));
    }

    void multiply(int first, const worker_state& worker) const
    {
        const cfloat* spectra = channelise(first, 1, worker);
        const std::size_t channels = d_grid.channels;
        std::array<cfloat, frames_per_fft> centres;
        for (int row = 0; row < frames_per_fft; ++row) {
            const cfloat centre = d_samples[first + row + d_grid.channels / 2];
            centres[row] = (d_grid.conjugate ? centre : std::conj(centre)) * product_scale(d_plan);
        }
        const index_range strips = d_grid.strips();
        for (int strip = strips.first; strip <= strips.last; ++strip) {
            // As floats, because std::complex values would each pass through the stack.
            auto* products = reinterpret_cast<float*>(d_products.data() + strip * pitch() + first);
            for (std::size_t row = 0; row < frames_per_fft; ++row) {
                const auto* a = reinterpret_cast<const float*>(spectra + row * channels + strip);
                const cfloat& b = centres[row];
                const float real = a[0] * b.real() - a[1] * b.imag();
                const float imag = a[0] * b.imag() + a[1] * b.real();
                products[2 * row] = real;
                products[2 * row + 1] = imag;
            }
        }
    }

    void pool_strip(int strip, worker_state& worker, float* surface) const
    {
        const ssca_grid grid = d_grid;
        const index_range cells = grid.cells(strip);
        if (cells.size() == 0)
            return;
        d_strip_fft.run(d_products.data() + strip * pitch(), worker.strip.data());

        // The cells may wrap around the end of the FFT.
        float* powers = worker.powers.data();
        const int start = grid.bin(cells.first);
        const int before_end = std::min(cells.size(), grid.stride() - start);
        const auto power = [](cfloat z) { return z.real() * z.real() + z.imag() * z.imag(); };
        const cfloat* bins = worker.strip.data();
        std::transform(bins + start, bins + start + before_end, powers, power);
        std::transform(bins, bins + cells.size() - before_end, powers + before_end, power);
        if (d_plan.coherence)
            for (int i = 0; i < cells.size(); ++i)
                powers[i] =
                    grid.coherent(powers[i], strip, cells.first + i, d_inverse_levels.data());
        float* best = &worker.profile[cells.first];
        for (int i = 0; i < cells.size(); ++i)
            best[i] = powers[i] > best[i] ? powers[i] : best[i];
        if (grid.surface_size() > 0)
            for (int i = 0; i < cells.size(); ++i)
                raise_atomically(surface + grid.surface_bin_of(strip, cells.first + i), powers[i]);
    }

    thread_pool& d_pool;
    const cyclo_plan d_plan;
    ssca_grid d_grid;
    cpu_fft d_channel_fft, d_strip_fft;
    std::vector<cfloat> d_samples;
    std::vector<float> d_inverse_levels;
    buffer<cfloat> d_products;
    std::vector<worker_state> d_workers;
};

} // namespace

std::unique_ptr<ssca_kernels> ssca_kernels::make(cpu_device& cpu, const cyclo_plan& plan)
{
    return std::make_unique<ssca_on_cpu>(cpu, plan);
}

} // namespace gr::gpudsp
