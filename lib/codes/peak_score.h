// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include <cmath>

namespace gr::gpudsp {

/// The correlation coefficient of d and the replica. Rounding can take it just past 1.
inline double score_of(const code_peak& peak)
{
    return std::abs(peak.rd) / std::sqrt(double{peak.rr} * peak.dd);
}

} // namespace gr::gpudsp
