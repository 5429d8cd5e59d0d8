// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/isolate.h"

namespace gr::gpudsp::classify {

namespace {

constexpr double margin = 0.17;      ///< Of the bandwidth, kept on each side.
constexpr double oversampling = 3.2; ///< Leaves room for the lines of the fourth power.
constexpr std::size_t most_bins = 12288;
constexpr double fewest_bins = 48;

/// The run of samples that is likeliest to be signal rather than noise of power `noise`.
span active_part(const series& x, double noise)
{
    const double power = mean_of(x, power_of);
    const double snr = std::max(power / noise - 1, 0.05);
    const double level = std::max(noise * std::log1p(snr) * (1 + snr) / snr, 0.1 * power);
    const span best =
        best_interval(x.size(), [&](std::size_t i) { return power_of(x[i]) - level; });
    return best.size() >= 32 ? best : span{0, x.size()};
}

/// Side bands keep in line with their own carrier, or across it. Noise takes no side.
bool carries(const series& tone, const series& x)
{
    double along = 0, across = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const cfloat part = times_conjugate(x[i], tone[i]);
        along += part.real() * part.real();
        across += part.imag() * part.imag();
    }
    return std::abs(along - across) > (along + across) * std::max(0.05, 10 / std::sqrt(x.size()));
}

} // namespace

candidate isolate(slicer& slices, span time, band place, band range, double noise, cfloat carrier)
{
    const double width = std::min(std::max(place.width(), fewest_bins / time.size()), 1.0);
    const band kept = place.widened((width - place.width()) / 2 + margin * width).within(range);
    const auto spectrum = slices.middle_of(time, width, most_bins);
    const std::size_t size = transform_size(spectrum->bin_of(oversampling * width));
    series x = spectrum->extract({kept}, place.centre(), size);
    if (carrier != cfloat()) {
        series tone(x.size(), carrier);
        shift(tone, -1.0 * spectrum->bin_of(place.centre()) / size);
        if (carries(tone, x))
            add(x, tone);
    }

    candidate found;
    const double rate = 1.0 * size / spectrum->bins.size();
    const double noise_power = noise * kept.width();
    const span active = active_part(x, noise_power);
    found.time = time;
    if (spectrum->time.size() == time.size()) {
        // The slice's faded ends are not the signal's.
        const std::size_t faded = x.size() / 80;
        if (active.begin > faded)
            found.time.begin += static_cast<std::size_t>(active.begin / rate);
        if (active.end + faded < x.size())
            found.time.end = time.begin + static_cast<std::size_t>(active.end / rate);
    }
    x = series(x.begin() + active.begin, x.begin() + active.end);
    const double power = mean_of(x, power_of);
    found.place = place;
    found.power = std::max(power - noise_power, 0.01 * power);
    scale_to_unit_power(x);
    found.signal = {std::move(x), rate, width / rate, found.power / noise_power};
    return found;
}

} // namespace gr::gpudsp::classify
