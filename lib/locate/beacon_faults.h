// SPDX-License-Identifier: GPL-3.0-or-later
// Why beacons disagree about the clocks: a path's steady echo, or a beacon that is not at its
// place.
#pragma once

#include "locate/geodesy.h"

namespace gr::gpudsp {

/// By how many metres a beacon's packets are late at a station, but for one unknown length for each
/// beacon and one for each station.
struct path_delay {
    std::size_t beacon, station;
    double metres, variance;
};

struct displacement {
    double east = 0, north = 0; ///< Metres
    double chi_square = 0;      ///< Of the delays after the move,
    double unmoved = 0;         ///< and before it.
    double log_evidence = 0;
};

/// The move that best explains the delays of one beacon, with no unknown lengths of the stations.
displacement fit_displacement(const local_frame& beacon, const std::vector<vector3>& stations,
                              const std::vector<path_delay>& paths);

/// The unknown lengths, by least squares.
struct path_lengths {
    std::vector<double> of_beacon, of_station;
    double chi_square = 0, log_evidence = 0;
    bool fits = true;

    double residual(const path_delay& path) const
    {
        return path.metres - of_beacon[path.beacon] - of_station[path.station];
    }
};

path_lengths fit_lengths(const std::vector<path_delay>& paths, std::size_t beacons,
                         std::size_t stations);

struct beacon_faults {
    std::vector<double> biases; ///< Of each path: what makes the beacons agree.
    /// For each beacon, the metres by which it has moved, or 0; and how probable a move is.
    std::vector<double> moves, move_chances;
    std::vector<double> clock_covariance; ///< See clock_doubts.
    std::vector<std::size_t> disputed;
    double path_variance = 0;
};

/// The most probable faults. `suspects` says which beacons are already thought to have moved.
beacon_faults find_faults(const std::vector<local_frame>& beacons,
                          const std::vector<vector3>& stations,
                          const std::vector<path_delay>& paths, const std::vector<bool>& suspects);

} // namespace gr::gpudsp
