// SPDX-License-Identifier: GPL-3.0-or-later
// The back end tries every code phase and Doppler bin, a millisecond at a time. The CPU then tests
// each code's best peak against that code's other phases, and refines it. A satellite fits other
// codes too, 21 dB down, so each is taken out of the samples before a weaker one is believed.
#include "cellular/cell_codes.h"
#include "cellular/cell_finder.h"
#include "correlate/false_alarms.h"
#include "correlate/replica_fitter.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr int chips = 1023;
constexpr int period = 4096; ///< Values in a millisecond.
constexpr double rate = period * 1e3;
constexpr double carrier = 1575.42e6;
constexpr int periods_in_bit = 20;
constexpr double false_alarms = 1e-3; ///< In a search.

/// Removal is not exact. A score this far below all of them together is of what was left.
constexpr double deepest_removal = 0.04;

double cutoff_for(const cell_settings& settings)
{
    const double nyquist = settings.sample_rate / 2;
    // Real samples hold only mirrored noise beyond 0 Hz and half their rate.
    const double room =
        is_complex(settings.format)
            ? nyquist
            : std::max(std::abs(std::remainder(settings.offset, nyquist)), chips * 1e3);
    return std::min({room, nyquist, 0.45 * rate});
}

/// One period of each code, with rectangular chips, as the front end's filter leaves it.
std::vector<std::vector<cfloat>> replicas_for(const cell_settings& settings)
{
    periodic_filter shape(chips, period, [&](int harmonic) {
        const double angle = pi * harmonic / chips;
        const double sinc = harmonic == 0 ? 1 : std::sin(angle) / angle;
        const bool passes = std::abs(harmonic) * 1e3 < cutoff_for(settings);
        return passes ? cfloat(sinc * std::polar(1.0, -angle)) : 0;
    });
    std::vector<std::vector<cfloat>> replicas(settings.ids.size());
    std::transform(settings.ids.begin(), settings.ids.end(), replicas.begin(),
                   [&](int prn) { return shape(cell_codes::gps(prn)); });
    return replicas;
}

template_plan plan_for(const cell_settings& settings)
{
    template_scan scan;
    scan.sample_rate = rate;
    scan.max_offset = settings.max_offset;
    scan.circular = true;
    scan.noncoherent = std::llround(settings.dwell * 1e3);
    return plan_templates(scan, std::vector<std::size_t>(settings.ids.size(), period),
                          settings.owner);
}

double energy_of(const cfloat* values, std::size_t count)
{
    return std::accumulate(values, values + count, 0.0,
                           [](double sum, cfloat value) { return sum + std::norm(value); });
}

/// The squared score of one code at one Doppler shift, at every code phase.
class phase_profile
{
public:
    void measure(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, double doppler)
    {
        std::copy(replica.begin(), replica.end(), d_forward.in());
        const cfloat* transformed = d_forward.run();
        const std::vector<cfloat> spectrum(transformed, transformed + period);
        const double replica_energy = energy_of(replica.data(), period);
        d_cross.clear();
        d_scores.assign(period, 0);
        for (std::size_t first = 0; first + period <= x.size(); first += period)
            if (const double energy = energy_of(&x[first], period); energy > 1e-6)
                add_period(&x[first], spectrum, doppler,
                           period * std::sqrt(energy * replica_energy));
        for (float& score : d_scores)
            score /= static_cast<float>(periods());
    }

    int periods() const { return static_cast<int>(d_cross.size() / period); }
    double at(int lag) const { return d_scores[lag]; }

    struct background {
        double mean, variance, highest;
    };

    /// Of the phases more than two chips from `lag`.
    background around(int lag) const
    {
        constexpr int main_lobe = 8;
        constexpr int count = period - 2 * main_lobe - 1;
        background found{};
        for (int step = main_lobe + 1; step < period - main_lobe; ++step) {
            const double score = d_scores[(lag + step) % period];
            found.mean += score / count;
            found.variance += score * score / count;
            found.highest = std::max(found.highest, score);
        }
        found.variance -= found.mean * found.mean;
        return found;
    }

    double between(double lag) const
    {
        double sum = 0;
        for (std::size_t first = 0; first < d_cross.size(); first += period)
            sum += std::norm(turned_sum(&d_cross[first], period, lag / period));
        return sum / periods();
    }

private:
    void add_period(const cfloat* x, const std::vector<cfloat>& spectrum, double doppler,
                    double norm)
    {
        std::copy_n(x, period, d_forward.in());
        rotate(d_forward.in(), period, -doppler / rate);
        const cfloat* bins = d_forward.run();
        const auto scale = static_cast<float>(1 / norm);
        // From the lowest frequency up, which only turns the lags.
        for (int bin = 0; bin < period; ++bin)
            d_inverse.in()[bin ^ (period / 2)] = times_conjugate(bins[bin], spectrum[bin]) * scale;
        d_cross.insert(d_cross.end(), d_inverse.in(), d_inverse.in() + period);
        const cfloat* lags = d_inverse.run();
        for (int lag = 0; lag < period; ++lag)
            d_scores[lag] += times_conjugate(lags[lag], lags[lag]).real();
    }

