// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/pseudoranges.h"
#include "locate/residuals.h"

namespace gr::gpudsp {

/// Learns each station's real errors from the residuals of the latest fixes: how much its times
/// scatter beyond what it states, their steady bias, and how often one is plainly wrong.
class station_errors
{
public:
    explicit station_errors(const locator_config& config);

    /// What the beacons know. Call it before the others, for each fix.
    void set_doubts(const clock_doubts& doubts);

    /// In m^2: the variance beyond the stated one, for a typical arrival.
    double scatter(std::size_t station) const;

    /// What to add to a stated variance. It allows for heavy tails, and for how few fixes were
    /// seen.
    double excess(std::size_t station, double stated) const;

    /// The degrees of freedom behind that.
    double freedom(std::size_t station) const { return d_model.freedom[station]; }

    /// From 0, if a tag's errors are new at each fix or no larger than stated, to 1 if they last.
    double steadiness() const;

    double wrong_chance(std::size_t station) const { return d_model.wrong[station]; }
    double several_wrong_chance() const { return d_model.several; }

    /// In metres, for all stations.
    const Eigen::VectorXd& biases() const { return d_biases; }
    const Eigen::MatrixXd& bias_covariance() const { return d_covariance; }

    /// Of its bias against the mean of all.
    double bias_variance(std::size_t station) const;

    /// See clock_doubts.
    bool is_disputed(std::size_t station) const;

    /// Whether the latest fixes have begun to contradict what was learnt.
    bool is_unsettled(double time) const;

    /// `log_ratio` is the log-likelihood ratio of far larger errors against those that were learnt.
    void add(fix_residuals fix, double log_ratio);

    void serialize(archive& kept);

private:
    struct bias_fit {
        Eigen::MatrixXd normal, covariance;
        Eigen::VectorXd projected, biases;
        double spread = 0; ///< Of their prior
        double gain = 0;   ///< In log-likelihood, over a spread of 0.
    };
    struct model {
        /// An arrival's variance is the stated one, and typical (e^level - 1) (stated /
        /// typical)^power.
        Eigen::VectorXd levels, wrong, freedom;
        double typical = 1, power = 0, several = 0;
        /// What the levels' own uncertainty adds, and 0 if chance explains them.
        Eigen::VectorXd margins;
        bias_fit bias;
        double bias_trust = 1; ///< The share of its weight that the tags' own steady errors leave.
        std::array<double, 2> correlations{}; ///< Of the errors in each kind of group
        bool is_diverse = false; ///< Whether there were enough places to tell the biases apart.
    };
    struct bias_sums;
    struct sums;

    model fresh_model() const;
    residual_test test(const fix_residuals& fix, const model& given) const;
    void refit(bool afresh);
    void take_stock();
    void promote(const sums& gathered);
    model best_start() const;
    sums gather();
    /// From the fixes that begin at `first`.
    bias_fit best_biases(const bias_sums& given, std::size_t first) const;
    std::size_t first_of_latest() const { return d_fixes.size() * 3 / 4; }
    bool forget_if_drifting(const sums& gathered);
    void fit_levels(const sums& gathered);
    void fit_chances(const sums& gathered, model& given) const;
    Eigen::MatrixXd prior_of_biases(double spread) const;
    void publish_biases();

    std::vector<vector3> d_points;
    std::size_t d_capacity;
    double d_span;
    clock_doubts d_doubts;
    double d_doubt = 0; ///< Their mean variance, when it last made the fixes stale. It fades.
    std::deque<fix_residuals> d_fixes;
    model d_model;
    std::size_t d_unfitted = 0;    ///< Fixes since the last refit
    double d_cusum = 0;            ///< Of their log-likelihood ratios,
    std::size_t d_cusum_fixes = 0; ///< and the fixes since it was 0.
    double d_drift = 0;            ///< Metres by which the biases have lately changed
    std::array<std::map<std::uint64_t, double>, 2> d_groups; ///< The fixes in each, during a refit.
    Eigen::VectorXd d_biases;
    Eigen::MatrixXd d_covariance;
};

} // namespace gr::gpudsp
