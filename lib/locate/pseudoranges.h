// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/archive.h"
#include "locate/geodesy.h"

#include <algorithm>
#include <optional>

namespace gr::gpudsp {

constexpr std::size_t fewest_stations = 3;

/// A sender's distances from some stations, but for one unknown length that all share.
struct pseudoranges {
    std::vector<std::size_t> stations;
    std::vector<double> metres;
    std::vector<double> variances;        ///< Of the sender's arrivals, as the stations state them.
    std::vector<double> clock_covariance; ///< Square

    /// Independent variances that give the clocks' differences about the same errors.
    std::vector<double> clock_variances() const
    {
        const std::size_t count = stations.size();
        const auto at = [&](std::size_t i, std::size_t j) {
            return clock_covariance[i * count + j];
        };
        std::vector<double> sums(count);
        double total = 0;
        for (std::size_t i = 0; i < count; ++i) {
            for (std::size_t j = 0; j < count; ++j)
                sums[i] += at(i, i) + at(j, j) - 2 * at(i, j);
            total += sums[i] / 2;
        }
        for (double& sum : sums)
            sum = count > 2 ? std::max((sum - total / (count - 1)) / (count - 2), sum / count / 10)
                            : total / 2;
        return sums;
    }

    void serialize(archive& kept) { kept(stations, metres, variances, clock_covariance); }
};

/// The errors of the clocks that the beacons know of, but cannot take out.
struct clock_doubts {
    /// Of the stations' steady errors, in m^2. Square over all stations, or empty if there are
    /// none.
    std::vector<double> covariance;
    /// For each station, the variance by which beacons scatter there beyond what it states.
    std::vector<double> scatter;
    /// Of the small steady errors that all the beacons' paths have, in m^2.
    double path_variance = 0;
    /// Stations at which the beacons disagree, and no two of them agree.
    std::vector<std::size_t> disputed;
    /// Beacons that are left out, as they seem to have moved.
    std::vector<std::size_t> left_out;
    /// The place of a beacon that no other checks.
    std::optional<vector3> sole_beacon;
    /// When that beacon last jumped.
    double jump_time = -std::numeric_limits<double>::infinity();

    void serialize(archive& kept)
    {
        kept(covariance, scatter, path_variance, disputed, left_out, sole_beacon, jump_time);
    }
};

} // namespace gr::gpudsp
