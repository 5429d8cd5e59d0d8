// SPDX-License-Identifier: GPL-3.0-or-later
// A packet counts for its own code only, and packets that overlap count each.
#include "codes/qa_tags.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(similar_codes);

using sent_list = std::vector<std::pair<std::size_t, long>>;

constexpr fsk_signal fsk{8e6, 1e6, 380e3};
constexpr fsk_signal bpsk{8e6, 1e6, 0, 1.2e6, sample_format::cf32, keying::psk};
constexpr fsk_signal dpsk{7.3e6, 1e6, 0, -400e3, sample_format::cf32, keying::dpsk};

/// Code 0 has 512 bits. The others share its first half, have its second half as their first, are
/// its middle, contain it, and differ from it in 8 bits.
code_search_config family(const fsk_signal& signal)
{
    code_search_config config{
        qa::random_codes({512, 512, 512, 200, 900, 512}), signal, 1e-4, {}, refinement::plain};
    config.max_offset = 1e3;
    const auto bits = config.codes[0].bits.begin();
    std::copy_n(bits, 256, config.codes[1].bits.begin());
    std::copy_n(bits + 256, 256, config.codes[2].bits.begin());
    std::copy_n(bits + 150, 200, config.codes[3].bits.begin());
    std::copy_n(bits, 512, config.codes[4].bits.begin() + 100);
    std::copy_n(bits, 512, config.codes[5].bits.begin());
    for (std::size_t k = 0; k < 512; k += 64)
        config.codes[5].bits[k + 9] ^= 1;
    return config;
}

/// Starts are multiples of 10 samples.
sent_list found_in(const code_search_config& config, const engine_options& options,
                   const sent_list& sent, const std::vector<double>& amplitudes = {0.2})
{
    auto x = qa::noise(sent.back().second + 9000, 1, 0.05);
    for (std::size_t i = 0; i < sent.size(); ++i)
        qa::add_tag(x, config.signal, config.codes[sent[i].first].bits, sent[i].second,
                    amplitudes[i % amplitudes.size()], {i % 2 * 700.0});
    sent_list found;
    for (const qa::found_packet& one : qa::receiver(config, options)(x))
        found.emplace_back(one.code, 10 * std::lround(one.sample() / 10));
    return found;
}

TEST_P(similar_codes, only_the_code_that_was_sent_fires)
{
    sent_list sent;
    for (std::size_t i = 0; i < 12; ++i)
        sent.emplace_back(i % 6, 1000 + 9130 * i);
    for (const fsk_signal& signal : {fsk, bpsk, dpsk})
        for (const std::optional<double> threshold : {std::optional<double>{}, {0.45}}) {
            code_search_config config = family(signal);
            config.threshold = threshold;
            EXPECT_EQ(found_in(config, options(), sent), sent) << int(signal.modulation);
        }
}

TEST_P(similar_codes, only_the_code_that_was_sent_fires_on_a_grid_of_carriers)
{
    code_search_config config = family(fsk);
    config.max_offset = 400e3;
    const sent_list sent{{0, 1000}, {1, 10000}, {3, 20000}, {5, 30000}};
    EXPECT_EQ(found_in(config, options(), sent), sent);
}

TEST_P(similar_codes, noise_does_not_lift_a_weak_packet_s_ghosts_over_the_threshold)
{
    code_search_config config = family(fsk);
    config.codes.resize(3);
    sent_list sent;
    for (long i = 0; i < 60; ++i)
        sent.emplace_back(0, 1000 + 9000 * i);
    EXPECT_EQ(found_in(config, options(), sent, {0.04, 0.045, 0.05}), sent);
}

TEST_P(similar_codes, a_code_wins_over_its_inverse_and_a_copy)
{
    code_search_config config{qa::random_codes({256, 256, 256}), fsk, 1e-4, {}, refinement::plain};
    config.codes[2].bits = config.codes[1].bits;
    for (std::size_t k = 0; k < 256; ++k)
        config.codes[0].bits[k] = 1 - config.codes[1].bits[k];
    const sent_list sent{{0, 1000}, {1, 5000}};
    EXPECT_EQ(found_in(config, options(), sent), sent);
}

