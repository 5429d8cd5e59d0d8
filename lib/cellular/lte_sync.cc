// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/lte_sync.h"

#include <numeric>

namespace gr::gpudsp::lte {

namespace {

using cell_codes::subcarrier_of;
using cell_codes::sync_carriers;
using cell_codes::sync_values;

constexpr std::array<frame_layout, 4> layouts{{{false, false, 832, 137},
                                               {false, true, 832, 160},
                                               {true, false, 2204, 412},
                                               {true, true, 2272, 480}}};

/// Samples by which a transform begins within the prefix, to take in early paths.
constexpr int head_start = 3;

int bin_of(int place) { return (subcarrier_of(place) + symbol) % symbol; }

/// The gains of a path that is `delay` samples late.
sync_values path(double delay)
{
    sync_values gains;
    const cdouble turn = std::polar(1.0, -2 * pi * delay / symbol);
    cdouble gain = std::polar(1.0, -2 * pi * delay / symbol * subcarrier_of(0));
    for (int place = 0; place < sync_carriers; ++place) {
        gains[place] = cfloat(gain);
        gain *= subcarrier_of(place) == -1 ? turn * turn : turn;
    }
    return gains;
}

cfloat inner(const sync_values& a, const sync_values& b)
{
    return std::inner_product(a.begin(), a.end(), b.begin(), cfloat(), std::plus(),
                              times_conjugate);
}

double energy_of(const sync_values& values) { return inner(values, values).real(); }

sync_values times_conjugates(sync_values a, const sync_values& b)
{
    std::transform(a.begin(), a.end(), b.begin(), a.begin(), times_conjugate);
    return a;
}

/// Over the root of a symbol's energy, so that a burst counts no more than a quiet half frame.
sync_values scaled(sync_values values, const sync_values& whole_symbol)
{
    const auto scale = static_cast<float>(1 / std::sqrt(energy_of(whole_symbol) + 1e-15));
    for (cfloat& value : values)
        value *= scale;
    return values;
}

template <class Factors>
sync_values times_each(sync_values a, const Factors& b)
{
    std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::multiplies());
    return a;
}

constexpr int groups = 168;
using group_sums = std::array<float, groups>;

/// A sector's secondary signals as [half][subcarrier][group], so that all groups go together.
const std::vector<group_sums>& signs_of(int sector)
{
    static const auto all = [] {
        std::array<std::vector<group_sums>, 3> made;
        made.fill(std::vector<group_sums>(std::size_t{2} * sync_carriers));
        for (int id = 0; id < 3 * groups; ++id)
            for (int row = 0; row < 2 * sync_carriers; ++row)
                made[id % 3][row][id / 3] =
                    cell_codes::lte_secondary(id, row / sync_carriers)[row % sync_carriers];
        return made;
    }();
    return all[sector];
}

/// With the secondary signal of each identity of a sector.
std::array<cfloat, groups> correlations_of(const std::array<sync_values, 2>& sums, int sector,
                                           int first_half)
{
    const std::vector<group_sums>& signs = signs_of(sector);
    group_sums real{}, imaginary{};
    for (int row = 0; row < 2 * sync_carriers; ++row) {
        const cfloat value = sums[row / sync_carriers ^ first_half][row % sync_carriers];
        const group_sums& own = signs[row];
        for (int group = 0; group < groups; ++group) {
            real[group] += value.real() * own[group];
            imaginary[group] += value.imag() * own[group];
        }
    }
    std::array<cfloat, groups> totals;
    for (int group = 0; group < groups; ++group)
        totals[group] = {real[group], imaginary[group]};
    return totals;
}

} // namespace

delay_span::delay_span(double earliest, int delays)
{
    // Closer than the band resolves, so that the paths between them are spanned too.
    constexpr double spacing = 1.7;
    for (int i = 0; i < delays; ++i) {
        sync_values next = path(earliest + i * spacing);
        for (int round = 0; round < 2; ++round) {
            const sync_values spanned = nearest(next);
            std::transform(next.begin(), next.end(), spanned.begin(), next.begin(), std::minus());
        }
        const auto norm = static_cast<float>(std::sqrt(energy_of(next)));
        for (cfloat& gain : next)
            gain /= norm;
        d_basis.push_back(next);
    }
}

sync_values delay_span::nearest(const sync_values& gains) const
{
    sync_values sum{};
    for (const sync_values& direction : d_basis) {
        const cfloat weight = inner(direction, gains);
        for (int place = 0; place < sync_carriers; ++place)
            sum[place] += times_conjugate(direction[place], weight);
    }
    return sum;
}

