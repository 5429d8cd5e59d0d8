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

template <class Factors>
sync_values times_each(sync_values a, const Factors& b)
{
    std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::multiplies());
    return a;
}

cdouble correlation_of(const std::array<sync_values, 2>& sums, int id, int first_half)
{
    cfloat total = 0;
    for (const int parity : {0, 1}) {
        const auto& signs = cell_codes::lte_secondary(id, parity ^ first_half);
        total = std::inner_product(signs.begin(), signs.end(), sums[parity].begin(), total);
    }
    return total;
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

std::pair<int, int> sync_reader::halves_of(const sighting& seen, int gap) const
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
    const cfloat turn(std::polar(1.0, -radians));
    cfloat carrier(std::polar(1.0, radians * static_cast<double>(start)));
    for (int i = 0; i < symbol; ++i, carrier = times_conjugate(carrier, turn))
        d_forward.in()[i] = times_conjugate(x[start + i], carrier);
    const cfloat* bins = d_forward.run();
    sync_values values;
    for (int i = 0; i < sync_carriers; ++i)
        values[i] = bins[bin_of(i)] / float{symbol};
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

sync_reader::half_sums sync_reader::equalised(const sighting& seen, int gap)
{
    half_sums sums{};
    const auto [first, end] = halves_of(seen, gap);
    for (int index = first; index < end; ++index) {
        const sync_values primary = subcarriers(d_rest, seen.place(index), seen.frequency);
        const sync_values secondary = subcarriers(d_rest, seen.place(index) - gap, seen.frequency);
        const sync_values channel =
            d_main_paths.nearest(times_conjugates(primary, d_primary[seen.sector]));
        // A burst counts no more than a quiet half frame.
        const auto weight =
            static_cast<float>(1 / std::sqrt(energy_of(primary) * energy_of(secondary) + 1e-30));
        for (int i = 0; i < sync_carriers; ++i)
            sums[index % 2][i] += times_conjugate(secondary[i], channel[i]) * weight;
    }
    return sums;
}

identity sync_reader::identify(const sighting& seen)
{
    identity best{seen};
    for (const frame_layout& layout : layouts) {
        const half_sums sums = equalised(seen, layout.gap);
        const double energies[] = {energy_of(sums[0]), energy_of(sums[1])};
        const int values = sync_carriers * ((energies[0] > 0 ? 1 : 0) + (energies[1] > 0 ? 1 : 0));
        for (int id = seen.sector; id < 504 && values > 0; id += 3)
            for (const int first_half : {0, 1}) {
                // Whatever the sums hold, an unrelated sequence of signs fits them as it does
                // noise.
                const double fit = std::norm(correlation_of(sums, id, first_half)) /
                                   (values * (energies[0] + energies[1]));
                const double excess = -(values - 1) * std::log1p(-std::min(fit, 0.999));
                if (excess > best.excess)
                    best = {seen, layout, id, first_half, excess};
            }
    }
    return best;
}

cdouble sync_reader::correlation(const identity& cell)
{
    return correlation_of(equalised(cell.seen, cell.layout.gap), cell.id, cell.first_half);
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
    const sighting& seen = cell.seen;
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
