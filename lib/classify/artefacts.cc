// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/artefacts.h"

#include <array>

namespace gr::gpudsp::classify {

namespace {

/// Whether `weak` is `strong` with its phase multiplied by `order`. An order of -1 is the image
/// that unequal I and Q make. Another transmitter at that frequency sends other data.
bool is_product(const candidate& weak, const candidate& strong, int order, slicer& slices,
                band range)
{
    const double centre = order * strong.place.centre();
    const double apart = std::remainder(weak.place.centre() - centre, 1.0);
    const double width = std::abs(order) * strong.place.width();
    if (std::abs(apart) > width / 2 || weak.place.width() > 3 * width || width > range.width() ||
        weak.place.overlap(strong.place) > 0)
        return false;
    const interval shared = weak.time.within(strong.time);
    const slice spectrum = slices.middle_of(
        {static_cast<std::size_t>(shared.begin), static_cast<std::size_t>(shared.end)}, width,
        2048);
    const std::size_t size = transform_size(4 * spectrum.bin_of(width) + 64);
    const double step = 1.0 / spectrum.size;
    const double middle = spectrum.bin_of(strong.place.centre()) * step;
    const auto with_skirts = [&](const band& place) {
        return place.widened(place.width() / 6 + 2 * step);
    };
    series made = spectrum.extract({with_skirts(strong.place)}, middle, size);
    series seen =
        spectrum.extract({with_skirts(weak.place).moved(centre + apart - weak.place.centre())},
                         order * middle, size);
    for (cfloat& value : made) {
        const cfloat turn = (order < 0 ? std::conj(value) : value) / (size_of(value) + 1e-30F);
        value = size_of(value);
        for (int i = 0; i < std::abs(order); ++i)
            value = times(value, turn);
    }
    scale_to_unit_power(made);
    scale_to_unit_power(seen);
    std::transform(seen.begin(), seen.end(), made.begin(), seen.begin(),
                   [](cfloat a, cfloat b) { return times_conjugate(a, b); });
    const double looks = width * spectrum.time.size();
    return power_of(mean_value(seen)) > std::clamp(20 / looks, 0.1, 0.5);
}

/// A strong signal moves the receiver's gain, and with it the floor.
bool is_moved_floor(const candidate& weak, const candidate& strong, band range)
{
    return weak.kind == presence::burst && weak.place.width() > 0.2 * range.width() &&
           weak.signal.snr < 4 && strong.power > 3.5 * weak.power;
}

bool is_made_by(const candidate& weak, const candidate& strong, slicer& slices, band range)
{
    // What lends a hump of noise its modulation has been found on its own.
    if (weak.kind == presence::filling)
        return strong.kind != presence::filling && strong.signal.snr > 1.5 &&
               strong.has_own_envelope() && strong.power > 0.3 * weak.power &&
               (strong.kind != presence::steady || strong.looks() > 100) &&
               (strong.kind == presence::steady || weak.shape != envelope::noisy);
    if (strong.kind == presence::filling || strong.power <= weak.power ||
        strong.time.overlap(weak.time) < 0.5 * weak.time.size())
        return false;
    const auto gives_it = [&](int order) {
        // Two bare carriers always correlate, so a line must be as weak as a product is.
        return strong.power > (strong.looks() < 600 ? 30 : 3) * weak.power &&
               is_product(weak, strong, order, slices, range);
    };
    constexpr std::array orders = {-1, -3, 5, 3, -5, -7, 2, -2, 4};
    return is_moved_floor(weak, strong, range) ||
           std::any_of(orders.begin(), orders.end(), gives_it);
}

/// A click, a flicker of the whole floor, or what leaks through the receiver's stop band.
bool is_glitch(const candidate& burst, band range, double noise)
{
    if (burst.kind != presence::burst)
        return false;
    if (burst.place.width() > 0.15 * range.width() && burst.signal.snr < 0.65 &&
        burst.looks() < 3000)
        return true;
    if (burst.place.width() > 0.6 * range.width())
        return burst.looks() < 40;
    return burst.place.overlap(range.widened(-0.08 * range.width())) < burst.place.width() / 2 &&
           burst.noise < 0.1 * noise && burst.power < 0.1 * noise;
}

/// Several steady things that barely stand out are the floor's own ripple and spurs. On such a
/// floor, others like them mean nothing.
void drop_ripple(std::vector<candidate>& all)
{
    const auto fainter = [](double hump, double line, double filling) {
        return [=](const candidate& each) {
            const double steady =
                each.looks() < (each.place.width() < 0.01 ? 600 : 160) ? line : hump;
            return each.kind != presence::burst && !each.has_offset &&
                   each.signal.snr < (each.kind == presence::filling ? filling : steady);
        };
    };
    const auto count = [&](double hump, double line) {
        return std::count_if(all.begin(), all.end(), fainter(hump, line, 0));
    };
    const bool rough = count(0.45, 15) >= 2 && count(1.2, 15) >= 3;
    erase_if(all, rough ? fainter(1.2, 20, 3) : fainter(0.12, 0, 0));
}

} // namespace

void drop_artefacts(std::vector<candidate>& all, slicer& slices, band range, double noise,
                    double offset)
{
    drop_ripple(all);
    std::vector<bool> made = mapped(all, [&](const candidate& each) {
        const bool wander = each.place.widened(2e-3).holds(0) && each.place.width() < 0.02 &&
                            each.looks() < 100 && each.power < offset / 2;
        return wander || is_glitch(each, range, noise);
    });
    for (const candidate& strong : all)
        for (std::size_t i = 0; i < all.size(); ++i)
            made[i] = made[i] || is_made_by(all[i], strong, slices, range);
    std::vector<candidate> kept;
    for (std::size_t i = 0; i < all.size(); ++i)
        if (!made[i])
            kept.push_back(std::move(all[i]));
    all = std::move(kept);
}

} // namespace gr::gpudsp::classify
