// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

namespace gr::gpudsp {

/// exp(-2 pi i k / n), rounded once, as a cfloat or a float2.
template <class Complex = cfloat>
Complex unit_root(std::size_t k, std::size_t n)
{
    const double angle = -2 * pi * static_cast<double>(k) / static_cast<double>(n);
    return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

} // namespace gr::gpudsp
