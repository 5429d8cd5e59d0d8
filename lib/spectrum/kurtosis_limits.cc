// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/kurtosis_limits.h"

#include <algorithm>
#include <vector>

namespace gr::gpudsp {

// The estimator is strongly skewed, so limits in standard deviations would be far off. This takes
// the Pearson distribution that has its first four moments, which are known exactly, and
// integrates Pearson's equation for the density.
kurtosis_limits limits_for(std::int64_t frames, double false_alarm_rate)
{
    const auto m = static_cast<double>(frames);
    const double deviation = 2 * m / std::sqrt((m - 1) * (m + 2) * (m + 3));
    const double common = (m + 2) * (m + 3) / ((m - 1) * (m + 4) * (m + 5));
    const double skew_squared = 4 * common * (5 * m - 7) * (5 * m - 7) / ((m + 4) * (m + 5));
    const double fourth = 3 * common * (((m + 98) * m - 185) * m + 78) / ((m + 6) * (m + 7));

    const double divisor = 10 * fourth - 12 * skew_squared - 18;
    const double c0 = (4 * fourth - 3 * skew_squared) / divisor;
    const double c1 = std::sqrt(skew_squared) * (fourth + 3) / divisor;
    const double c2 = (2 * fourth - 3 * skew_squared - 6) / divisor;

    constexpr double first = -10;
    constexpr double step = 0.004;
    std::vector<double> cumulative(50'000); // In standard deviations from `first`.
    double log_density = 0;
    for (std::size_t i = 0; i < cumulative.size(); ++i) {
        const double z = first + static_cast<double>(i) * step;
        log_density -= step * (z + c1) / (c0 + c1 * z + c2 * z * z);
        cumulative[i] = log_density;
    }
    const double peak = *std::max_element(cumulative.begin(), cumulative.end());
    double total = 0;
    for (double& value : cumulative)
        value = total += std::exp(value - peak);

    const auto quantile = [&](double share) {
        const auto index = std::lower_bound(cumulative.begin(), cumulative.end(), share * total) -
                           cumulative.begin();
        return 1 + deviation * (first + (static_cast<double>(index) + 0.5) * step);
    };
    return {quantile(false_alarm_rate / 2), quantile(1 - false_alarm_rate / 2)};
}

} // namespace gr::gpudsp
