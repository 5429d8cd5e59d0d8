// SPDX-License-Identifier: GPL-3.0-or-later
// A survey fits the clocks to each beacon alone. Where the beacons disagree, their paths are
// corrected, or a beacon is left out, before they all enter a tag's fit.
#include "locate/beacon_clocks.h"

#include "core/algorithms.h"
#include "core/nvtx_range.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr std::size_t most_packets_of_a_beacon = 16;
constexpr double surveys_a_span = 5;
constexpr double surveys_remembered = 120;
constexpr double far_apart = 1e4; ///< Metres, of which 20 ppm are 0.2 m.
constexpr double certain = 0.9;   ///< The chance of a move at which a beacon is named.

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

/// For each station, its observations before time 0 and after it.
std::map<std::size_t, std::array<int, 2>> count_sides(const std::vector<clock_observation>& seen)
{
    std::map<std::size_t, std::array<int, 2>> sides;
    for (const clock_observation& one : seen)
        ++sides[one.station][one.time < 0 ? 0 : 1];
    return sides;
}

} // namespace

beacon_clocks::beacon_clocks(const locator_config& config)
    : d_speed(wave_speed(config)), d_span(config.clock_span),
      d_stated_wander(std::pow(config.clock_wander * d_speed, 2)),
      d_most_factor(config.max_variance_factor), d_wanders(config.stations.size(), d_stated_wander),
      d_stations(config.stations), d_points(station_points(config))
{
    for (const beacon& known : config.beacons) {
        d_indices.emplace(known.code, d_sources.size());
        d_places.emplace_back(known.place);
        d_sources.push_back({beacon_history(config, known.place), {}});
        for (const vector3& station : d_points)
            d_sources.back().paths.push_back({distance(d_places.back().point(), station)});
    }
    update_doubts();
}

void beacon_clocks::add(transmission beacon)
{
    source& from = d_sources[d_indices.at(beacon.code)];
    if (const auto jump = from.history.add(beacon, d_wanders))
        note_jump(from, *jump);
    for (const reception& heard : beacon.receptions)
        d_wanders[heard.station] =
            d_stated_wander + mean_at(heard.station, &beacon_history::wander);
    d_heard.push_back(std::move(beacon));
}

double beacon_clocks::mean_at(std::size_t station,
                              double (beacon_history::*measure)(std::size_t) const) const
{
    double sum = 0, heard = 0;
    for (const source& beacon : d_sources)
        if (beacon.history.is_heard_at(station)) {
            sum += (beacon.history.*measure)(station);
            ++heard;
        }
    return sum / std::max(heard, 1.0);
}

void beacon_clocks::note_jump(source& beacon, const beacon_history::jump& jump)
{
    beacon.jumps = {jump.time, beacon.jumps.east + jump.east, beacon.jumps.north + jump.north};
    const double away = std::hypot(beacon.jumps.east, beacon.jumps.north);
    const bool is_back = away < std::hypot(jump.east, jump.north) / 10;
    beacon.moved = is_back ? 0 : away;
    beacon.move_chance = is_back ? 0 : 1;
    for (path& one : beacon.paths)
        one = {one.range};
    update_doubts();
}

void beacon_clocks::survey_if_due(double time)
{
    if (time < d_surveyed + d_span / surveys_a_span)
        return;
    const nvtx_range profiled("survey beacons");
    d_surveyed = time;
    if (d_sources.size() > 1) {
        average(measure_paths(time));
        judge_paths();
    }
    update_doubts();
}

void beacon_clocks::advance(double time)
{
    for (auto packet = d_heard.begin(); packet != d_heard.end() && packet->time < time; ++packet)
        survey_if_due(packet->time);
    while (!d_heard.empty() && d_heard.front().time < time - d_span)
        d_heard.pop_front();
    if (time == std::numeric_limits<double>::infinity())
        d_surveyed = -time;
}

std::vector<clock_observation> beacon_clocks::observe(const packets& heard, double time,
                                                      origins& from, bool corrected) const
{
    std::vector<clock_observation> seen;
    for (std::size_t k = 0; k < heard.size(); ++k) {
        const source& beacon = d_sources[d_indices.at(heard[k]->code)];
        const bool is_doubted = beacon.moved > 0 || std::abs(time - beacon.jumps.time) < d_span;
        if (corrected && is_doubted && d_sources.size() > 1)
            continue;
        std::optional<double> first; // Taken off the packet's times, to keep the numbers small.
        for (const reception& one : heard[k]->receptions) {
            const path& way = beacon.paths[one.station];
            if (corrected && way.unsteady)
                continue;
            // A station that missed the tag still ties others together.
            const timestamp& origin =
                from.try_emplace(one.station, one.time + (time - heard[k]->time)).first->second;
            const double since = one.time - origin, stated = std::pow(d_speed * one.sigma, 2);
            first = first.value_or(since);
            seen.push_back(
                {one.station, k, since,
                 d_speed * (since - *first) - way.range - (corrected ? way.bias : 0),
                 std::min(stated + beacon.history.scatter(one.station), stated * d_most_factor)});
        }
    }
    return seen;
}