sync_reader::sync_reader()
    : d_primary{cell_codes::lte_primary(0), cell_codes::lte_primary(1), cell_codes::lte_primary(2)},
      d_main_paths(-3.4, 6), d_all_paths(-6.8, 11), d_forward(fft_kind::forward, symbol),
      d_inverse(fft_kind::inverse, symbol)
{
}

std::pair<int, int> sync_reader::halves_of(const pss_candidate& seen, int gap) const
{
    const int first = seen.place(0) - gap >= head_start ? 0 : 1;
    int end = first;
    while (seen.place(end) + symbol <= static_cast<double>(d_rest.size()))
        ++end;
    return {first, end};
}

sync_values sync_reader::subcarriers(const std::vector<cfloat>& x, double place, double frequency)
{
    const std::int64_t start = std::llround(place) - head_start;
    const double radians = 2 * pi * frequency / rate;
    if (frequency != d_tuned) {
        for (int i = 0; i < symbol; ++i)
            d_carrier[i] = cfloat(std::polar(double{1} / symbol, radians * i));
        d_tuned = frequency;
    }
    std::transform(d_carrier.begin(), d_carrier.end(), &x[start], d_forward.in(),
                   [](cfloat carrier, cfloat value) { return times_conjugate(value, carrier); });
    const cfloat* bins = d_forward.run();
    const cfloat phase(std::polar(1.0, radians * static_cast<double>(start)));
    sync_values values;
    for (int i = 0; i < sync_carriers; ++i)
        values[i] = times_conjugate(bins[bin_of(i)], phase);
    return times_conjugates(values, path(place - static_cast<double>(start)));
}

void sync_reader::subtract(const sync_values& values, double place, double frequency, int prefix)
{
    const std::int64_t start = std::llround(place);
    const sync_values delayed = times_each(values, path(place - static_cast<double>(start)));
    std::fill_n(d_inverse.in(), symbol, 0);
    for (int i = 0; i < sync_carriers; ++i)
        d_inverse.in()[bin_of(i)] = delayed[i];
    const cfloat* waveform = d_inverse.run();
    const std::int64_t end = std::min(start + symbol, static_cast<std::int64_t>(d_rest.size()));
    for (std::int64_t n = std::max<std::int64_t>(start - prefix, 0); n < end; ++n)
        d_rest[n] -= waveform[(n - start + symbol) % symbol] *
                     cfloat(std::polar(1.0, 2 * pi * frequency / rate * static_cast<double>(n)));
}

std::vector<sync_values> sync_reader::primary_channels(const pss_candidate& seen)
{
    const auto [first, end] = halves_of(seen, 0);
    std::vector<sync_values> channels(end);
    for (int index = first; index < end; ++index) {
        const sync_values primary = subcarriers(d_rest, seen.place(index), seen.frequency);
        channels[index] = scaled(
            d_main_paths.nearest(times_conjugates(primary, d_primary[seen.sector])), primary);
    }
    return channels;
}

sync_reader::half_sums sync_reader::equalised(const pss_candidate& seen, int gap,
                                              const std::vector<sync_values>& channels)
{
    half_sums sums{};
    const auto [first, end] = halves_of(seen, gap);
    for (int index = first; index < end; ++index) {
        const sync_values secondary = subcarriers(d_rest, seen.place(index) - gap, seen.frequency);
        const sync_values product = scaled(times_conjugates(secondary, channels[index]), secondary);
        sync_values& sum = sums[index % 2];
        std::transform(sum.begin(), sum.end(), product.begin(), sum.begin(), std::plus());
    }
    return sums;
}

identity sync_reader::identify(const pss_candidate& seen)
{
    identity best{seen};
    const std::vector<sync_values> channels = primary_channels(seen);
    for (const frame_layout& layout : layouts) {
        const half_sums sums = equalised(seen, layout.gap, channels);
        const double energies[] = {energy_of(sums[0]), energy_of(sums[1])};
        const int values = sync_carriers * ((energies[0] > 0 ? 1 : 0) + (energies[1] > 0 ? 1 : 0));
        for (int first_half = 0; first_half < 2 && values > 0; ++first_half) {
            const auto totals = correlations_of(sums, seen.sector, first_half);
            const auto highest =
                std::max_element(totals.begin(), totals.end(),
                                 [](cfloat a, cfloat b) { return std::norm(a) < std::norm(b); });
            // Whatever the sums hold, unrelated signs fit them as they do noise.
            const double fit = std::norm(*highest) / (values * (energies[0] + energies[1]));
            const double excess = -(values - 1) * std::log1p(-std::min(fit, 0.999));
            const int id = 3 * static_cast<int>(highest - totals.begin()) + seen.sector;
            if (excess > best.excess)
                best = {seen, layout, id, first_half, excess};
        }
    }
    return best;
}

