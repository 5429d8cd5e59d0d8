// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/features.h"

#include "core/algorithms.h"

namespace gr::gpudsp::classify {

namespace {

void add_envelope(values& features, const cycles& seen)
{
    const series& x = seen.signal.samples;
    const double second = fourth_moment(x);
    const double noise_gain = 1 + 1 / std::max(seen.signal.snr, 0.3);
    features.push_back(second);
    features.push_back((second - 2) * noise_gain * noise_gain);
    add_histogram(features, mapped(x, size_of), 0.25F, 8);
    const auto root = [](cfloat z) { return std::sqrt(std::max(z.real(), 0.0F)); };
    add_histogram(features, mapped(smoothed(seen.products[0], seen.lag(4)), root), 0.3F, 6);
    for (const std::size_t detector : {0, 1})
        for (const double widths : {0.03, 0.1, 0.25, 0.5})
            features.push_back(2 * seen.detectors[detector].share(0, widths * seen.signal.width));
}

void add_spectrum(values& features, const cycles& seen)
{
    const line_spectrum& spectrum = seen.powers[0];
    const double step = 0.085 * seen.signal.width;
    double imbalance = 0;
    for (int i = 0; i < 8; ++i) {
        const double above = spectrum.share(i * step, (i + 1) * step);
        const double below = spectrum.share(-(i + 1) * step, -i * step);
        features.push_back(std::sqrt(above + below));
        imbalance += std::abs(above - below);
    }
    features.push_back(imbalance);
    add_histogram(features, mapped(seen.frequency, [](float f) { return std::abs(f); }), 0.08F, 8);
}

void add_lines(values& features, const cycles& seen, double rate)
{
    for (const std::vector<line>& lines : seen.power_lines) {
        for (const line& each : lines) {
            features.push_back(log_strength(each.strength));
            features.push_back(std::sqrt(each.power));
        }
        const double spacing = std::abs(lines[0].frequency - lines[1].frequency);
        features.push_back(std::abs(lines[0].frequency) / seen.signal.width);
        features.push_back(spacing / seen.signal.width);
        features.push_back(std::exp(-50 * std::abs(spacing / rate - 1)));
    }
}

/// AM moves along its carrier, and narrow FM across it.
void add_carrier(values& features, const cycles& seen)
{
    series x = seen.signal.samples;
    shift(x, -seen.power_lines[0][0].frequency);
    const series carrier = smoothed(x, std::max(x.size() / 12, seen.lag(16)));
    double along = 0, across = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const cfloat part = times_conjugate(x[i] - carrier[i], carrier[i]);
        along += part.real() * part.real();
        across += part.imag() * part.imag();
    }
    features.push_back((along - across) / (along + across + 1e-20));
    features.push_back(mean_of(carrier, power_of));
}

/// A cyclic prefix makes the signal repeat at one lag, once a block. Returns the blocks' line.
line add_repetition(values& features, const cycles& seen)
{
    const series& x = seen.signal.samples;
    const std::size_t shortest = std::min(seen.lag(10), x.size() / 4), longest = x.size() / 3;
    const series spectrum = transformed(x, transform_size(x.size() + longest));
    const series lags =
        inverse_transformed(mapped(spectrum, [](cfloat z) { return cfloat(power_of(z)); }));
    values match = mapped(series(lags.begin() + shortest, lags.begin() + longest + 1), power_of);
    const std::size_t best = argmax(match);
    const float peak = match[best] + 1e-20F;
    const std::size_t from = best - std::min(best, seen.lag(30));
    const values near(match.begin() + from,
                      match.begin() + std::min(best + seen.lag(30), match.size()));
    features.push_back(log_strength(peak / (mean_of(match) + 1e-20)));
    features.push_back(log_strength(peak / (mean_of(near) + 1e-20)));
    features.push_back(std::sqrt(peak / (power_of(lags[0]) + 1e-20)));
    features.push_back(std::log((shortest + best) * seen.signal.width));

    const double lag = shortest + best;
    const series product = lag_product(x, shortest + best);
    line block = line_spectrum(product, true, 2).strongest(1, 0.62 / lag, 0.99 / lag)[0];
    features.push_back(log_strength(block.strength));
    if (block.frequency > 0)
        block.frequency = refined_frequency(product, block.frequency);
    return block;
}

bool is_gaussian(const cycles& seen, const line& block)
{
    constexpr float beyond_chance = 19, block_beyond_chance = 7;
    const auto shows = [](const std::vector<line>& lines) {
        return lines[0].strength > beyond_chance;
    };
    const series& x = seen.signal.samples;
    const double kurtosis = fourth_moment(x) - 2;
    return block.strength < block_beyond_chance &&
           std::abs(kurtosis) < 0.02 + 6 / std::sqrt(x.size() * seen.signal.width) &&
           std::none_of(seen.detected.begin(), seen.detected.end(), shows) &&
           std::none_of(seen.power_lines.begin(), seen.power_lines.end(), shows);
}

} // namespace

void add_histogram(values& features, const values& x, float step, std::size_t bins)
{
    values counts(bins);
    for (const float value : x)
        ++counts[static_cast<std::size_t>(std::min(bins - 1.0F, value / step))];
    for (const float count : counts)
        features.push_back(std::sqrt(count / std::max<std::size_t>(x.size(), 1)));
}

measurement measure(const candidate& found, const network& ranker)
{
    const isolated& signal = found.signal;
    const cycles seen(signal);
    const std::vector<rate_guess> guesses = seen.guesses();
    const values odds = mapped(
        guesses, [&](const rate_guess& guess) { return ranker.probabilities(guess.features)[1]; });
    const std::size_t best = argmax(odds);
    const double rate = seen.refined(guesses[best].rate);

    values features = {odds[best], static_cast<float>(std::log(rate / signal.width)),
                       static_cast<float>(std::log(signal.samples.size())),
                       static_cast<float>(std::log(signal.snr + 0.1)),
                       found.kind == presence::burst ? 1.0F : 0.0F};
    for (std::size_t i = 0; i < seen.detectors.size(); ++i) {
        features.push_back(log_strength(seen.detectors[i].strength_at(rate)));
        features.push_back(log_strength(seen.detected[i][0].strength));
    }
    add_envelope(features, seen);
    add_spectrum(features, seen);
    add_lines(features, seen, rate);
    add_carrier(features, seen);
    const line block = add_repetition(features, seen);
    add_constellation(features, signal, rate);
    add_tones(features, signal, rate);
    return {features,   rate * signal.rate,           block.frequency * signal.rate,
            odds[best], seen.power_lines[0][0].power, is_gaussian(seen, block)};
}

} // namespace gr::gpudsp::classify
