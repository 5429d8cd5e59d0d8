// SPDX-License-Identifier: GPL-3.0-or-later
// A receiver's DC offset changes no result, and what a signal has at 0 Hz stays.
#include <gnuradio/gpudsp/engine/search_cuts.h>
#include <gnuradio/gpudsp/engine/templates.h>

#include "codes/qa_tags.h"
#include "dsp/dc_estimator.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(dc_offset);

using stream = std::vector<qa::cdouble>;

constexpr qa::cdouble spike{0.08, -0.06};

/// Its 0 is at 0 Hz, and always in the same phase, so a packet has half its amplitude as its mean.
constexpr fsk_signal keyed{250e3, 25e3, 25e3, 25e3};

stream plus(stream x, qa::cdouble offset)
{
    for (qa::cdouble& value : x)
        value += offset;
    return x;
}

/// One for each block, from steps of `step` samples.
stream offsets_of(const stream& x, const fsk_signal& signal, const engine_options& options,
                  std::int64_t step = 50000)
{
    const auto on = device::open(options, "test");
    const buffer<char> stored = on->upload(qa::store(x, signal.format).bytes);
    const interval all{0, static_cast<std::int64_t>(x.size())};
    dc_estimator estimator(*on, plan_dc(signal), all.end);
    for (std::int64_t done = 0; done < all.end; done += step)
        estimator.advance({stored.data(), signal.format, all}, done + step);
    std::vector<cfloat> offsets(ceil_div(all.end, estimator.plan().block()));
    on->copy(offsets.data(), estimator.view().values, offsets.size() * sizeof(cfloat),
             stream_id::compute);
    on->synchronize();
    return {offsets.begin(), offsets.end()};
}

double farthest(const stream& values, qa::cdouble from)
{
    double distance = 0;
    for (const qa::cdouble value : values)
        distance = std::max(distance, std::abs(value - from));
    return distance;
}

TEST_P(dc_offset, is_measured_as_finely_as_the_noise_allows_in_any_format_and_steps)
{
    for (const sample_format format : qa::all_formats) {
        const fsk_signal signal{1e6, 1e6 / 7.3, 50e3, 200e3, format};
        const stream x = plus(qa::noise(60000, 1, 0.05), spike);
        const stream offsets = offsets_of(x, signal, options(2));
        // Four standard errors of the mean of 16 blocks of 64 cells of 7 samples.
        EXPECT_LT(farthest(offsets, is_complex(format) ? spike : spike.real()),
                  4 * 0.05 / std::sqrt(16 * 64 * 7));
        EXPECT_EQ(offsets_of(x, signal, options(), 777), offsets);
    }
}

TEST_P(dc_offset, is_measured_at_any_gain_and_beside_nan_and_a_filled_gap)
{
    for (const double gain : {1e-28, 1.0, 1e28}) {
        stream x = plus(qa::noise(60000, 2, 0.01 * gain), spike * gain);
        std::fill_n(&x[2000], 3000, 0.0);
        std::fill_n(&x[30000], 3000, qa::cdouble(-gain, -gain));
        std::fill_n(&x[40000], 3000, NAN);
        for (std::size_t n = 0; n < x.size(); n += 500)
            x[n] = INFINITY;
        EXPECT_LT(farthest(offsets_of(x, keyed, options()), spike * gain), 4e-4 * gain) << gain;
    }
}

TEST_P(dc_offset, follows_a_step_within_its_memory)
{
    stream x = qa::noise(500000, 3, 0.01);
    for (std::size_t n = 0; n < x.size(); ++n)
        x[n] += n < 300000 ? spike : 2.0 * spike;
    const stream offsets = offsets_of(x, keyed, options());
    EXPECT_LT(farthest({&offsets[0], &offsets[292]}, spike), 4e-4);
    EXPECT_LT(farthest({offsets.begin() + 350, offsets.end()}, 2.0 * spike), 4e-4);
}

