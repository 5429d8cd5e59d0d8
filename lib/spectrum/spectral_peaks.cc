// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum_measurements.h>

#include "dsp/interpolation.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double tone_like = 0.98; ///< The share of a tone's power that the window's lobe explains.

/// A spectrum that goes on beyond its ends: round if it is two-sided, and else mirrored.
struct endless_spectrum {
    const std::vector<double>& power;
    bool two_sided;

    std::int64_t size() const { return static_cast<std::int64_t>(power.size()); }

    double operator[](std::int64_t bin) const
    {
        if (bin >= 0 && bin < size())
            return power[bin];
        const std::int64_t period = two_sided ? size() : std::max<std::int64_t>(2 * size() - 2, 1);
        bin = (bin % period + period) % period;
        return power[bin < size() ? bin : period - bin];
    }
};

spectral_peak interpolate(const endless_spectrum& power, std::int64_t bin, const window_lobe& lobe,
                          double floor)
{
    std::vector<double> amplitudes;
    for (int step = -lobe.fit_reach(); step <= lobe.fit_reach(); ++step)
        amplitudes.push_back(std::sqrt(std::max(power[bin + step] - floor, 0.0)));
    const auto [offset, explained] = lobe.fit(amplitudes);
    // At the ends of a one-sided spectrum a tone merges with its mirror image.
    if (explained > tone_like && (power.two_sided || (bin > 0 && bin < power.size() - 1)))
        return {bin + offset,
                floor + std::pow(amplitudes[lobe.fit_reach()] / lobe.gain(offset), 2)};

    const auto level = [&](int step) { return std::log(std::max(power[bin + step], least_power)); };
    const parabola top{level(-1), level(0), level(1)};
    const double shift = top.bounded_vertex();
    // Beside an empty bin a parabola through logarithms would overshoot without bound.
    return {bin + shift,
            std::min(std::exp(top.height_at(shift)), power[bin] / std::pow(lobe.gain(shift), 2))};
}

void keep_highest(std::vector<spectral_peak>& peaks, std::size_t most)
{
    const auto end = peaks.begin() + std::min(most, peaks.size());
    std::partial_sort(peaks.begin(), end, peaks.end(), [](const auto& a, const auto& b) {
        return a.power > b.power || (a.power == b.power && a.position < b.position);
    });
    peaks.erase(end, peaks.end());
}

} // namespace

double noise_floor(std::vector<double> power, double frames)
{
    if (power.empty() ||
        std::any_of(power.begin(), power.end(), [](double p) { return std::isnan(p); }))
        return NAN;
    const auto upper = power.begin() + power.size() / 2;
    std::nth_element(power.begin(), upper, power.end());
    const double lower = power.size() % 2 == 1 ? *upper : *std::max_element(power.begin(), upper);
    // The median ignores the signals, but lies below the mean of a gamma variable.
    const double median_over_mean =
        1 - 1 / (3 * frames) + 8 / (405 * frames * frames) + 184 / (25515 * std::pow(frames, 3));
    return std::max((lower + *upper) / 2 / median_over_mean, least_power);
}

std::vector<spectral_peak> strongest_peaks(std::vector<double> power, std::size_t most,
                                           const window_lobe& lobe, double floor, bool two_sided)
{
    // Every bin but DC was doubled, and DC's own lobe would stand above it.
    if (!two_sided && !power.empty())
        power[0] *= 2;
    const endless_spectrum endless{power, two_sided};
    std::vector<spectral_peak> peaks;
    for (std::int64_t bin = 0; bin < endless.size(); ++bin)
        if (power[bin] > endless[bin - 1] && power[bin] >= endless[bin + 1])
            peaks.push_back({static_cast<double>(bin), power[bin]});
    // More than are wanted, since their order may change once they are placed between bins.
    keep_highest(peaks, 4 * std::min(most, peaks.size()) + 16);
    for (spectral_peak& peak : peaks) {
        const auto bin = static_cast<std::int64_t>(peak.position);
        if (std::isfinite(peak.power))
            peak = interpolate(endless, bin, lobe, floor);
        if (!two_sided && bin == 0)
            peak.power /= 2;
    }
    keep_highest(peaks, most);
    return peaks;
}

} // namespace gr::gpudsp
