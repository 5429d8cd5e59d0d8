// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/residuals.h"

#include "core/numbers.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

Vector3d offset(const fix_residuals::arrival& one) { return {one.east, one.north, one.up}; }

/// Of whitened residuals whose size is even in its logarithm, from where it stands out of the
/// noise.
double log_wild_density(double chi_square, double freedom)
{
    constexpr double log_span = 7, onset = 8;
    const double log_sphere =
        std::log(2) + freedom / 2 * std::log(pi) - std::log(std::tgamma(freedom / 2));
    return -std::log(log_span) - log_sphere -
           freedom / 2 * std::log(chi_square + onset * onset * freedom);
}

} // namespace

void fix_residuals::move(const Vector3d& by)
{
    for (arrival& one : arrivals) {
        const Vector3d to = offset(one) - by;
        one.residual += static_cast<float>(offset(one).norm() - to.norm());
        one.east = static_cast<float>(to[0]);
        one.north = static_cast<float>(to[1]);
        one.up = static_cast<float>(to[2]);
    }
    rise -= static_cast<float>(by[2]);
}

// The unknowns are the shared length, east, north, and the height in units of its prior's sigma.
residual_test::residual_test(const fix_residuals& fix, const VectorXd& biases,
                             const VectorXd& variances)
    : d_left(biases.size()), d_sigmas(variances.cwiseSqrt()), d_freedom(biases.size() - 3.0),
      d_height_sigma(fix.height_sigma), d_prior_rise(fix.height_sigma > 0 ? fix.rise : 0)
{
    const Index count = biases.size();
    Eigen::Matrix4Xd slopes(4, count);
    for (Index i = 0; i < count; ++i) {
        const Vector3d to = offset(fix.arrivals[i]), away = -to / std::max(to.norm(), 1e-3);
        slopes.col(i) << away[0], away[1], away[2] * d_height_sigma, 1;
        d_left[i] = fix.arrivals[i].residual - biases[i] - away[2] * d_prior_rise;
    }
    const Eigen::Matrix4Xd projection = slopes * variances.cwiseInverse().asDiagonal();
    MatrixXd normal = projection.lazyProduct(slopes.transpose());
    normal.diagonal() += Eigen::Vector4d(1e-11, 1e-11, 1, 0);
    double log_determinant = 0;
    d_gain = inverse(normal, &log_determinant).lazyProduct(projection).eval();
    d_weight = -projection.transpose().lazyProduct(d_gain);
    d_weight.diagonal() += variances.cwiseInverse();
    d_weighted = d_weight.lazyProduct(d_left);
    d_chi_square = std::max(d_left.dot(d_weighted), 0.0);
    d_log_scale = -(variances.array().log().sum() + log_determinant) / 2;
}

residual_test::causes residual_test::weigh(const VectorXd& wrong_chances, double several_chance,
                                           double scale) const
{
    const double chi_square = d_chi_square / scale;
    const double log_wild = log_wild_density(chi_square, d_freedom);
    const double log_normal = std::log((1 - wrong_chances.array()).prod() * (1 - several_chance)) -
                              d_freedom / 2 * std::log(2 * pi);
    // Each is relative to the wild density, which never underflows.
    const auto relative = [&](double cost) {
        return std::exp(std::min(log_normal - cost / 2 - log_wild, 600.0));
    };
    causes found{0, relative(chi_square), several_chance, VectorXd::Zero(d_left.size())};
    for (Index i = 0; i < d_left.size(); ++i)
        if (d_weight(i, i) * d_sigmas[i] * d_sigmas[i] > 1e-4)
            found.one[i] = relative(chi_square - d_weighted[i] * error(i) / scale) *
                           std::sqrt(2 * pi * scale / d_weight(i, i)) *
                           wrong_time_density(error(i), d_sigmas[i] * std::sqrt(scale)) *
                           wrong_chances[i] / (1 - wrong_chances[i]);
    const double total = found.none + found.several + found.one.sum();
    found.log_likelihood =
        std::log(total) + log_wild + d_log_scale - d_freedom / 2 * std::log(scale);
    found.none /= total;
    found.several /= total;
    found.one /= total;
    return found;
}

std::pair<MatrixXd, VectorXd> residual_test::weighted(Index without) const
{
    if (without < 0)
        return {d_weight, d_weighted};
    const auto column = d_weight.col(without);
    return {d_weight - column.lazyProduct(column.transpose()) / column[without],
            d_weighted - column * error(without)};
}

Vector3d residual_test::step(Index without) const
{
    Vector3d found = d_gain.topRows(3).lazyProduct(d_left);
    if (without >= 0)
        found -= d_gain.col(without).head(3) * error(without);
    return {found[0], found[1], d_prior_rise + found[2] * d_height_sigma};
}

} // namespace gr::gpudsp
