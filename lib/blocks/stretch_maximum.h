// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <algorithm>
#include <array>
#include <numeric>

namespace gr::gpudsp {

/// The maximum of one or more values. `larger(a, b)` decides what becomes of a NaN.
template <class Larger>
float stretch_maximum(const float* begin, const float* end, Larger larger)
{
    // Independent running maxima, which the compiler keeps in vector registers.
    constexpr std::ptrdiff_t lanes = 32;
    float result = *begin;
    if (end - begin >= 2 * lanes) {
        std::array<float, lanes> running;
        running.fill(result);
        for (; end - begin >= lanes; begin += lanes)
            std::transform(running.begin(), running.end(), begin, running.begin(), larger);
        result = std::accumulate(running.begin(), running.end(), result, larger);
    }
    return std::accumulate(begin, end, result, larger);
}

} // namespace gr::gpudsp
