// SPDX-License-Identifier: GPL-3.0-or-later
// Carriers and strong packets hide no weak one, and cause none.
#include <gnuradio/gpudsp/engine/tracker.h>

#include "codes/qa_tags.h"
#include "dsp/carrier_excision.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(interference);

/// What a station receives. Levels are in dB over its noise, across the whole band.
struct air {
    struct packet {
        std::size_t code;
        double start, level;
    };

    air(const fsk_signal& signal, std::size_t bits, std::size_t codes, double packets)
        : config{qa::random_codes(std::vector<std::size_t>(codes, bits)),
                 signal,
                 1e-4,
                 {},
                 refinement::plain},
          length(bits * signal.samples_per_bit()),
          x(qa::noise(std::lround(packets * length), bits, noise / std::sqrt(2)))
    {
    }

    static double amplitude(double level) { return noise * std::pow(10, level / 20); }

    /// `start` is in packets.
    void send(std::size_t code, double start, double level, const qa::tag& own = {})
    {
        sent.push_back({code, start * length, level});
        qa::add_tag(x, config.signal, config.codes[code].bits, start * length, amplitude(level),
                    own);
    }

    /// Sends with echoes that come so many bits later, at these gains.
    void send(std::size_t code, double start, double level, const qa::tag& own,
              const std::vector<std::pair<double, qa::cdouble>>& echoes)
    {
        sent.push_back({code, start * length, level});
        std::vector<qa::cdouble> direct(x.size());
        qa::add_tag(direct, config.signal, config.codes[code].bits, start * length,
                    amplitude(level), own);
        for (std::size_t n = 0; n < x.size(); ++n) {
            x[n] += direct[n];
            for (const auto& [bits, gain] : echoes)
                if (const std::size_t later =
                        n + std::lround(bits * config.signal.samples_per_bit());
                    later < x.size())
                    x[later] += gain * direct[n];
        }
    }

    /// The frequency and its change in a packet are in bit rates from the signal's offset.
    void add_carrier(double level, double frequency, double drift = 0, double from = 0)
    {
        const fsk_signal& signal = config.signal;
        for (auto n = static_cast<std::size_t>(from * length); n < x.size(); ++n) {
            const double mean =
                signal.offset + (frequency + drift * n / length / 2) * signal.bit_rate;
            x[n] += std::polar(amplitude(level), 2 * pi * mean / signal.sample_rate * n);
        }
    }

    /// Each packet once, and no other. Those up to the `timed` level are within so many bits.
    void expect_all(const std::vector<qa::found_packet>& found, double bits,
                    double timed = 100) const
    {
        EXPECT_EQ(found.size(), sent.size());
        const double bit = config.signal.samples_per_bit();
        for (const packet& one : sent) {
            const auto is_it = [&](const qa::found_packet& other) {
                return other.code == one.code && std::abs(other.sample() - one.start) < 5 * bit;
            };
            const auto match = std::find_if(found.begin(), found.end(), is_it);
            ASSERT_NE(match, found.end()) << one.code << " at " << one.start / length;
            if (one.level <= timed) {
                EXPECT_NEAR(match->sample() / bit, one.start / bit, bits) << one.code;
            }
        }
    }

    std::vector<qa::found_packet> detected(const engine_options& options) const
    {
        return qa::receiver(config, options)(x);
    }

    std::vector<qa::found_packet> tracked(const engine_options& options, double period) const
    {
        tracker_config tracking;
        tracking.search = config;
        tracking.period = period * length / config.signal.sample_rate;
        tracking.margin = 0.1 * length / config.signal.sample_rate;
        tracking.ring_seconds = static_cast<double>(x.size()) / config.signal.sample_rate;
        tracking.source = tracker_source::file;
        const arrival_estimator estimate(config.signal);
        std::vector<qa::found_packet> found;
        for (const code_peak& peak : qa::peaks_of(*make_tag_tracker(tracking, options),
                                                  qa::store(x, config.signal.format).view()))
            found.push_back({estimate(peak), peak.code});
        return found;
    }

    static constexpr double noise = 0.002;
    code_search_config config;
    double length; ///< Of a packet, in samples.
    std::vector<qa::cdouble> x;
    std::vector<packet> sent;
};

const fsk_signal stored_as_integers{8e6, 1e6, 380e3, 0, sample_format::ci16};

