// SPDX-License-Identifier: GPL-3.0-or-later
// The schedule against simulated tags, with tasks that cost what the test says.
#include "codes/tracker/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

namespace gr::gpudsp {
namespace {

constexpr double rate = 1e6;
constexpr std::int64_t window = 100'000, margin = 2000, ring_size = 10'000'000, lead = 2'000'000;

/// Times are in seconds.
struct sender {
    double first, period;
    double given_period = 0;
    double ppm = 0;
    std::function<bool(std::int64_t packet)> audible = [](std::int64_t) { return true; };

    std::vector<double>
        times{}; ///< If there are any, they replace all of the above but given_period.

    std::vector<std::int64_t> packets_in(const interval& lags) const
    {
        const double step = period * (1 + ppm * 1e-6) * rate;
        std::vector<std::int64_t> found;
        for (auto time = std::lower_bound(times.begin(), times.end(), (lags.begin - 1) / rate);
             time != times.end() && *time * rate < lags.end; ++time)
            if (const std::int64_t lag = std::llround(*time * rate); lags.holds(lag))
                found.push_back(lag);
        for (auto k = std::max<std::int64_t>(std::floor((lags.begin - first * rate) / step), 0);
             times.empty() && first * rate + k * step < lags.end; ++k)
            if (const std::int64_t lag = std::llround(first * rate + k * step);
                lags.holds(lag) && audible(k))
                found.push_back(lag);
        return found;
    }
};

/// A radio whose samples arrive in real time, while tasks use that time up.
struct station {
    explicit station(std::vector<sender> given, double timeout = 30)
        : senders(std::move(given)),
          plan({rate, 0, window, margin, timeout * rate, 8, 4, lead, 8000, 16 * margin}),
          heard(senders.size())
    {
        for (std::uint32_t code = 0; code < senders.size(); ++code)
            plan.add(code, senders[code].given_period, 8000);
    }

    ring_state ring() const
    {
        const std::int64_t end = std::llround(now * rate);
        return {{may_skip ? std::max<std::int64_t>(end - ring_size, 0) : 0, end}, false, may_skip};
    }

    tracker_status run_until(double end)
    {
        while (now < end) {
            plan.catch_up(ring());
            if (plan.has_task(ring()))
                serve(plan.next(ring()));
            else
                now += 0.01;
        }
        return plan.take_status(ring());
    }

    void serve(const tracker_task& task)
    {
        std::vector<code_peak> peaks;
        const auto examine = [&](std::uint32_t code, const interval& lags) {
            EXPECT_GE(lags.begin, ring().lags.begin);
            EXPECT_LE(lags.end, ring().lags.end);
            for (const std::int64_t lag : senders[code].packets_in(lags))
                peaks.push_back({lag, code});
        };
        for (const std::uint32_t code : task.codes)
            examine(code, task.lags);
        for (const look& one : task.looks)
            examine(one.code, {one.begin, one.begin + 2 * margin * one.tiles});
        EXPECT_TRUE(std::is_sorted(task.looks.begin(), task.looks.end()));

        const double seconds = task.codes.size() * search_cost + task.looks.size() * look_cost;
        plan.finish(task, peaks, seconds);
        for (const code_peak& peak : peaks)
            heard[peak.code].push_back(peak.lag);
        (task.looks.empty() ? searching : tracking) += seconds;
        looks += task.looks.size();
        now += seconds;
    }

    /// The packets of a tag before `end` that have not been heard. None may be heard twice.
    std::size_t lost(std::uint32_t code, double end)
    {
        std::vector<std::int64_t>& got = heard[code];
        std::sort(got.begin(), got.end());
        EXPECT_EQ(std::adjacent_find(got.begin(), got.end()), got.end());
        const std::vector<std::int64_t> sent =
            senders[code].packets_in({0, std::llround(end * rate)});
        return sent.size() - (std::lower_bound(got.begin(), got.end(), end * rate) - got.begin());
    }

    std::optional<tag_clock> clock_of(std::uint32_t wanted) const
    {
        std::optional<tag_clock> found;
        plan.for_each_tracked([&](std::uint32_t code, const tag_clock& clock) {
            if (code == wanted)
                found = clock;
        });
        return found;
    }

    std::vector<sender> senders;
    schedule plan;
    std::vector<std::vector<std::int64_t>> heard;
    bool may_skip = true;
    double search_cost = 1e-4, look_cost = 1e-4; ///< Seconds for a code and for a look.
    double now = 0, searching = 0, tracking = 0;
    std::size_t looks = 0;
};

/// `present` tags that send each second, then `absent` ones.
std::vector<sender> crowd(int present, int absent, double period = 1)
{
    std::mt19937 random(1);
    std::uniform_real_distribution<double> phase(0.01, period);
    std::vector<sender> senders;
    for (int i = 0; i < present + absent; ++i)
        senders.push_back({i < present ? phase(random) : 1e6, period, period});
    return senders;
}

/// Intervals are uniform within `jitter` of `period`, and each packet is lost with a `chance`.
struct rhythm {
    double period, jitter = 0, chance = 0;