TEST_P(dc_offset, is_zero_for_noise_a_slow_carrier_and_a_tone_that_is_keyed_at_0_hz)
{
    const stream noise = qa::noise(200000, 4, 0.01);
    EXPECT_EQ(farthest(offsets_of(noise, keyed, options()), 0), 0);

    stream x = qa::tone(noise.size(), 1e-4, 0.1);
    std::transform(x.begin(), x.end(), noise.begin(), x.begin(), std::plus());
    EXPECT_EQ(farthest(offsets_of(x, keyed, options()), 0), 0);

    for (const double amplitude : {0.002, 0.003, 0.004, 0.005, 0.02, 1.0}) {
        x = noise;
        qa::add_packet(x, keyed, qa::random_codes({20000})[0].bits, 0, amplitude);
        EXPECT_EQ(farthest(offsets_of(x, keyed, options()), 0), 0) << amplitude;
    }
    const fsk_signal slow{250e3, 10e3, 10e3, 10e3};
    for (const double amplitude : {0.003, 0.004, 0.006, 0.008}) {
        x = noise;
        qa::add_packet(x, slow, qa::random_codes({4096})[0].bits, 2000, amplitude);
        EXPECT_EQ(farthest(offsets_of(x, slow, options()), 0), 0) << amplitude;
    }
    x = noise;
    qa::add_packet(x, keyed, qa::bit_list(500, 0), 50000);
    EXPECT_EQ(farthest(offsets_of(x, keyed, options()), 0), 0);
}

TEST_P(dc_offset, leaves_the_demodulator_with_the_float64_values_of_the_clean_stream)
{
    stream x = qa::noise(40000, 5, 0.01);
    qa::add_packet(x, keyed, qa::random_codes({600})[0].bits, 5000, 0.05);
    const auto stored = qa::store(plus(x, spike), keyed.format);
    const auto job = make_fsk_demodulator(keyed, options());
    const auto got = qa::run_rows(*job, stored.view());
    const std::vector<double> u = qa::demodulated(x, keyed)[1];
    ASSERT_EQ(got[1].size(), u.size());
    for (std::size_t n = 0; n < u.size(); ++n)
        ASSERT_NEAR(got[1][n], u[n], 5e-4) << n;
    EXPECT_EQ(qa::run_rows(*job, stored.view(), 1), got);
}

TEST_P(dc_offset, changes_no_packet_of_any_modulation_criterion_or_refinement)
{
    const fsk_signal psk{250e3, 25e3, 0, 0, sample_format::cf32, keying::psk};
    const fsk_signal dpsk{250e3, 9.6e3, 0, 3e3, sample_format::ci16, keying::dpsk};
    for (const fsk_signal& signal : {keyed, fsk_signal{250e3, 10e3, 17e3, 17e3}, psk, dpsk})
        for (const std::size_t bits : {32, 1024}) {
            SCOPED_TRACE(testing::Message()
                         << signal.bit_rate << ' ' << signal.offset << ' ' << bits);
            code_search_config config{
                qa::random_codes({bits}), signal, 1e-4, {}, refinement::plain};
            config.max_offset = 10;
            if (bits == 32)
                config.threshold = 0.85;
            stream x = qa::noise(80000, 6, 0.007);
            for (const double start : {3000.3, 50000.0})
                qa::add_tag(x, signal, config.codes[0].bits, start, 0.05);
            for (const refinement refine : {refinement::plain, refinement::coherent}) {
                config.refine = refine;
                const qa::receiver receive(config, options());
                const auto clean = receive(x), spiked = receive(plus(x, spike));
                ASSERT_EQ(clean.size(), 2U);
                ASSERT_EQ(spiked.size(), 2U);
                // The fit reads the noise where the replica is strong, so for a keyed tone largely
                // in the one bin that holds the estimate's own error.
                const bool reads_one_bin =
                    refine == refinement::coherent && signal.offset == keyed.offset;
                for (const std::size_t i : {0, 1}) {
                    EXPECT_NEAR(spiked[i].sample(), clean[i].sample(), 0.05);
                    EXPECT_NEAR(spiked[i].snr, clean[i].snr, reads_one_bin ? 2 : 0.3);
                    EXPECT_NEAR(spiked[i].power, clean[i].power, 0.1);
                    EXPECT_NEAR(spiked[i].power, -26, 1);
                }
            }
        }
}

