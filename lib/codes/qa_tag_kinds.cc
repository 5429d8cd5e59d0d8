// SPDX-License-Identifier: GPL-3.0-or-later
// Other modulations, several carriers, poor clocks, collisions and recorded templates.
#include "codes/qa_tags.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(tags_on_each_backend);

constexpr fsk_signal gfsk{8e6, 1e6, 250e3, 0, sample_format::cf32, keying::fsk, 0.5};
constexpr fsk_signal bpsk{8e6, 1e6, 0, 1.2e6, sample_format::cf32, keying::psk};
constexpr fsk_signal dpsk{7.3e6, 1e6, 0, -400e3, sample_format::cf32, keying::dpsk};

TEST_P(tags_on_each_backend, gfsk_bpsk_and_dpsk_are_found_and_measured)
{
    for (const fsk_signal& signal : {gfsk, bpsk, dpsk}) {
        code_search_config config{qa::random_codes({1024}), signal, 1e-4, {}};
        qa::tag_train train(config, 50, -5);
        train.send([&](std::size_t i) {
            return qa::tag{20e3 * std::cos(i), signal.modulation != keying::psk && i % 2 ? -1 : 1};
        });
        for (const refinement refine : {refinement::plain, refinement::coherent}) {
            SCOPED_TRACE(testing::Message() << int(signal.modulation) << ' ' << int(refine));
            config.refine = refine;
            const auto found = qa::receiver(config, options())(train.x);
            ASSERT_EQ(found.size(), 50U);
            const auto scores = train.scores(found);
            EXPECT_LT(scores.rms_error, refine == refinement::plain ? 0.25 : 0.11);
            EXPECT_NEAR(scores.rms_sigma / scores.rms_error, 1, 0.3);
            EXPECT_NEAR(scores.mean_snr, -5, 1);
            EXPECT_NEAR(scores.mean_power, -25, 1);
        }
    }
}

TEST_P(tags_on_each_backend, dpsk_keeps_its_false_alarm_rate)
{
    constexpr std::size_t count = 730000;
    const code_search_config config{
        qa::random_codes(std::vector<std::size_t>(16, 1024)), dpsk, 50, {}, refinement::plain};
    const auto alarms = qa::receiver(config, options())(qa::noise(count, 2, 0.1)).size();
    EXPECT_GT(alarms, 80 / 2);
    EXPECT_LT(alarms, 80 * 2);
}

TEST_P(tags_on_each_backend, tags_on_two_frequencies_are_found_at_once)
{
    code_search_config config{qa::random_codes({512, 512}), qa::design_case, 1e-4, {}};
    config.signal.offset = -1.5e6;
    config.other_offsets = {2e6};
    auto x = qa::noise(12000, 1, 0.05);
    qa::add_tag(x, config.signal, config.codes[0].bits, 1000.2, 0.1, {3e3});
    qa::add_tag(x, config.signal, config.codes[1].bits, 1500.7, 3, {3.5e6 - 8e3});
    for (const refinement refine : {refinement::plain, refinement::coherent}) {
        config.refine = refine;
        const auto found = qa::receiver(config, options())(x);
        ASSERT_EQ(found.size(), 2U);
        EXPECT_NEAR(found[0].sample(), 1000.2, 3 * found[0].time_sigma * 8e6);
        EXPECT_NEAR(found[1].sample(), 1500.7, 0.05);
        const bool plain = refine == refinement::plain;
        EXPECT_NEAR(found[0].frequency_offset, plain ? 0 : 3e3, 50);
        EXPECT_NEAR(found[1].frequency_offset, plain ? 3.5e6 : 3.5e6 - 8e3, 50);
    }
}

TEST_P(tags_on_each_backend, max_offset_finds_slow_tags_far_from_their_frequency)
{
    for (const fsk_signal& signal :
         {fsk_signal{250e3, 10e3, 5e3},
          fsk_signal{250e3, 10e3, 0, 0, sample_format::cf32, keying::dpsk}}) {
        code_search_config config{qa::random_codes({128}), signal, 1e-4, {}, refinement::coherent};
        config.max_offset = 20e3;
        qa::tag_train train(config, 6, 0);
        train.send([](std::size_t i) { return qa::tag{-20e3 + 8e3 * i}; });
        const auto found = qa::receiver(config, options())(train.x);
        ASSERT_EQ(found.size(), 6U);
        for (std::size_t i = 0; i < found.size(); ++i) {
            EXPECT_NEAR(train.error_of(found[i]), 0, 0.6);
            EXPECT_NEAR(found[i].frequency_offset, -20e3 + 8e3 * i, 5);
        }
    }
}

