// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/drop_detector.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::gpudsp {

namespace {

/// The radio's crystal may be slower than the host's by this fraction.
constexpr double greatest_drift = 300e-6;

/// A raised lag must last through so many pauses of the driver, and for so long.
constexpr std::size_t pauses_needed = 16;
constexpr double seconds_needed = 0.25;

constexpr int plateau_pauses = 3;

/// Lags that differ by less than this are the same.
constexpr double precision = 0.001;

} // namespace

drop_detector::drop_detector(double sample_rate, std::uint64_t position)
    : d_rate(sample_rate), d_origin(position), d_last{position, position, 0, 0}
{
}

std::vector<drop_detector::drop> drop_detector::arrived(std::uint64_t end, double now)
{
    const delivery last = d_last;
    d_last = {last.end, end, now, now - static_cast<double>(end - d_origin) / d_rate};
    const double floor =
        d_floor ? std::min(d_last.lag, *d_floor + greatest_drift * (now - last.time)) : d_last.lag;
    d_floor = floor;
    if (d_last.lag < floor + shortest_seconds) {
        d_suspects.clear();
        d_pauses.clear();
        d_plateaus.clear();
        return {};
    }

    // A driver that works off a backlog delivers without pausing.
    const bool paused =
        !d_suspects.empty() && now - last.time > 0.5 * static_cast<double>(end - last.end) / d_rate;
    delivery suspect = d_last;
    for (; !d_suspects.empty() && d_suspects.back().lag >= suspect.lag; d_suspects.pop_back())
        suspect.begin = d_suspects.back().begin;
    d_suspects.push_back(suspect);
    if (!paused)
        return {};
    note_pause_after(last);
    const std::optional<double> lag = raised_lag();
    if (!lag)
        return {};

    std::vector<drop> found;
    for (; !d_plateaus.empty() && d_plateaus[0].lag < *lag + shortest_seconds;
         d_plateaus.pop_front())
        if (const auto [level, pauses] = d_plateaus[0];
            pauses >= plateau_pauses && level >= d_floor.value_or(0) + shortest_seconds &&
            level <= *lag - shortest_seconds)
            found.push_back(raise_floor(level));
    found.push_back(raise_floor(*lag));
    while (!d_suspects.empty() && d_suspects[0].lag < *lag + shortest_seconds)
        d_suspects.pop_front();
    d_pauses.clear();
    return found;
}

drop_detector::drop drop_detector::raise_floor(double lag)
{
    // No sample arrives before it is taken, so whatever came with less lag came before the drop.
    const double seconds = lag - std::exchange(d_floor, lag).value_or(lag);
    while (d_suspects.size() > 1 && d_suspects[0].lag < lag - seconds / 2)
        d_suspects.pop_front();
    return {d_suspects[0].begin, seconds};
}

void drop_detector::note_pause_after(const delivery& last)
{
    if (!d_plateaus.empty() && std::abs(last.lag - d_plateaus.back().lag) < 2 * precision) {
        d_plateaus.back() = {std::min(last.lag, d_plateaus.back().lag),
                             d_plateaus.back().pauses + 1};
    } else {
        if (!d_plateaus.empty() && d_plateaus.back().pauses < plateau_pauses)
            d_plateaus.pop_back();
        d_plateaus.push_back({last.lag, 1});
    }
    // The lag has come down again, so those above were delays.
    while (d_plateaus.size() > 1 && d_plateaus[d_plateaus.size() - 2].lag > last.lag)
        d_plateaus.erase(d_plateaus.end() - 2);

    d_pauses.push_back(last);
    while (d_pauses.size() > pauses_needed && last.time - d_pauses[1].time >= seconds_needed)
        d_pauses.pop_front();
    // Only a few are compared, however short the driver's packets are.
    if (const std::size_t n = d_pauses.size();
        n >= 3 && last.time - d_pauses[n - 3].time < seconds_needed / (4 * pauses_needed)) {
        d_pauses[n - 2] = d_pauses[n - 2].lag < last.lag ? d_pauses[n - 2] : last;
        d_pauses.pop_back();
    }
}

std::optional<double> drop_detector::raised_lag() const
{
    if (d_pauses.size() < pauses_needed || d_pauses.back().time - d_pauses[0].time < seconds_needed)
        return std::nullopt;
    const auto by_lag = [](const delivery& a, const delivery& b) { return a.lag < b.lag; };
    const auto middle = d_pauses.begin() + static_cast<std::ptrdiff_t>(d_pauses.size() / 2);
    const double earlier = std::min_element(d_pauses.begin(), middle, by_lag)->lag;
    const double later = std::min_element(middle, d_pauses.end(), by_lag)->lag;
    const double highest = std::max_element(d_pauses.begin(), d_pauses.end(), by_lag)->lag;
    const double lowest = std::min({earlier, later, d_last.lag});
    const bool catching_up = lowest < earlier - precision;
    if (catching_up ||
        lowest - d_floor.value_or(lowest) < std::max(shortest_seconds, 2 * (highest - lowest)))
        return std::nullopt;
    return lowest;
}

} // namespace gr::gpudsp
