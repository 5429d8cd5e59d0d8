// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/archive.h"
#include "locate/multilateration.h"

namespace gr::gpudsp {

/// A tag's level place and velocity, by interacting multiple models (IMM): Kalman filters of a
/// steady velocity, from one for a tag at rest to one for a tag that swerves, which the fixes
/// weigh.
class tag_track
{
public:
    tag_track() = default; ///< No track
    tag_track(double time, const place_fit& first);

    bool exists() const { return d_fixes > 0; }
    long fixes() const { return d_fixes; }
    double time() const { return d_time; }

    /// The track as it is expected at `time`.
    tag_track predicted(double time) const;

    /// Of a fix at this track's time, for each square metre.
    double density(const place_fit& fix) const;

    /// The same if one arrival is wrong, whose every metre moves the fix by `gain`. Second
    /// comes that density times the mean square of the arrival's error.
    std::pair<double, double> density_if_wrong(const place_fit& fix, const Eigen::Vector2d& gain,
                                               double sigma) const;

    /// How probable the models are whose 95% ellipses are within this semi-major axis.
    double chance_within(double metres) const;

    /// By a fix at this track's time.
    void update(const place_fit& fix);

    /// Over all models. It has no chi-square or evidence.
    place_fit estimate() const;
    Eigen::Vector2d velocity() const;

    void serialize(archive& kept);

private:
    /// Metres east and north of d_origin, and their rates.
    struct model {
        double weight = 0;
        Eigen::Vector4d mean = Eigen::Vector4d::Zero();
        Eigen::Matrix4d covariance = Eigen::Matrix4d::Zero();
    };
    static constexpr std::size_t model_count = 5;
    using weights = std::array<double, model_count>;

    model merged(const weights& shares) const;
    model merged() const;
    Eigen::Vector2d offset_of(const place_fit& fix) const;

    double d_time = 0;
    long d_fixes = 0;
    local_frame d_origin;
    std::array<model, model_count> d_models;
};

} // namespace gr::gpudsp