pseudoranges beacon_clocks::measure(const transmission& tag)
{
    survey_if_due(tag.time);
    const nvtx_range profiled("fit clocks");
    origins from;
    std::vector<std::size_t> wanted;
    for (const reception& heard : tag.receptions) {
        from.emplace(heard.station, heard.time);
        wanted.push_back(heard.station);
    }
    pseudoranges ranges;
    if (d_sources.empty()) {
        ranges = {wanted, {}, {}, std::vector<double>(wanted.size() * wanted.size())};
        for (const std::size_t station : wanted) {
            const double ahead =
                d_stations[station].clock_offset - d_stations[wanted[0]].clock_offset;
            ranges.metres.push_back(d_speed * (from[station] + -ahead - from[wanted[0]]));
        }
    } else {
        auto seen = observe(nearest(d_heard, tag.time, d_span), tag.time, from, true);
        ranges = fit_clocks(seen, wanted, d_wanders);
    }
    for (const reception& heard : tag.receptions)
        if (std::count(ranges.stations.begin(), ranges.stations.end(), heard.station) > 0)
            ranges.variances.push_back(std::pow(d_speed * heard.sigma, 2));
    return ranges;
}

std::vector<path_delay> beacon_clocks::measure_paths(double time)
{
    origins from;
    std::vector<path_delay> measured = measure_paths(time, from);
    // Each beacon's fit goes by its own reference's rate, which matters if the origins are far
    // apart.
    const std::vector<double> apart =
        fit_lengths(measured, d_sources.size(), d_points.size()).of_station;
    const auto [least, most] = std::minmax_element(apart.begin(), apart.end());
    if (!(*most - *least > far_apart))
        return measured;
    for (auto& [station, origin] : from)
        origin = origin + apart[station] / d_speed;
    return measure_paths(time, from);
}

std::vector<path_delay> beacon_clocks::measure_paths(double time, origins& from)
{
    std::vector<packets> heard(d_sources.size());
    for (const transmission* packet : nearest(d_heard, time, d_span))
        heard[d_indices.at(packet->code)].push_back(packet);
    std::vector<path_delay> measured;
    std::set<std::size_t> steady_clocks;
    for (std::size_t index = 0; index < d_sources.size(); ++index) {
        source& beacon = d_sources[index];
        for (path& one : beacon.paths)
            one.unsteady = false;
        if (heard[index].empty() || std::abs(time - beacon.jumps.time) < d_span)
            continue;
        auto seen = observe(heard[index], time, from, false);
        std::vector<std::size_t> stations;
        for (const auto& [station, sides] : count_sides(seen)) {
            stations.push_back(station);
            beacon.paths[station].unsteady = true;
        }
        const pseudoranges ranges = fit_clocks(seen, stations, d_wanders);
        for (const auto& [station, sides] : count_sides(seen)) {
            beacon.paths[station].unsteady = false;
            if (std::min(sides[0], sides[1]) > 1)
                steady_clocks.insert(station);
        }
        const std::vector<double> variances = ranges.clock_variances();
        for (std::size_t i = 0; i < variances.size() && variances.size() > 1; ++i)
            measured.push_back({index, ranges.stations[i], -ranges.metres[i], variances[i]});
    }
    for (source& beacon : d_sources)
        for (std::size_t station = 0; station < d_points.size(); ++station)
            beacon.paths[station].unsteady &= steady_clocks.count(station) > 0;
    return measured;
}

void beacon_clocks::average(const std::vector<path_delay>& measured)
{
    // A path that is new has next to no say in the lengths, and is then set against them.
    constexpr double unknown = 1e6;
    std::vector<path_delay> changes = measured;
    for (path_delay& change : changes) {
        const path& known = d_sources[change.beacon].paths[change.station];
        change.metres -= known.delay;
        change.variance += known.surveys > 0 ? known.variance : unknown;
    }
    path_lengths lengths = fit_lengths(changes, d_sources.size(), d_points.size());
    std::vector<path_delay> old;
    for (path_delay change : changes)
        if (d_sources[change.beacon].paths[change.station].surveys > 0) {
            change.metres = lengths.residual(change);
            old.push_back(change);
        }
    if (!fit_lengths(old, d_sources.size(), d_points.size()).fits) {
        for (source& beacon : d_sources)
            for (path& one : beacon.paths)
                one.surveys = one.delay = 0;
        changes = measured;
        lengths = fit_lengths(changes, d_sources.size(), d_points.size());
    }
    for (std::size_t i = 0; i < changes.size(); ++i) {
        path& known = d_sources[changes[i].beacon].paths[changes[i].station];
        // Surveys within two spans share their packets, so until then the newest alone is best.
        const double overlap = 2 * surveys_a_span, variance = overlap * measured[i].variance;
        const bool is_young = ++known.surveys <= overlap;
        const double gain = is_young ? 1
                                     : std::max(known.variance / (known.variance + variance),
                                                1 / surveys_remembered);
        known.delay += gain * lengths.residual(changes[i]);
        known.variance = is_young ? measured[i].variance
                                  : std::pow(1 - gain, 2) * known.variance + gain * gain * variance;
    }
}

