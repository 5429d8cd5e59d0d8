// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/beacon_history.h"

#include "core/algorithms.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr std::size_t packets_of_a_jump = 6;
constexpr std::size_t sparse_packets = 9, fewest_sparse = 5;
constexpr double clear_jump = 30;    ///< Chi-square that no one station's step accounts for.
constexpr double steady = 16;        ///< Chi-square a station, below which packets lie on a line.
constexpr double longest_jump = 3e4; ///< Metres
constexpr std::size_t bends_remembered = 64;
/// An echo's bend, squared, against the lower quartile of its station's: 6 sigmas of normal noise.
/// The quartile counts as at least `least_quartile`.
constexpr float echo_ratio = 400, least_quartile = 0.1F;

/// The chi-square of delays about their mean, without the one at `skipped`.
double misfit(const std::vector<path_delay>& paths, std::size_t skipped = SIZE_MAX)
{
    double weight = 0, sum = 0, squares = 0;
    for (std::size_t i = 0; i < paths.size(); ++i)
        if (i != skipped) {
            weight += 1 / paths[i].variance;
            sum += paths[i].metres / paths[i].variance;
            squares += paths[i].metres * paths[i].metres / paths[i].variance;
        }
    return squares - sum * sum / weight;
}

} // namespace

/// Packets at the stations that heard them all, in metres behind the first station.
struct beacon_history::series {
    struct arrival {
        double metres, variance;
    };
    std::vector<double> times;
    std::map<std::size_t, std::vector<arrival>> stations;

    /// The weight of the packet at `first` in the line through it and the next but one.
    double lever(std::size_t first) const
    {
        return (times[first + 2] - times[first + 1]) / (times[first + 2] - times[first]);
    }

    /// The variance that a unit of wander gives a bend.
    double wandered(std::size_t first) const
    {
        const double a = lever(first), b = 1 - a;
        return std::pow(a * b, 2) * std::pow(times[first + 2] - times[first], 3) / 3 /
               (1 + a * a + b * b);
    }

    /// How far the packet after `first` lies off the line through its neighbours, scaled to the
    /// error of one packet.
    std::vector<path_delay> bends(std::size_t first, const std::vector<double>& wanders) const
    {
        const double a = lever(first), b = 1 - a, gain = 1 + a * a + b * b;
        std::vector<path_delay> found;
        for (const auto& [station, all] : stations) {
            const arrival* at = &all[first];
            found.push_back(
                {0, station, (at[1].metres - a * at[0].metres - b * at[2].metres) / std::sqrt(gain),
                 (at[1].variance + a * a * at[0].variance + b * b * at[2].variance) / gain +
                     wanders[station] * wandered(first)});
        }
        return found;
    }
};

beacon_history::beacon_history(const locator_config& config, const geodetic& place)
    : d_place(place), d_stations(station_points(config)), d_speed(wave_speed(config)),
      d_stated_wander(std::pow(config.clock_wander * d_speed, 2)), d_span(config.clock_span),
      d_bends(d_stations.size())
{
}

std::optional<beacon_history::jump> beacon_history::add(const transmission& packet,
                                                        const std::vector<double>& wanders)
{
    if (!d_recent.empty() &&
        !(packet.time > d_recent.back().time && packet.time <= d_recent.back().time + d_span)) {
        d_recent.clear();
        d_sparse.clear();
    }
    d_recent.push_back(packet);
    if (d_recent.size() > packets_of_a_jump)
        d_recent.pop_front();
    if (const series three = latest(3); three.stations.size() > 1) {
        std::vector<scatter_meter::reading> readings;
        for (const path_delay& bend : without_echoes(three.bends(0, wanders)))
            readings.push_back({bend.station, bend.metres, bend.metres, bend.variance});
        if (readings.size() > 1)
            d_scatter.add(readings);
    }
    measure_wander(packet);
    return find_jump(wanders);
}

