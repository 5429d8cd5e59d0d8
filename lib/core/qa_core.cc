// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/sample_clock.h>
#include <gnuradio/gpudsp/engine/window.h>

#include "core/qa_support.h"
#include "core/thread_pool.h"

namespace gr::gpudsp {
namespace {

TEST(window, has_its_textbook_noise_bandwidth)
{
    const std::vector<std::pair<const char*, double>> bins = {
        {"rectangular", 1.0},        {"hann", 1.5},       {"hamming", 1.3628},
        {"blackman_harris", 2.0044}, {"flattop", 3.7702}, {"kaiser:0", 1.0}};
    for (const auto& [name, wanted] : bins) {
        double sum = 0;
        double squares = 0;
        for (const double tap : window_spec(name).taps(1001, "test")) {
            sum += tap;
            squares += tap * tap;
        }
        EXPECT_NEAR(1001 * squares / (sum * sum), wanted, 1e-4) << name;
    }
}

TEST(window, kaiser_follows_the_bessel_function)
{
    const auto taps = window_spec("kaiser:30").taps(64, "test");
    for (std::size_t i = 0; i < taps.size(); ++i) {
        const double x = static_cast<double>(i) / 32 - 1;
        const double wanted =
            std::cyl_bessel_i(0, 30 * std::sqrt(1 - x * x)) / std::cyl_bessel_i(0, 30.0);
        EXPECT_NEAR(taps[i] / wanted, 1.0, 1e-12);
    }
}

TEST(window, refusals_name_the_cause)
{
    const auto refusal = [](const window_spec& window) {
        return qa::refusal([&] { window.taps(4, "owner"); });
    };
    EXPECT_EQ(refusal(std::vector<double>{1, 1}),
              "owner: window is 2 taps long, but must be 4 taps long");
    EXPECT_NE(refusal("han").find("one of rectangular, hann"), std::string::npos);
    EXPECT_NE(refusal("kaiser:8x").find("BETA from 0 to 50"), std::string::npos);
    EXPECT_NE(refusal(std::vector<double>(4)).find("all zeros"), std::string::npos);
}

TEST(sample_clock, keeps_picoseconds_after_a_month_at_a_gigasample)
{
    sample_clock clock(1e9);
    clock.stamp(0, {1'800'000'000, 0.25});
    const timestamp time = clock.time_of(2'592'000'000'000'001, 0.5);
    EXPECT_EQ(time.seconds, 1'802'592'000);
    EXPECT_NEAR(time.fraction, 0.25 + 1.5e-9, 1e-15);
}

TEST(sample_clock, reads_each_sample_from_the_stamp_before_it)
{
    sample_clock clock(1000);
    clock.stamp(0, {10, 0.0});
    EXPECT_NEAR(clock.lead(500, {10, 0.6}), 100, 1e-9);
    clock.stamp(500, {10, 0.6});
    EXPECT_NEAR(clock.time_of(499) - timestamp(), 10.499, 1e-12);
    EXPECT_NEAR(clock.time_of(900, -0.5) - timestamp(), 10.9995, 1e-12);
    clock.set_sample_rate(1000, 10);
    EXPECT_NEAR(clock.time_of(1010) - timestamp(), 12.1, 1e-12);
}

TEST(backend, a_request_that_cannot_be_met_says_why)
{
    EXPECT_EQ(qa::refusal([] { resolve_backend("gpu"); }),
              "gpudsp: backend is \"gpu\", but must be auto, cpu, cuda or cuda:N");
    EXPECT_THROW(resolve_backend("cuda:999"), std::runtime_error);
    EXPECT_EQ(resolve_backend("auto") == "cpu", !cuda_unavailable_reason().empty());
}

TEST(thread_pool, runs_each_task_once_and_passes_a_failure_on)
{
    thread_pool pool(4);
    std::vector<int> runs(100);
    for (int round = 0; round < 50; ++round)
        pool.for_each(runs.size(), [&](std::size_t index, std::size_t) { ++runs[index]; });
    EXPECT_EQ(runs, std::vector<int>(100, 50));
    EXPECT_THROW(pool.for_each(8, [](std::size_t, std::size_t) { throw std::range_error("x"); }),
                 std::range_error);
}

} // namespace
} // namespace gr::gpudsp
