// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/isolate.h"

namespace gr::gpudsp::classify {

namespace {

constexpr double margin = 0.17;      ///< Of the bandwidth, kept on each side.
constexpr double oversampling = 3.2; ///< Leaves room for the lines of the fourth power.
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

/// `x` has a power of 1, of which `noise` is noise.
envelope envelope_of(const series& x, double noise, double looks)
{
    const double fourth = fourth_moment(x);
    const double sixth =
        mean_of(x, [](cfloat z) { return power_of(z) * power_of(z) * power_of(z); });
    // The moments of the signal's own power. Silence scales them all alike, so `spread` is 1 for
    // a keyed carrier and 1.5 for keyed noise, whatever their duty cycles.
    const double m1 = 1 - noise, m2 = fourth - noise * (4 * m1 + 2 * noise);
    const double m3 = sixth - noise * (9 * m2 + noise * (18 * m1 + 6 * noise));
    const double spread = m1 * m3 / (m2 * m2);
    if (looks < 30 || m1 < 0.3)
        return envelope::noisy;
    if (spread < 1.27)
        return m2 > 1.35 * spread * m1 * m1 ? envelope::keyed : envelope::level;
    const values bins = mapped(transformed(x, transform_size(2 * x.size())), power_of);
    if (bins[argmax(bins)] > std::max(0.25, 20 / looks) * x.size() * x.size())
        return envelope::level;
    return looks > 150 && fourth > 2.2 + 3 / std::sqrt(looks) ? envelope::ragged : envelope::noisy;
}

} // namespace

void add_strip(isolated& signal, slicer& slices, span time, band place)
{
    if (time.size() * place.width() < 3 * most_bins || fourth_moment(signal.samples) < 1.8)
        return;
    const double width = place.width() / 12, centre = place.centre() + 2 * width;
    const auto spectrum = slices.middle_of(time, width, most_bins * 3 / 2);
    const std::size_t size = transform_size(spectrum->bin_of(2 * width));
    signal.strip = spectrum->extract({band{centre, centre}.widened(width / 2)}, centre, size);
    signal.strip_rate = 1.0 * size / spectrum->bins.size();
    scale_to_unit_power(signal.strip);
}

candidate isolate(slicer& slices, presence kind, span time, band place, band range, double noise,
                  cfloat carrier)
{
    const double width = std::min(std::max(place.width(), fewest_bins / time.size()), 1.0);
    if (place.low < range.low || place.high > range.high)
        range = range.moved(range.width() < 1 ? 0 : place.centre());
    const band kept = place.widened((width - place.width()) / 2 + margin * width).within(range);
    const auto spectrum = slices.middle_of(time, width, most_bins);
    const std::size_t size = transform_size(spectrum->bin_of(oversampling * width));
    series x = spectrum->extract({kept}, place.centre(), size);
    candidate found;
    if (carrier != cfloat()) {
        series tone(x.size(), carrier);
        shift(tone, -1.0 * spectrum->bin_of(place.centre()) / size);
        found.has_offset = place.width() * time.size() < 6 * fewest_bins || carries(tone, x);
        if (found.has_offset)
            add(x, tone);
    }

    const double rate = 1.0 * size / spectrum->bins.size();
    const double noise_power = noise * kept.width();
    const span active =
        kind == presence::intermittent ? span{0, x.size()} : active_part(x, noise_power);
    found.kind = kind;
    found.noise = noise;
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
    found.shape = envelope_of(x, noise_power / power, x.size() * width / rate);
    if (found.shape == envelope::keyed)
        found.duty = 1 / fourth_moment(x);
    found.signal = {std::move(x), rate, width / rate, found.power / noise_power};
    add_strip(found.signal, slices, time, place);
    return found;
}

} // namespace gr::gpudsp::classify
