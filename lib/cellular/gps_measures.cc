// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/gps_measures.h"

#include "dsp/interpolation.h"
#include "dsp/mixer.h"
#include "dsp/simd.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp::gps {

namespace {

constexpr int periods_in_bit = 20;

/// A period with no more energy is left out.
constexpr double silence = 1e-6;

/// The sum of conj(a) b. `count` is a multiple of simd::padding.
cfloat summed_product(const cfloat* a, const cfloat* b, std::size_t count = period)
{
    std::array<cfloat, simd::padding> parts;
    simd::multiply_and_fold(a, b, count, parts.data(), parts.size());
    return std::accumulate(parts.begin(), parts.end(), cfloat());
}

/// The magnitude of the sum over all periods, with the best bit edge and the best data bits.
/// running[i] is the sum of the first i periods.
double coherent_height(const std::vector<cdouble>& running)
{
    double best = 0;
    for (std::size_t edge = 0; edge < periods_in_bit; ++edge) {
        cdouble total = 0;
        for (std::size_t first = 0, end = edge + 1; first + 1 < running.size();
             first = end, end += periods_in_bit) {
            const cdouble bit = running[std::min(end, running.size() - 1)] - running[first];
            total += total.real() * bit.real() + total.imag() * bit.imag() < 0 ? -bit : bit;
        }
        best = std::max(best, std::norm(total));
    }
    return std::sqrt(best);
}

/// Sums of `x` with the code and `doppler` taken off, `parts` to a period. Periods begin at the
/// code's start, as bits do.
std::vector<cfloat> despread(std::vector<cfloat> x, const std::vector<cfloat>& replica, int lag,
                             double doppler, int parts)
{
    rotate(x.data(), x.size(), -doppler / rate);
    std::vector<cfloat> sums((x.size() / period + 2) * parts);
    for (std::size_t n = 0; n < x.size(); ++n) {
        const std::size_t place = n + period - lag;
        sums[place / (period / parts)] += times_conjugate(x[n], replica[place % period]);
    }
    return sums;
}

double main_lobe(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, int lag,
                 double doppler)
{
    constexpr int parts = 32, steps = 24;
    constexpr double step = 500;
    const std::vector<cfloat> sums = despread(x, replica, lag, doppler, parts);
    std::vector<double> powers(2 * steps + 1);
    for (int k = -steps; k <= steps; ++k) {
        std::array<cfloat, parts> turns;
        for (int i = 0; i < parts; ++i)
            turns[i] = cfloat(std::polar(1.0, 2 * pi * i * k * step * 1e-3 / parts));
        for (std::size_t first = 0; first < sums.size(); first += parts)
            powers[steps + k] += power_of(summed_product(turns.data(), &sums[first], parts));
    }
    const auto best = std::max_element(powers.begin(), powers.end());
    const auto moved = static_cast<double>(best - powers.begin() - steps);
    return *best > 2 * powers[steps] ? doppler + step * moved : doppler;
}

/// `replica` at a delay of `phase` values, whole or not.
std::vector<cfloat> delayed(const std::vector<cfloat>& replica, double phase)
{
    return periodic_filter(period, period, [&](int harmonic) {
        return cfloat(std::polar(1.0, -2 * pi * harmonic * phase / period));
    })(replica);
}

} // namespace

void phase_profile::measure(const std::vector<cfloat>& x, const std::vector<cfloat>& replica,
                            double doppler)
{
    const cfloat* transformed = d_forward.run(replica);
    const std::vector<cfloat> spectrum(transformed, transformed + period);
    const double replica_energy = energy_of(replica.data(), period);
    d_cross.clear();
    d_scores.assign(period, 0);
    for (std::size_t first = 0; first + period <= x.size(); first += period)
        if (const double energy = energy_of(&x[first], period); energy > silence)
            add_period(&x[first], spectrum, doppler, period * std::sqrt(energy * replica_energy));
    for (float& score : d_scores)
        score /= static_cast<float>(periods());
}

void phase_profile::add_period(const cfloat* x, const std::vector<cfloat>& spectrum, double doppler,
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
        d_scores[lag] += power_of(lags[lag]);
}

