// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/simulator/shaping.h"
#include "classify/slice.h"

#include <string>

namespace gr::gpudsp::classify {

/// The classes that the simulator makes. "noise" is coloured noise, which is not reported, and
/// "unknown" is whatever has no class.
std::vector<std::string> simulated_labels();

/// One signal as a receiver would record it.
struct scene {
    int label; ///< An index of simulated_labels().
    series samples;
    span time;
    band place;
    double symbol_rate; ///< Cycles a sample; 0 unless it has symbols of one length on one carrier.
    bool real;          ///< The samples have no imaginary part.
};

/// Classes that come in many forms, or are hard to tell apart, come up more often. With
/// `for_rates` those whose symbol rates are hard to find do.
scene simulate(std::uint64_t seed, bool for_rates);

} // namespace gr::gpudsp::classify
