// SPDX-License-Identifier: GPL-3.0-or-later
// The definitions of both methods in double, and the signals that the tests share.
#pragma once

#include <gnuradio/gpudsp/engine/cyclo.h>

#include "core/arguments.h"
#include "core/qa_support.h"

#include <utility>

namespace gr::gpudsp::cyclo_qa {

using qa::cdouble;
using planes = std::vector<std::vector<double>>;

/// [channel][frame] of the window that begins at `x`.
inline std::vector<std::vector<cdouble>> demodulates(const cdouble* x, const cyclo_config& config)
{
    const std::size_t size = config.channels;
    const std::vector<double> taps = config.window.taps(size, "test");
    std::vector<std::vector<cdouble>> channels(size);
    for (long p = 0; p < config.frames; ++p) {
        std::vector<cdouble> frame(size);
        for (std::size_t n = 0; n < size; ++n)
            frame[n] = x[p * size / 4 + n] * taps[n];
        frame = qa::dft(frame);
        for (std::size_t i = 0; i < size; ++i)
            channels[i].push_back(frame[(i + size / 2) % size] *
                                  std::polar(1.0, -pi / 2 * static_cast<double>(p * i % 4)));
    }
    double window_energy = 0;
    for (const double tap : taps)
        window_energy += tap * tap * static_cast<double>(config.frames);
    for (auto& channel : channels) {
        double energy = 0;
        for (const cdouble& value : channel)
            energy += std::norm(value);
        for (cdouble& value : channel)
            value /= std::sqrt(config.coherence ? energy : window_energy);
    }
    return channels;
}

/// Takes a window's cells. The region's edges must lie on the grid.
struct cell_pool {
    const cyclo_config& config;
    std::vector<double> profile, surface;

