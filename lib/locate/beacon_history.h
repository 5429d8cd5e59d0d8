// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/beacon_faults.h"
#include "locate/scatter_meter.h"
#include "locate/transmissions.h"

namespace gr::gpudsp {

/// What one beacon's successive packets show with no other's help: how they scatter at each
/// station, how the clocks wander, and whether the beacon has jumped to another place.
class beacon_history
{
public:
    struct jump {
        double time, east, north; ///< Seconds and metres
    };

    beacon_history(const locator_config& config, const geodetic& place);

    /// Packets come in order of time. A jump is known at the third packet after it.
    /// `wanders` are the variances that a second adds to each station's drift, as far as is known.
    std::optional<jump> add(const transmission& packet, const std::vector<double>& wanders);

    /// In m^2, beyond what the station states.
    double scatter(std::size_t station) const { return d_scatter.excess(station); }
    bool is_heard_at(std::size_t station) const { return d_scatter.count(station) > 0; }

    /// In m^2/s^3, beyond what the site states.
    double wander(std::size_t station) const { return d_wander.excess(station); }

    void serialize(archive& kept) { kept(d_recent, d_sparse, d_bends, d_scatter, d_wander); }

private:
    struct series;

    series series_of(const std::vector<const transmission*>& packets) const;
    series latest(std::size_t count) const;
    void measure_wander(const transmission& packet);
    std::vector<path_delay> without_echoes(const std::vector<path_delay>& bends);
    std::optional<jump> find_jump(const std::vector<double>& wanders) const;

    local_frame d_place;
    std::vector<vector3> d_stations;
    double d_speed, d_stated_wander, d_span;
    std::deque<transmission> d_recent;
    std::deque<transmission> d_sparse; ///< A few packets that cover about two spans.
    /// Each station's latest bends against the others': their squares over the stated variances.
    std::vector<std::deque<float>> d_bends;
    scatter_meter d_scatter;
    scatter_meter d_wander{128, 60}; ///< Wander has no heavy tails, so small steps stand out.
};

} // namespace gr::gpudsp
