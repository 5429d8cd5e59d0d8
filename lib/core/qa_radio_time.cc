// SPDX-License-Identifier: GPL-3.0-or-later
// A radio's samples and stamps against a simulated host's clock.
#include "core/drop_detector.h"
#include "core/stamp_checker.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace gr::gpudsp::qa {

namespace {

/// A driver that queues whole buffers without limit, and a host that reads them.
struct simulated_radio {
    double rate;
    std::uint64_t buffer;
    std::uint64_t read = buffer; ///< Samples to a read.
    double ppm = 0;              ///< By which its crystal is fast.
    double read_cost = 0.02;     ///< Seconds for a second of samples.
    double jitter = 0.0005;      ///< A reader that waited wakes up to this much later.
    std::map<std::uint64_t, double> drops{}, stalls{}; ///< Seconds, before these buffers.

    std::vector<drop_detector::drop> drops_found_in(double seconds) const
    {
        std::mt19937 random(1);
        std::uniform_real_distribution<double> lateness(0, jitter);
        drop_detector detector(rate, 0);
        std::vector<drop_detector::drop> found;
        double now = 1e5, taken = now;
        for (std::uint64_t i = 0; static_cast<double>(i * buffer) < seconds * rate; ++i) {
            taken += static_cast<double>(buffer) / rate / (1 + 1e-6 * ppm) + at(drops, i);
            now += at(stalls, i);
            if (now < taken)
                now = taken + lateness(random);
            for (std::uint64_t end = read; end <= buffer; end += read) {
                now += read_cost * static_cast<double>(read) / rate;
                const std::uint64_t settled = detector.settled();
                for (const auto& drop : detector.arrived(i * buffer + end, now)) {
                    EXPECT_GE(drop.position, settled);
                    found.push_back(drop);
                }
            }
        }
        return found;
    }

    static double at(const std::map<std::uint64_t, double>& events, std::uint64_t i)
    {
        return events.count(i) != 0 ? events.at(i) : 0;
    }
};

const simulated_radio pluto{3e6, 65536}, lime{10e6, 8160, 1020}, rtl_sdr{2.4e6, 131072, 8192};

TEST(drop_detector, a_drop_is_placed_and_measured)
{
    for (simulated_radio radio : {pluto, lime, rtl_sdr}) {
        radio.drops = {{40, 0.017}, {1000, 3.0}};
        const auto found = radio.drops_found_in(2000.0 * radio.buffer / radio.rate);
        ASSERT_EQ(found.size(), 2U);
        EXPECT_EQ(found[0].position, 40 * radio.buffer);
        EXPECT_EQ(found[1].position, 1000 * radio.buffer);
        EXPECT_NEAR(found[0].seconds, 0.017, 0.001);
        EXPECT_NEAR(found[1].seconds, 3.0, 0.002);
    }
}

TEST(drop_detector, drops_that_follow_closely_are_each_placed)
{
    for (simulated_radio radio : {pluto, lime, rtl_sdr}) {
        const auto apart =
            std::max<std::uint64_t>(std::lround(0.05 * radio.rate) / radio.buffer, 4);
        for (std::uint64_t i = 0; i < 6; ++i)
            radio.drops[100 + i * apart] = 0.05;
        const auto found = radio.drops_found_in(20);
        ASSERT_EQ(found.size(), 6U);
        for (std::uint64_t i = 0; i < 6; ++i) {
            EXPECT_EQ(found[i].position, (100 + i * apart) * radio.buffer);
            EXPECT_NEAR(found[i].seconds, 0.05, 0.002);
        }
    }
}

TEST(drop_detector, of_a_stall_only_what_the_driver_could_not_hold_is_lost)
{
    simulated_radio radio = pluto;
    radio.stalls = {{100, 2.0}};
    radio.drops = {{104, 1.9}};
    const auto found = radio.drops_found_in(10);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].position, 100 * radio.buffer);
    EXPECT_NEAR(found[0].seconds, 1.9, 0.002);
}