    void add(double f, double alpha, double cell)
    {
        const auto [frequencies, alphas] = config.region;
        if (alpha < std::max(-1.0, alphas.low) || alpha > alphas.high || alpha >= 1 ||
            f < frequencies.low || f > frequencies.high)
            return;
        const auto part = [](double fraction, std::size_t of) {
            return static_cast<std::size_t>(fraction * static_cast<double>(of));
        };
        for (double* bin : {&profile[part((alpha + 1) / 2, profile.size())],
                            &surface[part(f + 0.5, config.frequency_bins) * config.alpha_bins +
                                     part((alpha + 1) / 2, config.alpha_bins)]})
            *bin = std::max(*bin, cell);
    }
};

inline double ratio(long part, long whole)
{
    return static_cast<double>(part) / static_cast<double>(whole);
}

/// Over all pairs, with no use of symmetry.
inline void add_fam_cells(const cdouble* x, const cyclo_config& config, cell_pool& pool)
{
    const auto channels = demodulates(x, config);
    const long size = config.channels, frames = config.frames, n = config.stride();
    std::vector<cdouble> product(frames);
    for (long pair = 0; pair < size * size; ++pair) {
        const long k = pair / size, l = pair % size;
        for (long p = 0; p < frames; ++p)
            product[p] =
                channels[k][p] * (config.conjugate ? channels[l][p] : std::conj(channels[l][p]));
        const std::vector<cdouble> cells = qa::dft(product);
        const double total = ratio(k + l - size, size), difference = ratio(k - l, size);
        for (long q = -frames / 4; q <= frames / 4; ++q)
            pool.add((config.conjugate ? difference : total) / 2,
                     (config.conjugate ? total : difference) + ratio(q, n),
                     std::abs(cells[(q + frames) % frames]));
    }
}

/// Each channel is brought to baseband and filtered, as the textbooks have it.
inline void add_ssca_cells(const cdouble* x, cyclo_config config, cell_pool& pool)
{
    const long size = config.channels, n = config.stride();
    const std::vector<double> taps = config.window.taps(size, "test");
    const bool coherence = std::exchange(config.coherence, false);
    std::vector<double> levels;
    for (const auto& channel : demodulates(x, config)) {
        levels.push_back(0);
        for (const cdouble& value : channel)
            levels.back() += std::norm(value);
    }
    for (long k = 0; k < size; ++k) {
        const double centre = ratio(k, size) - 0.5;
        const std::vector<cdouble> mixer = qa::tone(n + size, -centre);
        std::vector<cdouble> product(n);
        for (long t = 0; t < n; ++t) {
            for (long m = 0; m < size; ++m)
                product[t] += taps[m] * x[t + m] * mixer[t + m];
            product[t] *= config.conjugate ? x[t + size / 2] : std::conj(x[t + size / 2]);
        }
        const std::vector<cdouble> cells = qa::dft(product);
        for (long q = -n / 2; q < n / 2; ++q) {
            double cell = std::abs(cells[(q + n) % n]) / (static_cast<double>(n) * taps[size / 2]);
            const long other = std::lround((ratio(config.conjugate ? q : -q, n) + 0.5) *
                                           static_cast<double>(size));
            if (coherence)
                cell = std::min(1.0, cell / std::sqrt(levels[k] * levels[other % size]));
            pool.add((centre - ratio(q, n)) / 2, centre + ratio(q, n), cell);
        }
    }
}

inline planes reference(const std::vector<cdouble>& x, const cyclo_config& config)
{
    planes wanted(2);
    for (std::size_t first = 0; first + config.span() <= x.size(); first += config.stride()) {
        cell_pool pool{config, std::vector<double>(2 * config.stride()),
                       std::vector<double>(config.frequency_bins * config.alpha_bins)};
        if (config.method == cyclo_method::fam)
            add_fam_cells(&x[first], config, pool);
        else
            add_ssca_cells(&x[first], config, pool);
        wanted[0].insert(wanted[0].end(), pool.profile.begin(), pool.profile.end());
        wanted[1].insert(wanted[1].end(), pool.surface.begin(), pool.surface.end());
    }
    return wanted;
}

inline cyclo_config sized(long channels, long frames, bool conjugate = false)
{
    cyclo_config config{channels, frames};
    config.conjugate = conjugate;
    config.frequency_bins = 13;
    config.alpha_bins = 100;
    return config;
}

inline constexpr std::array methods = {cyclo_method::fam, cyclo_method::ssca};

inline cyclo_config by(cyclo_method method, cyclo_config config)
{
    config.method = method;
    return config;
}

inline cyclo_config without_surface(cyclo_config config)
{
    config.frequency_bins = config.alpha_bins = 0;
    return config;
}

inline std::vector<cdouble> noise_for(const cyclo_config& config, std::size_t windows,
                                      double sigma = 0.2)
{
    return qa::noise(config.span() + (windows - 1) * config.stride(), 7, sigma);
}

inline std::vector<std::vector<float>> analyse(const std::vector<cdouble>& x,
                                               const cyclo_config& config,
                                               const engine_options& options, unsigned cut_seed = 0)
{
    return qa::run_rows(*cyclo_engine::make(config, options), qa::store(x, config.format).view(),
                        cut_seed);
}

inline void expect_reference(const std::vector<cdouble>& x, const cyclo_config& config,
                             const engine_options& options)
{
    SCOPED_TRACE(text(config.channels, " x ", config.frames, ", conjugate ", config.conjugate,
                      ", coherence ", config.coherence, ", ", to_string(config.format)));
    const planes wanted = reference(qa::store(x, config.format).values, config);
    const auto got = analyse(x, config, options);
    EXPECT_LT(qa::relative_error(got[0], wanted[0]), 1e-6);
    EXPECT_LT(qa::relative_error(got[1], wanted[1]), 1e-6);
    EXPECT_LT(qa::relative_error(analyse(x, without_surface(config), options)[0], wanted[0]), 1e-6);
}

/// Rectangular BPSK at `carrier` cycles a sample, in noise.
inline std::vector<cdouble> bpsk(std::size_t count, std::size_t samples_per_symbol, double carrier)
{
    std::vector<cdouble> x = qa::noise(count, 3, 0.1);
    const std::vector<cdouble> symbols = qa::noise(count, 4);
    const std::vector<cdouble> wave = qa::tone(count, carrier, 0.5);
    for (std::size_t i = 0; i < count; ++i)
        x[i] += symbols[i / samples_per_symbol].real() > 0 ? wave[i] : -wave[i];
    return x;
}

} // namespace gr::gpudsp::cyclo_qa
