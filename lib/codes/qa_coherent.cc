// SPDX-License-Identifier: GPL-3.0-or-later
// Coherent refinement against the Cramér-Rao bound, among echoes, and with imperfect tags.
#include "codes/qa_tags.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(coherent_on_each_backend);
GPUDSP_ON_EACH_BACKEND(coherent_statistics);

code_search_config coherent(std::size_t bits, const fsk_signal& signal = qa::design_case)
{
    return {qa::random_codes({bits}), signal, 1e-4, {}, refinement::coherent};
}

double bound(std::size_t bits, double snr)
{
    return 8e6 / (2 * pi * 380e3 * std::sqrt(2 * 8 * bits * std::pow(10, snr / 10)));
}

TEST_P(coherent_statistics, reaches_the_bound_at_minus_15_db_with_an_unknown_offset)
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

TEST_P(coherent_statistics, sigma_snr_and_power_are_true_and_nothing_is_biased)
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

/// The errors of a train's packets, from the least, and the share that lies within 2 sigma.
struct misses {
    misses(const qa::tag_train& train, const std::vector<qa::found_packet>& found)
    {
        for (const qa::found_packet& one : found) {
            nanoseconds.push_back(std::abs(train.error_of(one)) * 125);
            sigmas.push_back(one.time_sigma * 1e9);
            covered += nanoseconds.back() <= 2 * sigmas.back() ? 1.0 / found.size() : 0;
        }
        std::sort(nanoseconds.begin(), nanoseconds.end());
        std::sort(sigmas.begin(), sigmas.end());
    }

    double percentile(int percent) const { return nanoseconds[nanoseconds.size() * percent / 100]; }

    std::vector<double> nanoseconds, sigmas;
    double covered = 0;
};

/// Adds an echo of 0.1 to 3 us and -10 to 3 dB to each packet.
void add_echoes(qa::tag_train& train, unsigned seed, const qa::tag& own = {})
{
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> unit;
    for (std::size_t i = 0; i < train.count; ++i) {
        const double delay = 0.8 * std::pow(30, unit(random));
        const double gain = std::pow(10, (13 * unit(random) - 10) / 20);
        qa::tag echo = own;
        echo.phase = 2 * pi * unit(random);
        qa::add_tag(train.x, train.config.signal, train.config.codes[0].bits,
                    300 + i * train.period + delay, train.amplitude * gain, echo);
    }
}

// 1024 bits at 9 dB have the energy of 8192 at 0 dB.
TEST_P(coherent_statistics, the_first_path_is_timed_beside_echoes_with_a_true_sigma)
{
    const qa::tag poor{4e3, 1, -800e-6, 0.04};
    for (const auto& [echoes, own] : {std::pair(1U, qa::tag{}), {1U, poor}, {2U, qa::tag{}}}) {
        SCOPED_TRACE(testing::Message() << echoes << " echoes, " << own.offset << " Hz");
        qa::tag_train train(coherent(1024), 40, 9);
        train.send([own = own](std::size_t) { return own; });
        for (unsigned seed = 0; seed < echoes; ++seed)
            add_echoes(train, seed, own);
        const auto found = qa::receiver(train.config, options())(train.x);
        ASSERT_EQ(found.size(), 40U);
        const misses missed(train, found);
        EXPECT_LT(missed.percentile(50), 15);
        EXPECT_LT(missed.percentile(90), 60);
        EXPECT_GE(missed.covered, 0.85);
        EXPECT_LT(missed.sigmas[20], 30);
    }
}

TEST_P(coherent_on_each_backend, a_weak_first_path_is_timed_before_two_echoes_of_a_wandering_tag)
{
    const code_search_config config = coherent(1024);
    auto x = qa::noise(10000, 1, 0.01);
    std::vector<qa::cdouble> sent(x.size());
    qa::add_tag(sent, config.signal, config.codes[0].bits, 500.3, 0.1, {2e3, 1, 0, 0.02, 1.5});
    for (std::size_t n = 21; n < x.size(); ++n)
        x[n] += 0.5 * sent[n] + qa::cdouble(0, 1) * sent[n - 6] - 0.7 * sent[n - 21];
    const auto found = qa::receiver(config, options())(x);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_NEAR(found[0].sample(), 500.3, 3 * found[0].time_sigma * 8e6);
    EXPECT_LT(found[0].time_sigma, 30e-9);
}

