// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/multilateration.h"

#include "core/numbers.h"

#include <Eigen/LU>

#include <cmath>

namespace gr::gpudsp {

namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Eigen::VectorXd;

constexpr double farthest = 400e3; ///< Metres from the stations; beyond any radio horizon.
constexpr double settled = 1e-3;   ///< Metres
constexpr int most_steps = 40;

} // namespace

Vector2d place_fit::offset_to(const local_frame& other) const
{
    const vector3 to = place.offset_to(other.point());
    return {to[0], to[1]};
}

double place_fit::separation(const local_frame& other) const
{
    const Vector2d to = offset_to(other);
    return to.dot(covariance.inverse() * to);
}

/// The normal equations for a step east and north.
struct multilateration::linearised {
    Eigen::Matrix2Xd slopes, projection;
    VectorXd left;
    Matrix2d covariance;
    double chi_square = 0;

    linearised(const multilateration& fit, const local_frame& place)
        : slopes(2, fit.d_used.size()), projection(2, fit.d_used.size()), left(fit.d_used.size())
    {
        move(fit, place);
    }

    void move(const multilateration& fit, const local_frame& place)
    {
        for (Eigen::Index i = 0; i < left.size(); ++i) {
            const vector3 to = place.offset_to(fit.d_all.points[fit.d_used[i]]);
            const double range = std::max(distance({}, to), settled);
            slopes.col(i) << -to[0] / range, -to[1] / range;
            left[i] = fit.d_all.metres[fit.d_used[i]] - range;
        }
        left.array() -= fit.d_mean.dot(left);
        chi_square = std::max(left.dot(fit.d_weight.lazyProduct(left)), 0.0);
        projection = slopes.lazyProduct(fit.d_weight);
        // The faint prior keeps the covariance finite where the geometry is singular.
        const Matrix2d normal = projection.lazyProduct(slopes.transpose());
        covariance =
            (normal + Matrix2d::Identity() * (1 / (farthest * farthest) + 1e-14 * normal.trace()))
                .inverse();
    }

    Vector2d step() const { return covariance * projection.lazyProduct(left); }
};

multilateration::multilateration(const arrivals& all, std::vector<std::size_t> used)
    : d_all(all), d_used(std::move(used))
{
    double log_determinant = 0;
    d_weight = inverse(all.covariance(d_used, d_used), &log_determinant);
    const double total = d_weight.sum();
    d_mean = d_weight.rowwise().sum() / total;
    d_weight -= total * d_mean.lazyProduct(d_mean.transpose());
    d_log_scale =
        -(log_determinant + std::log(total) + (d_used.size() - 3.0) * std::log(2 * pi)) / 2;
}

std::optional<place_fit> multilateration::descend(const local_frame& start,
                                                  const std::vector<place_fit>& known) const
{
    local_frame place = start;
    linearised here(*this, place);
    for (int count = 0; count < most_steps; ++count) {
        const Vector2d step = here.step();
        const double length = step.norm(), cost = here.chi_square;
        const double reach = distance(place.point(), d_all.centre.point());
        if (!std::isfinite(length) || reach > farthest + d_all.radius)
            return std::nullopt;
        if (length <= settled)
            break;
        double share = std::min(1.0, (d_all.radius + reach) / length);
        for (; share * length > settled; share /= 2) {
            const local_frame next = place.moved(share * step[0], share * step[1], place.height());
            here.move(*this, next);
            if (here.chi_square < cost) {
                place = next;
                break;
            }
        }
        for (const place_fit& other : known)
            if (here.chi_square > other.chi_square - 0.1 &&
                (other.separation(place) < 1 || other.offset_to(place).norm() < d_all.radius / 300))
                return std::nullopt;
        if (share * length <= settled || cost - here.chi_square < 1e-6 * cost)
            break;
    }
    return place_fit{place, here.covariance, 0, here.chi_square,
                     d_log_scale + (std::log(here.covariance.determinant()) - here.chi_square) / 2};
}

std::vector<place_fit> multilateration::minima(double height) const
{
    std::vector<Vector2d> starts{Vector2d::Zero()};
    for (const double angle : {0.5, 0.5 + 2 * pi / 3, 0.5 - 2 * pi / 3})
        starts.emplace_back(d_all.radius * std::cos(angle), d_all.radius * std::sin(angle));
    const std::size_t first = *std::min_element(d_used.begin(), d_used.end(), [&](auto a, auto b) {
        return d_all.metres[a] < d_all.metres[b];
    });
    const vector3 nearest = d_all.centre.offset_to(d_all.points[first]);
    for (const double scale : {0.9, 1.1, 3.0})
        starts.emplace_back(scale * nearest[0], scale * nearest[1]);
    std::vector<place_fit> found;
    for (const Vector2d& start : starts)
        if (const auto minimum = descend(d_all.centre.moved(start[0], start[1], height), found))
            found.push_back(*minimum);
    return found;
}

