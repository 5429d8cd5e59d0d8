// SPDX-License-Identifier: GPL-3.0-or-later
// What a fix with a spare station says about its stations' errors, wherever the tag really was.
#pragma once

#include "locate/archive.h"
#include "locate/covariance.h"

#include <array>

namespace gr::gpudsp {

/// A fix's arrivals against a place near the tag's. All is in metres.
struct fix_residuals {
    struct arrival {
        std::uint32_t station;
        float east, north, up; ///< To the station
        float residual;        ///< Without any correction for the station's bias
        float stated_variance, clock_variance;
    };
    std::vector<arrival> arrivals;
    double time = 0;
    /// Fixes may share their echoes if they are in one patch of ground, or of one tag.
    std::array<std::uint64_t, 2> groups{};
    float rise = 0, height_sigma = 0; ///< The prior of the height, as seen from the place.
    bool is_height_sure = true; ///< If not, a wrong height could pass for the stations' biases.
    bool is_aloft = false;      ///< Whether the prior is another than the site's.

    /// Takes another place, this far east, north and up.
    void move(const Eigen::Vector3d& by);

    void serialize(archive& kept)
    {
        kept(arrivals, time, groups, rise, height_sigma, is_height_sure, is_aloft);
    }
};

/// The residuals with the place and the shared length taken out, under given errors.
class residual_test
{
public:
    /// There is a bias and a variance for each arrival.
    residual_test(const fix_residuals& fix, const Eigen::VectorXd& biases,
                  const Eigen::VectorXd& variances);

    /// How probable it is that no arrival is wrong, each one alone, or several.
    struct causes {
        double log_likelihood, none, several;
        Eigen::VectorXd one;
    };

    /// With every variance multiplied by `scale`.
    causes weigh(const Eigen::VectorXd& wrong_chances, double several_chance,
                 double scale = 1) const;

    double freedom() const { return d_freedom; }

    /// The residuals' weight matrix, and its product with them. With an arrival's index, they are
    /// what they would be without it.
    std::pair<Eigen::MatrixXd, Eigen::VectorXd> weighted(Eigen::Index without = -1) const;

    /// From the residuals' place to the best one.
    Eigen::Vector3d step(Eigen::Index without = -1) const;

    /// An arrival's error by the others.
    double error(Eigen::Index i) const { return d_weighted[i] / d_weight(i, i); }

private:
    Eigen::MatrixXd d_weight, d_gain;
    Eigen::VectorXd d_left, d_weighted, d_sigmas;
    double d_freedom, d_chi_square = 0, d_log_scale = 0, d_height_sigma;
    double d_prior_rise = 0;
};

} // namespace gr::gpudsp
