// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/filter.h>

#include "core/qa_support.h"

namespace gr::gpudsp::qa {

namespace {

GPUDSP_ON_EACH_BACKEND(filter);

constexpr std::array both_methods = {filter_method::direct, filter_method::fft};

/// The definition, in double.
std::vector<cdouble> defined(const filter_config& config, std::vector<cdouble> x)
{
    const double centre = static_cast<double>(config.taps.size() - 1) / 2;
    for (std::size_t n = 0; n < x.size(); ++n)
        x[n] *= std::polar(1.0, -2 * pi * config.offset / config.sample_rate *
                                    (static_cast<double>(n) + centre));
    std::vector<cdouble> y(x.size() / config.decimation);
    for (std::size_t m = 0; m < y.size(); ++m)
        for (std::size_t k = 0; k < config.taps.size() && k <= m * config.decimation; ++k)
            y[m] += config.taps[k] * x[m * config.decimation - k];
    return y;
}

/// Keeps the outputs that it is handed.
struct outputs {
    std::vector<cdouble> values;

    void operator()(const row_batch& batch)
    {
        for (std::size_t i = 0; i < batch.rows; ++i)
            values.emplace_back(batch.planes[0][2 * i], batch.planes[0][2 * i + 1]);
    }
};

std::vector<cdouble> filtered(filter_engine& job, const stored_signal& x, unsigned cut_seed = 0)
{
    outputs got;
    run(job, x.view(), got, cut_seed);
    return got.values;
}

/// The largest error over the RMS of what is wanted, in the outputs from `first` up to `end`.
double worst_error(const std::vector<cdouble>& got, const std::vector<cdouble>& wanted,
                   std::size_t first = 0, std::size_t end = -1)
{
    if (got.size() != wanted.size())
        return INFINITY;
    double worst = 0, power = 0;
    end = std::min(end, got.size());
    for (std::size_t i = first; i < end; ++i) {
        const double error = std::abs(got[i] - wanted[i]);
        worst = std::isnan(error) ? INFINITY : std::max(worst, error);
        power += std::norm(wanted[i]) / static_cast<double>(end - first);
    }
    return worst == 0 ? 0 : worst / std::sqrt(power);
}

filter_taps real_taps(std::size_t count, unsigned seed)
{
    filter_taps taps = noise(count, seed);
    for (cdouble& tap : taps)
        tap.imag(0);
    return taps;
}

TEST_P(filter, a_stream_may_end_where_uncollected_results_held_it_up)
{
    const stored_signal x = store(noise(400000, 1), sample_format::cf32);
    for (const filter_method method : both_methods) {
        filter_config config;
        config.taps.assign(33, 1);
        config.decimation = 4;
        config.method = method;
        const auto job = filter_engine::make(config, options());
        const std::size_t taken = job->submit(x.view());
        outputs got;
        finish(*job, got);
        ASSERT_EQ(got.values.size(), taken / 4);
        std::vector<cdouble> wanted = defined(config, x.values);
        wanted.resize(got.values.size());
        EXPECT_LT(relative_error(got.values, wanted), 1e-6);
    }
}

TEST_P(filter, random_settings_match_float64_however_the_stream_is_cut)
{
    std::mt19937 random(1);
    for (unsigned trial = 0; trial < 28; ++trial) {
        filter_config config;
        const std::size_t taps = 1 + random() % (trial % 3 == 0 ? 400 : 20);
        config.taps = random() % 2 == 0 ? noise(taps, trial) : real_taps(taps, trial);
        config.decimation = std::array{1, 1, 2, 3, 12, 64, 701}[random() % 7];
        config.sample_rate = 2.4e6;
        config.offset = random() % 3 == 0 ? 0 : static_cast<double>(random() % 2400000) - 1.2e6;
        config.format = all_formats[trial % 7];
        config.method = both_methods[trial % 2];
        const stored_signal x = store(noise(9000 + random() % 999, trial + 99), config.format);
        const auto job = filter_engine::make(config, options(1 + trial % 3));
        const std::vector<cdouble> whole = filtered(*job, x);
        EXPECT_LT(worst_error(whole, defined(config, x.values)), 5e-6) << "trial " << trial;
        EXPECT_TRUE(filtered(*job, x, trial + 1) == whole) << "trial " << trial;
    }
}

TEST_P(filter, long_filters_match_float64_on_both_sides_of_each_frame_size)
{
    for (const auto& [taps, decimation] :
         {std::pair{1024, 8}, {3072, 7}, {3073, 10}, {9000, 64}, {5000, 1000}}) {
        const filter_config config{noise(taps, 1), decimation, -0.2137};
        const stored_signal x = store(noise(30011, 2), config.format);
        const auto job = filter_engine::make(config, options());
        EXPECT_EQ(job->method(), decimation == 1000 ? filter_method::direct : filter_method::fft);
        const std::vector<cdouble> wanted = defined(config, x.values);
        EXPECT_LT(worst_error(filtered(*job, x, 3), wanted), 5e-6) << taps;
    }
}

TEST_P(filter, a_short_stream_gives_one_output_for_each_whole_decimation)
{
    for (const filter_method method : both_methods) {
        const filter_config config{noise(50, 1), 4, 0.1, 1, sample_format::cf32, method};
        const auto job = filter_engine::make(config, options());
        for (const std::size_t count : {0, 1, 3, 4, 7, 8, 49, 52}) {
            const stored_signal x = store(noise(count, 2), config.format);
            EXPECT_LT(worst_error(filtered(*job, x), defined(config, x.values)), 5e-6) << count;
        }
    }
}

TEST_P(filter, a_bad_sample_spoils_only_the_outputs_that_hold_it)
{
    for (const auto& [taps, decimation, method] : {std::tuple{13, 1, filter_method::direct},
                                                   {13, 3, filter_method::direct},
                                                   {200, 1, filter_method::fft},
                                                   {5, 7, filter_method::fft},
                                                   {3100, 30, filter_method::fft}}) {
        const filter_config config{noise(taps, 1), decimation, 0.1, 1, sample_format::cf32, method};
        std::vector<cdouble> signal = noise(20000, 2);
        for (const int index : {0, 824, 825, 830, 3896, 3897, 13290, 19999})
            signal[index] = index % 2 == 0 ? cdouble(NAN, 0) : cdouble(1, -INFINITY);
        const stored_signal x = store(signal, config.format);
        std::vector<cdouble> got = filtered(*filter_engine::make(config, options(2)), x, 5);
        std::vector<cdouble> wanted = defined(config, x.values);
        ASSERT_EQ(got.size(), wanted.size());
        for (std::size_t m = 0; m < got.size(); ++m) {
            const bool spoilt = !std::isfinite(std::norm(wanted[m]));
            ASSERT_EQ(!std::isfinite(std::norm(got[m])), spoilt) << taps << " taps, output " << m;
            if (spoilt)
                got[m] = wanted[m] = 0;
        }
        EXPECT_LT(worst_error(got, wanted), 1e-5) << taps;
    }
}

/// Makes `change` after the first half of `x`, and returns the first output that it can affect.
template <class Change>
std::size_t run_with_change(filter_engine& job, const stored_signal& x, outputs& got, Change change)
{
    const std::size_t half = x.values.size() / 2;
    feed(job, {{x.bytes.data()}, half}, got);
    while (job.busy()) {
        job.wait();
        while (const row_batch* batch = job.collect())
            got(*batch);
    }
    const std::size_t first = got.values.size();
    change();
    feed(job, x.view().after(half, job.info().item_size), got);
    finish(job, got);
    return first;
}

TEST_P(filter, new_taps_of_any_length_see_the_samples_before_the_change)
{
    for (const auto& [before, after] : {std::pair{9, 2000}, {700, 5}, {300, 300}}) {
        filter_config config{noise(before, 1), 5};
        const stored_signal x = store(noise(20000, 2), config.format);
        const auto job = filter_engine::make(config, options());
        outputs got;
        const filter_taps taps = noise(after, 3);
        const std::size_t first = run_with_change(*job, x, got, [&] { job->set_taps(taps); });
        EXPECT_GT(first, 1000U);
        EXPECT_LT(worst_error(got.values, defined(config, x.values), 0, first), 5e-6);
        config.taps = taps;
        EXPECT_LT(worst_error(got.values, defined(config, x.values), first), 5e-6);
    }
}

TEST_P(filter, a_new_offset_changes_a_tones_frequency_but_not_its_phase)
{
    for (const filter_method method : both_methods) {
        const filter_config config{filter_taps(20, 0.05), 2, 0.1, 1, sample_format::cf32, method};
        const auto job = filter_engine::make(config, options());
        outputs got;
        const std::size_t first = run_with_change(*job, store(tone(10000, 0.103), config.format),
                                                  got, [&] { job->set_offset(0.11); });
        for (std::size_t m = 20; m < got.values.size(); ++m)
            ASSERT_NEAR(std::arg(got.values[m] / got.values[m - 1]) / (4 * pi),
                        m <= first ? 0.003 : -0.007, 1e-6)
                << m;
        EXPECT_EQ(job->collected_offset(), 0.11);
    }
}

TEST_P(filter, the_shift_is_exact_after_a_month_at_a_gigasample_a_second)
{
    constexpr std::int64_t rate = 1'000'000'007, offset = -123'456'789;
    constexpr std::uint64_t month = rate * 86400 * 30 + 12345;
    for (const filter_method method : both_methods) {
        const filter_config config{{1.0}, 3, offset, rate, sample_format::cf32, method};
        const auto job = filter_engine::make(config, options());
        job->reset();
        job->resume_at(month);
        std::vector<cdouble> wanted(2000);
        for (std::size_t m = 0; m < wanted.size(); ++m) {
            const auto turns = static_cast<double>(__int128_t{offset} * (month + 3 * m) % rate);
            wanted[m] = std::polar(1.0, -2 * pi * turns / rate);
        }
        EXPECT_LT(worst_error(filtered(*job, store(tone(6000, 0), config.format)), wanted), 1e-6);
    }
}

TEST(filter_settings, a_wrong_one_is_named)
{
    const auto refused = [](const filter_config& config) {
        return refusal([&] { filter_engine::make(config, {"cpu"}); });
    };
    const auto npos = std::string::npos;
    EXPECT_NE(refused({}).find("the number of taps is 0"), npos);
    EXPECT_NE(refused({{1.0, NAN}}).find("a tap is"), npos);
    EXPECT_NE(refused({{1e300}}).find("a tap is"), npos);
    EXPECT_NE(refused({{1.0}, 0}).find("decimation is 0"), npos);
    EXPECT_NE(refused({{1.0}, 1, 1e3}).find("offset is 1000"), npos);
    EXPECT_NE(refused({{1.0}, 1, 0, -1}).find("sample_rate is -1"), npos);
    const auto job = filter_engine::make({{1.0}}, {"cpu"});
    EXPECT_NE(refusal([&] { job->set_taps(filter_taps(2049)); }).find("most_taps"), npos);
    EXPECT_NE(refusal([&] { job->set_offset(NAN); }).find("offset is nan"), npos);
}

} // namespace

} // namespace gr::gpudsp::qa