TEST(drop_detector, a_link_that_loses_all_the_time_is_counted_in_full)
{
    simulated_radio radio = pluto;
    for (std::uint64_t i = 10; i < 1000; i += 2)
        radio.drops[i] = 65536 / radio.rate;
    double lost = 0;
    for (const auto& drop : radio.drops_found_in(30))
        lost += drop.seconds;
    EXPECT_NEAR(lost, 495 * 65536 / radio.rate, 0.02);
}

TEST(drop_detector, a_crystal_100_ppm_off_raises_no_alarm_in_days_and_hides_no_drop)
{
    for (const double ppm : {-100, 100}) {
        simulated_radio radio{2.4e6, 131072};
        radio.ppm = ppm;
        radio.drops = {{3'000'000, 0.02}};
        const auto found = radio.drops_found_in(2 * 86400);
        ASSERT_EQ(found.size(), 1U);
        EXPECT_NEAR(found[0].seconds, 0.02, 0.001);
    }
}

TEST(drop_detector, a_backlog_is_no_loss_however_slowly_it_is_worked_off)
{
    for (simulated_radio radio : {pluto, lime, rtl_sdr})
        for (const double read_cost : {0.001, 0.4, 0.6, 0.95}) {
            radio.read_cost = read_cost;
            radio.stalls = {{0, 1.0}, {2000, 0.1}, {2500, 7.0}};
            EXPECT_EQ(radio.drops_found_in(300).size(), 0U) << read_cost;
        }
}

TEST(drop_detector, a_loaded_host_raises_no_alarm_and_still_shows_a_drop)
{
    for (simulated_radio radio : {pluto, lime, rtl_sdr}) {
        std::mt19937 random(2);
        std::exponential_distribution<double> stall(1 / 0.1);
        const auto in_a_second = static_cast<std::uint64_t>(radio.rate) / radio.buffer;
        radio.jitter = 0.05;
        for (std::uint64_t i = 0; i < 1000 * in_a_second; i += 1 + random() % in_a_second)
            radio.stalls[i] = stall(random);
        radio.drops = {{900 * in_a_second, 0.5}};
        const auto found = radio.drops_found_in(1000);
        ASSERT_EQ(found.size(), 1U);
        EXPECT_NEAR(found[0].seconds, 0.5, 0.025);
    }
}

const timestamp epoch{1'800'000'000, 0.25};

TEST(stamp_checker, a_clock_that_counts_bytes_gives_true_times)
{
    stamp_checker checker;
    EXPECT_EQ(checker.checked(epoch, 0, 50.01) - epoch, 0);
    EXPECT_EQ(checker.checked(epoch + 2 * 3.5, 2.5, 53.7) - epoch, 3.5);
    EXPECT_EQ(checker.checked(epoch + 2 * 4.5, 1.0, 54.5) - epoch, 4.5);             // A retune,
    EXPECT_EQ(checker.checked(epoch + 2 * 5.0 + 0.125, 0.625, 55.2) - epoch, 5.125); // in a buffer.
    EXPECT_EQ(checker.checked(epoch + 2 * 86400.0, 10, 86441) - epoch, 86400);
}

TEST(stamp_checker, a_sound_clock_is_trusted_whatever_was_lost)
{
    for (const double lost : {0.0, 0.1, 2.0, 100.0})
        for (const double lateness : {-0.2, 0.0, 5.0}) {
            stamp_checker checker;
            checker.checked(epoch, 0, 50);
            const timestamp stamp = epoch + 2 + lost;
            EXPECT_EQ(checker.checked(stamp, 2, 52 + lost + lateness) - stamp, 0);
        }
}

TEST(stamp_checker, a_clock_that_is_set_is_followed_and_checked_anew)
{
    for (const double step : {-1000.0, 1000.0}) {
        stamp_checker checker;
        checker.checked(epoch, 0, 50);
        EXPECT_EQ(checker.checked(epoch + step, 2, 52) - epoch, step);
        EXPECT_EQ(checker.checked(epoch + step + 2 * 3, 2, 55) - epoch, step + 3);
    }
}

} // namespace

} // namespace gr::gpudsp::qa
