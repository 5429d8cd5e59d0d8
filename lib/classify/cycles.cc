// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/cycles.h"

#include "core/algorithms.h"

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t lines_kept = 4;

/// How fast `x` changes: pulses at the edges of symbols, whichever way they go.
series steps_of(const series& x, std::size_t lag)
{
    series steps(x.size());
    for (std::size_t i = lag; i + lag < x.size(); ++i)
        steps[i] = power_of(x[i + lag] - x[i - lag]);
    return steps;
}

series directions(const series& x)
{
    return mapped(x, [](cfloat z) { return z / (size_of(z) + 0.2F); });
}

} // namespace

std::size_t cycles::lag(double widths) const
{
    return std::max<std::size_t>(std::lround(widths / signal.width), 1);
}

cycles::cycles(const isolated& isolated_signal)
    : signal(isolated_signal), d_slowest(std::max(7.0 / signal.samples.size(), signal.width / 150)),
      d_fastest(std::min(1.7 * signal.width, 0.49))
{
    const series& x = signal.samples;
    const series turns = lag_product(x, 1);
    const series smooth_turns = smoothed(turns, lag(1));
    frequency = angles(smooth_turns);
    const float middle = std::arg(mean_value(turns));
    for (float& value : frequency)
        value = (value - middle) / static_cast<float>(2 * pi * signal.width);

    const series envelope = mapped(x, [](cfloat z) { return cfloat(size_of(z)); });
    products = {mapped(x, [](cfloat z) { return cfloat(power_of(z)); }),
                lag_product(x, lag(0.6)),
                lag_product(x, lag(1.3)),
                lag_product(x, lag(2.6)),
                steps_of(directions(smooth_turns), 1),
                steps_of(directions(smoothed(lag_product(x, 2), lag(3))), lag(1.2)),
                steps_of(smoothed(envelope, lag(1)), lag(0.6))};
    const std::size_t padding = x.size() < 4096 ? 2 : 1;
    for (const series& product : products) {
        detectors.emplace_back(product, true, padding);
        detected.push_back(detectors.back().strongest(3, d_slowest, d_fastest));
        d_context.push_back(log_strength(detected.back()[0].strength));
    }
    const series square = squared(x);
    for (const series& power : {x, square, squared(directions(square))}) {
        powers.emplace_back(power, false, padding);
        power_lines.push_back(powers.back().strongest(lines_kept));
        d_context.push_back(log_strength(power_lines.back()[0].strength));
    }
    d_context.push_back(mean_of(square, power_of));
    d_context.push_back(std::log(signal.snr + 0.1));
    d_context.push_back(std::log(x.size()));
    d_context.push_back(std::sqrt(power_lines[0][0].power));
}

values cycles::features_of(double rate) const
{
    values features = d_context;
    for (const double multiple : {1.0, 0.5, 2.0})
        for (const line_spectrum& detector : detectors)
            features.push_back(
                rate * multiple < 0.5 ? log_strength(detector.strength_at(rate * multiple)) : 0);
    for (const double multiple : {1.0 / 3, 0.25, 2.0 / 3, 1.5, 3.0, 4.0}) {
        float best = 0;
        for (const line_spectrum& detector : detectors)
            best = std::max(best, detector.strength_at(std::min(rate * multiple, 0.5)));
        features.push_back(log_strength(best));
    }
    for (std::size_t order = 0; order < powers.size(); ++order) {
        const double strongest = power_lines[order][0].frequency;
        const float below = powers[order].strength_at(strongest - rate);
        const float above = powers[order].strength_at(strongest + rate);
        features.push_back(log_strength(std::max(below, above)));
        features.push_back(log_strength(std::min(below, above)));
    }
    // Symbols leave little power in the discriminator or the envelope above half their rate.
    for (const std::size_t detector : {0, 1})
        for (const double multiple : {0.25, 0.55, 0.9})
            features.push_back(2 * detectors[detector].share(0, std::min(rate * multiple, 0.5)));
    const double spacing = std::abs(power_lines[0][0].frequency - power_lines[0][1].frequency);
    features.push_back(std::exp(-50 * std::abs(spacing / rate - 1)));
    features.push_back(std::min(spacing / rate, 8.0));
    features.push_back(std::log(rate / signal.width));
    features.push_back(rate / signal.width);
    features.push_back(std::log(rate * signal.samples.size()));
    return features;
}

std::vector<rate_guess> cycles::guesses() const
{
    std::vector<line> lines;
    for (const std::vector<line>& each : detected)
        lines.insert(lines.end(), each.begin(), each.end());
    std::stable_sort(lines.begin(), lines.end(), descending(&line::strength));
    std::vector<double> rates = mapped(lines, [](const line& each) { return each.frequency; });
    for (const std::vector<line>& each : power_lines)
        for (std::size_t other = 1; other < 3; ++other)
            rates.push_back(std::abs(each[0].frequency - each[other].frequency));
    for (const double multiple : {2.0, 0.5, 1.0 / 3, 0.25})
        rates.push_back(lines[0].frequency * multiple);

    std::vector<rate_guess> found;
    for (const double rate : rates) {
        const auto same = [&](const rate_guess& other) {
            return std::abs(other.rate - rate) < 1.5 / signal.samples.size();
        };
        if (rate >= d_slowest && rate <= d_fastest &&
            std::none_of(found.begin(), found.end(), same))
            found.push_back({rate, features_of(rate)});
    }
    if (found.empty())
        found.push_back({d_fastest / 2, features_of(d_fastest / 2)});
    return found;
}

double cycles::refined(double guess) const
{
    std::size_t best = 0;
    for (std::size_t i = 1; i < detectors.size(); ++i)
        if (detectors[i].strength_at(guess) > detectors[best].strength_at(guess))
            best = i;
    return refined_frequency(products[best], guess);
}

} // namespace gr::gpudsp::classify
