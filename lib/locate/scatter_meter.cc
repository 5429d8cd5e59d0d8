// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/scatter_meter.h"

#include "core/algorithms.h"
#include "locate/covariance.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double pooled_weight = 30; ///< Readings that all stations' mean is worth to one of them.

/// The factor by which chance seldom makes a variance seem larger.
double chance_ratio(double freedom) { return chi_square_limit(freedom, 3.5) / freedom; }

} // namespace

void scatter_meter::add(const std::vector<reading>& readings)
{
    const auto count = static_cast<double>(readings.size());
    double first = 0, second = 0, products = 0, squares = 0, stated = 0;
    for (const reading& one : readings) {
        first += one.first / count;
        second += one.second / count;
    }
    for (const reading& one : readings) {
        products += (one.first - first) * (one.second - second);
        squares += std::pow(one.first - first + one.second - second, 2) / 2;
        stated += one.stated_variance;
    }
    sample made{static_cast<float>(squares / stated), {}};
    for (const reading& one : readings) {
        // Taking out the mean mixed the stations' variances. This is the "three-cornered hat".
        const double own = (one.first - first) * (one.second - second);
        const double variance =
            count > 2 ? (own - products / (count * (count - 1))) * count / (count - 2) : 2 * own;
        made.parts.push_back({static_cast<std::uint32_t>(one.station),
                              static_cast<float>(variance - one.stated_variance),
                              static_cast<float>(one.stated_variance)});
    }
    d_samples.push_back(std::move(made));
    if (d_samples.size() > d_memory)
        d_samples.pop_front();
    update();
}

void scatter_meter::update()
{
    d_estimates.clear();
    if (d_samples.size() < 2)
        return;
    std::vector<float> energies;
    for (const sample& one : d_samples)
        energies.push_back(one.energy);
    const float low = nth_smallest(energies, energies.size() / 8);
    const double most_energy = d_blunder_ratio * std::max(low, 0.25F);

    estimate all;
    double freedom = 0;
    for (const sample& one : d_samples) {
        if (!(one.energy <= most_energy))
            continue;
        freedom += static_cast<double>(one.parts.size()) - 1;
        for (const part& each : one.parts)
            for (estimate* sums : {&all, &at_growing(d_estimates, each.station)}) {
                sums->excess += each.excess;
                sums->stated += each.stated;
                ++sums->count;
            }
    }
    // Successive samples share packets, which halves what they are worth.
    const bool scatters = all.excess > all.stated * (chance_ratio(freedom / 2) - 1);
    const double pooled = scatters ? all.excess / all.count : 0;
    for (estimate& own : d_estimates) {
        if (own.count == 0)
            continue;
        const double mean = own.excess / own.count;
        const double stated = own.stated / own.count, limit = chance_ratio(own.count / 4);
        const double ratio = (stated + mean) / (stated + pooled);
        if (ratio > limit || (ratio < 1 / limit && own.count > pooled_weight))
            own.excess = mean;
        else
            own.excess =
                scatters ? (own.excess + pooled_weight * pooled) / (own.count + pooled_weight) : 0;
        own.excess = std::max(own.excess, pooled / 20) * (1 + 6 / freedom);
    }
}

double scatter_meter::excess(std::size_t station) const
{
    return station < d_estimates.size() ? d_estimates[station].excess : 0;
}

double scatter_meter::count(std::size_t station) const
{
    return station < d_estimates.size() ? d_estimates[station].count : 0;
}

} // namespace gr::gpudsp
