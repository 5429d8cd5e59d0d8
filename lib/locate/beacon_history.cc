// SPDX-License-Identifier: GPL-3.0-or-later
#include "locate/beacon_history.h"

#include "core/algorithms.h"

#include <cmath>

namespace gr::gpudsp {

namespace {

constexpr std::size_t packets_of_a_jump = 6;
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

    /// How far the packet after `first` lies off the line through its neighbours, scaled to the
    /// error of one packet.
    std::vector<path_delay> bends(std::size_t first, double wander) const
    {
        const double before = times[first + 1] - times[first],
                     after = times[first + 2] - times[first + 1];
        const double a = after / (before + after), b = 1 - a, gain = 1 + a * a + b * b;
        const double wandered = std::pow(wander * before * after, 2) / (3 * (before + after));
        std::vector<path_delay> found;
        for (const auto& [station, all] : stations) {
            const arrival* at = &all[first];
            found.push_back(
                {0, station, (at[1].metres - a * at[0].metres - b * at[2].metres) / std::sqrt(gain),
                 (at[1].variance + a * a * at[0].variance + b * b * at[2].variance + wandered) /
                     gain});
        }
        return found;
    }
};

beacon_history::beacon_history(const locator_config& config, const geodetic& place)
    : d_place(place), d_stations(station_points(config)), d_speed(wave_speed(config)),
      d_wander(config.clock_wander * d_speed), d_longest_gap(config.clock_span),
      d_bends(d_stations.size())
{
}

std::optional<beacon_history::jump> beacon_history::add(const transmission& packet)
{
    if (!d_recent.empty() && !(packet.time > d_recent.back().time &&
                               packet.time <= d_recent.back().time + d_longest_gap))
        d_recent.clear();
    d_recent.push_back(packet);
    if (d_recent.size() > packets_of_a_jump)
        d_recent.pop_front();
    if (const series three = latest(3); three.stations.size() > 1) {
        std::vector<scatter_meter::reading> readings;
        for (const path_delay& bend : without_echoes(three.bends(0, d_wander)))
            readings.push_back({bend.station, bend.metres, bend.metres, bend.variance});
        if (readings.size() > 1)
            d_scatter.add(readings);
    }
    return find_jump();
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
    series found;
    if (d_recent.size() < count)
        return found;
    std::map<std::size_t, std::vector<reception>> heard;
    for (auto packet = d_recent.end() - count; packet != d_recent.end(); ++packet)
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

std::optional<beacon_history::jump> beacon_history::find_jump() const
{
    const series six = latest(packets_of_a_jump);
    if (six.stations.size() < 3)
        return std::nullopt;
    double bent = 0;
    for (const std::size_t first : {0, 3}) {
        std::vector<path_delay> bends = six.bends(first, d_wander);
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
                             d_wander * d_wander * gap * gap * t[5] / 8});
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