/// Through a windowed sinc of 101 taps, whose edges lie so many cycles a sample from 0.
std::vector<qa::cdouble> low_passed(const std::vector<qa::cdouble>& x, double edge)
{
    std::vector<qa::cdouble> taps;
    for (int t = -50; t <= 50; ++t)
        taps.emplace_back((t == 0 ? 2 * edge : std::sin(2 * pi * edge * t) / (pi * t)) *
                          (0.54 + 0.46 * std::cos(pi * t / 50)));
    return qa::filtered(x, taps, 50, x.size());
}

/// Expects one packet at `start`, within 4 sigma, and a sigma of under so many seconds.
void expect_timed(const std::vector<qa::found_packet>& found, double start, double largest_sigma,
                  double sample_rate = 8e6)
{
    ASSERT_EQ(found.size(), 1U);
    EXPECT_NEAR(found[0].sample(), start, 4 * found[0].time_sigma * sample_rate);
    EXPECT_LT(found[0].time_sigma, largest_sigma);
}

/// A packet at 500.3 and its echo, in noise of 0.01.
std::vector<qa::cdouble> echoed(const code_search_config& config, double amplitude,
                                std::size_t delay, qa::cdouble gain, const qa::tag& own = {})
{
    auto x = qa::noise(8 * config.codes[0].bits.size() + 1200, 1, 0.01);
    std::vector<qa::cdouble> sent(x.size());
    qa::add_tag(sent, config.signal, config.codes[0].bits, 500.3, amplitude, own);
    for (std::size_t n = delay; n < x.size(); ++n)
        x[n] += sent[n] + gain * sent[n - delay];
    return x;
}

TEST_P(coherent_on_each_backend, a_channel_filter_is_not_taken_for_paths)
{
    const code_search_config config = coherent(1024);
    const qa::receiver receive(config, options());
    for (const auto& [width, offset, echo] :
         {std::tuple(1.2e6, 0.0, 0.0), {1.5e6, 50e3, 0.0}, {1.5e6, 0.0, 1.2}}) {
        SCOPED_TRACE(testing::Message() << width << " Hz wide, echo " << echo);
        const auto x = echoed(config, 0.1, 11, {0, echo}, {offset});
        expect_timed(receive(low_passed(x, width / 16e6)), 500.3, echo > 0 ? 10e-9 : 2e-9);
    }
}

TEST_P(coherent_on_each_backend, an_echo_in_phase_is_resolved_or_doubted)
{
    const code_search_config config = coherent(1024);
    const qa::receiver receive(config, options());
    for (const auto& [amplitude, delay, gain] :
         {std::tuple(0.04, 2, 1.0), {0.04, 4, 1.0}, {0.1, 3, 0.5}, {0.01, 4, 1.0}}) {
        SCOPED_TRACE(testing::Message() << amplitude << ", " << delay << " samples, " << gain);
        expect_timed(receive(echoed(config, amplitude, delay, gain)), 500.3, 200e-9);
    }
}

TEST_P(coherent_on_each_backend, a_gentle_filter_that_the_noise_has_passed_leaves_no_doubt)
{
    const code_search_config config = coherent(1024);
    const auto x = echoed(config, 0.04, 0, 0);
    const auto gentle = qa::filtered(x, {0.15, 0.7, 0.15}, 1, x.size());
    expect_timed(qa::receiver(config, options())(gentle), 500.3, 2e-9);
}

/// Through Butterworth's filter of order 4, by the bilinear transform. `cutoff` is in Hz.
std::vector<qa::cdouble> butterworth(std::vector<qa::cdouble> x, double cutoff)
{
    const double edge = std::tan(pi * cutoff / 8e6);
    for (int i = 0; i < 4; ++i) {
        const qa::cdouble pole = std::polar(edge, pi * (2 * i + 5) / 8);
        qa::cdouble in, out;
        for (qa::cdouble& value : x) {
            out = (edge * (value + in) + (1.0 + pole) * out) / (1.0 - pole);
            in = std::exchange(value, out);
        }
    }
    return x;
}

/// In samples, at half of the bit rate.
double butterworth_delay(double cutoff)
{
    return -std::arg(butterworth(qa::tone(100, 0.0625, 1), cutoff)[96]) / (2 * pi * 0.0625);
}