    sender until(double end, std::mt19937& random, sender before = {0, 1}) const
    {
        std::uniform_real_distribution<double> unit;
        const double last = before.times.empty() ? 0 : before.times.back();
        for (double time = last + 0.02 + period * unit(random); time < end;
             time += period + jitter * (2 * unit(random) - 1))
            if (unit(random) >= chance)
                before.times.push_back(time);
        return before;
    }
};

/// From a file, and from a radio with time to spare.
void expect_nothing_lost(const std::vector<sender>& senders, double end)
{
    for (const bool radio : {false, true}) {
        station site(senders);
        site.may_skip = radio;
        site.search_cost = site.look_cost = 1e-5;
        site.run_until(end + 5);
        for (std::uint32_t code = 0; code < senders.size(); ++code)
            EXPECT_EQ(site.lost(code, end), 0U) << code;
    }
}

double any_period(std::mt19937& random)
{
    return 0.1 * std::pow(600, std::uniform_real_distribution<double>()(random));
}

TEST(schedule, any_period_and_jitter_is_learnt_and_then_needs_little_search)
{
    std::mt19937 random(2);
    std::vector<rhythm> rhythms = {{0.1}, {60}};
    while (rhythms.size() < 300)
        rhythms.push_back({any_period(random), rhythms.size() % 2 == 0 ? 0 : 0.005});
    std::vector<sender> senders;
    for (const rhythm& each : rhythms)
        senders.push_back(each.until(500, random));
    for (const bool radio : {false, true}) {
        station site(senders);
        site.may_skip = radio;
        site.search_cost = site.look_cost = 1e-5;
        site.run_until(400);
        // Now a plain search would take six times the time there is.
        site.search_cost = radio ? 0.002 : 1e-5;
        site.run_until(410);
        site.searching = site.tracking = 0;
        site.run_until(450);
        EXPECT_LT(site.searching + site.tracking, 0.6 * 40);
        for (std::uint32_t code = 0; code < 300; ++code) {
            const auto& [period, jitter, chance] = rhythms[code];
            const tag_clock clock = site.clock_of(code).value();
            EXPECT_EQ(site.lost(code, 447), 0U) << period;
            EXPECT_NEAR(clock.period() * (1 + clock.drift()), period, jitter + 1e-6);
            EXPECT_NEAR(clock.jitter() / rate, jitter, 0.8 * jitter + 2e-6) << period;
        }
    }
}

TEST(schedule, tags_that_fade_restart_change_their_rhythm_or_have_none_lose_nothing)
{
    std::mt19937 random(3);
    std::uniform_real_distribution<double> unit;
    std::vector<sender> senders;
    for (int i = 0; i < 200; ++i) {
        rhythm kept{any_period(random), 0, i % 3 * 0.25};
        kept.jitter = i % 5 == 0 ? 0 : kept.period * std::pow(0.8 * unit(random), 4);
        sender tag = kept.until(200, random);
        tag = kept.until(300, random, tag);
        kept.period *= 0.5 + 2 * unit(random);
        senders.push_back(kept.until(500, random, tag));
    }
    expect_nothing_lost(senders, 500);
}

TEST(schedule, a_restart_costs_no_packet_whether_the_period_is_given_or_not)
{
    std::mt19937 random(4);
    std::vector<sender> senders;
    for (int i = 0; i < 100; ++i) {
        sender& tag = senders.emplace_back(sender{0, 1, i % 2 * 1.5});
        for (const double end : {20, 40, 60})
            tag = rhythm{1.5}.until(end, random, tag);
    }
    expect_nothing_lost(senders, 60);
}

TEST(schedule, a_tag_that_slows_down_or_speeds_up_in_phase_gets_its_new_period)
{
    station site(
        {{0.5, 0.7, 0, 0, [](std::int64_t k) { return k < 30 || k % 3 == 0 || k > 150; }}});
    site.run_until(100);
    EXPECT_EQ(site.clock_of(0)->period(), 2.1);
    site.run_until(120);
    EXPECT_EQ(site.clock_of(0)->period(), 0.7);
    EXPECT_EQ(site.lost(0, 117), 0U);
}

TEST(schedule, audits_find_the_packets_between_the_looks_of_many_tags)
{
    std::vector<sender> senders;
    for (int i = 0; i < 100; ++i)
        senders.push_back(
            {0.01 + 0.003 * i, 0.11, 0, 0, [](std::int64_t k) { return k % 3 == 0 || k > 100; }});
    station site(senders);
    site.search_cost = site.look_cost = 1e-5;
    site.run_until(10);
    EXPECT_EQ(site.clock_of(0)->period(), 0.33);
    site.search_cost = 0.002; // Too much to audit all.
    site.run_until(40);
    for (std::uint32_t code = 0; code < 100; ++code)
        EXPECT_EQ(site.clock_of(code)->period(), 0.11);
}

TEST(schedule, chance_gives_no_short_period_and_a_tag_that_is_heard_no_time_out)
{
    std::mt19937 random(5);
    std::vector<sender> senders;
    for (int i = 0; i < 100; ++i)
        senders.push_back(rhythm{20}.until(200, random, rhythm{20}.until(20, random)));
    for (const double period : {0.1, 0.5, 2.0})
        senders.push_back(rhythm{period, 0.12 * period}.until(200, random));
    station site(senders);
    site.may_skip = false;
    site.search_cost = site.look_cost = 1e-5;
    EXPECT_EQ(site.run_until(170).timeouts, 0U);
    int right = 0;
    for (std::uint32_t code = 0; code < 100; ++code)
        right += site.clock_of(code).value().period() == 20 ? 1 : 0;
    EXPECT_GE(right, 95);
}

TEST(schedule, periods_are_learnt_from_a_search_that_covers_little)
{
    for (const auto& [period, seconds] : {std::pair{1.0, 100}, {4.0, 300}, {1.37, 300}}) {
        std::vector<sender> senders = crowd(40, 500, period);
        for (sender& each : senders)
            each.given_period = 0;
        station site(senders);
        site.search_cost = 0.001;
        site.look_cost = 0;
        site.run_until(seconds);
        const tracker_status status = site.run_until(seconds + 100 * period);
        EXPECT_LT(status.search_coverage, 0.25);
        EXPECT_GT(status.detections, 0.95 * 4000) << period;
    }
}

TEST(schedule, learns_each_period_and_drift_and_hears_every_packet)
{
    station site({{0.3, 1, 0, 20}, {0.6, 2, 0, -35}, {3.1, 4, 0, 100}, {7.7, 8, 0, -200}});
    const tracker_status status = site.run_until(200);
    EXPECT_EQ(status.tracked, 4U);
    EXPECT_EQ(status.misses + status.timeouts + status.searching, 0U);
    for (std::uint32_t code = 0; code < 4; ++code) {
        const sender& tag = site.senders[code];
        std::sort(site.heard[code].begin(), site.heard[code].end());
        EXPECT_EQ(site.heard[code], tag.packets_in({0, 200'000'000 - 12'000}));
        EXPECT_EQ(site.clock_of(code)->period(), tag.period);
        EXPECT_NEAR(site.clock_of(code)->drift() * 1e6, tag.ppm, 0.5);
    }
    EXPECT_LT(site.looks, 1.2 * status.detections);
}

TEST(schedule, the_learnt_drift_bridges_a_silence_that_would_pass_the_margin)
{
    // 20 s at 500 ppm are five margins.
    station site({{0.5, 1, 1, 500, [](std::int64_t k) { return k < 5 || k >= 25; }}});
    const tracker_status status = site.run_until(30);
    EXPECT_EQ(status.misses, 20U);
    EXPECT_EQ(status.skipped + status.timeouts, 0U);
    EXPECT_EQ(status.detections, 10U);
}

TEST(schedule, a_period_that_lost_packets_made_too_long_is_corrected)
{
    station site({{0.5, 1, 0, 0, [](std::int64_t k) { return k % 4 == 0 || k > 20; }}});
    site.run_until(20);
    EXPECT_EQ(site.clock_of(0)->period(), 4);
    site.run_until(60);
    EXPECT_EQ(site.clock_of(0)->period(), 1);
    EXPECT_EQ(site.run_until(70).detections, 10U);
}

TEST(schedule, a_silent_tag_times_out_and_is_found_again_at_another_phase)
{
    station site({{0.5, 2, 0, 0, [](std::int64_t k) { return k < 5; }}}, 9);
    tracker_status status = site.run_until(16);
    EXPECT_EQ(std::tuple(status.tracked, status.misses, status.timeouts), std::tuple(1U, 3U, 0U));
    status = site.run_until(17);
    EXPECT_EQ(std::tuple(status.searching, status.misses, status.timeouts), std::tuple(1U, 1U, 1U));
    site.senders[0] = {17.25, 2};
    status = site.run_until(24);
    EXPECT_EQ(std::tuple(status.tracked, status.detections), std::tuple(1U, 4U));
}

TEST(schedule, a_false_alarm_keeps_a_tag_from_the_search_for_two_periods_only)
{
    station site({{0.5, 1, 1, 0, [](std::int64_t k) { return k == 0; }}});
    EXPECT_EQ(site.run_until(2.6).searching, 1U);
}

TEST(schedule, under_load_each_queue_gets_half_of_the_time)
{
    station site(crowd(100, 400));
    site.run_until(5);
    // Tracking would take 1.5 times the time there is, and searching 4 times.
    site.look_cost = 0.015;
    site.search_cost = 0.001;
    site.run_until(20);
    site.searching = site.tracking = 0;
    const tracker_status status = site.run_until(30);
    EXPECT_NEAR(site.searching, 5, 0.1);
    EXPECT_NEAR(site.tracking, 5, 0.1);
    EXPECT_NEAR(status.search_coverage, 1.0 / 8, 0.02);
    EXPECT_NEAR(status.detections, 1000.0 / 3, 10);
    // The predictions that left the ring were advanced, and are still right.
    EXPECT_EQ(status.misses, status.skipped);
    EXPECT_GT(status.skipped, 600U);
    site.look_cost = site.search_cost = 1e-5;
    site.run_until(32);
    EXPECT_EQ(site.run_until(42).detections, 1000U);
}

TEST(schedule, an_idle_queue_gives_its_share_away)
{
    station busy_search(crowd(10, 400));
    busy_search.run_until(4);
    busy_search.search_cost = busy_search.look_cost = 0.001;
    busy_search.searching = 0;
    tracker_status status = busy_search.run_until(104);
    EXPECT_NEAR(busy_search.searching, 99, 0.2);
    EXPECT_NEAR(status.detections, 1000, 1);
    EXPECT_NEAR(status.search_coverage, 0.99 / 4, 0.01);

    station busy_tracking(crowd(100, 1));
    busy_tracking.run_until(4);
    busy_tracking.look_cost = 0.009;
    status = busy_tracking.run_until(104);
    EXPECT_NEAR(status.detections, 10000, 10);
    EXPECT_EQ(status.misses, 0U);
    EXPECT_NEAR(status.search_coverage, 1, 0.01);
}

TEST(schedule, a_search_that_covers_little_still_finds_every_tag_in_the_end)
{
    // Jumps to the newest sample would come every 12 s, and show each tag the same 2 s of its 4.
    station site(crowd(60, 600, 4));
    site.search_cost = 0.001;
    site.look_cost = 0;
    EXPECT_EQ(site.run_until(200).tracked, 60U);
}

TEST(schedule, a_file_has_every_packet_heard_once_at_any_load)
{
    std::vector<sender> senders = crowd(30, 30, 2);
    for (std::size_t i = 0; i < senders.size(); ++i) {
        senders[i].given_period = 0;
        senders[i].audible = [i](std::int64_t k) { return k < 5 || k > 5 + static_cast<int>(i); };
    }
    station site(senders, 9);
    site.may_skip = false;
    site.search_cost = site.look_cost = 0.01;
    while (site.plan.oldest_lag() < 100 * rate)
        EXPECT_EQ(site.run_until(site.now + 1).search_coverage, 1);
    for (std::uint32_t code = 0; code < 30; ++code) {
        std::vector<std::int64_t>& heard = site.heard[code];
        heard.erase(std::lower_bound(heard.begin(), heard.end(), 100 * rate), heard.end());
        EXPECT_EQ(heard, senders[code].packets_in({0, 100'000'000})) << code;
    }
}

TEST(schedule, after_a_gap_a_tag_keeps_its_period_and_loses_nothing_if_the_length_is_wrong)
{
    for (const double error : {0.0, 0.01, -0.3}) {
        station site({{0.2, 1}, {0.5, 1, 1}});
        site.run_until(5);
        site.plan.restart();
        site.plan.resume((7 + error) * rate);
        site.heard = {{}, {}};
        site.now = 0;
        EXPECT_EQ(site.clock_of(0)->period(), 1);
        EXPECT_EQ(site.run_until(12).skipped, 4U);
        for (std::uint32_t code = 0; code < 2; ++code) {
            EXPECT_EQ(site.lost(code, 10), 0U);
            EXPECT_EQ(site.clock_of(code)->period(), 1);
        }
    }
}

TEST(schedule, a_removed_tag_leaves_either_queue)
{
    station site(crowd(2, 2));
    site.run_until(3);
    site.plan.remove(0);
    site.plan.remove(3);
    const tracker_status status = site.run_until(6);
    EXPECT_EQ(std::tuple(status.tracked, status.searching, status.detections),
              std::tuple(1U, 1U, 3U));
}

} // namespace
} // namespace gr::gpudsp