cdouble sync_reader::correlation(const identity& cell)
{
    const half_sums sums = equalised(cell.seen, cell.layout.gap, primary_channels(cell.seen));
    return correlations_of(sums, cell.seen.sector, cell.first_half)[cell.id / 3];
}

sync_values sync_reader::secondary_gains(const identity& cell, int index)
{
    return times_each(
        subcarriers(d_rest, cell.seen.place(index) - cell.layout.gap, cell.seen.frequency),
        cell_codes::lte_secondary(cell.id, index % 2 ^ cell.first_half));
}

void sync_reader::refine_frequency(identity& cell)
{
    // The phase between the two signals gives the frequency, but for whole turns. At a wrong turn,
    // each signal loses to its neighbouring subcarriers.
    const double turn = rate / cell.layout.gap;
    const double nearest = cell.seen.frequency - turn * std::arg(correlation(cell)) / (2 * pi);
    identity tried = cell;
    double highest = 0;
    for (const int turns : {-1, 0, 1}) {
        tried.seen.frequency = nearest + turns * turn;
        const cdouble found = correlation(tried);
        if (std::abs(found) > highest)
            cell.seen.frequency = tried.seen.frequency - turn * std::arg(found) / (2 * pi);
        highest = std::max(highest, std::abs(found));
    }
}

void sync_reader::refine_timing(identity& cell)
{
    constexpr int steps = 32;
    constexpr double step = 0.125;
    const auto [first, end] = halves_of(cell.seen, cell.layout.gap);
    const int count = end - first;
    std::vector<std::array<double, 4 * steps + 1>> powers(count);
    for (int i = 0; i < count; ++i) {
        const sync_values gains = secondary_gains(cell, first + i);
        for (int k = 0; k <= 4 * steps; ++k)
            powers[i][k] = std::norm(inner(gains, path((k - 2 * steps) * step)));
    }
    // The delay runs in a straight line from the first half frame to the last.
    const double span = std::max(count - 1, 1);
    double highest = 0, early = 0, late = 0;
    for (int from = -steps; from <= steps; ++from)
        for (int slope = count > 1 ? -steps : 0; slope <= (count > 1 ? steps : 0); ++slope) {
            double sum = 0;
            for (int i = 0; i < count; ++i)
                sum += powers[i][2 * steps + from + std::lround(slope * i / span)];
            if (sum > highest)
                std::tie(highest, early, late) =
                    std::tuple(sum, from * step, (from + slope) * step);
        }
    const double each = (late - early) / span;
    cell.seen.lag += early - each * first;
    cell.seen.drift += each / half_frame;
}

identity sync_reader::refined(identity cell)
{
    refine_frequency(cell);
    refine_timing(cell);
    refine_frequency(cell);
    return cell;
}

sync_power sync_reader::remove(const identity& cell)
{
    const pss_candidate& seen = cell.seen;
    const frame_layout& layout = cell.layout;
    const auto [first, end] = halves_of(seen, layout.gap);
    sync_power power;
    for (int index = first; index < end; ++index) {
        // Other cells may share the primary signal, so only the secondary one shows this channel.
        const sync_values gains = secondary_gains(cell, index);
        const sync_values channel = d_all_paths.nearest(gains);
        const double place = seen.place(index);
        const double share = d_all_paths.share();
        const double values = static_cast<double>(end - first) * sync_carriers;
        power.own += (energy_of(channel) - share * energy_of(gains)) / (1 - share) / values;
        power.all +=
            energy_of(subcarriers(d_original, place - layout.gap, seen.frequency)) / values;
        const auto& signs = cell_codes::lte_secondary(cell.id, index % 2 ^ cell.first_half);
        subtract(times_each(channel, signs), place - layout.gap, seen.frequency, layout.prefix());
        subtract(times_each(channel, d_primary[seen.sector]), place, seen.frequency,
                 layout.prefix());
    }
    return power;
}

std::vector<cfloat> primary_waveform(int sector)
{
    const sync_values values = cell_codes::lte_primary(sector);
    std::vector<cfloat> waveform(symbol);
    for (int n = 0; n < symbol; ++n)
        waveform[n] = inner(values, path(n));
    return waveform;
}

} // namespace gr::gpudsp::lte