TEST_P(similar_codes, packets_that_overlap_are_each_found)
{
    for (const fsk_signal& signal : {fsk, bpsk})
        for (const std::size_t other : {1, 2})
            for (const long later : {170, 1000, 2500, 3800}) {
                code_search_config config = family(signal);
                config.codes.resize(3);
                const sent_list sent{{0, 1000}, {other, 1000 + later}};
                EXPECT_EQ(found_in(config, options(), sent, {0.2, 0.17}), sent)
                    << int(signal.modulation) << ' ' << other << ' ' << later;
            }
}

TEST_P(similar_codes, a_packet_is_found_beside_a_ghost_of_its_code_that_is_stronger)
{
    for (const fsk_signal& signal : {fsk, bpsk}) {
        code_search_config config = family(signal);
        config.codes = {config.codes[0], config.codes[5]};
        for (const long later : {500, 1500, 2500}) {
            const sent_list sent{{0, 1000}, {1, 1000 + later}};
            EXPECT_EQ(found_in(config, options(), sent, {0.2, 0.14}), sent)
                << int(signal.modulation) << ' ' << later;
        }
    }
}

/// 32 bits of 1010, a sync word, and an 80-bit serial number that is mostly zeros.
code_search_config serial_numbers(const fsk_signal& signal, const std::vector<int>& serials)
{
    code_search_config config{qa::random_codes(std::vector<std::size_t>(serials.size(), 128)),
                              signal,
                              1e-4,
                              {},
                              refinement::plain};
    for (std::size_t i = 0; i < serials.size(); ++i)
        for (std::size_t k = 0; k < 128; ++k)
            config.codes[i].bits[k] = 1 & (k < 48     ? 0xaaaaaaaa2dd4 >> (47 - k)
                                           : k >= 104 ? serials[i] >> (127 - k)
                                                      : 0);
    return config;
}

TEST_P(similar_codes, serial_numbers_that_collide_are_each_found)
{
    const code_search_config config = serial_numbers({80e3, 10e3, 5e3}, {0x10235, 0x102ca});
    sent_list sent;
    for (long i = 0; i < 50; ++i) {
        sent.emplace_back(0, 1000 + 3000 * i);
        sent.emplace_back(1, 1130 + 3010 * i);
    }
    auto x = qa::noise(152000, 1, 0.014);
    for (const auto& [code, start] : sent)
        qa::add_tag(x, config.signal, config.codes[code].bits, start, 0.2, {code * 300.0});
    sent_list found;
    for (const qa::found_packet& one : qa::receiver(config, options())(x))
        found.emplace_back(one.code, 10 * std::lround(one.sample() / 10));
    EXPECT_EQ(found, sent);
}

TEST_P(similar_codes, a_lone_serial_number_fires_no_other_at_any_strength_or_pulse_shape)
{
    for (const double bt : {0.0, 0.3}) {
        fsk_signal signal{80e3, 10e3, bt > 0 ? 2.5e3 : 5e3};
        signal.bt = bt;
        const auto config = serial_numbers(signal, {0x10235, 0x102ca, 0x10234, 0x7e0235, 0});
        sent_list sent;
        for (long i = 0; i < 30; ++i)
            sent.emplace_back(i % 5, 1000 + 3000 * i);
        EXPECT_EQ(found_in(config, options(), sent, {0.3, 1, 30}), sent) << bt;
    }
}

TEST_P(similar_codes, tags_on_two_carriers_are_no_ghosts_of_each_other)
{
    code_search_config config = family(fsk);
    config.signal.offset = -1.5e6;
    config.other_offsets = {2e6};
    auto x = qa::noise(9000, 1, 0.05);
    qa::add_tag(x, config.signal, config.codes[0].bits, 1000, 0.3);
    qa::add_tag(x, config.signal, config.codes[1].bits, 1000, 0.1, {3.5e6});
    EXPECT_EQ(qa::receiver(config, options())(x).size(), 2U);
}

} // namespace
} // namespace gr::gpudsp
