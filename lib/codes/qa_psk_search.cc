// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/psk_search.h"
#include "codes/qa_tags.h"

namespace gr::gpudsp {

namespace {

GPUDSP_ON_EACH_BACKEND(coherent_psk);

constexpr fsk_signal bpsk{7.3e3, 1e3, 0, 900, sample_format::cf32, keying::psk};

code_search_config config_for(const std::vector<std::size_t>& lengths, double max_offset)
{
    code_search_config config{qa::random_codes(lengths), bpsk, 1e-4, {}};
    config.max_offset = max_offset;
    EXPECT_TRUE(suits_coherent_search(config));
    return config;
}

void add_carrier(std::vector<qa::cdouble>& x, double hertz, double amplitude)
{
    const auto carrier = qa::tone(x.size(), (bpsk.offset + hertz) / bpsk.sample_rate, amplitude);
    std::transform(x.begin(), x.end(), carrier.begin(), x.begin(), std::plus());
}

TEST_P(coherent_psk, finds_and_measures_packets_too_weak_for_a_demodulator_also_beside_a_carrier)
{
    for (const double carrier : {0.0, 0.5}) {
        SCOPED_TRACE(carrier);
        const code_search_config config = config_for({1024}, 2);
        qa::tag_train train(config, 60, -19);
        train.send([](std::size_t i) { return qa::tag{2 * std::cos(i), i % 2 ? -1 : 1}; });
        add_carrier(train.x, 0.7, carrier);
        const auto found = qa::receiver(config, options())(train.x);
        ASSERT_EQ(found.size(), 60U);
        const auto scores = train.scores(found);
        EXPECT_LT(scores.rms_error, 0.35);
        // This near the threshold, a single packet's estimate of its error has a long tail.
        std::vector<double> sigmas(found.size());
        std::transform(found.begin(), found.end(), sigmas.begin(),
                       [](const auto& one) { return one.time_sigma * bpsk.sample_rate; });
        std::sort(sigmas.begin(), sigmas.end());
        EXPECT_NEAR(sigmas[sigmas.size() / 2] / scores.rms_error, 1, 0.4);
        EXPECT_NEAR(scores.mean_snr, -19, 1);
        EXPECT_NEAR(scores.mean_power, -39, 1);
        for (std::size_t i = 0; i < found.size(); ++i)
            EXPECT_NEAR(found[i].frequency_offset, 2 * std::cos(i), 0.2);
    }
}

TEST_P(coherent_psk, keeps_its_false_alarm_rate_beside_a_carrier)
{
    code_search_config config = config_for({1024, 1024, 1024, 1024}, 0.5);
    constexpr double seconds = 60, expected = 30;
    config.false_alarm_rate = expected / seconds / 4;
    for (const double carrier : {0.0, 3.0}) {
        auto x = qa::noise(static_cast<std::size_t>(seconds * bpsk.sample_rate), 3, 0.1);
        add_carrier(x, 0.2, carrier);
        const auto counted = static_cast<double>(qa::receiver(config, options())(x).size());
        EXPECT_NEAR(std::log(counted / expected), 0, std::log(2.2)) << counted << " " << carrier;
    }
}

TEST_P(coherent_psk, a_strong_tag_triggers_no_other_code)
{
    code_search_config config = config_for(std::vector<std::size_t>(8, 600), 0);
    config.false_alarm_rate = 1e-3;
    qa::tag_train train(config, 30, 40);
    train.send([](std::size_t) { return qa::tag{}; });
    EXPECT_EQ(qa::receiver(config, options())(train.x).size(), 30U);
}

TEST_P(coherent_psk, sync_words_at_the_ends_and_on_two_carriers_pass_a_threshold)
{
    code_search_config config = config_for({32, 48}, 100);
    config.threshold = 0.85;
    config.other_offsets = {-2000};
    auto x = qa::noise(30000, 4, 0.02);
    const double starts[] = {0.25, 9000.5, 9000.5 + 32 * 7.3, 30000 - 48 * 7.3 - 0.3};
    const double offsets[] = {95, -2900 - 40, -2900 - 40, -100};
    for (std::size_t i = 0; i < 4; ++i)
        qa::add_tag(x, bpsk, config.codes[i / 3].bits, starts[i], 0.3, {offsets[i]});
    x[15000] = NAN;
    const auto found = qa::receiver(config, options())(x);
    ASSERT_EQ(found.size(), 4U);
    for (std::size_t i = 0; i < 4; ++i) {
        EXPECT_NEAR(found[i].sample(), starts[i], 0.1);
        EXPECT_NEAR(found[i].frequency_offset, offsets[i], 1);
        EXPECT_GT(found[i].score, 0.95);
    }
}

TEST_P(coherent_psk, codes_come_and_go_without_a_break_for_the_others)
{
    code_search_config config = config_for({256, 256, 256}, 1);
    auto x = qa::noise(120000, 5, 0.1);
    for (std::size_t i = 0; i < 57; ++i)
        qa::add_tag(x, bpsk, config.codes[i % 3].bits, 100 + 2100.0 * i, 0.1);
    const named_code late = config.codes.back();
    config.codes.pop_back();
    const auto search = make_fsk_search(config, options());
    std::map<std::string, std::vector<std::int64_t>> lags;
    const auto keep = [&](const peak_batch& batch) {
        for (const code_peak& peak : batch.peaks)
            lags[search->indexed_config().codes[peak.code].name].push_back(peak.lag);
    };
    const qa::stored_signal stored = qa::store(x, sample_format::cf32);
    feed(*search, {{stored.bytes.data()}, 60000}, keep);
    search->remove_code(config.codes[0].name);
    search->add_code(late);
    qa::run(*search, stored.view().after(60000, sizeof(cfloat)), keep, 9);

    EXPECT_EQ(lags[config.codes[1].name].size(), 19U);
    ASSERT_GE(lags[late.name].size(), 10U);
    EXPECT_NEAR(lags[late.name].back(), 100 + 2100 * 56, 2);
    for (const std::int64_t lag : lags[config.codes[0].name])
        EXPECT_LT(lag, 60000);
}

TEST(coherent_psk_choice, wide_grids_and_dpsk_are_left_to_the_demodulator)
{
    code_search_config config = config_for({8192}, 50);
    config.max_offset = 200;
    EXPECT_FALSE(suits_coherent_search(config));
    config.max_offset = 1;
    config.signal.modulation = keying::dpsk;
    EXPECT_FALSE(suits_coherent_search(config));
}

} // namespace

} // namespace gr::gpudsp
