// SPDX-License-Identifier: GPL-3.0-or-later
// An explanation names the paths with an echo, the beacons that have moved, and the spread of the
// small biases that all other paths have. A greedy search scores explanations by their Bayesian
// evidence. The best corrects the paths, and its rivals say how uncertain the clocks remain.
#include "locate/beacon_faults.h"

#include "core/algorithms.h"
#include "core/numbers.h"
#include "locate/covariance.h"

#include <cmath>
#include <map>
#include <set>

namespace gr::gpudsp {

namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double echo_chance = 0.03, move_chance = 0.02;
constexpr double early_odds = 0.02;   ///< Of a path that seems short, against one that seems long.
constexpr double longest_echo = 1000; ///< Metres. More is a wrongly paired packet.
constexpr double log_span = 6; ///< Sizes of faults are even in the logarithm, over this span.
constexpr double free_variance = 1e7; ///< m^2, of a path that is to have no say.
constexpr double least_variance = 0.01;
constexpr std::size_t tries = 4, most_faults = 24;

struct spread_prior {
    double metres, chance;
};
constexpr std::array<spread_prior, 7> spreads{
    {{0, 0.4}, {0.5, 0.15}, {1.5, 0.15}, {4, 0.15}, {10, 0.1}, {25, 0.04}, {60, 0.01}}};

double log_root(double variance) { return std::log(2 * pi * variance) / 2; }

struct explanation {
    std::set<std::size_t> echoes, moved; ///< Paths, and beacons
    double spread = 0, score = 0;
    path_lengths lengths;
    std::vector<double> moves;
    std::vector<int> sound_paths; ///< Of each station
};

class fault_search
{
public:
    fault_search(const std::vector<local_frame>& beacons, const std::vector<vector3>& stations,
                 const std::vector<path_delay>& paths, const std::vector<bool>& suspects)
        : d_beacons(beacons), d_stations(stations), d_paths(paths), d_suspects(suspects)
    {
    }

    /// All that were tried, the best first.
    std::vector<explanation> run()
    {
        explanation last = at_best_spread({});
        double best = last.score;
        // One fault can hide another, so the search goes on for a while without a gain.
        for (std::size_t faults = 0, idle = 0; faults < most_faults && idle < 2; ++faults) {
            std::vector<explanation> next = with_another_fault(last);
            if (next.empty())
                break;
            last = *std::max_element(next.begin(), next.end(), ascending(&explanation::score));
            idle = last.score > best ? 0 : idle + 1;
            best = std::max(best, last.score);
        }
        std::stable_sort(d_tried.begin(), d_tried.end(), descending(&explanation::score));
        return std::move(d_tried);
    }

private:
    bool is_sound(const explanation& given, std::size_t path) const
    {
        return !given.echoes.count(path) && !given.moved.count(d_paths[path].beacon);
    }

    std::vector<explanation> with_another_fault(const explanation& given)
    {
        std::multimap<double, std::size_t, std::greater<>> paths, beacons;
        std::map<std::size_t, double> misfits;
        for (std::size_t i = 0; i < d_paths.size(); ++i)
            if (is_sound(given, i) && given.sound_paths[d_paths[i].station] > 1) {
                const double misfit = std::pow(given.lengths.residual(d_paths[i]), 2) /
                                      (d_paths[i].variance + given.spread * given.spread);
                paths.emplace(misfit, i);
                misfits[d_paths[i].beacon] += misfit;
            }
        for (const auto& [beacon, misfit] : misfits)
            beacons.emplace(misfit, beacon);
        std::vector<explanation> found;
        for (const auto* worst : {&paths, &beacons}) {
            auto fault = worst->begin();
            for (std::size_t i = 0; i < tries && fault != worst->end(); ++i, ++fault) {
                explanation next = given;
                (worst == &paths ? next.echoes : next.moved).insert(fault->second);
                for (std::size_t path = 0; path < d_paths.size(); ++path)
                    if (next.moved.count(d_paths[path].beacon))
                        next.echoes.erase(path);
                found.push_back(at_best_spread(next));
            }
        }
        return found;
    }

    explanation at_best_spread(explanation given)
    {
        for (const spread_prior& spread : spreads) {
            given.spread = spread.metres;
            score(given);
            given.score =
                std::isfinite(given.score) ? given.score + std::log(spread.chance) : -1e300;
            d_tried.push_back(given);
        }
        return *std::max_element(d_tried.end() - spreads.size(), d_tried.end(),
                                 ascending(&explanation::score));
    }

