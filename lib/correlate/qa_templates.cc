// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/templates.h>

#include "core/qa_support.h"
#include "correlate/template_search.h"

#include <gtest/gtest.h>

namespace gr::gpudsp::qa {

namespace {

GPUDSP_ON_EACH_BACKEND(templates);

named_template random_template(std::size_t length, unsigned seed)
{
    const std::vector<cdouble> values = noise(length, 1000 + seed);
    return {std::to_string(seed), {values.begin(), values.end()}};
}

template_config config_for(std::initializer_list<std::size_t> lengths)
{
    template_config config;
    config.scan.sample_rate = 1;
    for (const std::size_t length : lengths)
        config.templates.push_back(random_template(length, config.templates.size()));
    return config;
}

void plant(std::vector<cdouble>& x, const named_template& pattern, std::size_t start,
           double frequency, double gain)
{
    for (std::size_t i = 0; i < pattern.values.size(); ++i)
        x[start + i] += cdouble(pattern.values[i]) *
                        std::polar(gain, 2 * pi * frequency * static_cast<double>(start + i));
}

/// The definition, in double: the score of one template at one lag of the dwell at `first`.
double score_of(const std::vector<cdouble>& x, const template_scan& scan,
                const std::vector<cfloat>& values, double frequency, std::size_t first_window,
                std::size_t lag)
{
    const double period = scan.period.value_or(0);
    const auto start_of = [&](std::size_t periods) {
        return static_cast<std::size_t>(std::rint(static_cast<double>(periods) * period));
    };
    const std::size_t block = start_of(scan.coherent);
    double total = 0;
    int windows = 0;
    for (; windows < scan.noncoherent; ++windows) {
        const std::size_t start = start_of((first_window + windows) * scan.coherent);
        const std::size_t last =
            lag + start_of(scan.coherent - 1) + (values.size() - 1) * scan.spacing;
        if (start + (scan.circular ? block - 1 : last) >= x.size())
            break;
        cdouble sum = 0;
        double xx = 0, tt = 0;
        for (std::int64_t copy = 0; copy < scan.coherent; ++copy)
            for (std::size_t m = 0; m < values.size(); ++m) {
                const std::size_t place = lag + start_of(copy) + m * scan.spacing;
                const std::size_t i = start + (scan.circular ? place % block : place);
                sum += x[i] * std::conj(cdouble(values[m])) *
                       std::polar(1.0, -2 * pi * frequency * static_cast<double>(i));
                xx += std::norm(x[i]);
                tt += std::norm(cdouble(values[m]));
            }
        total += std::norm(sum) / (xx * tt);
    }
    return windows > 0 ? std::sqrt(total / windows) : 0;
}

/// The largest error at the first and last lags, and at some between them.
double largest_error(const template_config& config, const engine_options& options,
                     const std::vector<cdouble>& signal, std::size_t expected_lags)
{
    const template_scan& scan = config.scan;
    const stored_signal x = store(signal, scan.format);
    const std::vector<float> scores =
        run_rows(*make_template_scorer(config, options), x.view(), 3)[0];
    const std::size_t steps = scan.frequencies.size();
    const std::size_t trials = config.templates.size() * steps;
    EXPECT_EQ(scores.size(), expected_lags * trials);
    const std::size_t rows = scores.size() / trials;
    const std::size_t ring = scan.period ? static_cast<std::size_t>(std::ceil(*scan.period)) : rows;
    double largest = 0;
    for (std::size_t row = 0; row < rows;
         row += row < 3 || row + 4 > rows ? 1 : 1 + (rows - row) / 12)
        for (std::size_t trial = 0; trial < trials; ++trial) {
            const double wanted = score_of(x.values, scan, config.templates[trial / steps].values,
                                           scan.offset + scan.frequencies[trial % steps],
                                           row / ring * scan.noncoherent, row % ring);
            const double error = std::abs(scores[row * trials + trial] - wanted);
            largest = error <= largest ? largest : error;
        }
    return largest;
}

std::vector<template_peak> peaks_in(template_engine& job, const stored_signal& x, unsigned cut = 0)
{
    std::vector<template_peak> peaks;
    std::int64_t settled = std::numeric_limits<std::int64_t>::min();
    const auto keep = [&](const template_batch& batch) {
        for (const template_peak& peak : batch.peaks) {
            EXPECT_GE(peak.lag, settled);
            peaks.push_back(peak);
        }
        settled = batch.settled;
    };
    run(job, x.view(), keep, cut);
    return peaks;
}

TEST_P(templates, linear_scores_match_float64_up_to_the_last_lag)
{
    for (const std::size_t length : {300, 5000, 70000}) {
        template_config config = config_for({length, length / 3});
        config.scan.frequencies = {-0.25, 0.0123};
        config.scan.offset = 0.125;
        std::vector<cdouble> x = noise(length + 9000, 1);
        plant(x, config.templates[1], x.size() - length / 3, 0.1373, 30);
        EXPECT_LT(largest_error(config, options(2), x, x.size() - length / 3 + 1), 5e-6) << length;
    }
}

TEST_P(templates, every_format_and_any_gain_give_the_same_scores)
{
    template_config config = config_for({100});
    config.scan.frequencies = {0.01};
    for (const sample_format format : all_formats) {
        config.scan.format = format;
        EXPECT_LT(largest_error(config, options(), noise(500, 1), 401), 5e-6) << to_string(format);
    }
    config.scan.format = sample_format::cf32;
    for (const double gain : {1e-28, 1e28})
        EXPECT_LT(largest_error(config, options(), noise(500, 1, gain), 401), 5e-6) << gain;
}

TEST_P(templates, accumulated_and_circular_scores_match_float64)
{
    struct setting {
        bool circular;
        double period;
        int coherent, noncoherent, spacing;
        double frequency;
        std::size_t count, lags;
    };
    for (const setting& each : {setting{false, 700.4, 1, 3, 1, 0.013, 3800, 1402},
                                setting{false, 700.4, 3, 2, 2, -0.2, 6400, 701 + 201},
                                setting{true, 1023, 1, 1, 1, 0.3, 2100, 2046},
                                setting{true, 601, 3, 2, 2, 0.013, 5500, 1202},
                                setting{true, 4096, 2, 1, 1, -5.0 / 8192, 8192, 4096},
                                setting{true, 4096, 1, 2, 1, 0.001, 8192, 4096}}) {
        template_config config = config_for({300, 299});
        config.scan = {1,
                       0,
                       0,
                       {0, each.frequency},
                       each.circular,
                       each.period,
                       each.coherent,
                       each.noncoherent,
                       each.spacing};
        EXPECT_LT(largest_error(config, options(), noise(each.count, 2), each.lags), 5e-6)
            << each.period << " " << each.coherent;
    }
}

TEST_P(templates, each_burst_gives_one_peak_however_the_stream_is_cut)
{
    template_config config = config_for({500, 500, 200});
    config.scan.max_offset = 0.003;
    config.false_alarm_rate = 1e-9;
    struct burst {
        std::int64_t lag;
        std::uint32_t index;
        double frequency;
    };
    const std::vector<burst> bursts{
        {0, 0, 0.0029}, {3580, 1, -0.002}, {3700, 0, 0}, {4200, 0, 0.001}, {11800, 2, -0.003}};
    std::vector<cdouble> x = noise(12000, 3);
    for (const burst& each : bursts)
        plant(x, config.templates[each.index], each.lag, each.frequency, 1);
    x[8000] = {NAN, 0};
    x[9000] = {0, INFINITY};
    const auto job = make_template_correlator(config, options());
    for (const unsigned cut : {0, 7}) {
        const std::vector<template_peak> peaks = peaks_in(*job, store(x, sample_format::cf32), cut);
        ASSERT_EQ(peaks.size(), bursts.size());
        for (std::size_t i = 0; i < peaks.size(); ++i) {
            EXPECT_EQ(peaks[i].lag, bursts[i].lag);
            EXPECT_EQ(peaks[i].index, bursts[i].index);
            EXPECT_NEAR(peaks[i].frequency, bursts[i].frequency, 0.0011);
            if (i != 1 && i != 2 && i != 3) {
                EXPECT_NEAR(peaks[i].score,
                            score_of(x, config.scan, config.templates[peaks[i].index].values,
                                     peaks[i].frequency, 0, peaks[i].lag),
                            5e-6);
            }
        }
    }
    job->set_criterion(1e-9, 0.95);
    EXPECT_TRUE(peaks_in(*job, store(x, sample_format::cf32)).empty());
    job->set_criterion(1e-3, std::nullopt);
    EXPECT_TRUE(peaks_in(*job, store(std::vector<cdouble>(5000), sample_format::cf32)).empty());
}

TEST_P(templates, accumulation_finds_what_one_period_does_not)
{
    template_config config = config_for({256});
    config.false_alarm_rate = 1e-8;
    config.scan.period = 400;
    std::vector<cdouble> x = noise(33 * 400, 4);
    for (std::size_t period = 0; period < 32; ++period)
        plant(x, config.templates[0], 399 + period * 400, 0, 0.11);
    x.resize(32 * 400);
    const auto found = [&](int coherent, int noncoherent, bool circular) {
        config.scan.coherent = coherent;
        config.scan.noncoherent = noncoherent;
        config.scan.circular = circular;
        const auto peaks =
            peaks_in(*make_template_correlator(config, options()), store(x, sample_format::cf32));
        return peaks.size() == 1 ? peaks[0].lag : -static_cast<std::int64_t>(peaks.size());
    };
    EXPECT_EQ(found(1, 1, false), 0);
    EXPECT_EQ(found(1, 32, false), 399);
    EXPECT_EQ(found(8, 4, false), 399);
    EXPECT_EQ(found(32, 1, true), 399);
}

TEST_P(templates, counted_false_alarms_match_the_rate_that_was_asked)
{
    struct setting {
        double max_offset;
        int noncoherent, held;
        sample_format format;
    };
    // A value held for several samples makes neighbouring lags alike.
    for (const setting& each :
         {setting{0, 1, 1, sample_format::cf32}, setting{0.008, 1, 1, sample_format::cf32},
          setting{0, 1, 8, sample_format::cf32}, setting{0.004, 4, 2, sample_format::cf32},
          setting{0, 1, 1, sample_format::rf32}}) {
        template_config config = config_for({128, 128, 128, 128});
        for (named_template& pattern : config.templates)
            for (std::size_t i = 0; i < pattern.values.size(); ++i) {
                const cfloat value = pattern.values[i - i % each.held];
                pattern.values[i] = is_complex(each.format) ? value : value.real();
            }
        config.scan = {1, 0, each.max_offset, {}, false, 3900, 1, each.noncoherent, 1, each.format};
        constexpr double expected = 80;
        constexpr std::size_t count = 60000;
        config.false_alarm_rate = expected / count / 4;
        const auto counted =
            static_cast<double>(peaks_in(*make_template_correlator(config, options()),
                                         store(noise(count, 5), each.format))
                                    .size());
        EXPECT_NEAR(std::log(counted / expected), 0, std::log(1.6))
            << counted << " at " << each.max_offset << " " << each.held;
    }
}

TEST_P(templates, a_request_beyond_the_search_s_room_is_refused)
{
    const auto on = device::open(options(), "test");
    template_config config = config_for({100});
    config.scan.frequencies = {0, 0.1, 0.2};
    template_search search(
        *on, plan_templates(config.scan, {100}, "test"), {2},
        [&](std::size_t) { return config.templates[0].values; }, "test");
    const auto x = on->upload(std::vector<cfloat>(9000, 1));
    const auto peaks = on->allocate<segment_peak>(2 * search.dwell_peaks());
    const auto ask = [&](int dwells, int first_step, int stride, int steps) {
        search.find_peaks(
            {{x.data(), sample_format::cf32, {0, 9000}}, 0, dwells, first_step, stride, steps},
            peaks.data());
        on->synchronize();
    };
    EXPECT_NO_THROW(ask(2, 0, 2, 2));
    EXPECT_THROW(ask(3, 0, 1, 0), std::logic_error);
    EXPECT_THROW(ask(0, 0, 1, 0), std::logic_error);
    EXPECT_THROW(ask(1, 1, 1, 0), std::logic_error);
    EXPECT_THROW(ask(1, 1, 2, 2), std::logic_error);
    EXPECT_THROW(ask(1, -1, 1, 2), std::logic_error);
    EXPECT_THROW(ask(1, 0, 0, 4), std::logic_error);
}

TEST(template_arguments, refusals_name_the_cause)
{
    const auto refused = [](auto change) {
        template_config config = config_for({100});
        change(config);
        return refusal([&] { make_template_correlator(config, {"cpu"}); });
    };
    const auto says = [&](const char* words, auto change) {
        EXPECT_PRED_FORMAT2(testing::IsSubstring, words, refused(change));
    };
    says("number of templates is 0", [](auto& c) { c.templates.clear(); });
    says("NaN", [](auto& c) { c.templates[0].values[3] = NAN; });
    says("all zeros", [](auto& c) { c.templates[0].values.assign(9, 0); });
    says("used only once", [](auto& c) { c.templates.push_back(c.templates[0]); });
    says("length of a template is 200000", [](auto& c) { c.templates[0].values.resize(200000); });
    says("max_offset is 0.6", [](auto& c) { c.scan.max_offset = 0.6; });
    says("coherent is 2000", [](auto& c) { c.scan.coherent = 2000; });
    says("period is 50", [](auto& c) { c.scan.coherent = 2, c.scan.period = 50; });
    says("whole", [](auto& c) { c.scan.circular = true, c.scan.period = 100.5; });
    says("spacing is 3", [](auto& c) { c.scan.spacing = 3; });
    says("threshold is 2", [](auto& c) { c.threshold = 2; });
    says("false_alarm_rate is 0", [](auto& c) { c.false_alarm_rate = 0; });
}

} // namespace

} // namespace gr::gpudsp::qa
