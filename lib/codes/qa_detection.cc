// SPDX-License-Identifier: GPL-3.0-or-later
// How often packets are found and invented, and how well they are measured.
#include "codes/qa_tags.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(detection_on_each_backend);

TEST_P(detection_on_each_backend, nine_in_ten_are_found_at_minus_18_db)
{
    const code_search_config config{
        qa::random_codes({8192}), qa::design_case, 1e-4, {}, refinement::plain};
    qa::tag_train train(config, 200, -18);
    train.send([](std::size_t) { return qa::tag{}; });
    const auto found = qa::receiver(config, options())(train.x);
    EXPECT_GE(found.size(), 180U);
    for (const qa::found_packet& one : found)
        EXPECT_LT(std::abs(train.error_of(one)), 3);
}

void expect_true_measurements(const code_search_config& config, const engine_options& options,
                              double snr)
{
    SCOPED_TRACE(snr);
    constexpr std::size_t count = 100;
    qa::tag_train train(config, count, snr);
    train.send([](std::size_t) { return qa::tag{}; });
    const auto found = qa::receiver(config, options)(train.x);
    ASSERT_EQ(found.size(), count);
    const auto scores = train.scores(found);
    const double scatter =
        std::sqrt(std::pow(scores.rms_error, 2) - std::pow(scores.mean_error, 2));
    EXPECT_NEAR(scores.rms_sigma / scatter, 1, 0.25);
    // Taking the real part halves the packet's power and the noise's.
    EXPECT_NEAR(scores.mean_snr, snr, 1);
    EXPECT_NEAR(scores.mean_power, snr - (is_complex(config.signal.format) ? 20 : 23), 1);
}

TEST_P(detection_on_each_backend, time_sigma_snr_and_power_are_true)
{
    for (const double snr : {-10, 0, 10, 20})
        expect_true_measurements(
            {qa::random_codes({1024}), qa::design_case, 1e-4, {}, refinement::plain}, options(),
            snr);
    for (const refinement refine : {refinement::plain, refinement::coherent})
        expect_true_measurements({qa::random_codes({64}),
                                  {250e3, 9.6e3, 15e3, 60e3, sample_format::ri16},
                                  1e-4,
                                  0.7,
                                  refine},
                                 options(), 3);
}

TEST_P(detection_on_each_backend, false_alarms_keep_their_rate_beside_a_carrier_or_a_strong_tag)
{
    constexpr std::size_t count = 800000;
    const code_search_config config{qa::random_codes(std::vector<std::size_t>(16, 1024)),
                                    qa::design_case,
                                    50,
                                    {},
                                    refinement::plain};
    const double expected = 16 * 50 * count / config.signal.sample_rate;
    const qa::receiver receive(config, options());
    const auto expect_rate = [&](const std::vector<qa::cdouble>& x, const std::string& beside) {
        const auto alarms = static_cast<double>(receive(x).size());
        EXPECT_GT(alarms, expected / 2) << beside;
        EXPECT_LT(alarms, expected * 2) << beside;
    };
    const auto noise = qa::noise(count, 1, std::sqrt(0.5));
    expect_rate(noise, "nothing");
    for (const auto& [frequency, amplitude] :
         {std::pair{0.0475, 30.0}, {0.01, 1.0}, {-0.09, 3.0}}) {
        auto x = qa::tone(count, frequency, amplitude);
        std::transform(x.begin(), x.end(), noise.begin(), x.begin(), std::plus());
        expect_rate(x, "a carrier at " + std::to_string(frequency));
    }
    auto x = noise;
    qa::add_packet(x, config.signal, qa::random_codes({count / 8}, 99)[0].bits, 0.3, 100);
    expect_rate(x, "a tag 40 dB up");
}

} // namespace
} // namespace gr::gpudsp