    /// Faulty paths enter the fit with free_variance, whose density is then exchanged for the
    /// fault's.
    void score(explanation& given) const
    {
        std::vector<path_delay> paths = d_paths;
        std::vector<double> weights(d_stations.size());
        given.sound_paths.assign(d_stations.size(), 0);
        for (std::size_t i = 0; i < paths.size(); ++i) {
            paths[i].variance += given.spread * given.spread + least_variance;
            if (is_sound(given, i)) {
                weights[paths[i].station] += 1 / paths[i].variance;
                ++given.sound_paths[paths[i].station];
            }
        }
        std::vector<path_delay> freed = paths;
        std::vector<int> unchecked(d_stations.size());
        for (std::size_t i = 0; i < paths.size(); ++i)
            if (!is_sound(given, i)) {
                freed[i].variance = free_variance;
                unchecked[paths[i].station] += weights[paths[i].station] == 0 ? 1 : 0;
            }
        given.lengths = fit_lengths(freed, d_beacons.size(), d_stations.size());
        given.score = given.lengths.log_evidence;
        // Faults that would explain anything at a station explain nothing.
        if (*std::max_element(unchecked.begin(), unchecked.end()) > 1)
            given.score = NAN;
        std::map<std::size_t, std::vector<path_delay>> rows;
        for (std::size_t i = 0; i < paths.size(); ++i) {
            path_delay left = paths[i];
            if (is_sound(given, i) || weights[left.station] == 0)
                continue;
            left.metres = given.lengths.residual(left);
            left.variance += 1 / weights[left.station];
            given.score += log_root(free_variance) + left.metres * left.metres / free_variance / 2;
            if (given.moved.count(left.beacon))
                rows[left.beacon].push_back(left);
            else
                given.score +=
                    std::log(echo_chance * (left.metres > 0 ? 1 : early_odds) / log_span /
                             (std::abs(left.metres) + 4 * std::sqrt(left.variance)));
        }
        given.moves.assign(d_beacons.size(), 0);
        for (const auto& [beacon, row] : rows) {
            const displacement move = fit_displacement(d_beacons[beacon], d_stations, row);
            given.moves[beacon] = std::max(std::hypot(move.east, move.north), 1e-3);
            given.score += move.log_evidence - log_root(free_variance / row.size()) +
                           (d_suspects[beacon] ? -std::log(move_chance) : std::log(move_chance));
        }
    }

    const std::vector<local_frame>& d_beacons;
    const std::vector<vector3>& d_stations;
    const std::vector<path_delay>& d_paths;
    const std::vector<bool>& d_suspects;
    std::vector<explanation> d_tried;
};

/// Weighs every explanation into the chances of moves and the clocks' covariance.
void weigh(const std::vector<explanation>& ranked, beacon_faults& faults)
{
    const explanation& best = ranked[0];
    const auto count = static_cast<Eigen::Index>(best.sound_paths.size());
    const VectorXd known =
        Eigen::VectorXi::Map(best.sound_paths.data(), count).cwiseMin(1).cast<double>();
    double total = 0;
    for (const explanation& one : ranked)
        total += std::exp(one.score - best.score);
    MatrixXd covariance = MatrixXd::Zero(count, count);
    for (const explanation& one : ranked) {
        const double chance = std::exp(one.score - best.score) / total;
        if (chance < 1e-3)
            break;
        VectorXd apart = VectorXd::Map(one.lengths.of_station.data(), count) -
                         VectorXd::Map(best.lengths.of_station.data(), count);
        apart = (apart.array() - apart.dot(known) / known.sum()) * known.array();
        covariance += chance * apart.lazyProduct(apart.transpose());
        for (Eigen::Index i = 0; i < count; ++i)
            covariance(i, i) += chance * one.spread * one.spread / std::max(one.sound_paths[i], 1);
        faults.path_variance += chance * one.spread * one.spread;
        for (const std::size_t beacon : one.moved)
            faults.move_chances[beacon] += chance;
    }
    faults.clock_covariance.assign(covariance.data(), covariance.data() + covariance.size());
}

} // namespace