struct multilateration::height_scan {
    place_fit mean;
    local_frame best;
    bool is_settled; ///< Whether `best` is so near the place of the scan that it was linear.
};

// Near the stations' plane a range grows with the square of the height, which a Gauss-Newton step
// cannot see. So the posterior is summed on a grid of heights, with the best level place for each.
multilateration::height_scan multilateration::scan_heights(const local_frame& place,
                                                           const height_prior& prior) const
{
    constexpr int points = 20;
    constexpr double negligible = 20; ///< Chi-square above the least
    const linearised here(*this, place);
    const Eigen::Index count = here.left.size();
    Eigen::ArrayXd levels(count), ups(count);
    for (Eigen::Index i = 0; i < count; ++i) {
        const vector3 to = place.offset_to(d_all.points[d_used[i]]);
        levels[i] = to[0] * to[0] + to[1] * to[1];
        ups[i] = to[2] + place.height();
    }
    const Eigen::ArrayXd ranges = (levels + (ups - place.height()).square()).sqrt();
    double low = std::max(prior.mean - 4.5 * prior.sigma, prior.floor);
    double high = std::max(prior.mean, low) + 4.5 * prior.sigma, spacing = 0;
    Eigen::Array<double, points, 1> costs;
    Eigen::Matrix<double, 3, points> moves;
    VectorXd left(count);
    Eigen::Index least = 0;
    for (int zoom = 0; zoom < 8; ++zoom) {
        spacing = (high - low) / points;
        for (int k = 0; k < points; ++k) {
            const double height = low + (k + 0.5) * spacing;
            left = here.left.array() + ranges - (levels + (ups - height).square()).sqrt();
            const Vector2d pull = here.projection.lazyProduct(left), step = here.covariance * pull;
            moves.col(k) << step, height;
            costs[k] = left.dot(d_weight.lazyProduct(left)) - step.dot(pull) +
                       std::pow((height - prior.mean) / prior.sigma, 2);
        }
        const double limit = costs.minCoeff(&least) + negligible;
        int first = 0, last = points - 1;
        for (; first < least && costs[first] > limit; ++first) {
        }
        for (; last > least && costs[last] > limit; --last) {
        }
        if (last - first >= points / 3)
            break;
        high = std::min(high, low + (last + 1.5) * spacing);
        low = std::max(low, low + (first - 0.5) * spacing);
    }
    const Eigen::Matrix<double, points, 1> weights = ((costs[least] - costs) / 2).max(-50).exp();
    const Eigen::Vector3d mean = moves.lazyProduct(weights) / weights.sum(),
                          best = moves.col(least);
    moves.colwise() -= mean;
    const Eigen::Matrix3d spread =
        (moves * weights.asDiagonal()).lazyProduct(moves.transpose()) / weights.sum();
    const double share_above_floor =
        std::erfc((prior.floor - prior.mean) / prior.sigma / std::sqrt(2)) / 2;
    const double mass = weights.sum() * spacing /
                        (std::sqrt(2 * pi) * prior.sigma * std::max(share_above_floor, 0.01));
    const double nearest = ranges.minCoeff(), level_move = best.head(2).norm();
    const double neglected =
        level_move * (level_move + std::abs(best[2] - place.height())) / nearest;
    const double share = std::min(1.0, d_all.radius / level_move);
    return {{place.moved(mean[0], mean[1], mean[2]), here.covariance + spread.topLeftCorner<2, 2>(),
             spread(2, 2), std::max(costs[least], 0.0),
             d_log_scale + (std::log(here.covariance.determinant()) - costs[least]) / 2 +
                 std::log(mass)},
            place.moved(share * best[0], share * best[1], best[2]),
            !(neglected * neglected * d_weight.diagonal().maxCoeff() > 0.05)};
}

place_fit multilateration::over_heights(const place_fit& level, const height_prior& prior) const
{
    if (prior.sigma == 0)
        return level;
    height_scan scan = scan_heights(level.place, prior);
    for (int step = 0; step < 8 && !scan.is_settled; ++step)
        scan = scan_heights(scan.best, prior);
    if (!scan.is_settled) { // The linear cost may then be far below any true one.
        const double cost = linearised(*this, scan.best).chi_square;
        scan.mean.log_evidence -= std::max(cost - scan.mean.chi_square, 0.0) / 2;
        scan.mean.chi_square = std::max(cost, scan.mean.chi_square);
    }
    return scan.mean;
}

VectorXd multilateration::residuals(const local_frame& place) const
{
    VectorXd left = d_all.metres;
    for (Eigen::Index i = 0; i < left.size(); ++i)
        left[i] -= distance(place.point(), d_all.points[i]);
    return left.array() - d_mean.dot(VectorXd(left(d_used)));
}

Eigen::Matrix2Xd multilateration::gain(const local_frame& place) const
{
    const linearised here(*this, place);
    return here.covariance.lazyProduct(here.projection);
}

} // namespace gr::gpudsp