    host_transform d_forward{fft_kind::forward, period}, d_inverse{fft_kind::inverse, period};
    std::vector<cfloat> d_cross; ///< [period][bin]
    std::vector<float> d_scores;
};

/// The magnitude of the sum over all periods, with the best bit edge and the best data bits.
double coherent_height(const std::vector<cdouble>& periods)
{
    double best = 0;
    for (std::size_t edge = 0; edge < periods_in_bit; ++edge) {
        cdouble total = 0, bit = 0;
        for (std::size_t i = 0; i < periods.size(); ++i) {
            bit += periods[i];
            if (i % periods_in_bit == edge || i + 1 == periods.size()) {
                total += (total * std::conj(bit)).real() < 0 ? -bit : bit;
                bit = 0;
            }
        }
        best = std::max(best, std::abs(total));
    }
    return best;
}

double refined_doppler(std::vector<cfloat> x, const std::vector<cfloat>& replica, int lag,
                       double doppler)
{
    constexpr int parts = 8; // Of a period, which begins at the code's start, as a bit does.
    constexpr double reach = 450;
    rotate(x.data(), x.size(), -doppler / rate);
    std::vector<cfloat> sums((x.size() / period + 2) * parts);
    for (std::size_t n = 0; n < x.size(); ++n) {
        const std::size_t place = n + period - lag;
        sums[place / (period / parts)] += times_conjugate(x[n], replica[place % period]);
    }
    const double step = rate / static_cast<double>(x.size()) / 16;
    const auto steps = static_cast<int>(reach / step);
    std::vector<cdouble> periods(sums.size() / parts);
    std::vector<double> heights;
    for (int k = -steps; k <= steps; ++k) {
        const double turns = -k * step * 1e-3;
        for (std::size_t i = 0; i < periods.size(); ++i)
            periods[i] = turned_sum(&sums[i * parts], parts, turns / parts) *
                         std::polar(1.0, 2 * pi * turns * static_cast<double>(i));
        heights.push_back(coherent_height(periods));
    }
    const auto best = std::max_element(heights.begin() + 1, heights.end() - 1);
    const auto place = static_cast<double>(best - heights.begin() - steps);
    return doppler + step * (place + vertex_of(best[-1], best[0], best[1]));
}

/// `replica` at a delay of `phase` values, whole or not.
std::vector<cfloat> delayed(const std::vector<cfloat>& replica, double phase)
{
    return periodic_filter(period, period, [&](int harmonic) {
        return cfloat(std::polar(1.0, -2 * pi * harmonic * phase / period));
    })(replica);
}

/// Fits a gain to each code period, since a data bit may change between any two.
void subtract(std::vector<cfloat>& x, const std::vector<cfloat>& replica, double phase,
              double doppler)
{
    const std::vector<cfloat> shifted = delayed(replica, phase);
    rotate(x.data(), x.size(), -doppler / rate);
    std::size_t end = std::llround(phase + period) % period;
    for (std::size_t first = 0; first < x.size();
         first = end, end = std::min(end + period, x.size())) {
        cfloat sum = 0;
        float energy = 1e-20F;
        for (std::size_t n = first; n < end; ++n) {
            sum += times_conjugate(x[n], shifted[n % period]);
            energy += std::norm(shifted[n % period]);
        }
        for (std::size_t n = first; n < end; ++n)
            x[n] -= sum / energy * shifted[n % period];
    }
    rotate(x.data(), x.size(), doppler / rate);
}

class gps_finder final : public cell_finder
{
public:
    gps_finder(device& on, const cell_settings& settings)
        : d_prns(settings.ids), d_replicas(replicas_for(settings)),
          d_baseband(on, settings, cutoff_for(settings),
                     period * std::llround(settings.dwell * 1e3), plan_for(settings), {},
                     [&](std::size_t index) { return d_replicas[index]; })
    {
    }

