// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/lte_sync.h"

#include <numeric>

namespace gr::gpudsp::lte {

namespace {

using cell_codes::subcarrier_of;
using cell_codes::sync_values;

constexpr std::array<frame_layout, layout_count> layouts{{{false, false, 832, 137},
                                                          {false, true, 832, 160},
                                                          {true, false, 2204, 412},
                                                          {true, true, 2272, 480}}};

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

template <class Factors>
sync_values times_each(sync_values a, const Factors& b)
{
    std::transform(a.begin(), a.end(), b.begin(), a.begin(), std::multiplies());
    return a;
}

sync_values subcarriers(const std::vector<cfloat>& x, double place, double frequency)
{
    kernel_complex read[sync_carriers];
    for (int part = 0; part < symbol_parts; ++part)
        read_part(reinterpret_cast<const kernel_complex*>(x.data()), place, frequency, part, read);
    sync_values values;
    for (int i = 0; i < sync_carriers; ++i)
        values[i] = {read[i].x, read[i].y};
    return values;
}

/// The secondary signals, as sync_arrays holds them.
std::vector<float> all_signs()
{
    std::vector<float> signs;
    for (int sector = 0; sector < 3; ++sector)
        for (int row = 0; row < 2 * sync_carriers; ++row)
            for (int group = 0; group < groups; ++group)
                signs.push_back(cell_codes::lte_secondary(
                    3 * group + sector, row / sync_carriers)[row % sync_carriers]);
    return signs;
}

std::vector<int> all_gaps()
{
    std::vector<int> gaps{0};
    for (const frame_layout& layout : layouts)
        gaps.push_back(layout.gap);
    return gaps;
}

/// No candidate has more half frames in a dwell.
int halves_in(std::size_t dwell) { return static_cast<int>(dwell / half_frame) + 2; }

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

sync_reader::sync_reader(device& on, std::size_t longest_dwell, std::size_t most_candidates)
    : d_device(on), d_primary{cell_codes::lte_primary(0), cell_codes::lte_primary(1),
                              cell_codes::lte_primary(2)},
      d_all_paths(-6.8, 11), d_inverse(fft_kind::inverse, symbol),
      d_x(on.allocate<cfloat>(longest_dwell)), d_gaps(on.upload(all_gaps())),
      d_primaries(on.upload(std::vector<sync_values>(d_primary.begin(), d_primary.end()))),
      d_basis(on.upload(delay_span(-3.4, main_paths).basis())), d_signs(on.upload(all_signs())),
      d_candidates(on.allocate<pss_candidate>(most_candidates)),
      d_symbols(on.allocate<kernel_complex>(most_candidates * halves_in(longest_dwell) *
                                            sync_arrays::kinds * sync_carriers)),
      d_sums(on.allocate<sync_values>(most_candidates * layout_count * 2)),
      d_run_fits(on.allocate<group_fit>(most_candidates * layout_count * sync_arrays::runs)),
      d_fits(on.allocate<layout_fit>(most_candidates * layout_count))
{
}

void sync_reader::assign(const std::vector<cfloat>& x)
{
    d_original = d_rest = x;
    send_rest();
}

void sync_reader::send_rest()
{
    if (d_rest.empty())
        return;
    send(d_device, d_rest, d_x);
    d_device.synchronize();
}

std::pair<int, int> sync_reader::halves_of(const pss_candidate& seen, int gap) const
{
    const int first = seen.fits(0, gap, d_rest.size()) ? 0 : 1;
    int end = first;
    while (seen.fits(end, gap, d_rest.size()))
        ++end;
    return {first, end};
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

sync_arrays sync_reader::equalise(const std::vector<pss_candidate>& seen)
{
    send(d_device, seen, d_candidates);
    const sync_arrays at{reinterpret_cast<const kernel_complex*>(d_x.data()),
                         d_rest.size(),
                         halves_in(d_rest.size()),
                         d_gaps.data(),
                         reinterpret_cast<const kernel_complex*>(d_primaries.data()),
                         reinterpret_cast<const kernel_complex*>(d_basis.data()),
                         d_signs.data(),
                         d_candidates.data(),
                         d_symbols.data(),
                         reinterpret_cast<kernel_complex*>(d_sums.data()),
                         d_run_fits.data(),
                         d_fits.data()};
    const auto count = static_cast<int>(seen.size());
    const int symbols = at.halves * sync_arrays::kinds;
    run_pass(d_device, read_symbols{at}, count, symbols * symbol_parts);
    run_pass(d_device, weigh_symbols{at}, count, symbols);
    run_pass(d_device, sum_halves{at}, count * layout_count, 2 * sync_carriers);
    return at;
}

std::vector<identity> sync_reader::identify(const std::vector<pss_candidate>& seen)
{
    if (seen.empty())
        return {};
    const sync_arrays at = equalise(seen);
    const int rows = static_cast<int>(seen.size()) * layout_count;
    run_pass(d_device, correlate_groups{at}, rows, sync_arrays::runs);
    run_pass(d_device, choose_group{at}, 1, rows);
    const std::vector<layout_fit> fits = download(d_device, d_fits, rows);

    std::vector<identity> found;
    for (const pss_candidate& each : seen) {
        identity best{each};
        for (int layout = 0; layout < layout_count; ++layout) {
            const auto& [highest, energies] = fits[found.size() * layout_count + layout];
            const int values =
                sync_carriers * ((energies[0] > 0 ? 1 : 0) + (energies[1] > 0 ? 1 : 0));
            if (values == 0)
                continue;
            // Whatever the sums hold, unrelated signs fit them as they do noise.
            const double fit = highest.power / (values * (double{energies[0]} + energies[1]));
            const double excess = -(values - 1) * std::log1p(-std::min(fit, 0.999));
            if (excess > best.excess)
                best = {each, layouts[layout], 3 * highest.group + each.sector, highest.first_half,
                        excess};
        }
        found.push_back(best);
    }
    return found;
}

cdouble sync_reader::correlation(const identity& cell)
{
    const std::vector<pss_candidate> seen{cell.seen};
    equalise(seen);
    const std::vector<sync_values> sums = download(d_device, d_sums, std::size_t{2} * layout_count);
    const int layout = (cell.layout.tdd ? 2 : 0) + (cell.layout.extended ? 1 : 0);
    cdouble total = 0;
    for (int half = 0; half < 2; ++half)
        for (const cfloat value : times_each(sums[2 * layout + (half ^ cell.first_half)],
                                             cell_codes::lte_secondary(cell.id, half)))
            total += value;
    return total;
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
    std::vector<sync_values> gains;
    for (int i = 0; i < count; ++i)
        gains.push_back(secondary_gains(cell, first + i));
    for (int k = 0; k <= 4 * steps; ++k) {
        const sync_values delayed = path((k - 2 * steps) * step);
        for (int i = 0; i < count; ++i)
            powers[i][k] = std::norm(inner(gains[i], delayed));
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
    send_rest();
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
