// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/beacon_history.h"
#include "locate/clock_fit.h"

namespace gr::gpudsp {

/// Takes the stations' clocks out of a tag's arrival times, by the beacon packets around it. With
/// no beacons, the clocks are taken to agree.
class beacon_clocks
{
public:
    explicit beacon_clocks(const locator_config& config);

    bool is_beacon(const std::string& code) const { return d_indices.count(code) != 0; }

    /// Beacon transmissions come in order of time.
    void add(transmission beacon);

    const std::deque<transmission>& heard() const { return d_heard; }

    /// Compares the beacons up to `time`, and drops what no tag from then on needs. All packets
    /// within clock_span after it must have been added. Infinity drops them all.
    void advance(double time);

    /// Leaves out the stations whose clocks the beacons do not give.
    pseudoranges measure(const transmission& tag);

    const clock_doubts& doubts() const { return d_doubts; }

    beacon_report report(const std::string& code) const;

    /// All but the packets of heard().
    void serialize(archive& kept);

private:
    /// From a beacon to a station, in metres.
    struct path {
        double range = 0;
        double delay = 0, variance = 0, surveys = 0; ///< The mean of its path_delays.
        double bias = 0;
        bool unsteady = false; ///< It has just changed, while the station's clock has not.
    };
    struct source {
        beacon_history history;
        std::vector<path> paths;
        double moved = 0, move_chance = 0;
        /// The time of its last jump, and the sum of all.
        beacon_history::jump jumps{-std::numeric_limits<double>::infinity(), 0, 0};
    };
    using origins = std::map<std::size_t, timestamp>;
    using packets = std::vector<const transmission*>;

    std::vector<clock_observation> observe(const packets& heard, double time, origins& from,
                                           bool corrected) const;
    /// Over the beacons that the station hears.
    double mean_at(std::size_t station, double (beacon_history::*measure)(std::size_t) const) const;
    void note_jump(source& beacon, const beacon_history::jump& jump);
    void survey_if_due(double time);
    std::vector<path_delay> measure_paths(double time);
    std::vector<path_delay> measure_paths(double time, origins& from);
    void average(const std::vector<path_delay>& measured);
    void judge_paths();
    void update_doubts();

    double d_speed, d_span, d_stated_wander, d_most_factor;
    std::vector<double> d_wanders; ///< The variance that a second adds to each drift, in m^2/s^3
    std::vector<base_station> d_stations;
    std::vector<vector3> d_points;
    std::vector<local_frame> d_places;
    std::map<std::string, std::size_t> d_indices;
    std::vector<source> d_sources;
    std::deque<transmission> d_heard;
    double d_surveyed = -std::numeric_limits<double>::infinity();
    clock_doubts d_doubts;
};

} // namespace gr::gpudsp
