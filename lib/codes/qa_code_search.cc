// SPDX-License-Identifier: GPL-3.0-or-later
// Each packet is found once and in the right place.
#include "codes/qa_fsk.h"
#include "codes/search_plan.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(code_search_on_each_backend);

code_search_config config_for(const std::vector<std::size_t>& lengths,
                              const fsk_signal& signal = qa::design_case,
                              std::optional<double> threshold = {})
{
    return {qa::random_codes(lengths), signal, 1e-4, threshold, refinement::plain};
}

std::vector<std::array<double, 10>> fields_of(const std::vector<code_peak>& peaks)
{
    std::vector<std::array<double, 10>> fields;
    for (const code_peak& p : peaks)
        fields.push_back({double(p.lag), double(p.code), double(p.polarity), p.rd_before, p.rd,
                          p.rd_after, p.dd, p.ru, p.slope_variance, p.significance});
    return fields;
}

TEST_P(code_search_on_each_backend, noise_free_arrivals_match_the_definition)
{
    std::mt19937 random(1);
    for (const double samples_per_bit : {8.0, 2.0, 3.3, 7.68, 25.0, 100.0, 416.7}) {
        const fsk_signal signal{1e6, 1e6 / samples_per_bit, 0.38e6 / samples_per_bit, -50e3};
        const auto config =
            samples_per_bit < 20 ? config_for({600}, signal) : config_for({32}, signal, 0.85);
        const qa::bit_list& bits = config.codes[0].bits;
        const double start = 1000 + random() % 1000 / 1000.0;
        std::vector<qa::cdouble> x(2000 + bits.size() * samples_per_bit);
        qa::add_packet(x, signal, bits, start);
        const auto found = qa::receiver(config, options())(x);
        const auto [sample, score] = qa::reference_arrival(x, signal, bits, 1000, 10);
        ASSERT_EQ(found.size(), 1U) << samples_per_bit;
        EXPECT_NEAR(found[0].sample(), sample, 0.01) << samples_per_bit;
        EXPECT_NEAR(found[0].score, score, 1e-4) << samples_per_bit;
    }
}

TEST_P(code_search_on_each_backend, codes_of_every_window_size_are_found)
{
    const fsk_signal signal{2e6, 1e6, 380e3};
    for (std::size_t bits = 200; bits < 32768; bits *= 2) {
        const fsk_signal used = bits > 20000 ? fsk_signal{3.9e6, 1e6, 380e3} : signal;
        const auto config = config_for({bits, bits}, used);
        const double start = 13.0 * std::min<std::size_t>(bits, 7000);
        auto x = qa::noise(start + 4 * bits, bits);
        qa::add_packet(x, used, config.codes[1].bits, start);
        const auto found = qa::receiver(config, options())(x);
        ASSERT_EQ(found.size(), 1U) << bits;
        EXPECT_EQ(found[0].code, 1U);
        EXPECT_NEAR(found[0].sample(), start, 0.6);
    }
}

TEST_P(code_search_on_each_backend, packets_at_window_edges_and_stream_ends_are_found_once)
{
    const auto config = config_for({128});
    const search_plan plan = plan_search(config, *device::open(options(), "test"), "test");
    std::vector<double> starts{0};
    for (int shift = -6; shift <= 6; ++shift)
        starts.push_back(starts.size() * double(plan.geometry.hop) - plan.slack + 0.75 * shift);
    starts.push_back(starts.back() + 1024); // Back to back, and the stream ends with it.
    auto x = qa::noise(std::ceil(starts.back()) + 1024, 1, 0.05);
    for (const double start : starts)
        qa::add_packet(x, config.signal, config.codes[0].bits, start);
    const auto found = qa::receiver(config, options())(x);
    ASSERT_EQ(found.size(), starts.size());
    for (std::size_t i = 0; i < starts.size(); ++i)
        EXPECT_NEAR(found[i].sample(), starts[i], 0.15);
}

TEST_P(code_search_on_each_backend, colliding_codes_of_unequal_length_keep_order_and_polarity)
{
    for (const sample_format format : qa::all_formats) {
        const auto config = config_for({300, 700, 150}, {7.3e6, 1e6, 380e3, 1.7e6, format});
        auto x = qa::noise(12000, 1, 0.05);
        qa::add_packet(x, config.signal, config.codes[1].bits, 500.5, 0.3, -1);
        qa::add_packet(x, config.signal, config.codes[0].bits, 4500, 0.3);
        qa::add_packet(x, config.signal, config.codes[2].bits, 9000, 0.3, -1);
        const auto found = qa::receiver(config, options(2))(x);
        std::vector<std::array<long, 3>> got;
        for (const auto& one : found)
            got.push_back({long(one.code), std::lround(one.sample() / 10), one.polarity});
        EXPECT_EQ(got, (decltype(got){{1, 50, -1}, {0, 450, 1}, {2, 900, -1}}));
    }
}

TEST_P(code_search_on_each_backend, neither_cuts_nor_the_unfused_chain_change_a_peak)
{
    // Only the fused search subtracts strong packets, but none as short as these.
    auto config = config_for({127, 120, 90});
    config.false_alarm_rate = 2000;
    auto x = qa::noise(60000, 2);
    for (std::size_t i = 0; i < 9; ++i)
        qa::add_packet(x, config.signal, config.codes[i % 3].bits, 7100.3 * i, 0.3);
    const auto stored = qa::store(x, sample_format::cf32);
    const auto fused = make_fsk_search(config, options());
    const auto whole = fields_of(qa::peaks_of(*fused, stored.view()));
    EXPECT_GT(whole.size(), 20U);
    EXPECT_EQ(fields_of(qa::peaks_of(*fused, stored.view(), 1)), whole);
    EXPECT_EQ(fields_of(qa::peaks_of(*fused, stored.view(), 2)), whole);

    const auto du = qa::run_rows(*make_fsk_demodulator(config.signal, options()), stored.view());
    const auto correlator = make_code_correlator(config, options(2));
    EXPECT_EQ(fields_of(qa::peaks_of(*correlator, {{du[0].data(), du[1].data()}, x.size()}, 3)),
              whole);
}