// Wander bends a clock by the cube of the time, so it stands out of the noise between packets that
// are far apart.
void beacon_history::measure_wander(const transmission& packet)
{
    if (!d_sparse.empty() && packet.time < d_sparse.back().time + 1.5 * d_span / sparse_packets)
        return;
    d_sparse.push_back(packet);
    while (d_sparse.size() > sparse_packets ||
           (d_sparse.size() > fewest_sparse && d_sparse[0].time < packet.time - 2 * d_span))
        d_sparse.pop_front();
    if (d_sparse.size() < fewest_sparse)
        return;
    const series three = series_of({&d_sparse[0], &d_sparse[d_sparse.size() / 2], &packet});
    if (three.stations.size() < 2)
        return;
    const double unit = three.wandered(0);
    std::vector<scatter_meter::reading> readings;
    for (const path_delay& bend : three.bends(0, std::vector(d_stations.size(), d_stated_wander)))
        readings.push_back({bend.station, bend.metres / std::sqrt(unit),
                            bend.metres / std::sqrt(unit),
                            (bend.variance + scatter(bend.station)) / unit});
    d_wander.add(readings);
}

// Among many stations most packets have an echo somewhere, so each station is judged alone.
std::vector<path_delay> beacon_history::without_echoes(const std::vector<path_delay>& bends)
{
    std::vector<path_delay> kept;
    for (const path_delay& bend : bends) {
        std::vector<double> others;
        for (const path_delay& other : bends)
            if (other.station != bend.station)
                others.push_back(other.metres);
        const double middle = (median(others) + median(others, std::greater<>())) / 2;
        std::deque<float>& latest = d_bends[bend.station];
        latest.push_back(static_cast<float>(std::pow(bend.metres - middle, 2) / bend.variance));
        if (latest.size() > bends_remembered)
            latest.pop_front();
        const float quartile = nth_smallest(latest, latest.size() / 4);
        if (latest.back() <= echo_ratio * std::max(quartile, least_quartile))
            kept.push_back(bend);
    }
    return kept;
}

beacon_history::series beacon_history::latest(std::size_t count) const
{
    std::vector<const transmission*> packets;
    for (std::size_t k = 0; k < count && count <= d_recent.size(); ++k)
        packets.push_back(&d_recent[d_recent.size() - count + k]);
    return series_of(packets);
}

beacon_history::series
beacon_history::series_of(const std::vector<const transmission*>& packets) const
{
    const std::size_t count = packets.size();
    series found;
    std::map<std::size_t, std::vector<reception>> heard;
    for (const transmission* packet : packets)
        for (const reception& one : packet->receptions)
            heard[one.station].push_back(one);
    for (const auto& [station, all] : heard) {
        if (all.size() < count)
            continue;
        for (std::size_t k = 0; k < count; ++k) {
            const double time = all[k].time - all[0].time;
            if (found.times.size() == k) {
                if (k > 0 && time <= found.times.back())
                    return {};
                found.times.push_back(time);
            }
            found.stations[station].push_back(
                {d_speed * (time - found.times[k]), std::pow(d_speed * all[k].sigma, 2)});
        }
    }
    return found;
}

std::optional<beacon_history::jump>
beacon_history::find_jump(const std::vector<double>& wanders) const
{
    const series six = latest(packets_of_a_jump);
    if (six.stations.size() < 3)
        return std::nullopt;
    double bent = 0;
    for (const std::size_t first : {0, 3}) {
        std::vector<path_delay> bends = six.bends(first, wanders);
        for (path_delay& bend : bends)
            bend.variance += scatter(bend.station);
        bent += misfit(bends);
    }
    if (bent > steady * six.stations.size())
        return std::nullopt;
    const std::vector<double>& t = six.times;
    const double gap = t[3] - t[2], lever = gap / (t[5] - t[0] - gap);
    std::vector<path_delay> steps;
    for (const auto& [station, at] : six.stations) {
        const double step =
            (1 + lever) * (at[3].metres - at[2].metres) - lever * (at[5].metres - at[0].metres);
        const double extra = 2 * scatter(station);
        if (std::abs(step) > longest_jump)
            return std::nullopt;
        steps.push_back({0, station, step,
                         std::pow(1 + lever, 2) * (at[2].variance + at[3].variance + extra) +
                             lever * lever * (at[0].variance + at[5].variance + extra) +
                             wanders[station] * gap * gap * t[5] / 8});
    }
    for (std::size_t i = 0; i < steps.size(); ++i)
        if (misfit(steps, i) < clear_jump + 2.0 * steps.size())
            return std::nullopt;
    const displacement move = fit_displacement(d_place, d_stations, steps);
    // One wrong packet makes a step too, but bends its side by a third as much.
    if (!(move.chi_square < move.unmoved / 10 && bent < move.unmoved / 50))
        return std::nullopt;
    return jump{(d_recent[2].time + d_recent[3].time) / 2, move.east, move.north};
}

} // namespace gr::gpudsp
