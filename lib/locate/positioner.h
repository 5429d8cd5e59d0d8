// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/pseudoranges.h"

namespace gr::gpudsp {

/// Turns pseudoranges into fixes, and learns from them: the stations' errors, and each tag's track,
/// height and noise.
class positioner
{
public:
    static std::unique_ptr<positioner> make(const locator_config& config);
    virtual ~positioner() = default;

    /// Completes a fix that has its code and time, and gives the stations whose times were dropped.
    /// With fewer than `fewest_stations` pseudoranges it adds only the track.
    virtual std::vector<std::size_t> solve(const pseudoranges& ranges, const clock_doubts& doubts,
                                           position_fix& fix) = 0;

    /// Fills in what has been learnt of each station.
    virtual void describe(std::vector<station_tally>& tallies) const = 0;

    /// Metres by which the stations' biases say that a beacon at this place has moved, or 0.
    virtual double apparent_move(const geodetic& beacon) const = 0;

    virtual void serialize(archive& kept) = 0;
};

} // namespace gr::gpudsp
