// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/period_fit.h"

#include "core/algorithms.h"

#include <cmath>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr double most_jitter = 0.1; ///< Of the period.

/// A restart shifts one interval by more than this many times the median error. Jitter that is
/// uniform or Gaussian does not.
constexpr double outlier_factor = 8;
constexpr std::size_t fewest_for_a_median = 4;

/// A fraction of an interval is tried only on this many, since some fraction fits any two.
constexpr std::size_t intervals_to_divide = 3;
constexpr double false_fraction_chance = 0.02;

double periods_in(double interval, double period)
{
    return std::max(std::round(interval / period), 1.0);
}

double error_of(double interval, double period)
{
    return std::abs(interval - periods_in(interval, period) * period);
}

/// How many of the first `count` intervals come before one with a larger error.
std::size_t within(const std::vector<double>& intervals, std::size_t count, double period,
                   double tolerance)
{
    std::size_t fitting = 0;
    while (fitting < count && error_of(intervals[fitting], period) <= tolerance)
        ++fitting;
    return fitting;
}

template <class Measure>
double median_of(const std::vector<double>& intervals, std::size_t count, Measure&& measure)
{
    std::vector<double> values(count);
    std::transform(intervals.begin(), intervals.begin() + count, values.begin(), measure);
    return nth_smallest(std::move(values), count / 2);
}

/// The most parts of `least` to try, so that the newest three intervals seldom fit one by chance.
/// Two of them that are multiples of one another are only one piece of evidence.
double most_parts(const std::vector<double>& intervals, double least, double margin)
{
    int tests = 2;
    for (std::size_t i = 0; i < intervals_to_divide; ++i) {
        const auto [shorter, longer] =
            std::minmax(intervals[i], intervals[(i + 1) % intervals_to_divide]);
        tests = error_of(longer, shorter) <= margin ? 1 : tests;
    }
    // k parts fit each test with a chance of k times this.
    const double chance = 2 * margin / least;
    return std::pow((tests + 1) * false_fraction_chance / std::pow(chance, tests),
                    1.0 / (tests + 1));
}

} // namespace

bool fits_period(double interval, double period, double margin)
{
    return error_of(interval, period) <= std::max(most_jitter * period, margin);
}

period_fit fit_period(const std::vector<double>& intervals, double period, double margin)
{
    std::size_t count =
        within(intervals, intervals.size(), period, std::max(most_jitter * period, margin));
    if (count >= fewest_for_a_median) {
        const double typical =
            median_of(intervals, count, [&](double one) { return one / periods_in(one, period); });
        const double scatter =
            median_of(intervals, count, [&](double one) { return error_of(one, typical); });
        count = within(intervals, count, typical, std::max(outlier_factor * scatter, margin));
    }
    if (count == 0)
        return {period};

    period_fit fit{0, count, 0, 0};
    double periods = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const double whole = periods_in(intervals[i], period);
        fit.period += intervals[i];
        fit.divisor = std::gcd(fit.divisor, std::llround(whole));
        periods += whole;
    }
    fit.period /= periods;
    for (std::size_t i = 0; i < count; ++i)
        fit.jitter = std::max(fit.jitter, error_of(intervals[i], fit.period));
    return fit;
}

period_fit find_period(const std::vector<double>& intervals, double shortest, double longest,
                       double margin)
{
    for (std::size_t count = std::min(intervals.size(), intervals_to_divide); count > 0; --count) {
        const double least = *std::min_element(intervals.begin(), intervals.begin() + count);
        const double allowed =
            count == intervals_to_divide ? most_parts(intervals, least, margin) : 1;
        const double most = std::min(least / shortest, std::max(allowed, 1.0));
        for (int parts = std::ceil(least / longest); parts <= most; ++parts) {
            const double period = least / parts;
            const double tolerance = parts == 1 ? std::max(most_jitter * period, margin) : margin;
            if (within(intervals, count, period, tolerance) == count)
                return fit_period(intervals, period, margin);
        }
    }
    return {};
}

} // namespace gr::gpudsp
