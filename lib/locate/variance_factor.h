// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>

namespace gr::gpudsp {

/// How much more the arrival times scatter than their time_sigma says, judged by the residuals of
/// the latest fits. Echoes and colliding packets move a peak in ways that no receiver can see.
struct variance_factor {
    static constexpr double memory = 2000; ///< Degrees of freedom, which give the factor to 3%.

    double mean = 1;    ///< Chi-square for a degree of freedom, by the stated sigmas.
    double weight = 30; ///< Degrees of freedom behind it. These first ones trust the receivers.

    void add(double chi_square, double freedom)
    {
        weight = std::min(weight + freedom, memory);
        mean += (chi_square - freedom * mean) / weight;
    }
};

} // namespace gr::gpudsp
