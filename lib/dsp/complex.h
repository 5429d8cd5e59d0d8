// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <cmath>

namespace gr::gpudsp {

using cdouble = std::complex<double>;

/// A complex float for code that both back ends run. It lies in memory as a cfloat does.
struct alignas(8) kernel_complex {
    float x, y;

    GPUDSP_INLINE double power() const { return double{x} * x + double{y} * y; }
    GPUDSP_INLINE bool is_finite() const
    {
        constexpr float largest = 3.402823466e38F;
        return fabsf(x) <= largest && fabsf(y) <= largest;
    }
};

/// Unlike std::complex's product, this ignores infinities, and so it vectorises.
inline cfloat times(cfloat a, cfloat b)
{
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// a conj(b)
inline cfloat times_conjugate(cfloat a, cfloat b)
{
    return {a.real() * b.real() + a.imag() * b.imag(), a.imag() * b.real() - a.real() * b.imag()};
}

inline float power_of(cfloat a) { return a.real() * a.real() + a.imag() * a.imag(); }
inline bool is_finite(cfloat a) { return std::isfinite(a.real()) && std::isfinite(a.imag()); }

inline double energy_of(const cfloat* x, std::size_t count)
{
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i)
        sum += power_of(x[i]);
    return sum;
}

} // namespace gr::gpudsp