TEST_P(dc_offset, keeps_the_false_alarm_rate_and_gives_the_same_peaks_in_cuts_and_pieces)
{
    const code_search_config config{qa::random_codes({224, 200}), keyed, 10, {}, refinement::plain};
    const search_cuts cuts = cuts_of_fsk_search(config);
    const std::int64_t begin = cuts.step, seam = begin + cuts.before;
    const auto x = qa::store(plus(qa::noise(seam + 400000, 7, 0.01), spike), keyed.format);
    const auto job = make_fsk_search(config, options());
    const auto after_seam = [&](std::int64_t first, unsigned cut_seed) {
        std::vector<std::pair<std::int64_t, double>> peaks;
        for (const code_peak& peak : qa::peaks_of(*job, x.view().after(first, 8), cut_seed))
            if (first + peak.lag >= seam)
                peaks.emplace_back(first + peak.lag, peak.rd);
        return peaks;
    };
    const auto whole = after_seam(0, 0), piece = after_seam(begin, 0);
    EXPECT_NEAR(std::log(whole.size() / (2 * 10 * 1.6)), 0, std::log(2));
    EXPECT_EQ(after_seam(0, 1), whole);
    ASSERT_EQ(piece.size(), whole.size());
    for (std::size_t i = 0; i < whole.size(); ++i) {
        EXPECT_EQ(piece[i].first, whole[i].first);
        EXPECT_NEAR(piece[i].second / whole[i].second, 1, 1e-4);
    }
}

TEST_P(dc_offset, changes_no_score_of_a_template_with_a_mean_or_without)
{
    for (const double mean : {0.0, 3.0}) {
        const stream values = plus(qa::noise(3000, 8, 0.7), mean);
        template_config config;
        config.templates = {{"mark", {values.begin(), values.end()}}};
        config.scan.sample_rate = 1;
        stream x = qa::noise(50000, 9, 0.01);
        constexpr std::size_t lag = 7000;
        qa::cdouble xt = 0;
        double xx = 0, tt = 0;
        for (std::size_t i = 0; i < values.size(); ++i) {
            x[lag + i] += 0.005 * values[i];
            xt += x[lag + i] * std::conj(values[i]);
            xx += std::norm(x[lag + i]);
            tt += std::norm(values[i]);
        }
        const double wanted = std::abs(xt) / std::sqrt(xx * tt);
        const auto job = make_template_scorer(config, options());
        EXPECT_NEAR(qa::run_rows(*job, qa::store(x, sample_format::cf32).view())[0][lag], wanted,
                    5e-6);
        const auto spiked = qa::store(plus(x, spike), sample_format::cf32);
        const auto scores = qa::run_rows(*job, spiked.view());
        EXPECT_NEAR(scores[0][lag], wanted, 0.01) << mean;
        EXPECT_LT(scores[0][30000], 0.1) << mean;
        EXPECT_EQ(qa::run_rows(*job, spiked.view(), 1), scores);
    }
}

/// The stream, with `lead` bits of 0 before each of `count` packets, and the packets' starts.
std::pair<stream, std::vector<double>> idling(const fsk_signal& signal, const qa::bit_list& code,
                                              std::size_t lead, int count, double sigma)
{
    qa::bit_list bits;
    std::vector<double> starts;
    for (int i = 0; i < count; ++i) {
        bits.resize(bits.size() + lead);
        starts.push_back(static_cast<double>(bits.size()) * signal.samples_per_bit());
        bits.insert(bits.end(), code.begin(), code.end());
    }
    bits.resize(bits.size() + 2);
    stream x = qa::noise(bits.size() * std::lround(signal.samples_per_bit()), 11, 1);
    for (qa::cdouble& value : x)
        value *= sigma;
    qa::add_tag(x, signal, bits, 0, 0.05);
    return {x, starts};
}