/// Weak packets of code 0, at -3 dB in a bit.
air weak_train(const fsk_signal& signal, int packets)
{
    air scene(signal, 2048, 1, 1.25 * packets + 0.25);
    for (int i = 0; i < packets; ++i)
        scene.send(0, 0.1013 + 1.25 * i, -3 - 10 * std::log10(signal.samples_per_bit()));
    return scene;
}

TEST_P(interference, carriers_that_are_steady_strong_many_or_drifting_hide_no_packet)
{
    const std::vector<std::vector<std::array<double, 3>>> cases{
        {{3, 0.38, 0}},
        {{45, -0.15, 0}},
        {{20, 0.3, 0.02}},
        {{20, -0.0004, 0.0002}},
        {{10, -0.38, 0}, {25, 0.1, 0}, {5, 0.103, 0}, {15, 0.6, -0.001}}};
    for (const auto& carriers : cases) {
        SCOPED_TRACE(carriers[0][1]);
        air scene = weak_train(stored_as_integers, 6);
        for (const auto& [level, frequency, drift] : carriers)
            scene.add_carrier(level, frequency, drift);
        scene.expect_all(scene.detected(options()), 0.15);
    }
}

TEST_P(interference, a_carrier_that_switches_on_is_excised_from_its_beginning)
{
    air scene = weak_train(stored_as_integers, 24);
    scene.add_carrier(20, 0.3, 0, 3.1);
    scene.expect_all(scene.detected(options()), 0.15);
    scene.expect_all(scene.tracked(options(), 1.25), 0.15);
}

TEST_P(interference, a_carrier_is_excised_from_long_bits_and_from_real_samples)
{
    for (const fsk_signal& signal : {fsk_signal{2e6, 50e3, 19e3, -400e3},
                                     fsk_signal{8e6, 1e6, 380e3, 1.7e6, sample_format::rf32}}) {
        air scene = weak_train(signal, 5);
        scene.add_carrier(25, 0.3);
        scene.expect_all(scene.detected(options()), 0.2);
    }
}

TEST(carrier_remover, lets_no_piece_of_a_carrier_through_beside_an_impulse)
{
    air scene(stored_as_integers, 2048, 1, 5);
    for (std::size_t n = 1000; n < scene.x.size(); n += 4001)
        scene.x[n] += air::amplitude(36);
    const std::vector<qa::cdouble> wanted = scene.x;
    scene.add_carrier(25, 0.3);
    const std::vector<cfloat> x(scene.x.begin(), scene.x.end());
    const interval all{0, static_cast<std::int64_t>(x.size())};
    cpu_device host(1);
    const carrier_plan plan = plan_excision(scene.config.signal, {0.0}, all.end, all.end);
    std::vector<cfloat> left(x.size());
    carrier_remover(host, plan).run({x.data(), sample_format::cf32, all}, {}, {}, all, left.data());
    double worst = 0;
    for (std::int64_t n = plan.context(); n < all.end - plan.context(); ++n)
        worst = std::max(worst, std::abs(qa::cdouble(left[n]) - wanted[n]));
    EXPECT_LT(worst, air::amplitude(0));
}

/// The chain has no excision, so its peaks are those of the samples as they are.
void expect_untouched(const air& scene, const engine_options& options)
{
    const auto stored = qa::store(scene.x, sample_format::cf32);
    const auto du =
        qa::run_rows(*make_fsk_demodulator(scene.config.signal, options), stored.view());
    const auto plain = qa::peaks_of(*make_code_correlator(scene.config, options),
                                    {{du[0].data(), du[1].data()}, scene.x.size()});
    const auto fused = qa::peaks_of(*make_fsk_search(scene.config, options), stored.view());
    ASSERT_EQ(plain.size(), scene.sent.size());
    ASSERT_EQ(fused.size(), plain.size());
    for (std::size_t i = 0; i < plain.size(); ++i) {
        EXPECT_EQ(fused[i].lag, plain[i].lag);
        EXPECT_NEAR(fused[i].rd / plain[i].rd, 1, 0.01);
    }
}

