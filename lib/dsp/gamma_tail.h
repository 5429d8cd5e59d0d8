// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cmath>

namespace gr::gpudsp {

/// The chance that a gamma variable exceeds `x`. `shape` is a multiple of a half, and at most `x`.
inline double gamma_tail(double shape, double x)
{
    int sign = 0; // std::lgamma would write it to a global.
    double term = std::exp((shape - 1) * std::log(x) - x - lgamma_r(shape, &sign));
    double sum = shape == std::floor(shape) ? 0 : std::erfc(std::sqrt(x));
    // Written so that NaN gives NaN.
    for (double k = shape - 1; k >= 0 && !(term <= 1e-17 * sum); --k) {
        sum += term;
        term *= k / x;
    }
    return sum;
}

} // namespace gr::gpudsp
