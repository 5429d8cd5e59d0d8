// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/mixer.h"

#include "dsp/simd.h"

#include <algorithm>
#include <array>

namespace gr::gpudsp {

void rotate(cfloat* x, std::size_t count, double frequency, double phase)
{
    constexpr std::size_t run = 128;
    std::array<cfloat, run> within;
    for (std::size_t n = 0; n < run; ++n)
        within[n] = cfloat(std::polar(1.0, 2 * pi * frequency * n));
    for (std::size_t first = 0; first < count; first += run) {
        const cfloat start(std::polar(1.0, 2 * pi * std::fmod(frequency * first + phase, 1.0)));
        const std::size_t length = std::min(run, count - first);
        const std::size_t in_vectors = length / simd::padding * simd::padding;
        simd::rotate(x + first, false, within.data(), start, x + first, in_vectors);
        for (std::size_t n = in_vectors; n < length; ++n)
            x[first + n] = times(x[first + n], times(start, within[n]));
    }
}

} // namespace gr::gpudsp
