// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/modulators.h"
#include "classify/slice.h"

namespace gr::gpudsp::classify {

/// The classes that the simulator makes. "noise" is coloured noise, which is not reported.
inline const std::vector<std::string> simulated_labels = {
    "cw",   "am",   "fm",   "ook",   "2fsk", "4fsk",    "gmsk",
    "bpsk", "qpsk", "8psk", "qam16", "ofdm", "unknown", "noise"};

/// One signal as a receiver would record it.
struct scene {
    series samples;
    span time;
    band place;
    double symbol_rate = 0; ///< Cycles a sample; 0 for signals without symbols, and for OFDM.
};

scene simulate(const std::string& label, random_source& random);

} // namespace gr::gpudsp::classify