TEST_P(dc_offset, is_not_the_tone_or_carrier_on_which_a_transmitter_idles)
{
    const fsk_signal dpsk{80e3, 10e3, 0, 0, sample_format::cf32, keying::dpsk};
    for (const fsk_signal& signal :
         {keyed, fsk_signal{80e3, 10e3, 5e3, 5e3}, fsk_signal{80e3, 10e3, 2.5e3, 2.5e3},
          fsk_signal{250e3, 10e3, 17e3, 17e3}, dpsk})
        for (const auto& [lead, sigma] : {std::pair{200, 0.01}, {2500, 0.02}, {2530, 0.0}}) {
            SCOPED_TRACE(testing::Message() << signal.deviation << ' ' << lead);
            const code_search_config config{
                qa::random_codes({128}), signal, 1e-4, {}, refinement::plain};
            const auto [x, starts] = idling(signal, config.codes[0].bits, lead, 3, sigma);
            const stream offsets = offsets_of(x, signal, options());
            EXPECT_EQ(offsets_of(x, signal, options(), 777), offsets);
            const double length = 128 * signal.samples_per_bit();
            for (const double start : starts)
                for (double at = start; at < start + length; at += 64)
                    ASSERT_EQ(offsets[std::lround(at) >> plan_dc(signal).shift], 0.0) << at;
            const auto found = qa::receiver(config, options())(x);
            ASSERT_EQ(found.size(), starts.size());
            for (std::size_t i = 0; i < found.size(); ++i) {
                EXPECT_NEAR(found[i].sample(), starts[i], 1.5);
                EXPECT_NEAR(found[i].power, -26, 1);
            }
        }
}

TEST_P(dc_offset, is_found_under_a_transmitter_that_idles_at_0_hz_or_never_pauses)
{
    const fsk_signal dpsk{80e3, 10e3, 0, 0, sample_format::cf32, keying::dpsk};
    for (const fsk_signal& signal :
         {keyed, fsk_signal{80e3, 10e3, 5e3, 5e3}, fsk_signal{250e3, 10e3, 17e3, 17e3}, dpsk})
        for (const std::size_t lead : {0, 600, 2500})
            for (const qa::cdouble offset : {spike, qa::cdouble(0.3, 0.4)}) {
                SCOPED_TRACE(testing::Message()
                             << signal.deviation << ' ' << lead << ' ' << offset);
                const code_search_config config{
                    qa::random_codes({256}), signal, 1e-4, {}, refinement::plain};
                const auto [x, starts] = idling(signal, config.codes[0].bits, lead, 4, 0.015);
                const stream spiked = plus(x, offset);
                EXPECT_EQ(offsets_of(spiked, signal, options(), 777),
                          offsets_of(spiked, signal, options()));
                const qa::receiver receive(config, options());
                const auto clean = receive(x), found = receive(spiked);
                ASSERT_EQ(clean.size(), starts.size());
                ASSERT_EQ(found.size(), starts.size());
                for (std::size_t i = 0; i < found.size(); ++i) {
                    EXPECT_NEAR(found[i].sample(), starts[i], 1.5);
                    EXPECT_NEAR(found[i].power, -26, 1);
                    EXPECT_NEAR(found[i].snr, clean[i].snr, 2);
                }
            }
}

TEST_P(dc_offset, stays_subtracted_under_a_keyed_tone_however_its_bits_lie_in_the_cells)
{
    const fsk_signal signal{80e3, 10e3, 5e3, 5e3};
    const auto codes = qa::random_codes({32, 128, 512});
    for (int start = 20000; start < 21000; start += 41) {
        stream x = qa::noise(30000, 14, 0.001);
        qa::add_packet(x, signal, codes[start % 3].bits, start, 0.02);
        EXPECT_LT(farthest(offsets_of(plus(x, spike), signal, options()), spike), 1e-3) << start;
    }
}

TEST_P(dc_offset, is_not_moved_by_an_echo_that_makes_the_two_tones_unequal)
{
    const qa::bit_list code = qa::random_codes({256})[0].bits;
    for (const double echo : {0.15, 0.33, -0.33}) {
        // Its delay is half a cycle of the upper tone.
        const auto with_echo = [&](stream x) {
            for (std::size_t n = x.size(); n-- > 2;)
                x[n] += echo * x[n - 2];
            return x;
        };
        const fsk_signal signal{80e3, 10e3, 10e3, 10e3};
        for (const std::size_t lead : {0, 1500}) {
            const auto [x, starts] = idling(signal, code, lead, 6, 0.004);
            const stream offsets = offsets_of(with_echo(x), signal, options());
            for (const double start : starts)
                EXPECT_EQ(offsets[std::lround(start + 1024) >> 10], 0.0) << echo << ' ' << lead;
        }
        stream x = qa::noise(40000, 15, 0.004);
        qa::add_packet(x, signal, code, 30000, 0.02);
        EXPECT_LT(farthest(offsets_of(plus(with_echo(x), spike), signal, options()), spike), 1e-3)
            << echo;
    }
}

