// SPDX-License-Identifier: GPL-3.0-or-later
// Tags of every kind, with their faults, in double and sharing nothing with the engines.
#pragma once

#include "codes/qa_fsk.h"

namespace gr::gpudsp::qa {

struct tag {
    double offset = 0; ///< Hz from the signal's.
    int polarity = 1;
    double clock_error = 0;     ///< By which its bits are too fast, as a fraction.
    double deviation_error = 0; ///< As a fraction.
    double wander = 0;          ///< Radians RMS that its phase walks in a packet.
    double phase = 0;           ///< Radians, beside those that its start draws.
};

/// The level of each bit on the air.
inline std::vector<double> levels_of(const fsk_signal& signal, const bit_list& bits, int polarity)
{
    std::vector<double> levels;
    for (const std::uint8_t bit : bits) {
        const double level = polarity * (2 * bit - 1);
        const double before = levels.empty() ? 1 : levels.back();
        levels.push_back(signal.modulation == keying::dpsk ? -level * before : level);
    }
    return levels;
}

/// The levels at `t` bits through a Gaussian filter of deviation `sigma`, or their integral.
inline double smoothed(const std::vector<double>& levels, double t, double sigma, bool integral)
{
    const auto step = [&](double u) {
        const double share = std::erfc(-u / sigma / std::sqrt(2)) / 2;
        return integral
                   ? u * share + sigma * std::exp(-u * u / sigma / sigma / 2) / std::sqrt(2 * pi)
                   : share;
    };
    const auto reach = static_cast<std::ptrdiff_t>(6 * sigma) + 1;
    const auto own = static_cast<std::ptrdiff_t>(t);
    double sum = 0;
    for (auto k = std::max<std::ptrdiff_t>(own - reach, 0);
         k <= own + reach && k < static_cast<std::ptrdiff_t>(levels.size()); ++k)
        sum += levels[k] * (step(t - k) - step(t - k - 1) - (integral && k < own ? 1 : 0));
    return sum;
}

/// Adds a packet whose first bit begins at `start`. PSK's edges last about two samples, and
/// its amplitude makes up for what they lose.
inline void add_tag(std::vector<cdouble>& x, const fsk_signal& signal, const bit_list& bits,
                    double start, double amplitude, const tag& own = {})
{
    const double samples_per_bit = signal.samples_per_bit() / (1 + own.clock_error);
    const std::vector<double> levels = levels_of(signal, bits, own.polarity);
    std::vector<double> before{0};
    std::partial_sum(levels.begin(), levels.end(), std::back_inserter(before));
    const double index = 2 * pi * signal.deviation * (1 + own.deviation_error) / signal.bit_rate;
    const double length = bits.size() * samples_per_bit;
    const double edge = 0.55 / samples_per_bit;
    std::mt19937 random(static_cast<unsigned>(start));
    std::normal_distribution<double> normal;
    double phase = own.phase + 3 * normal(random);
    for (auto n = static_cast<std::size_t>(std::ceil(start)); n < start + length; ++n) {
        const double t = (n - start) / samples_per_bit;
        const auto k = static_cast<std::size_t>(t);
        cdouble value;
        if (signal.modulation != keying::fsk)
            value = smoothed(levels, t, edge, false) / std::sqrt(1 - 2 * edge / std::sqrt(pi));
        else if (signal.bt > 0)
            value = std::polar(1.0,
                               index * (before[k] + smoothed(levels, t, 0.1325 / signal.bt, true)));
        else
            value = std::polar(1.0, index * (before[k] + (t - k) * levels[k]));
        phase += own.wander > 0 ? own.wander / std::sqrt(length) * normal(random) : 0;
        x[n] += value * std::polar(amplitude, phase + 2 * pi * (signal.offset + own.offset) /
                                                          signal.sample_rate * n);
    }
}

/// Packets of code 0 in noise of power 0.01, a little apart, at every fractional delay.
struct tag_train {
    struct summary {
        double mean_error = 0, rms_error = 0, rms_sigma = 0, mean_snr = 0, mean_power = 0;
    };

    tag_train(code_search_config searched, std::size_t packets, double snr)
        : config(std::move(searched)), count(packets), amplitude(0.1 * std::pow(10, snr / 20)),
          period(config.codes[0].bits.size() * config.signal.samples_per_bit() + 400.618),
          x(noise(count * period + 400, count, std::sqrt(0.005)))
    {
    }

    template <class TagOf>
    void send(TagOf tag_of)
    {
        for (std::size_t i = 0; i < count; ++i)
            add_tag(x, config.signal, config.codes[0].bits, 300 + i * period, amplitude, tag_of(i));
    }

    double error_of(const found_packet& found) const
    {
        return std::remainder(found.sample() - 300, period);
    }

    summary scores(const std::vector<found_packet>& found) const
    {
        summary all;
        for (const found_packet& one : found) {
            all.mean_error += error_of(one) / found.size();
            all.rms_error = std::hypot(all.rms_error, error_of(one) / std::sqrt(found.size()));
            all.rms_sigma = std::hypot(all.rms_sigma, one.time_sigma * config.signal.sample_rate /
                                                          std::sqrt(found.size()));
            all.mean_snr += one.snr / found.size();
            all.mean_power += one.power / found.size();
        }
        return all;
    }

    code_search_config config;
    std::size_t count;
    double amplitude, period;
    std::vector<cdouble> x;
};

} // namespace gr::gpudsp::qa