displacement fit_displacement(const local_frame& beacon, const std::vector<vector3>& stations,
                              const std::vector<path_delay>& paths)
{
    constexpr double reach = 1e4, longest_step = 1000; // Metres
    displacement move;
    double log_determinant = 0, log_roots = 0, weight = 0;
    for (const path_delay& path : paths) {
        log_roots += log_root(path.variance);
        weight += 1 / path.variance;
    }
    for (int step = 0; step < 30; ++step) {
        const local_frame place = beacon.moved(move.east, move.north, beacon.height());
        Eigen::Matrix4d sums = Eigen::Matrix4d::Zero();
        for (const path_delay& path : paths) {
            const vector3 to = place.offset_to(stations[path.station]);
            const double range = std::max(distance({}, to), 1e-3);
            const Eigen::Vector4d row(-to[0] / range, -to[1] / range, 1,
                                      path.metres - range +
                                          distance(beacon.point(), stations[path.station]));
            sums += row.lazyProduct(row.transpose()) / path.variance;
        }
        move.chi_square = sums(3, 3) - sums(2, 3) * sums(2, 3) / weight;
        move.unmoved = step == 0 ? move.chi_square : move.unmoved;
        sums.diagonal().head(2).array() += 1 / (reach * reach);
        const VectorXd change =
            inverse(sums.topLeftCorner(3, 3), &log_determinant).lazyProduct(sums.col(3).head(3));
        const double length = change.head(2).norm();
        if (!(length > 0.01))
            break;
        move.east += change[0] * std::min(1.0, longest_step / length);
        move.north += change[1] * std::min(1.0, longest_step / length);
    }
    const auto count = static_cast<double>(paths.size());
    const double blur = 16 * count / weight; // A move within the noise is none.
    const double fitted =
        -move.chi_square / 2 - log_roots + 3 * log_root(1) - log_determinant / 2 -
        std::log(2 * pi * log_span * (move.east * move.east + move.north * move.north + blur));
    // At a new place the echoes are new too, so delays that fit no move are unlikely, not
    // impossible.
    const double loose = std::max(move.unmoved / std::max(count - 1, 1.0), 16.0);
    const double unfitted =
        -(count - 1) * (1 + std::log(loose)) / 2 - log_roots + log_root(1 / weight) - log_span;
    move.log_evidence = fitted > unfitted ? fitted : unfitted;
    return move;
}

path_lengths fit_lengths(const std::vector<path_delay>& paths, std::size_t beacons,
                         std::size_t stations)
{
    // The faint prior settles the length that the beacons could take from the stations.
    MatrixXd normal = 1e-10 * MatrixXd::Identity(beacons + stations, beacons + stations);
    std::set<std::size_t> unknowns;
    path_lengths fit{std::vector<double>(beacons), std::vector<double>(stations)};
    for (const path_delay& path : paths) {
        const std::array<std::size_t, 2> both{path.beacon, beacons + path.station};
        normal(both, both).array() += 1 / std::max(path.variance, least_variance);
        unknowns.insert(both.begin(), both.end());
    }
    double log_determinant = 0;
    const MatrixXd covariance = inverse(normal, &log_determinant);
    // Clocks can be 10^8 m apart, so further passes take out the prior's pull and the rounding.
    for (int pass = 0; pass < 3; ++pass) {
        VectorXd projected = VectorXd::Zero(normal.rows());
        for (const path_delay& path : paths)
            for (const std::size_t unknown : {path.beacon, beacons + path.station})
                projected[unknown] += fit.residual(path) / std::max(path.variance, least_variance);
        const VectorXd change = covariance.lazyProduct(projected);
        VectorXd::Map(fit.of_beacon.data(), beacons) += change.head(beacons);
        VectorXd::Map(fit.of_station.data(), stations) += change.tail(stations);
    }
    for (const path_delay& path : paths) {
        const double variance = std::max(path.variance, least_variance);
        fit.chi_square += std::pow(fit.residual(path), 2) / variance;
        fit.log_evidence -= log_root(variance);
    }
    fit.log_evidence -= (fit.chi_square + log_determinant) / 2;
    fit.fits = fit.chi_square <= chi_square_limit(paths.size() + 1.0 - unknowns.size());
    return fit;
}

beacon_faults find_faults(const std::vector<local_frame>& beacons,
                          const std::vector<vector3>& stations,
                          const std::vector<path_delay>& paths, const std::vector<bool>& suspects)
{
    const std::vector<double> none(beacons.size());
    beacon_faults faults{std::vector<double>(paths.size()), none, none, {}, {}};
    if (fit_lengths(paths, beacons.size(), stations.size()).fits)
        return faults;
    const std::vector<explanation> ranked = fault_search(beacons, stations, paths, suspects).run();
    const explanation& best = ranked[0];
    faults.moves = best.moves;
    for (std::size_t i = 0; i < paths.size(); ++i) {
        const double bias = best.lengths.residual(paths[i]);
        const bool alone = best.echoes.count(i) && best.sound_paths[paths[i].station] < 2;
        // Left in, a wrong pairing makes the fit of the clocks drop the station.
        faults.biases[i] = alone && std::abs(bias) > longest_echo ? 0 : bias;
        if (alone)
            faults.disputed.push_back(paths[i].station);
    }
    weigh(ranked, faults);
    return faults;
}

} // namespace gr::gpudsp