void beacon_clocks::judge_paths()
{
    std::vector<path_delay> paths;
    std::vector<bool> suspects;
    std::vector<int> listeners(d_points.size());
    for (std::size_t index = 0; index < d_sources.size(); ++index) {
        suspects.push_back(d_sources[index].move_chance > certain &&
                           std::isfinite(d_sources[index].jumps.time));
        for (std::size_t station = 0; station < d_points.size(); ++station)
            if (const path& one = d_sources[index].paths[station]; one.surveys > 0) {
                paths.push_back({index, station, one.delay, one.variance});
                ++listeners[station];
            }
    }
    beacon_faults faults = find_faults(d_places, d_points, paths, suspects);
    // What no other beacon checks stays as it was.
    std::vector<std::size_t> checked(d_sources.size());
    for (std::size_t i = 0; i < paths.size(); ++i)
        if (listeners[paths[i].station] > 1) {
            ++checked[paths[i].beacon];
            d_sources[paths[i].beacon].paths[paths[i].station].bias = faults.biases[i];
        }
    for (std::size_t index = 0; index < d_sources.size(); ++index)
        if (checked[index] >= fewest_stations) {
            d_sources[index].moved = faults.moves[index];
            d_sources[index].move_chance = faults.move_chances[index];
        }
    if (*std::max_element(checked.begin(), checked.end()) > 1) {
        d_doubts.covariance = std::move(faults.clock_covariance);
        d_doubts.path_variance = faults.path_variance;
        d_doubts.disputed = std::move(faults.disputed);
    }
}

void beacon_clocks::update_doubts()
{
    const std::size_t count = d_points.size();
    d_doubts.scatter.assign(count, 0);
    for (std::size_t station = 0; station < count; ++station)
        d_doubts.scatter[station] = mean_at(station, &beacon_history::scatter);
    if (d_sources.size() != 1) {
        d_doubts.left_out.clear();
        for (std::size_t index = 0; index < d_sources.size(); ++index)
            if (d_sources[index].moved > 0)
                d_doubts.left_out.push_back(index);
        return;
    }
    // There is no other to turn to. It stays in use, and its jump counts as an error of the clocks.
    const beacon_history::jump& jumps = d_sources[0].jumps;
    d_doubts.sole_beacon = d_places[0].point();
    d_doubts.jump_time = jumps.time;
    if (!std::isfinite(jumps.time))
        return;
    d_doubts.covariance.clear();
    const double square = jumps.east * jumps.east + jumps.north * jumps.north;
    for (std::size_t i = 0; i < count; ++i)
        for (std::size_t j = 0; j < count; ++j) {
            const vector3 a = d_places[0].offset_to(d_points[i]),
                          b = d_places[0].offset_to(d_points[j]);
            const double cosine =
                (a[0] * b[0] + a[1] * b[1]) / std::max(distance({}, a) * distance({}, b), 1.0);
            d_doubts.covariance.push_back(square * (cosine + (i == j ? 0.01 : 0)));
        }
}

beacon_report beacon_clocks::report(const std::string& code) const
{
    beacon_report found;
    if (!is_beacon(code))
        return found;
    const source& beacon = d_sources[d_indices.at(code)];
    found.moved = beacon.move_chance > certain ? beacon.moved : 0;
    found.in_doubt = found.moved == 0 && beacon.move_chance > 1 - certain;
    for (std::size_t station = 0; station < d_points.size() && beacon.moved == 0; ++station)
        if (beacon.paths[station].surveys > 0)
            found.path_biases[d_stations[station].name] = beacon.paths[station].bias / d_speed;
    return found;
}

void beacon_clocks::serialize(archive& kept)
{
    for (source& beacon : d_sources)
        kept(beacon.history, beacon.paths, beacon.moved, beacon.move_chance, beacon.jumps);
    kept(d_wanders, d_surveyed, d_doubts);
}

} // namespace gr::gpudsp
