// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/clock_fit.h"

#include "core/algorithms.h"
#include "locate/covariance.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace gr::gpudsp {

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double drift_sigma = 3e5;         ///< Metres a second: far beyond any crystal.
constexpr double worst_clock_sigma = 100.0; ///< Metres
constexpr double outlier_threshold = 4.5;
constexpr int most_strikes = 2; ///< Bad beacon receptions that a station is readily forgiven.

using observation = clock_observation;
using observations = std::vector<observation>;
using numbering = std::map<std::size_t, std::size_t>;

/// The station that shares the most beacon packets with the others that are wanted.
std::size_t best_reference(const observations& seen, const std::vector<std::size_t>& wanted)
{
    numbering scores, listeners;
    for (const std::size_t station : wanted)
        scores[station] = 0;
    for (const observation& one : seen)
        listeners[one.packet] += scores.count(one.station);
    for (const observation& one : seen)
        if (scores.count(one.station))
            scores[one.station] += listeners[one.packet];
    return std::max_element(scores.begin(), scores.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

/// Keeps what a chain of shared packets ties to the reference.
void keep_connected(observations& seen, std::size_t reference)
{
    std::set<std::size_t> stations{reference}, packets;
    for (bool grew = true; grew;) {
        grew = false;
        for (const observation& one : seen)
            if (stations.count(one.station) != packets.count(one.packet)) {
                stations.insert(one.station);
                packets.insert(one.packet);
                grew = true;
            }
    }
    erase_if(seen, [&](const observation& one) { return !stations.count(one.station); });
}

/// Of the integral of a unit random walk that runs both ways from time 0.
double wander_covariance(double first, double second)
{
    const double near = std::min(std::abs(first), std::abs(second));
    const double far = std::max(std::abs(first), std::abs(second));
    return first * second > 0 ? near * near * (far / 2 - near / 6) : 0;
}

/// One station's equations. Its noise is its own, so they enter the fit apart from the others'.
struct station_equations {
    std::vector<std::size_t> rows;     ///< Its observations,
    Eigen::Index before = 0;           ///< of which these first ones are before time 0.
    std::vector<std::size_t> unknowns; ///< The emission of each, and then its pseudorange and drift
    /// The design matrix is the identity, and then `line`, which the reference lacks.
    MatrixXd line, projection; ///< The second is design' weight, and so begins with the weight.
    VectorXd observed;

    void fill(const observations& seen, double wander)
    {
        const auto count = static_cast<Eigen::Index>(rows.size());
        MatrixXd covariance(count, count);
        line.resize(count, static_cast<Eigen::Index>(unknowns.size()) - count);
        observed.resize(count);
        for (Eigen::Index i = 0; i < count; ++i) {
            const observation& one = seen[rows[i]];
            observed[i] = one.value;
            if (line.cols() > 0)
                line.row(i) << -1, one.time;
            for (Eigen::Index j = 0; j < count; ++j)
                covariance(i, j) = wander * wander_covariance(one.time, seen[rows[j]].time);
            covariance(i, i) += one.variance;
        }
        // The wander before time 0 is independent of that after it.
        const Eigen::Index after = count - before;
        MatrixXd weight = MatrixXd::Zero(count, count);
        weight.topLeftCorner(before, before) = inverse(covariance.topLeftCorner(before, before));
        weight.bottomRightCorner(after, after) =
            inverse(covariance.bottomRightCorner(after, after));
        projection.resize(count + line.cols(), count);
        projection << weight, line.transpose().lazyProduct(weight);
    }

    MatrixXd normal() const
    {
        MatrixXd result(projection.rows(), projection.rows());
        result << projection, projection.lazyProduct(line);
        return result;
    }
};

struct clock_fit {
    numbering columns; ///< Of each station's pseudorange. Its drift comes next.
    VectorXd solution;
    MatrixXd covariance;
    /// Each observation's residual in its own standard deviations (Baarda's w-test), or 0 if no
    /// other observation checks it.
    std::vector<double> residuals;
};

/// Generalised least squares, by the normal equations.
clock_fit fit_once(const observations& seen, std::size_t reference,
                   const std::vector<double>& wanders)
{
    std::map<std::size_t, station_equations> stations;
    numbering packets;
    for (const bool before : {true, false})
        for (std::size_t i = 0; i < seen.size(); ++i)
            if ((seen[i].time < 0) == before) {
                station_equations& own = stations[seen[i].station];
                own.rows.push_back(i);
                own.before += before ? 1 : 0;
                own.unknowns.push_back(
                    packets.emplace(seen[i].packet, packets.size()).first->second);
            }
    const std::size_t size = packets.size() + 2 * (stations.size() - stations.count(reference));
    MatrixXd normal = MatrixXd::Zero(size, size);
    VectorXd projected = VectorXd::Zero(size);
    clock_fit fit;
    for (auto& [station, own] : stations) {
        if (station != reference) {
            const std::size_t column = packets.size() + 2 * fit.columns.size();
            fit.columns[station] = column;
            own.unknowns.insert(own.unknowns.end(), {column, column + 1});
            normal(column + 1, column + 1) = 1 / (drift_sigma * drift_sigma);
        }
        own.fill(seen, wanders[station]);
        normal(own.unknowns, own.unknowns) += own.normal();
        projected(own.unknowns) += own.projection.lazyProduct(own.observed).eval();
    }
    fit.covariance = inverse(normal);
    fit.solution = fit.covariance.lazyProduct(projected);

    fit.residuals.resize(seen.size());
    for (const auto& [station, own] : stations) {
        const VectorXd solution = fit.solution(own.unknowns);
        const Eigen::Index count = own.observed.size();
        const VectorXd left = own.observed - solution.head(count) -
                              own.line.lazyProduct(solution.tail(own.line.cols()));
        const MatrixXd covariance = fit.covariance(own.unknowns, own.unknowns);
        for (Eigen::Index i = 0; i < count; ++i) {
            const auto column = own.projection.col(i);
            const double weighted = std::abs(column.head(count).dot(left));
            // Among many, none is so weakly checked that a residual this small could be an
            // outlier's.
            if (count > 8 && weighted < 1.5 * std::sqrt(column[i]))
                continue;
            const double variance =
                column[i] - column.dot(covariance.transpose().lazyProduct(column));
            if (variance > 1e-4 * column[i])
                fit.residuals[own.rows[i]] = weighted / std::sqrt(variance);
        }
    }
    return fit;
}

/// Whether a station's other observations show that its clock ran straight through the tag's time:
/// they lie on the side of the bad one too, and are more than any line would fit.
/// After many `strikes` they must lie on both sides, and be far the more.
bool is_vouched_for(const observations& seen, const observation& bad, int strikes)
{
    int others = 0, on_its_side = 0;
    for (const observation& one : seen)
        if (one.station == bad.station && one.packet != bad.packet) {
            ++others;
            on_its_side += (one.time < 0) == (bad.time < 0) ? 1 : 0;
        }
    if (strikes > most_strikes)
        return others >= 2 * strikes && std::min(on_its_side, others - on_its_side) > 1;
    return others > 2 && on_its_side > 0;
}

/// Drops the observation that fits worst, if it is an outlier. A station that has many, or few good
/// ones, may have stepped its clock. Nothing tells on which side of the step the tag fell, so the
/// station goes altogether.
bool drop_outlier(observations& seen, const std::vector<double>& residuals,
                  std::map<std::size_t, int>& strikes)
{
    const auto worst = std::max_element(residuals.begin(), residuals.end());
    if (worst == residuals.end() || *worst <= outlier_threshold)
        return false;
    const observation bad = seen[worst - residuals.begin()];
    const bool all = !is_vouched_for(seen, bad, ++strikes[bad.station]);
    erase_if(seen, [&](const observation& one) {
        return one.station == bad.station && (all || one.packet == bad.packet);
    });
    return true;
}

pseudoranges read_off(const clock_fit& clocks, std::size_t reference,
                      const std::vector<std::size_t>& wanted)
{
    const MatrixXd& covariance = clocks.covariance;
    pseudoranges result;
    std::vector<std::optional<std::size_t>> columns;
    for (const std::size_t station : wanted) {
        std::optional<std::size_t> column;
        if (station != reference) {
            const auto found = clocks.columns.find(station);
            if (found == clocks.columns.end() ||
                !(std::sqrt(covariance(found->second, found->second)) < worst_clock_sigma))
                continue;
            column = found->second;
        }
        result.stations.push_back(station);
        result.metres.push_back(column ? clocks.solution[*column] : 0);
        columns.push_back(column);
    }
    for (const auto row : columns)
        for (const auto column : columns)
            result.clock_covariance.push_back(row && column ? covariance(*row, *column) : 0);
    return result;
}

} // namespace

pseudoranges fit_clocks(observations& seen, const std::vector<std::size_t>& wanted,
                        const std::vector<double>& wanders)
{
    std::map<std::size_t, int> strikes;
    while (true) {
        const std::size_t reference = best_reference(seen, wanted);
        keep_connected(seen, reference);
        const clock_fit clocks = fit_once(seen, reference, wanders);
        if (!drop_outlier(seen, clocks.residuals, strikes))
            return read_off(clocks, reference, wanted);
    }
}

} // namespace gr::gpudsp