TEST_P(tags_on_each_backend, a_clock_20_ppm_off_moves_the_middle_by_half_its_drift)
{
    code_search_config config{qa::random_codes({8192}), qa::design_case, 1e-4, {}};
    qa::tag_train train(config, 4, -5);
    const auto error = [](std::size_t i) { return i % 2 == 0 ? 20e-6 : -20e-6; };
    train.send([&](std::size_t i) { return qa::tag{i < 2 ? 19.9e3 : -19.9e3, 1, error(i)}; });
    for (const refinement refine : {refinement::plain, refinement::coherent}) {
        config.refine = refine;
        const auto found = qa::receiver(config, options())(train.x);
        ASSERT_EQ(found.size(), 4U);
        for (std::size_t i = 0; i < found.size(); ++i) {
            EXPECT_NEAR(train.error_of(found[i]) + found[i].middle_shift * 8e6,
                        -error(i) * 65536 / 2, 0.15);
            EXPECT_EQ(found[i].frequency_offset != 0, refine == refinement::coherent);
        }
    }
}

TEST_P(tags_on_each_backend, colliding_packets_are_each_found_with_an_honest_sigma)
{
    code_search_config config{qa::random_codes({4096, 4096, 4096}), qa::design_case, 1e-4, {}};
    auto x = qa::noise(60000, 1, 0.05);
    const double starts[] = {1000.3, 1000.9 + 17, 14000.5};
    const double amplitudes[] = {0.1, 0.1, 0.3};
    for (const int code : {0, 1, 2})
        qa::add_tag(x, config.signal, config.codes[code].bits, starts[code], amplitudes[code],
                    {4e3 * code});
    for (const refinement refine : {refinement::plain, refinement::coherent}) {
        config.refine = refine;
        const auto found = qa::receiver(config, options())(x);
        ASSERT_EQ(found.size(), 3U);
        for (const qa::found_packet& one : found) {
            EXPECT_NEAR(one.sample(), starts[one.code], 4 * one.time_sigma * 8e6);
            EXPECT_LT(one.time_sigma * 8e6, refine == refinement::plain ? 0.4 : 0.15);
        }
    }
}

named_code cut(const fsk_signal& signal, const std::vector<qa::cdouble>& x)
{
    return cut_template("owl", signal, qa::store(x, signal.format).view().data[0], x.size());
}

TEST_P(tags_on_each_backend, a_recorded_template_gives_the_bits_and_times_a_tag_off_its_deviation)
{
    for (const fsk_signal& signal : {qa::design_case, gfsk, bpsk, dpsk}) {
        SCOPED_TRACE(int(signal.modulation) + signal.bt);
        code_search_config config{qa::random_codes({1024}), signal, 1e-4, {}, refinement::coherent};
        const qa::tag odd{2e3, 1, 0, 0.05};
        auto recording = qa::noise(20000, 3, 0.01);
        qa::add_tag(recording, signal, config.codes[0].bits, 4321.4, 0.3, odd);
        qa::tag_train train(config, 10, -3);
        train.send([&](std::size_t) { return qa::tag{7e3, 1, 0, 0.05}; });

        qa::bit_list sent = config.codes[0].bits;
        config.codes = {cut(signal, recording)};
        const qa::bit_list& read = config.codes[0].bits;
        ASSERT_EQ(read.size(), sent.size());
        const int inverted = signal.modulation == keying::psk ? sent[0] : 0;
        for (std::size_t k = signal.modulation == keying::fsk ? 0 : 1; k < sent.size(); ++k)
            ASSERT_EQ(read[k] ^ inverted, sent[k]) << k;

        const auto found = qa::receiver(config, options())(train.x);
        ASSERT_EQ(found.size(), 10U);
        EXPECT_LT(train.scores(found).rms_error, 0.2);
        for (const qa::found_packet& one : found)
            EXPECT_NEAR(one.frequency_offset, 5e3, 50);
    }
}

TEST(recorded_template, noise_silence_or_a_wrong_bit_rate_is_refused)
{
    auto x = qa::noise(20000, 3, 0.01);
    EXPECT_THROW(cut(qa::design_case, x), std::invalid_argument);
    EXPECT_THROW(cut(qa::design_case, std::vector<qa::cdouble>(20000)), std::invalid_argument);
    qa::add_tag(x, {8e6, 1.01e6, 380e3}, qa::random_codes({1024})[0].bits, 500, 1);
    EXPECT_THROW(cut(qa::design_case, x), std::invalid_argument);
}

} // namespace
} // namespace gr::gpudsp
