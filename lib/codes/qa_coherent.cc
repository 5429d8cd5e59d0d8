// SPDX-License-Identifier: GPL-3.0-or-later
// Coherent refinement against the Cramér-Rao bound, and what it does when it cannot apply.
#include "codes/qa_tags.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(coherent_on_each_backend);

code_search_config coherent(std::size_t bits, const fsk_signal& signal = qa::design_case)
{
    return {qa::random_codes({bits}), signal, 1e-4, {}, refinement::coherent};
}

double bound(std::size_t bits, double snr)
{
    return 8e6 / (2 * pi * 380e3 * std::sqrt(2 * 8 * bits * std::pow(10, snr / 10)));
}

TEST_P(coherent_on_each_backend, reaches_the_bound_at_minus_15_db_with_an_unknown_offset)
{
    const code_search_config config = coherent(8192);
    qa::tag_train train(config, 60, -15);
    train.send([](std::size_t i) { return qa::tag{5e3 * std::sin(i)}; });
    const auto found = qa::receiver(config, options())(train.x);
    ASSERT_EQ(found.size(), 60U);
    EXPECT_LT(train.scores(found).rms_error, 1.25 * bound(8192, -15));
    for (std::size_t i = 0; i < found.size(); ++i)
        EXPECT_NEAR(found[i].frequency_offset, 5e3 * std::sin(i), 5);
}

TEST_P(coherent_on_each_backend, sigma_snr_and_power_are_true_and_nothing_is_biased)
{
    const code_search_config config = coherent(512);
    const qa::receiver receive(config, options());
    for (const double snr : {-6, 5, 20}) {
        SCOPED_TRACE(snr);
        qa::tag_train train(config, 100, snr);
        train.send([](std::size_t i) { return qa::tag{19e3 * std::cos(i)}; });
        const auto found = receive(train.x);
        ASSERT_EQ(found.size(), 100U);
        const auto scores = train.scores(found);
        EXPECT_LT(scores.rms_error, 1.25 * bound(512, snr));
        EXPECT_NEAR(scores.rms_sigma / scores.rms_error, 1, 0.25);
        EXPECT_NEAR(scores.mean_snr, snr, 1);
        EXPECT_NEAR(scores.mean_power, snr - 20, 0.2);
    }
}

TEST_P(coherent_on_each_backend, a_wandering_phase_or_a_far_carrier_keeps_the_plain_estimate)
{
    code_search_config config = coherent(2048);
    for (const double snr : {-9, 10}) {
        qa::tag_train train(config, 8, snr);
        train.send([](std::size_t i) {
            qa::tag odd;
            odd.offset = i == 0 ? 45e3 : 0;
            odd.deviation_error = i == 1 ? 0.05 : 0;
            odd.wander = i < 2 ? 0 : 2.0 * std::pow(3, i - 2);
            return odd;
        });
        config.refine = refinement::plain;
        const auto plain = qa::receiver(config, options())(train.x);
        config.refine = refinement::coherent;
        const auto refined = qa::receiver(config, options())(train.x);
        ASSERT_GE(plain.size(), 6U);
        ASSERT_EQ(refined.size(), plain.size());
        for (std::size_t i = 0; i < plain.size(); ++i)
            EXPECT_EQ(refined[i].sample(), plain[i].sample()) << snr << " dB, packet " << i;
    }
}

TEST_P(coherent_on_each_backend, follows_swapped_tones_real_samples_long_bits_and_any_gain)
{
    const fsk_signal signal{250e3, 2.4e3, 6e3, 60e3, sample_format::rf32};
    code_search_config config = coherent(64, signal);
    config.threshold = 0.7;
    const qa::receiver receive(config, options());
    for (const double gain : {1e-20, 1.0, 1e20}) {
        auto x = qa::noise(9000, 1, 0.01 * gain);
        qa::add_tag(x, signal, config.codes[0].bits, 1000.3, gain, {150, -1});
        const auto found = receive(x);
        ASSERT_EQ(found.size(), 1U);
        EXPECT_EQ(found[0].polarity, -1);
        EXPECT_NEAR(found[0].sample(), 1000.3, 0.02);
        EXPECT_NEAR(found[0].frequency_offset, 150, 0.1);
        EXPECT_NEAR(found[0].power, 20 * std::log10(gain) - 3, 0.1);
    }
}

TEST_P(coherent_on_each_backend, results_do_not_depend_on_how_the_stream_is_cut)
{
    const code_search_config config = coherent(256);
    qa::tag_train train(config, 40, 0);
    train.send([](std::size_t) { return qa::tag{1e3}; });
    const auto stored = qa::store(train.x, sample_format::cf32);
    const auto search = make_fsk_search(config, options());
    const auto whole = qa::peaks_of(*search, stored.view());
    const auto cut = qa::peaks_of(*search, stored.view(), 7);
    ASSERT_EQ(whole.size(), 40U);
    ASSERT_EQ(cut.size(), 40U);
    for (std::size_t i = 0; i < whole.size(); ++i) {
        EXPECT_TRUE(whole[i].fit.valid);
        EXPECT_EQ(cut[i].fit.delay, whole[i].fit.delay);
    }
}

} // namespace
} // namespace gr::gpudsp
