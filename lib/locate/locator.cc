// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/locator.h>

#include "core/arguments.h"
#include "locate/multilateration.h"
#include "locate/variance_factor.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr double forever = std::numeric_limits<double>::infinity();
constexpr double latest_time = 1e12; ///< Seconds, at which a double still resolves milliseconds.
constexpr std::size_t most_waiting = std::size_t{1} << 21;

void check_place(const std::string& name, const geodetic& place)
{
    const argument_check check("tag_locator: " + name);
    check.within("latitude", place.latitude, -90, 90);
    check.within("longitude", place.longitude, -180, 180);
    check.within("height", place.height, -1000, 100000);
}

const locator_config& checked(const locator_config& config)
{
    const argument_check check("tag_locator");
    check.within("the number of stations", config.stations.size(), fewest_stations, 256);
    check.within("the number of beacons", config.beacons.size(), 1, 256);
    std::set<std::string> names, codes;
    for (const base_station& station : config.stations) {
        check.that(!station.name.empty() && names.insert(station.name).second, "a station's name",
                   '"' + station.name + '"', "unique and not empty");
        check_place("station " + station.name, station.place);
        check.within("clock_offset", station.clock_offset, -latest_time, latest_time);
    }
    for (const beacon& known : config.beacons) {
        check.that(codes.insert(known.code).second, "a beacon's code", known.code, "unique");
        check_place("beacon " + known.code, known.place);
    }
    check.within("tag_height", config.tag_height, -1000, 100000);
    check.within("height_sigma", config.height_sigma, 0, 10000);
    check.within("max_clock_error", config.max_clock_error, 0.001, 60);
    check.within("clock_span", config.clock_span, 0.01, 600);
    check.within("clock_wander", config.clock_wander, 0, 1e-6);
    check.within("timing_error", config.timing_error, 0, 1e-6);
    check.positive("max_error", config.max_error);
    check.within("max_delay", config.max_delay, 0, 86400);
    check.within("refractive_index", config.refractive_index, 1, 1.01);
    check.within("max_variance_factor", config.max_variance_factor, 1, 100);
    return config;
}

class locator_impl final : public locator
{
public:
    explicit locator_impl(const locator_config& config)
        : d_config(checked(config)), d_grouper(config.max_clock_error), d_clocks(config),
          d_latest(config.stations.size(), -forever)
    {
        for (const base_station& station : config.stations) {
            d_indices.emplace(station.name, d_tallies.size());
            d_tallies.push_back({0, 0, 0, station.clock_offset});
        }
    }

    void add(const station_detection& detection) override
    {
        const reception heard = to_reception(detection, d_config.timing_error);
        const double time = shared_time(heard) - timestamp{};
        if (time < d_closed || d_grouper.was_taken(detection.code, time))
            throw std::invalid_argument(text("tag_locator: the detection is late: its time was "
                                             "settled ",
                                             std::ceil(std::max(d_closed - time, 0.0)), " s ago"));
        d_grouper.add(detection.code, time, heard);
        ++d_tallies[heard.station].detections;
        d_latest[heard.station] = time;

        // Two stations must have moved on, so that one wild clock cannot make all others late.
        std::vector<double> latest = d_latest;
        std::nth_element(latest.begin(), latest.begin() + 1, latest.end(), std::greater<>());
        group_before(latest[1] - d_config.max_delay - d_config.max_clock_error);
        if (d_grouper.size() > most_waiting)
            make_room(latest[1]);
        solve_before(d_closed - d_config.clock_span);
    }

    void drain() override
    {
        while (auto group = d_grouper.take_before(forever))
            file(std::move(*group));
        solve_before(forever);
        *this = restarted();
    }

    std::vector<position_fix> collect() override { return std::exchange(d_fixes, {}); }

    station_tally tally(const std::string& station) const override
    {
        return d_tallies[index_of(station)];
    }

    std::uint64_t beacon_packets(const std::string& code) const override
    {
        const auto found = d_beacon_packets.find(code);
        return found != d_beacon_packets.end() ? found->second : 0;
    }

    locator_state state() const override
    {
        locator_state saved{d_closed, {}, d_scatter.mean};
        const auto hold = [&](const std::string& code, const reception& heard) {
            saved.held.push_back(
                {d_config.stations[heard.station].name, code, heard.time, heard.sigma});
        };
        for (const auto* groups : {&d_clocks.heard(), &d_tags})
            for (const transmission& group : *groups)
                for (const reception& heard : group.receptions)
                    hold(group.code, heard);
        d_grouper.for_each(hold);
        return saved;
    }

    void resume(const locator_state& saved) override
    {
        for (const station_detection& detection : saved.held) {
            const reception heard = to_reception(detection, 0);
            d_grouper.add(detection.code, shared_time(heard) - timestamp{}, heard);
        }
        argument_check("tag_locator").positive("variance_factor", saved.variance_factor);
        d_scatter.mean = saved.variance_factor;
        group_before(saved.settled);
    }

private:
    reception to_reception(const station_detection& detection, double added_error) const
    {
        const argument_check check("tag_locator");
        check.within("time_seconds", detection.time.seconds, -latest_time, latest_time);
        check.within("time_fraction", detection.time.fraction, 0, 1);
        check.within("time_sigma", detection.time_sigma, 0, 1);
        // The floor keeps the weights finite, and within reach of each other.
        const double sigma = std::clamp(std::hypot(detection.time_sigma, added_error), 1e-11, 1.0);
        return {index_of(detection.station), detection.time, sigma};
    }