TEST_P(coherent_on_each_backend, an_analogue_filter_is_not_taken_for_an_earlier_path_of_gfsk)
{
    qa::tag_train train(coherent(1024, {8e6, 1e6, 380e3, 0, sample_format::cf32, keying::fsk, 0.5}),
                        12, 10);
    train.send([](std::size_t) { return qa::tag{}; });
    const auto found = qa::receiver(train.config, options())(butterworth(train.x, 1e6));
    ASSERT_EQ(found.size(), 12U);
    for (const qa::found_packet& one : found)
        EXPECT_NEAR(train.error_of(one), butterworth_delay(1e6), 0.15);
}

TEST_P(coherent_on_each_backend, shaping_that_is_not_given_costs_doubt_but_no_accuracy)
{
    code_search_config config =
        coherent(1024, {8e6, 1e6, 250e3, 0, sample_format::cf32, keying::fsk, 0.5});
    const auto x = low_passed(echoed(config, 0.045, 0, 0), 0.75 / 8);
    expect_timed(qa::receiver(config, options())(x), 500.3, 5e-9);
    config.signal.bt = 0;
    const auto found = qa::receiver(config, options())(x);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_NEAR(found[0].sample(), 500.3, 0.06);
    EXPECT_LT(found[0].time_sigma, 250e-9);
}

TEST_P(coherent_on_each_backend, an_analogue_filter_delays_strong_and_weak_packets_alike)
{
    const code_search_config config = coherent(1024);
    const qa::receiver receive(config, options());
    for (const double amplitude : {0.03, 0.4}) {
        const auto found = receive(butterworth(echoed(config, amplitude, 0, 0), 1.5e6));
        ASSERT_EQ(found.size(), 1U);
        EXPECT_NEAR(found[0].sample(), 500.3 + butterworth_delay(1.5e6), 0.05) << amplitude;
    }
}

TEST_P(coherent_on_each_backend, strong_packets_keep_the_edges_of_a_channel_filter)
{
    qa::tag_train train(coherent(1024), 8, 29);
    train.send([](std::size_t) { return qa::tag{}; });
    std::vector<qa::cdouble> channel(14);
    channel[0] = 1, channel[5] = {0, 0.8}, channel[13] = -0.9;
    const auto x = low_passed(qa::filtered(train.x, channel, 0, train.x.size()), 0.075);
    const auto found = qa::receiver(train.config, options())(x);
    ASSERT_EQ(found.size(), 8U);
    EXPECT_GT(train.scores(found).mean_snr, 26);
    EXPECT_LT(misses(train, found).nanoseconds.back(), 15);
}

TEST_P(coherent_on_each_backend, two_equal_paths_are_no_flaw_of_the_replica)
{
    const code_search_config config = coherent(1024, {8e6, 1e6, 1e6});
    expect_timed(qa::receiver(config, options())(echoed(config, 0.04, 7, 1)), 500.3, 20e-9);
}

TEST_P(coherent_on_each_backend, the_plain_time_of_a_misshapen_packet_is_doubted_beside_an_echo)
{
    code_search_config config =
        coherent(1024, {8e6, 1e6, 1e6, 0, sample_format::cf32, keying::fsk, 0.5});
    const auto x = echoed(config, 0.04, 13, {0, 1.2});
    config.signal.bt = 0;
    expect_timed(qa::receiver(config, options())(x), 500.3, 1e-6);
}

TEST_P(coherent_on_each_backend, a_filter_whose_edges_lie_on_spectral_lines_is_not_taken_for_paths)
{
    qa::tag_train train(coherent(64, {1e6, 1e5, 5e4}), 10, 30);
    train.config.threshold = 0.8;
    train.send([](std::size_t) { return qa::tag{}; });
    const auto found = qa::receiver(train.config, options())(low_passed(train.x, 0.08));
    ASSERT_EQ(found.size(), 10U);
    EXPECT_LT(train.scores(found).rms_error, 0.03);
}