TEST_P(interference, a_transmitter_s_own_tones_are_no_carriers)
{
    // A whole modulation index has lines, and so has a long run of equal bits.
    for (const double deviation : {500e3, 380e3}) {
        const double spacing = deviation < 500e3 ? 3.3 : 1.01;
        air scene({8e6, 1e6, deviation}, 2048, 1, 6.2 * spacing);
        if (deviation < 500e3)
            std::fill_n(scene.config.codes[0].bits.begin(), 1500, 1);
        for (int i = 0; i < 6; ++i)
            scene.send(0, 0.01 + spacing * i, 15);
        expect_untouched(scene, options());
    }
    // It idles on a tone, or sends a preamble, for far longer than its packet.
    for (const int alternates : {0, 1}) {
        air scene({8e6, 1e6, 380e3, 1e6}, 128, 1, 101);
        qa::bit_list bits(100 * 128, 1);
        for (std::size_t i = 0; i < bits.size(); i += 2)
            bits[i] -= alternates;
        std::copy_n(scene.config.codes[0].bits.begin(), 128, bits.begin() + 80 * 128);
        qa::add_tag(scene.x, scene.config.signal, bits, 0, air::amplitude(15));
        const auto found = scene.detected(options());
        ASSERT_EQ(found.size(), 1U);
        EXPECT_NEAR(found[0].sample(), 80 * scene.length, 0.2);
        EXPECT_GT(found[0].score, 0.93);
    }
}

TEST_P(interference, a_packet_is_found_and_timed_30_db_under_an_imperfect_one)
{
    using echoes = std::vector<std::pair<double, qa::cdouble>>;
    const std::vector<std::pair<qa::tag, echoes>> cases{
        {{60e3, -1}, {}},
        {{1500}, {{0.4, {0, 0.7}}, {2.9, {-1.2, 0.3}}}},
        {{-4e3, 1, 400e-6, 0.05}, {}},
        {{2e3, 1, -250e-6, -0.02, 2}, {{6.5, 0.5}}}};
    for (const auto& [own, paths] : cases) {
        SCOPED_TRACE(own.offset);
        air scene(stored_as_integers, 2048, 3, 5);
        for (const auto& [strong, weak] : {std::pair{0.2, 0.2171}, {2.6, 2.2513}}) {
            scene.send(0, strong, 22, own, paths);
            scene.send(1, weak, -8);
        }
        const auto found = scene.detected(options());
        scene.expect_all(found, 0.07, 0);
        for (const qa::found_packet& one : found)
            EXPECT_TRUE(one.code == 0 || own.wander > 0 || std::abs(one.snr + 8) < 2) << one.snr;
    }
}

TEST_P(interference, time_sigma_holds_under_a_packet_with_echoes_and_a_carrier)
{
    for (const double carrier : {-100, 15, 25}) {
        SCOPED_TRACE(carrier);
        air scene(stored_as_integers, 2048, 2, 7);
        scene.config.refine = refinement::coherent;
        // Packets of one code so close together show the same spectrum to many surveys.
        for (int i = 0; i < 5; ++i) {
            const double start = 0.3 + 1.3 * i;
            scene.send(0, start, 30, {-4e3, 1, 10e-6, 0.013},
                       {{1.8, std::polar(0.45, 1.3 * i)}, {2.75, std::polar(0.6, -2.0 * i)}});
            scene.send(1, start + 0.0413, 0, {2e3}, {{0.625, std::polar(0.7, 2.5 * i)}});
        }
        scene.add_carrier(carrier, 0.32);
        const auto found = scene.detected(options());
        scene.expect_all(found, 0.05);
        for (std::size_t i = 0; i < std::min(found.size(), scene.sent.size()); ++i)
            if (found[i].code == 1) {
                EXPECT_NEAR(found[i].sample(), scene.sent[i].start, 4 * found[i].time_sigma * 8e6);
                EXPECT_GT(found[i].snr, -6);
            }
    }
}

TEST_P(interference, no_path_of_a_packet_passes_for_a_code_that_shares_bits_with_it)
{
    air scene(stored_as_integers, 1024, 2, 25);
    std::vector<named_code>& codes = scene.config.codes;
    std::copy_n(codes[0].bits.begin(), 512, codes[1].bits.end() - 512);
    // Two paths of equal strength, so that the two codes' peaks may mark different ones.
    for (int i = 0; i < 12; ++i)
        scene.send(0, 1.0003 + 2 * i, i % 2 == 0 ? 35 : 0, {}, {{2.5, std::polar(1.0, 0.53 * i)}});
    scene.expect_all(scene.detected(options()), 3);
}

TEST(second_search, plain_time_sigma_holds_for_packets_too_weak_to_subtract)
{
    constexpr int packets = 120;
    air scene(stored_as_integers, 512, 2, 1.25 * packets + 1);
    for (int i = 0; i < packets; ++i) {
        scene.send(0, 0.2 + 1.25013 * i, -6);
        scene.send(1, 0.21 + 1.25071 * i, -6);
    }
    const auto found = scene.detected({"cpu"});
    ASSERT_EQ(found.size(), scene.sent.size());
    double squares = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
        squares +=
            std::pow((found[i].sample() - scene.sent[i].start) / 8e6 / found[i].time_sigma, 2);
    EXPECT_NEAR(std::sqrt(squares / static_cast<double>(found.size())), 1, 0.15);
}

