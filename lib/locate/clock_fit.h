// SPDX-License-Identifier: GPL-3.0-or-later
// Each station's time is counted from an origin of its own, such as its reception of a tag. A
// beacon packet k that reaches station s at time t, over a known range, then gives
//
//     speed t - range = emission[k] - pseudorange[s] + drift[s] t + wander[s](t) + noise,
//
// so one linear fit yields the pseudoranges, with a covariance that holds all the clocks' errors.
// One station is the reference, whose pseudorange and drift are 0.
#pragma once

#include "locate/pseudoranges.h"

namespace gr::gpudsp {

/// One such equation, in metres and seconds.
struct clock_observation {
    std::size_t station, packet;
    double time, value, variance;
};

/// For those of the `wanted` stations, in their order, whose clocks are found. What does not fit is
/// removed from `seen`. `wanders` are the variances that a second adds to each station's drift.
pseudoranges fit_clocks(std::vector<clock_observation>& seen,
                        const std::vector<std::size_t>& wanted, const std::vector<double>& wanders);

} // namespace gr::gpudsp