TEST_P(coherent_on_each_backend, decimation_to_two_samples_a_bit_leaves_one_path)
{
    const auto x = low_passed(echoed(coherent(1024), 1, 0, 0), 0.125);
    const qa::receiver receive(coherent(1024, {2e6, 1e6, 380e3}), options());
    for (const std::size_t first : {1, 3}) {
        std::vector<qa::cdouble> kept;
        for (std::size_t n = first; n < x.size(); n += 4)
            kept.push_back(x[n]);
        expect_timed(receive(kept), (500.3 - first) / 4, 5e-9, 2e6);
    }
}

TEST_P(coherent_on_each_backend, a_first_path_long_before_the_strongest_is_timed_or_doubted)
{
    const code_search_config config = coherent(8192);
    const qa::receiver receive(config, options());
    expect_timed(receive(echoed(config, 0.1, 56, {0, 1.3})), 500.3, 10e-9);
    expect_timed(receive(echoed(config, 0.1, 75, {0, 1.3})), 500.3, 2e-6);
}

TEST_P(coherent_on_each_backend, time_sigma_covers_an_echo_that_clipping_or_shaping_hides)
{
    const code_search_config clipped = coherent(1024, {8e6, 1e6, 380e3, 0, sample_format::ci8});
    expect_timed(qa::receiver(clipped, options())(echoed(clipped, 2, 4, 0.9)), 500.3, 250e-9);
    const code_search_config shaped =
        coherent(1024, {8e6, 1e6, 250e3, 0, sample_format::cf32, keying::fsk, 0.5});
    expect_timed(qa::receiver(shaped, options())(echoed(shaped, 0.2, 4, 1.3)), 500.3, 250e-9);
}

TEST_P(coherent_on_each_backend, a_wrong_bit_rate_is_measured_and_the_middle_is_timed_at_the_bound)
{
    for (const double error : {-244e-6, 20e-6, 500e-6}) {
        SCOPED_TRACE(error);
        qa::tag_train train(coherent(8192), 4, -8);
        train.send([&](std::size_t) { return qa::tag{-9e3, 1, error}; });
        const auto found = qa::receiver(train.config, options())(train.x);
        ASSERT_EQ(found.size(), 4U);
        const double sigma = bound(8192, -8);
        for (const qa::found_packet& one : found) {
            EXPECT_NEAR(one.bit_rate_error, error * 1e6, 4 * std::sqrt(12) * sigma / 65536 * 1e6);
            EXPECT_NEAR(train.error_of(one), 0, 4 * 2 * sigma);
            EXPECT_NEAR(one.time_sigma * 8e6 / sigma, 2, 0.4);
            EXPECT_NEAR(train.error_of(one) + one.middle_shift * 8e6,
                        65536 / 2.0 * (1 / (1 + error) - 1), 4 * sigma);
            EXPECT_NEAR(one.middle_sigma * 8e6 / sigma, 1, 0.2);
        }
    }
}

TEST_P(coherent_statistics, no_fault_of_a_tag_makes_the_time_worse_than_the_plain_one)
{
    struct fault {
        const char* name;
        qa::tag own;
        double deviation, bt; ///< The search is told only the first.
    };
    for (const fault& each : {fault{"far carrier", {60e3}, 380e3, 0},
                              {"deviation", {0, 1, 0, -0.1}, 380e3, 0},
                              {"slow wander", {0, 1, 0, 0, 3}, 380e3, 0},
                              {"fast wander", {0, 1, 0, 0, 60}, 380e3, 0},
                              {"shaping", {}, 380e3, 0.5},
                              {"shaping of a wide deviation", {}, 1e6, 0.3}}) {
        SCOPED_TRACE(each.name);
        code_search_config config =
            coherent(512, {8e6, 1e6, each.deviation, 0, sample_format::cf32, keying::fsk, each.bt});
        qa::tag_train train(config, 50, 3);
        train.send([&](std::size_t) { return each.own; });
        config.signal.bt = 0;
        const auto refined = qa::receiver(config, options())(train.x);
        config.refine = refinement::plain;
        const auto plain = qa::receiver(config, options())(train.x);
        ASSERT_GE(plain.size(), 40U);
        ASSERT_EQ(refined.size(), plain.size());
        // Where the two are as good, their RMS errors differ by chance.
        EXPECT_LE(train.scores(refined).rms_error, 1.15 * train.scores(plain).rms_error);
        EXPECT_GE(misses(train, refined).covered, 0.8);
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