    /// Ready for detections of any time, with the results and tallies so far.
    locator_impl restarted()
    {
        locator_impl fresh(d_config);
        fresh.d_tallies = d_tallies;
        fresh.d_beacon_packets = d_beacon_packets;
        fresh.d_fixes = std::move(d_fixes);
        return fresh;
    }

    std::size_t index_of(const std::string& station) const
    {
        const auto found = d_indices.find(station);
        if (found == d_indices.end())
            throw std::invalid_argument(text("tag_locator: the site has no station ", station));
        return found->second;
    }

    timestamp shared_time(const reception& heard) const
    {
        return heard.time + -d_tallies[heard.station].clock_offset;
    }

    timestamp median_time(const transmission& group) const
    {
        std::vector<timestamp> times;
        times.reserve(group.receptions.size());
        for (const reception& heard : group.receptions)
            times.push_back(shared_time(heard));
        std::sort(times.begin(), times.end(),
                  [](const timestamp& a, const timestamp& b) { return a - b < 0; });
        return times[times.size() / 2];
    }

    void group_before(double time)
    {
        d_closed = std::max(d_closed, time);
        while (auto group = d_grouper.take_before(d_closed))
            file(std::move(*group));
    }

    /// A station that runs ahead of all others, alone or by a wild clock, gives way first: settling
    /// the oldest instead would split every transmission that the others hear.
    void make_room(double others_time)
    {
        if (const auto lone = d_grouper.take_latest_after(others_time + d_config.max_delay +
                                                          d_config.max_clock_error)) {
            if (!d_clocks.is_beacon(lone->code))
                d_fixes.push_back(solve(*lone));
        } else if (auto group = d_grouper.take_before(forever)) {
            d_closed = group->time;
            file(std::move(*group));
        }
    }

    void file(transmission group)
    {
        if (!d_clocks.is_beacon(group.code))
            return d_tags.push_back(std::move(group));
        ++d_beacon_packets[group.code];
        for (const reception& heard : group.receptions)
            ++d_tallies[heard.station].beacons;
        if (group.receptions.size() == 1)
            return;
        // Following the clocks keeps grouping right however far they drift apart.
        const timestamp median = median_time(group);
        for (const reception& heard : group.receptions) {
            ++d_tallies[heard.station].shared_beacons;
            d_tallies[heard.station].clock_offset = heard.time - median;
        }
        d_clocks.add(std::move(group));
    }

    void solve_before(double time)
    {
        for (; !d_tags.empty() && d_tags.front().time < time; d_tags.pop_front()) {
            d_clocks.forget_before(d_tags.front().time);
            d_fixes.push_back(solve(d_tags.front()));
        }
        d_clocks.forget_before(time);
    }

    position_fix solve(const transmission& tag)
    {
        position_fix fix;
        fix.code = tag.code;
        fix.time = median_time(tag);
        fix.heard = static_cast<long>(tag.receptions.size());
        if (tag.receptions.size() < fewest_stations)
            return fix;
        pseudoranges ranges = d_clocks.measure(tag);
        count_clocks(tag, ranges.stations);
        fix.status = fix_status::unsynchronised;
        if (ranges.stations.size() < fewest_stations)
            return fix;
        fix.variance_factor = std::clamp(d_scatter.mean, 1.0, d_config.max_variance_factor);
        for (double& element : ranges.covariance)
            element *= fix.variance_factor;
        multilaterate(d_config, ranges, fix);
        const double freedom = static_cast<double>(fix.used) - fewest_stations;
        if (fix.status != fix_status::inconsistent && freedom > 0)
            d_scatter.add(fix.chi_square * fix.variance_factor, freedom);
        if (!fix.outlier.empty())
            ++d_tallies[index_of(fix.outlier)].outliers;
        return fix;
    }

    void count_clocks(const transmission& tag, const std::vector<std::size_t>& known)
    {
        for (const reception& heard : tag.receptions) {
            station_tally& tally = d_tallies[heard.station];
            const bool usable = known.size() >= fewest_stations &&
                                std::count(known.begin(), known.end(), heard.station) > 0;
            ++(usable ? tally.synchronised : tally.unsynchronised);
        }
    }

    locator_config d_config;
    transmission_grouper d_grouper;
    beacon_clocks d_clocks;
    variance_factor d_scatter;
    std::map<std::string, std::size_t> d_indices;
    std::vector<station_tally> d_tallies;
    std::map<std::string, std::uint64_t> d_beacon_packets;
    std::vector<double> d_latest;    ///< Each station's last detection, in shared time.
    double d_closed = -forever;      ///< Transmissions that began before this have been grouped.
    std::deque<transmission> d_tags; ///< Waiting for the beacon packets after them.
    std::vector<position_fix> d_fixes;
};

} // namespace

const char* name_of(fix_status status)
{
    constexpr std::array names{"ok",           "poor_geometry",  "ambiguous",
                               "inconsistent", "unsynchronised", "too_few_stations"};
    return names.at(static_cast<std::size_t>(status));
}

std::unique_ptr<locator> locator::make(const locator_config& config)
{
    return std::make_unique<locator_impl>(config);
}

} // namespace gr::gpudsp
