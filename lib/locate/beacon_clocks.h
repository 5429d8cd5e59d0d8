// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/geodesy.h"
#include "locate/transmissions.h"

namespace gr::gpudsp {

/// A tag's distances from some stations, but for one unknown length that all share.
struct pseudoranges {
    std::vector<std::size_t> stations;
    std::vector<double> metres;
    std::vector<double> covariance; ///< Square. Of the tag's timing and of the clocks together.
};

/// Takes the stations' clocks out of a tag's arrival times, by the beacon packets around it.
class beacon_clocks
{
public:
    explicit beacon_clocks(const locator_config& config);

    bool is_beacon(const std::string& code) const { return d_ranges.count(code) != 0; }

    /// Beacon transmissions come in order of time.
    void add(transmission beacon) { d_heard.push_back(std::move(beacon)); }

    const std::deque<transmission>& heard() const { return d_heard; }

    /// Drops what no tag from `time` on needs.
    void forget_before(double time);

    /// Leaves out the stations whose clocks the beacons do not give.
    pseudoranges measure(const transmission& tag) const;

private:
    double d_speed, d_span, d_wander;
    std::map<std::string, std::vector<double>> d_ranges; ///< From each beacon to each station.
    std::deque<transmission> d_heard;
};

} // namespace gr::gpudsp
