// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/features.h"

namespace gr::gpudsp::classify {

namespace {

/// The filter is not known, so a middling root raised cosine stands in for it.
constexpr double roll_off = 0.35;

series matched(const series& x, double rate)
{
    const std::size_t size = transform_size(x.size());
    series bins = transformed(x, size);
    for (std::size_t k = 0; k < size; ++k) {
        const double place = (std::min(k, size - k) / (rate * size) - 0.5) / roll_off + 0.5;
        if (place > 0)
            bins[k] *= place < 1 ? std::cos(static_cast<float>(pi / 2 * place)) : 0.0F;
    }
    series filtered = inverse_transformed(std::move(bins));
    filtered.resize(x.size());
    scale_to_unit_power(filtered);
    return filtered;
}

/// Cubic interpolation at `first`, `first + period` and so on.
series sampled(const series& x, double first, double period)
{
    series out;
    for (double time = first; time + 3 < x.size(); time += period) {
        if (time < 1)
            continue;
        const auto i = static_cast<std::size_t>(time);
        const auto t = static_cast<float>(time - i);
        out.push_back(
            x[i - 1] * (-t * (t - 1) * (t - 2) / 6) + x[i] * ((t + 1) * (t - 1) * (t - 2) / 2) -
            x[i + 1] * ((t + 1) * t * (t - 2) / 2) + x[i + 2] * ((t + 1) * t * (t - 1) / 6));
    }
    return out;
}

/// A line's size, less what noise gives, and how much of it shows between near symbols, which a
/// drifting carrier does not spoil.
void add_cyclic_moment(values& features, const series& product, double noise_gain)
{
    const line best = line_spectrum(product, false, 2).strongest(1)[0];
    const double size = std::sqrt(best.power * mean_of(product, power_of));
    features.push_back(log_strength(best.strength));
    features.push_back(std::sqrt(best.power));
    features.push_back(std::min(size * noise_gain, 3.0));
    double near = 0;
    for (const std::size_t lag : {2, 3, 5, 8})
        near += size_of(mean_value(lag_product(product, lag)));
    features.push_back(std::sqrt(near / (4 * mean_of(product, power_of) + 1e-20)));
}

} // namespace

void add_constellation(values& features, const isolated& signal, double rate)
{
    const series filtered = matched(signal.samples, rate);
    series power = mapped(filtered, [](cfloat z) { return cfloat(power_of(z) - 1); });
    shift(power, -rate);
    const cfloat timing = mean_value(power);
    series symbols = sampled(filtered, -std::arg(timing) / (2 * pi * rate), 1 / rate);
    scale_to_unit_power(symbols);

    const double snr = signal.snr * 1.34 * signal.width / rate;
    const double gain = 1 + 1 / std::max(snr, 0.5);
    const double fourth = fourth_moment(symbols);
    const double sixth =
        mean_of(symbols, [](cfloat z) { return power_of(z) * power_of(z) * power_of(z); });
    features.push_back(size_of(timing));
    features.push_back(fourth);
    features.push_back(std::clamp((fourth - 2) * gain * gain, -2.0, 2.0));
    features.push_back(std::clamp((sixth - 9 * fourth + 12) * gain * gain * gain, -8.0, 8.0));
    add_histogram(features, mapped(symbols, size_of), 0.22F, 8);

    const series second = squared(symbols), fourths = squared(second);
    add_cyclic_moment(features, second, gain);
    add_cyclic_moment(features, fourths, gain * gain);
    // The phase alone, weighted by the power: the outer symbols would drown the rest.
    const series phases =
        mapped(fourths, [](cfloat z) { return z / std::sqrt(size_of(z) + 1e-9F); });
    add_cyclic_moment(features, phases, gain);
    add_cyclic_moment(
        features, mapped(phases, [](cfloat z) { return times(z, z) / (size_of(z) + 1e-9F); }), 1);
}

void add_tones(values& features, const isolated& signal, double rate)
{
    constexpr int phases = 5;
    const double period = 1 / rate;
    const auto lag = static_cast<std::size_t>(std::clamp(period / 3, 1.0, 2.0));
    const auto length = static_cast<std::size_t>(std::max(std::lround(0.6 * period), 1L));
    const series turns = smoothed(lag_product(signal.samples, lag), length);
    values tones;
    double widest = -1, narrowest = 1e9;
    for (int phase = 0; phase < phases; ++phase) {
        values tried = angles(sampled(turns, period * phase / phases, period));
        const auto mean = static_cast<float>(mean_of(tried));
        for (float& tone : tried)
            tone = std::abs(tone - mean);
        const double spread = mean_of(tried);
        narrowest = std::min(narrowest, spread);
        if (spread > widest) {
            widest = spread;
            tones = std::move(tried);
        }
    }
    for (float& tone : tones)
        tone /= static_cast<float>(widest + 1e-9);
    const double index = widest * period / (pi * lag);
    features.push_back(std::log(index + 0.02));
    features.push_back(std::min(index, 1.0));
    features.push_back(narrowest / (widest + 1e-9));
    features.push_back(mean_of(tones, [](float tone) { return tone * tone; }));
    add_histogram(features, tones, 0.28F, 8);
}

} // namespace gr::gpudsp::classify
