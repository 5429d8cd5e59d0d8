// SPDX-License-Identifier: GPL-3.0-or-later
// Each station's time is counted from its own reception of the tag. A beacon packet k that reaches
// station s at time t, over a known range, then gives
//
//     speed t - range = emission[k] - pseudorange[s] + drift[s] t + wander[s](t) + noise,
//
// so one linear fit yields the pseudoranges, with a covariance that holds all the clocks' errors.
// One station is the reference, whose pseudorange and drift are 0.
#include "locate/beacon_clocks.h"

#include "core/algorithms.h"
#include "core/nvtx_range.h"
#include "locate/covariance.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double speed_of_light = 299792458.0;
constexpr double drift_sigma = 1e-3 * speed_of_light; ///< Far beyond any crystal.
constexpr double worst_clock_sigma = 100.0;           ///< Metres
constexpr double outlier_threshold = 4.5;
constexpr int most_strikes = 2; ///< Bad beacon receptions that a station is forgiven.
constexpr std::size_t most_packets_of_a_beacon = 16;

/// One equation of the fit, in metres.
struct observation {
    std::size_t station, packet;
    double time, value, variance;
};
using observations = std::vector<observation>;
using numbering = std::map<std::size_t, std::size_t>;

/// The station that shares the most beacon packets with the others that heard the tag.
std::size_t best_reference(const observations& seen, const transmission& tag)
{
    numbering scores, listeners;
    for (const reception& heard : tag.receptions)
        scores[heard.station] = 0;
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
    std::vector<std::size_t> rows;     ///< Its observations
    std::vector<std::size_t> unknowns; ///< The emission of each, and then its pseudorange and drift
    MatrixXd design, weight, projection; ///< The last is design' weight.
    VectorXd observed;

    void fill(const observations& seen, double wander)
    {
        const auto count = static_cast<Eigen::Index>(rows.size());
        MatrixXd covariance(count, count);
        design.setIdentity(count, unknowns.size());
        observed.resize(count);
        for (Eigen::Index i = 0; i < count; ++i) {
            const observation& one = seen[rows[i]];
            observed[i] = one.value;
            if (design.cols() > count) {
                design(i, count) = -1;
                design(i, count + 1) = one.time;
            }
            for (Eigen::Index j = 0; j < count; ++j)
                covariance(i, j) =
                    wander * wander * wander_covariance(one.time, seen[rows[j]].time);
            covariance(i, i) += one.variance;
        }
        weight = inverse(covariance);
        projection = design.transpose().lazyProduct(weight);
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
clock_fit fit_clocks(const observations& seen, std::size_t reference, double wander)
{
    std::map<std::size_t, station_equations> stations;
    numbering packets;
    for (std::size_t i = 0; i < seen.size(); ++i) {
        station_equations& own = stations[seen[i].station];
        own.rows.push_back(i);
        own.unknowns.push_back(packets.emplace(seen[i].packet, packets.size()).first->second);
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
        own.fill(seen, wander);
        normal(own.unknowns, own.unknowns) += own.projection.lazyProduct(own.design).eval();
        projected(own.unknowns) += own.projection.lazyProduct(own.observed).eval();
    }
    fit.covariance = inverse(normal);
    fit.solution = fit.covariance.lazyProduct(projected);

    fit.residuals.resize(seen.size());
    for (const auto& [station, own] : stations) {
        const VectorXd solution = fit.solution(own.unknowns);
        const VectorXd left = own.observed - own.design.lazyProduct(solution);
        const MatrixXd covariance = fit.covariance(own.unknowns, own.unknowns);
        const MatrixXd spread = covariance.lazyProduct(own.projection);
        for (Eigen::Index i = 0; i < left.size(); ++i)
            if (const double variance = own.weight(i, i) - own.projection.col(i).dot(spread.col(i));
                variance > 1e-4 * own.weight(i, i))
                fit.residuals[own.rows[i]] =
                    std::abs(own.weight.col(i).dot(left)) / std::sqrt(variance);
    }
    return fit;
}

/// Whether a station's other observations show that its clock ran straight through the tag's time:
/// they lie on the side of the bad one too, and are more than any line would fit.
bool is_vouched_for(const observations& seen, const observation& bad)
{
    int others = 0, on_its_side = 0;
    for (const observation& one : seen)
        if (one.station == bad.station && one.packet != bad.packet) {
            ++others;
            on_its_side += (one.time < 0) == (bad.time < 0) ? 1 : 0;
        }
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
    const bool all = ++strikes[bad.station] > most_strikes || !is_vouched_for(seen, bad);
    erase_if(seen, [&](const observation& one) {
        return one.station == bad.station && (all || one.packet == bad.packet);
    });
    return true;
}

pseudoranges read_off(const clock_fit& clocks, std::size_t reference, const transmission& tag,
                      double speed)
{
    const MatrixXd& covariance = clocks.covariance;
    pseudoranges result;
    std::vector<std::optional<std::size_t>> columns;
    std::vector<double> sigmas;
    for (const reception& heard : tag.receptions) {
        std::optional<std::size_t> column;
        if (heard.station != reference) {
            const auto found = clocks.columns.find(heard.station);
            if (found == clocks.columns.end() ||
                !(std::sqrt(covariance(found->second, found->second)) < worst_clock_sigma))
                continue;
            column = found->second;
        }
        result.stations.push_back(heard.station);
        result.metres.push_back(column ? clocks.solution[*column] : 0);
        columns.push_back(column);
        sigmas.push_back(speed * heard.sigma);
    }
    for (std::size_t i = 0; i < columns.size(); ++i)
        for (std::size_t j = 0; j < columns.size(); ++j) {
            const auto row = columns[i], column = columns[j];
            result.covariance.push_back((row && column ? covariance(*row, *column) : 0) +
                                        (i == j ? sigmas[i] * sigmas[i] : 0));
        }
    return result;
}

/// The packets within `span` seconds of `time`, nearest first, and not too many of each beacon.
std::vector<const transmission*> nearest(const std::deque<transmission>& heard, double time,
                                         double span)
{
    std::multimap<double, const transmission*> by_distance;
    for (const transmission& packet : heard)
        if (std::abs(packet.time - time) <= span)
            by_distance.emplace(std::abs(packet.time - time), &packet);
    std::map<std::string, std::size_t> counts;
    std::vector<const transmission*> packets;
    for (const auto& [apart, packet] : by_distance)
        if (++counts[packet->code] <= most_packets_of_a_beacon)
            packets.push_back(packet);
    return packets;
}

} // namespace

beacon_clocks::beacon_clocks(const locator_config& config)
    : d_speed(speed_of_light / config.refractive_index), d_span(config.clock_span),
      d_wander(config.clock_wander * d_speed)
{
    for (const beacon& known : config.beacons)
        for (const base_station& station : config.stations)
            d_ranges[known.code].push_back(
                distance(earth_fixed(known.place), earth_fixed(station.place)));
}

void beacon_clocks::forget_before(double time)
{
    while (!d_heard.empty() && d_heard.front().time < time - d_span)
        d_heard.pop_front();
}

pseudoranges beacon_clocks::measure(const transmission& tag) const
{
    const nvtx_range profiled("fit clocks");
    std::map<std::size_t, timestamp> origins;
    for (const reception& heard : tag.receptions)
        origins.emplace(heard.station, heard.time);
    observations seen;
    const auto packets = nearest(d_heard, tag.time, d_span);
    for (std::size_t k = 0; k < packets.size(); ++k) {
        const std::vector<double>& ranges = d_ranges.at(packets[k]->code);
        std::optional<double> first; // Taken off the packet's times, to keep the numbers small.
        for (const reception& heard : packets[k]->receptions) {
            // A station that missed the tag still ties others together.
            origins.emplace(heard.station, heard.time + (tag.time - packets[k]->time));
            const double time = heard.time - origins[heard.station];
            first = first.value_or(time);
            seen.push_back({heard.station, k, time,
                            d_speed * (time - *first) - ranges[heard.station],
                            std::pow(d_speed * heard.sigma, 2)});
        }
    }
    std::map<std::size_t, int> strikes;
    while (true) {
        const std::size_t reference = best_reference(seen, tag);
        keep_connected(seen, reference);
        const clock_fit clocks = fit_clocks(seen, reference, d_wander);
        if (!drop_outlier(seen, clocks.residuals, strikes))
            return read_off(clocks, reference, tag, d_speed);
    }
}

} // namespace gr::gpudsp