TEST_P(interference, every_modulation_is_subtracted)
{
    constexpr sample_format cf32 = sample_format::cf32;
    for (const fsk_signal& signal :
         {fsk_signal{8e6, 1e6, 250e3, 1e6, cf32, keying::fsk, 0.5},
          fsk_signal{8e6, 1e6, 0, 1e6, cf32, keying::dpsk}, fsk_signal{100e3, 25e3, 9.5e3},
          fsk_signal{250e3, 9.6e3, 20e3, 15e3},
          fsk_signal{8e6, 1e6, 380e3, 1.7e6, sample_format::rf32}}) {
        SCOPED_TRACE(signal.deviation);
        air scene(signal, 512, 2, 3);
        const double weak = 6 - 10 * std::log10(signal.samples_per_bit());
        scene.send(0, 0.5007, weak + 30);
        scene.send(1, 0.5513, weak);
        scene.expect_all(scene.detected(options()), 0.15);
    }
}

/// Three packets at once over a carrier, at several places in a window.
air crowd()
{
    air scene(stored_as_integers, 1024, 3, 14);
    for (const double start : {0.3, 3.6, 6.9, 10.2}) {
        scene.send(0, start + 0.3, 36, {3e3});
        scene.send(1, start, 14, {-2e3, 1, 0, 0.01});
        scene.send(2, start + 0.1507, -6);
    }
    scene.add_carrier(8, 0.2);
    return scene;
}

TEST_P(interference, three_packets_at_once_are_each_found_and_fitted_without_the_others)
{
    air scene = crowd();
    scene.config.refine = refinement::coherent;
    for (const auto& found : {scene.detected(options()), scene.tracked(options(), 3.3)}) {
        scene.expect_all(found, 0.07);
        for (const qa::found_packet& one : found)
            EXPECT_TRUE(one.code != 2 || (one.frequency_offset != 0 && one.snr > -12))
                << one.snr << " dB, where the others would make it -42";
    }
}

TEST_P(interference, packets_of_equal_strength_are_each_measured_without_the_other)
{
    air scene(stored_as_integers, 512, 2, 30);
    for (int i = 0; i < 6; ++i) {
        scene.send(0, 0.3 + 4.7 * i, 10);
        scene.send(1, 0.6003 + 4.7 * i, 10, {2e3});
    }
    for (const auto& found : {scene.detected(options()), scene.tracked(options(), 4.7)}) {
        scene.expect_all(found, 0.01);
        for (const qa::found_packet& one : found)
            EXPECT_NEAR(one.snr, 10, 2) << one.code << " at " << one.lag;
    }
}

TEST_P(interference, neither_cuts_nor_threads_change_a_peak)
{
    const air scene = crowd();
    const auto stored = qa::store(scene.x, scene.config.signal.format);
    const auto sums_of = [&](int threads, unsigned cut_seed) {
        std::vector<std::tuple<std::int64_t, double, float>> sums;
        for (const code_peak& peak : qa::peaks_of(*make_fsk_search(scene.config, options(threads)),
                                                  stored.view(), cut_seed))
            sums.emplace_back(peak.lag, peak.rd, peak.ru);
        return sums;
    };
    const auto whole = sums_of(1, 0);
    EXPECT_EQ(whole.size(), scene.sent.size());
    EXPECT_EQ(sums_of(2, 1), whole);
}

TEST(second_search, keeps_the_false_alarm_rate_beside_a_carrier_and_under_strong_packets)
{
    air scene(stored_as_integers, 512, 17, 22);
    for (int i = 0; i < 18; ++i)
        scene.send(0, 0.1 + 1.2 * i, 25);
    scene.add_carrier(10, 0.3);
    scene.config.false_alarm_rate = 300;
    const auto found = scene.detected({"cpu"});
    const auto alarms = std::count_if(found.begin(), found.end(),
                                      [](const qa::found_packet& one) { return one.code > 0; });
    const double asked = 16 * 300 * 21 * scene.length / 8e6;
    EXPECT_LT(alarms, 1.2 * asked);
    EXPECT_GT(alarms, 0.3 * asked);
}

} // namespace
} // namespace gr::gpudsp
