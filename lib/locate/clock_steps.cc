// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/clock_steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr double clear_miss = 12; ///< Chi-square with one degree of freedom
/// A step needs this many tags, or two tags and this many of their transmissions.
constexpr std::size_t enough_tags = 4;
constexpr int enough_votes = 6;
constexpr int votes_to_outweigh = 3; ///< One transmission that shows no step

} // namespace

bool clock_steps::length::is_near(double other, double its_variance) const
{
    return std::pow(metres - other, 2) < clear_miss * (variance + its_variance);
}

void clock_steps::add(const sighting& seen, const arrivals& heard,
                      const std::vector<std::size_t>& stations)
{
    const auto count = static_cast<Eigen::Index>(stations.size());
    Eigen::Matrix2Xd slopes(2, count);
    Eigen::VectorXd left(count);
    for (Eigen::Index i = 0; i < count; ++i) {
        const vector3 to = seen.expected.place.offset_to(heard.points[i]);
        const double range = std::max(distance({}, to), 1e-3);
        slopes.col(i) << to[0] / range, to[1] / range;
        left[i] = heard.metres[i] - range;
    }
    left.array() -= left.mean();
    const Eigen::Matrix2Xd spread = seen.expected.covariance.lazyProduct(slopes);
    Eigen::MatrixXd weight = inverse(heard.covariance + slopes.transpose().lazyProduct(spread));
    const Eigen::VectorXd shared = weight.rowwise().sum();
    weight -= shared.lazyProduct(shared.transpose()) / shared.sum();
    const Eigen::VectorXd weighted = weight.lazyProduct(left);
    const double chi_square = left.dot(weighted);
    for (Eigen::Index i = 0; i < count; ++i)
        if (weight(i, i) > 0) {
            const length error{weighted[i] / weight(i, i), 1 / weight(i, i)};
            const bool explains = chi_square - error.metres * weighted[i] < clear_miss;
            clock& one = d_clocks[stations[i]];
            // Only a track from between the last step and the next can show the next alone.
            if (one.last.votes > 0 && seen.track_time < one.last.time)
                one.review(error, explains);
            else
                one.watch(seen, error, explains);
        }
}

bool clock_steps::suspicion::is_borne_out(const length& error) const
{
    return size.is_near(error.metres, error.variance) && error.metres / size.metres > 0.5;
}

void clock_steps::clock::watch(const sighting& seen, const length& error, bool explains)
{
    const bool shows_step = seen.is_refused && explains && !error.is_near(0, 0);
    if (next.votes > 0 && seen.track_time >= next.time) {
        if (!shows_step)
            return;
        next = {};
    }
    if (next.votes > 0 && !(explains && next.is_borne_out(error))) {
        if (++next.against * votes_to_outweigh < next.votes)
            return;
        next = {};
    }
    if (!shows_step)
        return;
    if (next.votes++ == 0)
        next.time = seen.time;
    if (next.votes == 1 || error.variance < next.size.variance)
        next.size = error;
    if (std::count(next.codes.begin(), next.codes.end(), seen.code) == 0)
        next.codes.push_back(seen.code);
    if (next.codes.size() < (next.votes < enough_votes ? enough_tags : 2))
        return;
    sum_before = sum;
    sum = {sum.metres + next.size.metres, sum.variance + next.size.variance};
    if (sum.is_near(0, 0))
        sum = {};
    last = std::exchange(next, {});
}

// Echoes can agree by chance, but their tags then return to their tracks.
void clock_steps::clock::review(const length& error, bool explains)
{
    if (explains && last.is_borne_out(error)) {
        ++last.votes;
    } else if (explains && error.is_near(0, 0) && 2 * ++last.against > last.votes) {
        sum = sum_before;
        last = {};
    }
}

} // namespace gr::gpudsp