TEST_P(dc_offset, of_an_idling_transmitter_gives_the_same_values_in_cuts_and_pieces)
{
    const code_search_config config{qa::random_codes({128}), keyed, 1e-4, {}, refinement::plain};
    const auto x =
        qa::store(idling(keyed, config.codes[0].bits, 3011, 18, 0.01).first, keyed.format);
    const auto demodulator = make_fsk_demodulator(keyed, options());
    EXPECT_EQ(qa::run_rows(*demodulator, x.view(), 1), qa::run_rows(*demodulator, x.view()));

    const auto job = make_fsk_search(config, options());
    const auto whole = qa::peaks_of(*job, x.view()), cut = qa::peaks_of(*job, x.view(), 1);
    ASSERT_EQ(whole.size(), 18U);
    ASSERT_EQ(cut.size(), 18U);
    for (std::size_t i = 0; i < whole.size(); ++i)
        EXPECT_EQ(cut[i].rd, whole[i].rd);

    const search_cuts cuts = cuts_of_fsk_search(config);
    const code_peak& wanted = whole[16];
    const std::int64_t begin = (wanted.lag - cuts.before) / cuts.step * cuts.step;
    samples piece = x.view().after(begin, 8);
    piece.count = std::min<std::size_t>(piece.count, wanted.lag + cuts.after - begin);
    const auto peaks = qa::peaks_of(*job, piece);
    const auto same = std::find_if(peaks.begin(), peaks.end(), [&](const code_peak& peak) {
        return begin + peak.lag == wanted.lag;
    });
    ASSERT_NE(same, peaks.end());
    EXPECT_NEAR(same->rd / wanted.rd, 1, 1e-4);
}

TEST_P(dc_offset, stays_subtracted_under_a_keyed_tone_of_any_phase)
{
    for (int eighth = 0; eighth < 8; ++eighth) {
        const qa::cdouble offset = std::polar(0.1, eighth * pi / 4);
        stream x = qa::noise(60000, 12, 0.007);
        qa::add_packet(x, keyed, qa::random_codes({256})[0].bits, 40000, 0.05);
        EXPECT_LT(farthest(offsets_of(plus(x, offset), keyed, options()), offset), 1e-3) << eighth;
    }
}

TEST_P(dc_offset, is_not_the_carrier_of_a_transmitter_that_a_template_was_cut_from)
{
    using levels = std::array<qa::cdouble, 2>;
    const levels pm{std::polar(1.0, -0.5), std::polar(1.0, 0.5)}, am{0.5, 1.5}, ook{0.0, 1.0};
    const qa::bit_list bits = qa::random_codes({25000})[0].bits;
    constexpr std::size_t lag = 40000;
    for (const levels& level : {pm, am, ook})
        for (const std::size_t length : {400, 3000})
            for (const bool idles : {false, true}) {
                template_config config;
                config.scan.sample_rate = 1;
                config.templates = {{"cut", {}}};
                stream x = qa::noise(2 * bits.size(), 13, 0.02);
                for (std::size_t n = 0; n < x.size(); ++n) {
                    const bool is_cut = n >= lag && n < lag + length;
                    const qa::cdouble value = idles && !is_cut ? 1.0 : level[bits[n / 2]];
                    x[n] += value;
                    if (is_cut)
                        config.templates[0].values.emplace_back(value);
                }
                const auto job = make_template_scorer(config, options());
                const auto stored = qa::store(x, sample_format::cf32);
                const auto scores = qa::run_rows(*job, stored.view());
                EXPECT_GT(scores[0][lag], 0.995) << level[0] << ' ' << length << ' ' << idles;
                EXPECT_EQ(qa::run_rows(*job, stored.view(), 1), scores);
            }
}

TEST(recorded_template, is_cut_from_beside_a_dc_offset)
{
    const qa::bit_list bits = qa::random_codes({256})[0].bits;
    stream x = qa::noise(20000, 10, 0.002);
    qa::add_packet(x, keyed, bits, 4321, 0.05);
    const auto stored = qa::store(plus(x, spike), keyed.format);
    EXPECT_EQ(cut_template("owl", keyed, stored.bytes.data(), x.size()).bits, bits);
}

} // namespace
} // namespace gr::gpudsp