TEST_P(code_search_on_each_backend, gain_changes_only_the_power)
{
    const auto config = config_for({256});
    const qa::receiver receive(config, options());
    const auto at_gain = [&](double gain) {
        auto x = qa::noise(5000, 1, gain / 2);
        qa::add_packet(x, config.signal, config.codes[0].bits, 777.7, gain);
        return receive(x);
    };
    const qa::found_packet usual = at_gain(1).at(0);
    for (const double gain : {1e-25, 1e-6, 3e4, 1e25}) {
        const auto found = at_gain(gain);
        ASSERT_EQ(found.size(), 1U);
        EXPECT_NEAR(found[0].sample(), usual.sample(), 1e-3);
        EXPECT_NEAR(found[0].snr, usual.snr, 1e-2);
        EXPECT_NEAR(found[0].power - usual.power, 20 * std::log10(gain), 1e-2);
    }
}

TEST_P(code_search_on_each_backend, a_sync_word_is_found_once_behind_a_long_preamble)
{
    const auto bits_of = [](std::uint64_t word, int count) {
        qa::bit_list bits;
        while (count-- > 0)
            bits.push_back(word >> count & 1);
        return bits;
    };
    const fsk_signal signal{250e3, 9.6e3, 20e3, 15e3};
    const qa::receiver receive({{{"sync", bits_of(0xaaaaaa2d, 32)}}, signal, 1e-4, 0.7}, options());
    auto x = qa::noise(30000, 1, 0.1);
    for (int i = 0; i < 8; ++i)
        qa::add_packet(x, signal, bits_of(0xaaaaaaaaaa2dd4e1, 64), 100 + 3501.7 * i);
    const auto found = receive(x);
    ASSERT_EQ(found.size(), 8U);
    for (int i = 0; i < 8; ++i)
        EXPECT_NEAR(found[i].sample(), 100 + 3501.7 * i + 16 * signal.samples_per_bit(), 1);
}

TEST_P(code_search_on_each_backend, silence_a_carrier_and_nan_make_no_detection_and_hide_none)
{
    const auto config = config_for({256, 300});
    const qa::receiver receive(config, options());
    EXPECT_TRUE(receive({}).empty());
    EXPECT_TRUE(receive(qa::noise(100, 1)).empty());
    EXPECT_TRUE(receive(std::vector<qa::cdouble>(9000)).empty());
    EXPECT_TRUE(receive(std::vector<qa::cdouble>(9000, NAN)).empty());
    EXPECT_TRUE(receive(qa::tone(20000, 0.0475)).empty());
    auto x = qa::noise(9000, 1);
    qa::add_packet(x, config.signal, config.codes[0].bits, 2000);
    x[1900] = x[2500] = NAN;
    EXPECT_EQ(receive(x).size(), 1U);
}

std::string refusal(const code_search_config& config)
{
    return qa::refusal([&] { make_fsk_search(config, {"cpu"}); });
}

TEST(code_search, refusals_name_the_code_and_the_limit)
{
    EXPECT_EQ(refusal(config_for({})),
              "fsk_receiver: the number of codes is 0, but must be from 1 to 65536");
    EXPECT_EQ(refusal(config_for({100, 32769})), "fsk_receiver: the length of code \"code1\" is "
                                                 "32769, but must be from 8 to 32768 bits");
    EXPECT_NE(refusal(config_for({32})).find("give a threshold"), std::string::npos);
    EXPECT_EQ(refusal(config_for({32}, qa::design_case, 1.5)),
              "fsk_receiver: threshold is 1.5, but must be above 0 and at most 1");
    auto config = config_for({100, 100});
    config.codes[1].bits[5] = 2;
    EXPECT_EQ(refusal(config), "fsk_receiver: a bit of code \"code1\" is 2, but must be 0 or 1");
    config.codes[1].name = "code0";
    EXPECT_NE(refusal(config).find("used only once"), std::string::npos);
    config.false_alarm_rate = 0;
    EXPECT_NE(refusal(config).find("false_alarm_rate is 0"), std::string::npos);
}

TEST_P(code_search_on_each_backend, codes_beyond_the_memory_are_refused_with_how_many_fit)
{
    // A terabyte of replicas.
    const named_code code = qa::random_codes({1398})[0];
    code_search_config config{{}, {3e6, 1e3, 1e3}, 1e-4, {}};
    for (int i = 0; i < 65536; ++i)
        config.codes.push_back({std::to_string(i), code.bits});
    const auto on = device::open(options(), "test");
    if (on->free_memory() > std::size_t{1000} << 30)
        GTEST_SKIP() << "they fit";
    const std::string message = qa::refusal([&] { plan_search(config, *on, "test"); });
    const std::string opening = "test: the number of codes is 65536, but must be at most ";
    ASSERT_EQ(message.find(opening), 0U) << message;
    const double fitting = std::stod(message.substr(opening.size()));
    // Each has 2^22 floats of replica, and the window's own buffers take about 3.5 gigabytes.
    EXPECT_LT(fitting * 16.8e6, on->free_memory());
    EXPECT_GT(fitting * 16.8e6, 0.98 * on->free_memory() - 3.6e9);
}

} // namespace
} // namespace gr::gpudsp
