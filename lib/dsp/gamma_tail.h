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

/// What a gamma variable exceeds with this chance, or `shape` if that is more.
inline double gamma_quantile(double shape, double chance)
{
    int sign = 0;
    const double scale = lgamma_r(shape, &sign);
    double x = shape + 3 * std::sqrt(shape) - std::log(chance);
    // Newton's method on the tail's logarithm, which is nearly straight.
    for (double step = x; std::abs(step) > 1e-7 * x && x > shape; x += step) {
        const double tail = gamma_tail(shape, x);
        step = std::log(tail / chance) * tail / std::exp((shape - 1) * std::log(x) - x - scale);
    }
    return std::fmax(x, shape);
}

} // namespace gr::gpudsp
