// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/tag_track.h"

#include "core/numbers.h"

#include <Eigen/LU>

#include <cmath>

namespace gr::gpudsp {

namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;

struct motion {
    double agility;     ///< m^2/s^3: the variance that a second adds to each part of the velocity.
    double first_speed; ///< m/s: the standard deviation of each part at the first fix.
    double share;       ///< Of the time
};
constexpr std::array<motion, 5> motions{
    {{1e-4, 0.5, 0.25}, {0.01, 4, 0.25}, {0.3, 12, 0.27}, {6, 30, 0.2}, {150, 200, 0.03}}};
constexpr double steady_seconds = 20; ///< For which a tag keeps to one kind of motion.
constexpr double most_change = 0.25;  ///< The chance of another kind at the next fix.

double normal_density(const Vector2d& offset, const Matrix2d& covariance)
{
    return std::exp(-offset.dot(covariance.inverse() * offset) / 2) /
           (2 * pi * std::sqrt(covariance.determinant()));
}

} // namespace

tag_track::tag_track(double time, const place_fit& first)
    : d_time(time), d_fixes(1), d_origin(first.place)
{
    for (std::size_t m = 0; m < model_count; ++m) {
        d_models[m].weight = motions[m].share;
        d_models[m].covariance.diagonal().fill(std::pow(motions[m].first_speed, 2));
        d_models[m].covariance.topLeftCorner<2, 2>() = first.covariance;
    }
}

tag_track::model tag_track::merged(const weights& shares) const
{
    model all;
    for (std::size_t m = 0; m < model_count; ++m) {
        all.weight += shares[m];
        all.mean += shares[m] * d_models[m].mean;
    }
    all.mean /= all.weight;
    for (std::size_t m = 0; m < model_count; ++m) {
        const Eigen::Vector4d apart = d_models[m].mean - all.mean;
        all.covariance += shares[m] / all.weight *
                          (d_models[m].covariance + apart.lazyProduct(apart.transpose()));
    }
    return all;
}

tag_track::model tag_track::merged() const
{
    weights shares{};
    for (std::size_t m = 0; m < model_count; ++m)
        shares[m] = d_models[m].weight;
    return merged(shares);
}

tag_track tag_track::predicted(double time) const
{
    tag_track next = *this;
    next.d_time = time;
    const double step = time - d_time, span = std::abs(step);
    const double change =
        d_fixes > 1 ? most_change * -std::expm1(-span / steady_seconds / most_change) : 0;
    Eigen::Matrix4d advance = Eigen::Matrix4d::Identity();
    advance(0, 2) = advance(1, 3) = step;
    for (std::size_t to = 0; to < model_count; ++to) {
        weights shares{};
        for (std::size_t from = 0; from < model_count; ++from)
            shares[from] = d_models[from].weight *
                           (change * motions[to].share + (from == to ? 1 - change : 0));
        model& one = next.d_models[to] = merged(shares);
        one.mean = advance * one.mean;
        one.covariance = advance * one.covariance * advance.transpose();
        const double added = motions[to].agility * span;
        for (int axis = 0; axis < 2; ++axis) {
            one.covariance(axis, axis) += added * step * step / 3;
            one.covariance(axis, axis + 2) += added * step / 2;
            one.covariance(axis + 2, axis) += added * step / 2;
            one.covariance(axis + 2, axis + 2) += added;
        }
    }
    return next;
}

Vector2d tag_track::offset_of(const place_fit& fix) const
{
    const vector3 to = d_origin.offset_to(fix.place.moved(0, 0, d_origin.height()).point());
    return {to[0], to[1]};
}

double tag_track::density(const place_fit& fix) const
{
    const Vector2d offset = offset_of(fix);
    double sum = 0;
    for (const model& one : d_models)
        sum += one.weight * normal_density(offset - one.mean.head<2>(),
                                           one.covariance.topLeftCorner<2, 2>() + fix.covariance);
    return sum;
}

std::pair<double, double> tag_track::density_if_wrong(const place_fit& fix, const Vector2d& gain,
                                                      double sigma) const
{
    const Vector2d offset = offset_of(fix);
    double sum = 0, squares = 0;
    for (const model& one : d_models) {
        const Matrix2d covariance = one.covariance.topLeftCorner<2, 2>() + fix.covariance;
        const Vector2d miss = offset - one.mean.head<2>(), weighted = covariance.inverse() * gain;
        const double variance = 1 / weighted.dot(gain), error = weighted.dot(miss) * variance;
        const double size = std::copysign(std::sqrt(error * error + variance), error);
        const double density = one.weight * normal_density(miss - error * gain, covariance) *
                               std::sqrt(2 * pi * variance) * wrong_time_density(size, sigma);
        sum += density;
        squares += density * size * size;
    }
    return {sum, squares};
}

double tag_track::chance_within(double metres) const
{
    double sum = 0;
    for (const model& one : d_models)
        sum += semi_major(one.covariance.topLeftCorner<2, 2>()) <= metres ? one.weight : 0;
    return sum;
}

void tag_track::update(const place_fit& fix)
{
    const Vector2d offset = offset_of(fix);
    double total = 0;
    for (model& one : d_models) {
        const Matrix2d covariance = one.covariance.topLeftCorner<2, 2>() + fix.covariance;
        const Vector2d miss = offset - one.mean.head<2>();
        const Eigen::Matrix<double, 4, 2> gain =
            one.covariance.leftCols<2>() * covariance.inverse();
        // Joseph's form stays positive after a long gap, when the fix outweighs all else.
        Eigen::Matrix4d remains = Eigen::Matrix4d::Identity();
        remains.leftCols<2>() -= gain;
        one.covariance = remains * one.covariance * remains.transpose() +
                         gain * fix.covariance * gain.transpose();
        one.mean += gain * miss;
        one.mean.head<2>() -= offset;
        one.weight = std::max(one.weight * normal_density(miss, covariance), 1e-200);
        total += one.weight;
    }
    for (model& one : d_models)
        one.weight /= total;
    d_origin = fix.place;
    ++d_fixes;
}

place_fit tag_track::estimate() const
{
    const model all = merged();
    return {d_origin.moved(all.mean[0], all.mean[1], d_origin.height()),
            all.covariance.topLeftCorner<2, 2>()};
}

Vector2d tag_track::velocity() const { return merged().mean.tail<2>(); }

void tag_track::serialize(archive& kept)
{
    kept(d_time, d_fixes, d_origin);
    for (std::size_t m = 0; m < model_count && exists(); ++m) {
        kept(d_models[m].weight);
        kept.raw(d_models[m].mean.data(), sizeof(Eigen::Vector4d));
        kept.raw(d_models[m].covariance.data(), sizeof(Eigen::Matrix4d));
    }
}

} // namespace gr::gpudsp
