// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/mixer.h"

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
        for (std::size_t n = 0; n < std::min(run, count - first); ++n)
            x[first + n] = times(x[first + n], times(start, within[n]));
    }
}

} // namespace gr::gpudsp
