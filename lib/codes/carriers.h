// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

namespace gr::gpudsp {

/// Where to demodulate, in Hz from the signal's offset: at each offset, and on a grid around it if
/// max_offset is more than one demodulator bears. Throws std::invalid_argument, naming `owner`.
std::vector<double> carriers_of(const code_search_config& config, const std::string& owner);

/// Hz by which a packet may miss the carrier at which it was found.
double carrier_uncertainty(const code_search_config& config);

inline fsk_signal tuned(fsk_signal signal, double carrier)
{
    signal.offset += carrier;
    return signal;
}

} // namespace gr::gpudsp
