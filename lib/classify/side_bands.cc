// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/side_bands.h"

#include <numeric>

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t bins_examined = 16384;
constexpr int octaves = 4; ///< In one look.
constexpr double sigmas = 4.5;
constexpr double least_share = 1e-3; ///< Of the carrier's power. Less is hum, or phase noise.

/// The samples that the bins from `low` to `high` on both sides of 0 make.
series both_sides(const series& bins, std::size_t low, std::size_t high, std::size_t size)
{
    series kept(size);
    for (std::size_t k = low; k < high; ++k) {
        kept[k] = bins[k];
        kept[(size - k) % size] = bins[(bins.size() - k) % bins.size()];
    }
    return inverse_transformed(std::move(kept));
}

/// The spectrum of `x` against the phase of its carrier, which lies within `line` bins of 0.
series against_carrier(series x, std::size_t size, std::size_t line)
{
    x.resize(size);
    const series carrier = both_sides(transformed(x, size), 0, line, size);
    for (std::size_t i = 0; i < size; ++i)
        x[i] = times_conjugate(x[i], carrier[i]) / (size_of(carrier[i]) + 1e-20F);
    return transformed(std::move(x), size);
}

/// By how many of its own deviations the in-phase power differs from that in quadrature. A click
/// has one phase too, but it raises the deviation as much.
double imbalance(const series& bins, std::size_t low, std::size_t high)
{
    const series x = both_sides(bins, low, high, transform_size(2 * high));
    const values excess = mapped(x, [&](cfloat z) { return times(z, z).real(); });
    const double variance = mean_of(excess, [](double each) { return each * each; });
    return std::abs(mean_of(excess)) * std::sqrt(2.0 * (high - low) / (variance + 1e-60));
}

/// The bin up to which the side bands have most of the power that they have up to `high`.
std::size_t edge_of(const series& bins, std::size_t low, std::size_t high)
{
    values sums(high);
    for (std::size_t k = low; k < high; ++k)
        sums[k] = sums[k - 1] + times(bins[k], bins[bins.size() - k]).real();
    const auto enough = [&](float sum) { return sum / sums.back() >= 0.95F; };
    return std::find_if(sums.begin(), sums.end(), enough) - sums.begin();
}

/// An oscillator's phase noise is in quadrature too, but only grows toward the carrier.
bool is_phase_noise(const series& bins, std::size_t low, std::size_t high)
{
    values quadrature;
    for (std::size_t first = low; first < high; first *= 2) {
        quadrature.push_back(0);
        for (std::size_t k = first; k < std::min(2 * first, high); ++k)
            quadrature.back() -= times(bins[k], bins[bins.size() - k]).real();
    }
    return mean_of(quadrature) > 0 && quadrature[0] > 0.4F * quadrature[argmax(quadrature)];
}

} // namespace

bool is_side_band(band side, span time, double centre, slicer& slices)
{
    const double near = std::abs(side.centre() - centre) - side.width() / 2;
    const double far = near + side.width(), least = std::max(near, far / 20);
    const slice spectrum = slices.middle_of(time, far - least, 2048);
    const std::size_t size = transform_size(2 * spectrum.bin_of(far - least) + 16);
    const band above{centre + least, centre + far}, below{centre - far, centre - least};
    series product = spectrum.extract({above}, above.centre(), size);
    const series lower = spectrum.extract({below}, below.centre(), size);
    const double upper_power = mean_of(product, power_of), lower_power = mean_of(lower, power_of);
    if (!are_near(upper_power, lower_power, 4))
        return false;
    std::transform(product.begin(), product.end(), lower.begin(), product.begin(),
                   [](cfloat a, cfloat b) { return times(a, b); });
    const values lines = mapped(transformed(product, 2 * size), power_of);
    const double looks = (far - least) * spectrum.time.size();
    return lines[argmax(lines)] > std::clamp(25 / looks, 0.15, 0.7) * upper_power * lower_power *
                                      product.size() * product.size();
}

double faint_side_bands(const candidate& carrier, double room, slicer& slices)
{
    const double centre = carrier.place.centre(), length = carrier.time.size();
    const double nearest = std::max(carrier.place.width(), 64 / length);
    double reach = 0;
    for (double far = std::min(0.2, room); far > nearest; far /= 1 << octaves) {
        // Side bands with all of the carrier's power would not show in the narrowest octave.
        const double narrowest = far / (1 << octaves);
        const double looks = std::min<double>(narrowest * length, bins_examined >> octaves);
        if (carrier.power * std::sqrt(looks) < sigmas * carrier.noise * narrowest)
            continue;
        const slice spectrum = slices.middle_of(carrier.time, 2 * far, bins_examined);
        const std::size_t top = spectrum.bin_of(far), size = transform_size(2 * top + 2);
        const std::size_t line = std::max<std::size_t>(top >> (octaves + 2), 8);
        const series bins = against_carrier(
            spectrum.extract({band{centre, centre}.widened(far)}, centre, size), size, line);
        const auto power = [&](std::size_t low, std::size_t high) {
            return mean_of(series(&bins[low], &bins[high]), power_of) * (high - low);
        };
        std::size_t high = 0;
        double best = sigmas;
        for (std::size_t end = top; end > top >> octaves && end >= 4 * line; end /= 2)
            if (const double shown = imbalance(bins, line, end); shown > best) {
                best = shown;
                high = end;
            }
        if (high == 0 || power(line, high) < least_share * power(0, line))
            continue;
        // One line of a keyed signal keeps its phase to the others too.
        const double noise = carrier.noise / carrier.power * (high - line) / spectrum.size;
        if (power(line, high) > (1 + 2 * noise) * power(0, line))
            return 0;
        while (2 * high <= top && imbalance(bins, high, 2 * high) > 2.5)
            high *= 2;
        reach = std::max(reach, 1.0 * edge_of(bins, line, high) / spectrum.size);
        if (!is_phase_noise(bins, line, high))
            return reach;
    }
    return 0;
}

} // namespace gr::gpudsp::classify
