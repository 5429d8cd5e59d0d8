// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gr::gpudsp {

/// How far a period explains a tag's latest intervals, each as a whole number of periods.
struct period_fit {
    double period = 0;
    std::size_t intervals = 0; ///< The newest so many are explained.
    double jitter = 0;         ///< The largest error among them.
    std::int64_t divisor = 1;  ///< Of all their numbers of periods.
};

/// Whether an interval is a whole number of periods, to within `margin` or a tenth of one.
bool fits_period(double interval, double period, double margin);

/// Refines `period`. `intervals` go from newest to oldest, and the first that is not explained ends
/// the fit: the tag has restarted there. That is also so if its error is beyond `margin`, and far
/// beyond those of the others.
period_fit fit_period(const std::vector<double>& intervals, double period, double margin);

/// The longest period from `shortest` to `longest` that explains the newest three intervals, or
/// else fewer. Lost packets make an interval a multiple of it.
period_fit find_period(const std::vector<double>& intervals, double shortest, double longest,
                       double margin);

} // namespace gr::gpudsp