    std::vector<found_cell> find(const stream_view& dwell) override
    {
        std::vector<cfloat> x = d_baseband.fetch(dwell);
        if (x.empty())
            return {};
        // Rounding may leave the last period a few values short.
        x.resize((x.size() + period / 64) / period * period);
        d_energy = energy_of(x.data(), x.size());
        std::vector<found_cell> cells;
        // A loud satellite's cross-correlation may have been a weak one's best peak.
        for (int round = 0; round < 2 && (round == 0 || has_loud_one(cells)); ++round)
            for (const candidate& next : candidates(x))
                if (!is_known(cells, d_prns[next.index]) && stands_out(x, next))
                    cells.push_back(take_out(x, next));
        double together = 0;
        for (const found_cell& cell : cells)
            together = std::hypot(together, cell.score);
        const auto is_remnant = [&](const found_cell& cell) {
            return cell.score < deepest_removal * together;
        };
        cells.erase(std::remove_if(cells.begin(), cells.end(), is_remnant), cells.end());
        return cells;
    }

private:
    struct candidate {
        std::size_t index;
        int lag;
        double doppler;
        float squared_score;
    };

    static bool has_loud_one(const std::vector<found_cell>& cells)
    {
        return !cells.empty() && cells[0].level > 50;
    }

    static bool is_known(const std::vector<found_cell>& cells, int prn)
    {
        return std::any_of(cells.begin(), cells.end(), [&](auto& cell) { return cell.id == prn; });
    }

    /// Each code's best peak, highest first.
    std::vector<candidate> candidates(const std::vector<cfloat>& x)
    {
        d_baseband.load(x.data(), x.size());
        const segment_peak* peaks = d_baseband.peaks(x.size());
        const template_search& search = d_baseband.search();
        std::vector<candidate> found;
        for (std::size_t index = 0; index < d_prns.size(); ++index, peaks += search.segments()) {
            const segment_peak* best = highest_of(peaks, search.segments());
            found.push_back({index,
                             static_cast<int>(best - peaks) * search.segment_lags() + best->lag,
                             search.plan().frequencies[best->step], best->squared_score});
        }
        std::sort(found.begin(), found.end(),
                  [](const auto& a, const auto& b) { return a.squared_score > b.squared_score; });
        return found;
    }

    bool stands_out(const std::vector<cfloat>& x, const candidate& tested)
    {
        d_profile.measure(x, d_replicas[tested.index], tested.doppler);
        const auto [mean, variance, rival] = d_profile.around(tested.lag);
        const double peak = d_profile.at(tested.lag);
        if (!(peak - mean > 1.6 * (rival - mean)))
            return false;
        // Interference that repeats does not average down as noise does. It counts as fewer
        // periods.
        const double periods =
            std::clamp<double>(std::round(mean * mean / variance), 1, d_profile.periods());
        const auto trials = static_cast<double>(period * d_prns.size() *
                                                d_baseband.search().plan().frequencies.size());
        return trials * gamma_tail(periods, periods * peak / mean) < false_alarms;
    }

    found_cell take_out(std::vector<cfloat>& x, const candidate& found)
    {
        const std::vector<cfloat>& replica = d_replicas[found.index];
        found_cell cell;
        cell.id = d_prns[found.index];
        cell.frequency_offset = refined_doppler(x, replica, found.lag, found.doppler);
        d_profile.measure(x, replica, cell.frequency_offset);
        double phase = found.lag;
        for (const double step : {0.6, 0.2})
            phase += step * vertex_of(d_profile.between(phase - step), d_profile.between(phase),
                                      d_profile.between(phase + step));
        const double noise = d_profile.around(found.lag).mean;
        const double signal = std::max(d_profile.between(phase) - noise, 1e-3 * noise);
        cell.score = std::min(std::sqrt(signal * energy_of(x.data(), x.size()) / d_energy), 1.0);
        // The code's own sidelobes are part of the other phases.
        constexpr double sidelobes = 0.67 / chips;
        cell.level =
            10 * std::log10(1e3 * signal / std::max(noise - sidelobes * signal, noise / 4));
        // The phase is that of the dwell's middle, and the code runs fast as the carrier does.
        const double middle = static_cast<double>(x.size()) / 2;
        cell.sample = (phase + (middle - phase) * cell.frequency_offset / carrier) / rate;
        subtract(x, replica, phase, cell.frequency_offset);
        return cell;
    }

    std::vector<int> d_prns;
    std::vector<std::vector<cfloat>> d_replicas;
    baseband_search d_baseband;
    phase_profile d_profile;
    double d_energy = 0; ///< Of the dwell, before anything was taken out.
};

} // namespace

std::unique_ptr<cell_finder> make_gps_finder(device& on, const cell_settings& settings)
{
    return std::make_unique<gps_finder>(on, settings);
}

} // namespace gr::gpudsp
