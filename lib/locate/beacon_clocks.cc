// SPDX-License-Identifier: GPL-3.0-or-later
// Each station's time is counted from its own reception of the tag. A beacon packet k that reaches
// station s at time t, over a known range, then gives
//
//     speed t - range = emission[k] - pseudorange[s] + drift[s] t + wander[s](t) + noise,
//
// so one linear fit yields the pseudoranges, with a covariance that holds all the clocks' errors.
// One station is the reference, whose pseudorange and drift are 0.
#include "locate/beacon_clocks.h"

#include <algorithm>
#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr double speed_of_light = 299792458.0;
constexpr double drift_sigma = 1e-3 * speed_of_light; ///< Far beyond any crystal.
constexpr double worst_clock_sigma = 100.0;           ///< Metres
constexpr double outlier_threshold = 4.5;
constexpr int most_strikes = 2; ///< Bad beacon receptions that a station is forgiven.
constexpr std::size_t most_packets_of_a_beacon = 16;

/// One equation of the fit, in metres.
struct sighting {
    std::size_t station, packet;
    double time, value, variance;
};
using sightings = std::vector<sighting>;
using numbering = std::map<std::size_t, std::size_t>;

template <class Predicate>
void remove_where(sightings& seen, Predicate&& unwanted)
{
    seen.erase(std::remove_if(seen.begin(), seen.end(), unwanted), seen.end());
}

/// The station that shares the most beacon packets with the others that heard the tag.
std::size_t best_reference(const sightings& seen, const transmission& tag)
{
    numbering scores, listeners;
    for (const reception& heard : tag.receptions)
        scores[heard.station] = 0;
    for (const sighting& one : seen)
        listeners[one.packet] += scores.count(one.station);
    for (const sighting& one : seen)
        if (scores.count(one.station))
            scores[one.station] += listeners[one.packet];
    return std::max_element(scores.begin(), scores.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; })
        ->first;
}

/// Keeps what a chain of shared packets ties to the reference.
void keep_connected(sightings& seen, std::size_t reference)
{
    std::set<std::size_t> stations{reference}, packets;
    for (bool grew = true; grew;) {
        grew = false;
        for (const sighting& one : seen)
            if (stations.count(one.station) != packets.count(one.packet)) {
                stations.insert(one.station);
                packets.insert(one.packet);
                grew = true;
            }
    }
    remove_where(seen, [&](const sighting& one) { return !stations.count(one.station); });
}

/// Of the integral of a unit random walk that runs both ways from time 0.
double wander_covariance(double first, double second)
{
    const double near = std::min(std::abs(first), std::abs(second));
    const double far = std::max(std::abs(first), std::abs(second));
    return first * second > 0 ? near * near * (far / 2 - near / 6) : 0;
}

struct clock_fit {
    numbering columns; ///< Of each station's pseudorange. Its drift comes next.
    linear_fit fit;
};

clock_fit fit_clocks(const sightings& seen, std::size_t reference, double wander)
{
    numbering stations, packets;
    std::vector<double> prior, observed;
    for (const sighting& one : seen) {
        if (packets.emplace(one.packet, prior.size()).second)
            prior.push_back(0);
        if (one.station != reference && stations.emplace(one.station, prior.size()).second)
            prior.insert(prior.end(), {0, 1 / (drift_sigma * drift_sigma)});
    }
    matrix design(seen.size(), prior.size()), covariance(seen.size(), seen.size());
    for (std::size_t i = 0; i < seen.size(); ++i) {
        const sighting& one = seen[i];
        observed.push_back(one.value);
        design(i, packets[one.packet]) = 1;
        if (one.station != reference) {
            design(i, stations[one.station]) = -1;
            design(i, stations[one.station] + 1) = one.time;
        }
        for (std::size_t j = 0; j < seen.size(); ++j)
            if (seen[j].station == one.station)
                covariance(i, j) = wander * wander * wander_covariance(one.time, seen[j].time);
        covariance(i, i) += one.variance;
    }
    return {stations, {design, inverse(covariance), observed, prior}};
}

/// Whether a station's other sightings show that its clock ran straight through the tag's time:
/// they lie on the side of the bad one too, and are more than any line would fit.
bool is_vouched_for(const sightings& seen, const sighting& bad)
{
    int others = 0, on_its_side = 0;
    for (const sighting& one : seen)
        if (one.station == bad.station && one.packet != bad.packet) {
            ++others;
            on_its_side += (one.time < 0) == (bad.time < 0) ? 1 : 0;
        }
    return others > 2 && on_its_side > 0;
}

/// Drops the sighting that fits worst, if it is an outlier. A station that has many, or few good
/// ones, may have stepped its clock. Nothing tells on which side of the step the tag fell, so the
/// station goes altogether.
bool drop_outlier(sightings& seen, const linear_fit& fit, std::map<std::size_t, int>& strikes)
{
    std::vector<double> residuals(seen.size());
    for (std::size_t i = 0; i < seen.size(); ++i)
        residuals[i] = fit.standardized_residual(i);
    const auto worst = std::max_element(residuals.begin(), residuals.end());
    if (worst == residuals.end() || *worst <= outlier_threshold)
        return false;
    const sighting bad = seen[worst - residuals.begin()];
    const bool all = ++strikes[bad.station] > most_strikes || !is_vouched_for(seen, bad);
    remove_where(seen, [&](const sighting& one) {
        return one.station == bad.station && (all || one.packet == bad.packet);
    });
    return true;
}

pseudoranges read_off(const clock_fit& clocks, std::size_t reference, const transmission& tag,
                      double speed)
{
    const matrix& covariance = clocks.fit.covariance();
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
        result.metres.push_back(column ? clocks.fit.solution()[*column] : 0);
        columns.push_back(column);
        sigmas.push_back(speed * heard.sigma);
    }
    result.covariance = matrix(columns.size(), columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
        for (std::size_t j = 0; j < columns.size(); ++j)
            if (const auto row = columns[i], column = columns[j]; row && column)
                result.covariance(i, j) = covariance(*row, *column);
        result.covariance(i, i) += sigmas[i] * sigmas[i];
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

pseudoranges pseudoranges::part(const std::vector<std::size_t>& kept) const
{
    pseudoranges result{{}, {}, covariance.part(kept)};
    for (const std::size_t i : kept) {
        result.stations.push_back(stations[i]);
        result.metres.push_back(metres[i]);
    }
    return result;
}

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
    std::map<std::size_t, timestamp> origins;
    for (const reception& heard : tag.receptions)
        origins.emplace(heard.station, heard.time);
    sightings seen;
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
        if (!drop_outlier(seen, clocks.fit, strikes))
            return read_off(clocks, reference, tag, d_speed);
    }
}

} // namespace gr::gpudsp