double phase_profile::between(double lag) const
{
    std::vector<cfloat> turns(period, 1);
    rotate(turns.data(), period, -lag / period);
    double sum = 0;
    for (std::size_t first = 0; first < d_cross.size(); first += period)
        sum += power_of(summed_product(turns.data(), &d_cross[first]));
    return sum / periods();
}

phase_profile::background phase_profile::around(int lag) const
{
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

profile_outline::profile_outline(const std::vector<std::vector<cfloat>>& replicas)
    : d_replicas(replicas)
{
    for (std::vector<cfloat>& replica : d_replicas) {
        const auto norm = static_cast<float>(std::sqrt(energy_of(replica.data(), period)));
        for (cfloat& value : replica)
            value /= norm;
        const cfloat* bins = d_forward.run(replica);
        std::transform(bins, bins + period, d_replica_powers.emplace_back(period).begin(),
                       power_of);
    }
}

void profile_outline::assign(const std::vector<cfloat>& x)
{
    d_periods.clear();
    d_powers.clear();
    for (std::size_t first = 0; first + period <= x.size(); first += period)
        if (const double energy = energy_of(&x[first], period); energy > silence)
            d_periods.push_back({&x[first], energy});
}

double profile_outline::at(std::size_t replica, double doppler, int lag) const
{
    std::vector<cfloat> expected(period);
    const std::vector<cfloat>& code = d_replicas[replica];
    std::rotate_copy(code.begin(), code.end() - lag, code.end(), expected.begin());
    rotate(expected.data(), period, doppler / rate);
    double sum = 0;
    for (const auto& [values, energy] : d_periods)
        sum += power_of(summed_product(expected.data(), values)) / energy;
    return sum / periods();
}

const std::vector<float>& profile_outline::powers(double fraction)
{
    const auto [known, is_new] = d_powers.try_emplace(fraction, period);
    std::vector<float>& sums = known->second;
    if (!is_new)
        return sums;
    std::vector<cfloat> carrier(period, 1);
    rotate(carrier.data(), period, fraction / period);
    for (const auto& [values, energy] : d_periods) {
        simd::multiply_conjugate(carrier.data(), values, d_forward.in(), period);
        const cfloat* bins = d_forward.run();
        const auto weight = static_cast<float>(1 / (energy * periods()));
        for (int bin = 0; bin < period; ++bin)
            sums[bin] += power_of(bins[bin]) * weight;
    }
    return sums;
}

double profile_outline::mean(std::size_t replica, double doppler)
{
    // Rounded, so that Doppler shifts a whole number of bins apart share their spectra.
    const double bins = std::round(doppler / rate * period * 1024) / 1024;
    const double whole = std::floor(bins);
    const std::vector<float>& heard = powers(bins - whole);
    const std::vector<float>& sent = d_replica_powers[replica];
    const auto shift = static_cast<int>(whole);
    double sum = 0;
    for (int bin = 0; bin < period; ++bin)
        sum += heard[(bin + shift) & (period - 1)] * sent[bin];
    return sum / period / period;
}

double refined_doppler(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, int lag,
                       double doppler)
{
    constexpr int parts = 8;
    constexpr double reach = 450;
    doppler = main_lobe(x, replica, lag, doppler);
    const std::vector<cfloat> sums = despread(x, replica, lag, doppler, parts);
    const double step = rate / static_cast<double>(x.size()) / 16;
    const auto steps = static_cast<int>(reach / step);
    std::vector<cdouble> running(sums.size() / parts + 1);
    std::vector<double> heights;
    for (int k = -steps; k <= steps; ++k) {
        const double turns = -k * step * 1e-3;
        const cdouble turn = std::polar(1.0, 2 * pi * turns / parts);
        cdouble phasor = 1, sum = 0;
        for (std::size_t i = 0; i < sums.size(); ++i, phasor *= turn)
            running[i / parts + 1] = sum += cdouble(sums[i]) * phasor;
        heights.push_back(coherent_height(running));
    }
    return doppler + step * (interpolated_peak(heights) - steps);
}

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

} // namespace gr::gpudsp::gps
