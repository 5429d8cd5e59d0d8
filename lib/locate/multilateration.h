// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/covariance.h"
#include "locate/geodesy.h"

#include <optional>

namespace gr::gpudsp {

/// Pseudoranges, corrected by all that has been learnt.
struct arrivals {
    std::vector<vector3> points;    ///< Of their stations
    Eigen::VectorXd metres, sigmas; ///< The second leaves out the clocks' errors.
    Eigen::MatrixXd covariance;
    local_frame centre; ///< Of the stations,
    double radius = 1;  ///< and the metres from there to the farthest.
};

/// A normal distribution of heights, cut off below `floor`. With no `sigma` the height is fixed.
struct height_prior {
    double mean = 0, sigma = 0, floor = -std::numeric_limits<double>::infinity();
};

struct place_fit {
    local_frame place;
    Eigen::Matrix2d covariance = Eigen::Matrix2d::Zero(); ///< East and north
    double height_variance = 0;
    double chi_square = 0;
    /// The logarithm of the arrivals' density, integrated over all places.
    double log_evidence = 0;

    /// Metres east and north to another place.
    Eigen::Vector2d offset_to(const local_frame& other) const;

    /// The square of that, in standard deviations.
    double separation(const local_frame& other) const;
};

/// Least squares for a place, from some of the arrivals.
class multilateration
{
public:
    /// Uses three or more of `all`, which must outlive it.
    multilateration(const arrivals& all, std::vector<std::size_t> used);

    /// The minimum at the height of `start` that Gauss-Newton steps reach from there.
    std::optional<place_fit> descend(const local_frame& start,
                                     const std::vector<place_fit>& known = {}) const;

    /// Every minimum at a height. Hyperbolas can cross twice: behind a station, or either side of
    /// a row of stations.
    std::vector<place_fit> minima(double height) const;

    /// A minimum with its height set free.
    place_fit over_heights(const place_fit& level, const height_prior& prior) const;

    /// Of all the arrivals, used or not: measured less predicted.
    Eigen::VectorXd residuals(const local_frame& place) const;

    /// Metres east and north by which a metre on each used arrival moves a fit.
    Eigen::Matrix2Xd gain(const local_frame& place) const;

private:
    struct linearised;
    struct height_scan;

    height_scan scan_heights(const local_frame& place, const height_prior& prior) const;

    const arrivals& d_all;
    std::vector<std::size_t> d_used;
    Eigen::MatrixXd d_weight; ///< With the length that the arrivals share taken out.
    Eigen::VectorXd d_mean;   ///< The weights that give that length.
    double d_log_scale = 0;
};

} // namespace gr::gpudsp
