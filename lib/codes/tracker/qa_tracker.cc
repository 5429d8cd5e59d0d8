// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tracker.h"

#include "codes/qa_tags.h"
#include "codes/tracker/tracker_tasks.h"
#include "core/algorithms.h"

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(tracker_on_each_backend);

constexpr double rate = 32e3;

struct packet {
    std::uint32_t code;
    double start;

    bool operator<(const packet& other) const { return start < other.start; }
};

/// Tags whose packets last 32 ms, at a rate low enough for whole seconds to be cheap.
struct simulated_site {
    simulated_site(std::size_t tags, double seconds, sample_format format = sample_format::ci16)
        : x(qa::noise(static_cast<std::size_t>(seconds * rate), 1, 0.05))
    {
        config.search = {qa::random_codes(std::vector<std::size_t>(tags, 256)),
                         {rate, 8e3, 3e3, 0, format},
                         1e-6,
                         {},
                         refinement::plain};
        config.source = tracker_source::file;
        config.ring_seconds = 1;
    }

    /// Times are in seconds.
    void send(std::uint32_t code, double first, double period, double until = 1e9,
              double offset = 0)
    {
        fsk_signal signal = config.search.signal;
        signal.offset = offset;
        for (int k = 0; first + k * period < std::min(until, x.size() / rate - 0.032); ++k) {
            sent.push_back({code, (first + k * period) * rate});
            qa::add_packet(x, signal, config.search.codes[code].bits, sent.back().start, 0.15);
        }
        std::sort(sent.begin(), sent.end());
    }

    qa::stored_signal stored() const { return qa::store(x, config.search.signal.format); }

    tracker_config config;
    std::vector<qa::cdouble> x;
    std::vector<packet> sent;
};

/// Keeps a tracker's peaks, and adds up its statuses.
struct listener {
    void operator()(const peak_batch& batch)
    {
        peaks.insert(peaks.end(), batch.peaks.begin(), batch.peaks.end());
        for (const tracker_status& status : job.take_statuses()) {
            total = {status.sample,
                     status.searching,
                     status.tracked,
                     std::min(total.search_coverage, status.search_coverage),
                     total.detections + status.detections,
                     total.misses + status.misses,
                     total.skipped + status.skipped,
                     total.timeouts + status.timeouts};
            ++statuses;
        }
    }

    void expect(const std::vector<packet>& sent) const
    {
        ASSERT_EQ(peaks.size(), sent.size());
        for (std::size_t i = 0; i < sent.size(); ++i) {
            EXPECT_EQ(peaks[i].code, sent[i].code);
            EXPECT_NEAR(peaks[i].lag, sent[i].start, 1);
        }
    }

    tracker_engine& job;
    std::vector<code_peak> peaks{};
    tracker_status total{};
    int statuses = 0;
};

samples part(const qa::stored_signal& signal, double from, double to)
{
    samples all = signal.view();
    all.count = static_cast<std::size_t>(to * rate);
    return all.after(static_cast<std::size_t>(from * rate),
                     signal.bytes.size() / signal.values.size());
}

TEST_P(tracker_on_each_backend, a_file_gives_the_peaks_of_the_plain_search_however_it_is_cut)
{
    simulated_site site(4, 9);
    site.config.search.refine = refinement::coherent;
    site.send(0, 0, 1.0001);
    site.send(1, 0.51, 1.9998);
    site.send(3, 0.9679, 4);
    const qa::stored_signal x = site.stored();
    const auto plain = qa::peaks_of(*make_fsk_search(site.config.search, options()), x.view());
    const auto job = make_tag_tracker(site.config, options(2));
    for (const unsigned cut_seed : {0U, 1U}) {
        listener heard{*job};
        qa::run(*job, x.view(), heard, cut_seed);
        heard.expect(site.sent);
        ASSERT_EQ(heard.peaks.size(), plain.size());
        for (std::size_t i = 0; i < plain.size(); ++i) {
            EXPECT_EQ(heard.peaks[i].lag, plain[i].lag);
            EXPECT_NEAR(heard.peaks[i].rd_after / plain[i].rd_after, 1, 1e-4);
            EXPECT_NEAR(heard.peaks[i].ru / plain[i].ru, 1, 1e-4);
            EXPECT_NEAR(heard.peaks[i].fit.delay, plain[i].fit.delay, 1e-3);
        }
        EXPECT_EQ(heard.total.detections, plain.size());
        EXPECT_EQ(heard.total.sample, 9 * rate);
        EXPECT_EQ(heard.total.misses, 0U);
        EXPECT_EQ(heard.statuses, 9);
    }
    std::map<std::string, tracked_tag> tags;
    for (const tracked_tag& tag : job->tracked())
        tags[tag.code] = tag;
    EXPECT_EQ(tags.size(), 3U);
    EXPECT_EQ(std::tuple(tags["code0"].period, tags["code1"].period, tags["code3"].period),
              std::tuple(1, 2, 4));
    EXPECT_NEAR(tags["code0"].drift, 100, 5);
    EXPECT_NEAR(tags["code1"].drift, -100, 5);
}

TEST_P(tracker_on_each_backend, neither_cuts_nor_the_input_s_memory_change_a_bit)
{
    simulated_site site(2, 3.5);
    site.config.search.refine = refinement::coherent;
    site.config.period = 0.6;
    site.send(0, 0.01, 0.6);
    site.send(1, 0.1, 0.6);
    // The ring wraps, with a DC offset in all of it and a carrier in its second half.
    const std::vector<qa::cdouble> carrier = qa::tone(site.x.size(), 0.06, 0.3);
    for (std::size_t i = 0; i < site.x.size(); ++i)
        site.x[i] += qa::cdouble(0.2, -0.1) + (2 * i > site.x.size() ? carrier[i] : 0.0);
    const qa::stored_signal x = site.stored();
    const auto whole = qa::peaks_of(*make_tag_tracker(site.config, options()), x.view());
    EXPECT_EQ(whole.size(), site.sent.size());

    const auto job = make_tag_tracker(site.config, options());
    const auto on = device::open(options(), "test");
    const buffer<char> resident = on->upload(x.bytes);
    const samples input{{resident.data()}, site.x.size(), job->info().input_space};
    listener heard{*job};
    for (std::size_t done = 0; done < input.count; done += 1000) {
        samples piece = input.after(done, job->info());
        piece.count = 1000;
        feed(*job, piece, heard);
        for (; job->busy(); job->wait())
            if (const peak_batch* batch = job->collect())
                heard(*batch);
    }
    finish(*job, heard);
    const auto fields = [](const code_peak& peak) {
        return std::tuple(peak.lag, peak.code, peak.rd, peak.ru, peak.significance, peak.fit.delay,
                          peak.fit.snr);
    };
    ASSERT_EQ(heard.peaks.size(), whole.size());
    for (std::size_t i = 0; i < whole.size(); ++i)
        EXPECT_EQ(fields(heard.peaks[i]), fields(whole[i]));
}

TEST_P(tracker_on_each_backend, a_ring_too_large_for_a_gpu_gives_the_same_from_host_memory)
{
    simulated_site site(1, 3, sample_format::cf32);
    const std::vector<qa::cdouble> noise = site.x, carrier = qa::tone(noise.size(), 0.06, 3);
    for (std::size_t i = 0; i < noise.size(); ++i)
        site.x[i] += qa::cdouble(0.2, -0.1) + carrier[i];
    const qa::stored_signal x = site.stored();
    const auto on = device::open(options(), "test");
    tracker_plan plan = plan_tracker(site.config, *on, 1);
    EXPECT_FALSE(plan.ring_on_host);
    const auto cleaned = [&](const interval& wanted) {
        clean_ring ring(*on, plan, sample_format::cf32);
        ring.append(x.bytes.data(), 3 * rate);
        ring.finish();
        std::vector<cfloat> values(wanted.size());
        const buffer<cfloat> out = on->allocate<cfloat>(values.size());
        ring.source()(wanted, out.data(), excision::surveyed);
        on->copy(values.data(), out.data(), out.bytes(), stream_id::compute);
        on->synchronize();
        return values;
    };
    const std::vector<cfloat> values = cleaned({70000, 92000});
    EXPECT_LT(qa::relative_error(values, std::vector(&noise[70000], &noise[92000])), 0.3);
    plan.ring_on_host = true;
    EXPECT_EQ(cleaned({70000, 92000}), values);
}

TEST_P(tracker_on_each_backend, a_preamble_s_side_lobes_across_a_window_s_edge_are_no_packets)
{
    simulated_site site(1, 6);
    qa::bit_list& bits = site.config.search.codes[0].bits;
    for (std::size_t i = 16; i < 192; ++i)
        bits[i] = bits[i - 16];
    // Irregular, so that all are found by the search, at every place in a window.
    for (int k = 0; k < 60; ++k)
        site.send(0, 0.05 + 0.095 * k + 0.02 * (k * k % 3), 100);
    const auto job = make_tag_tracker(site.config, options());
    listener heard{*job};
    qa::run(*job, site.stored().view(), heard);
    heard.expect(site.sent);
    EXPECT_EQ(heard.total.detections, site.sent.size());
}

TEST_P(tracker_on_each_backend, tags_on_two_carriers_are_tracked_and_refined_coherently)
{
    simulated_site site(3, 1.5, sample_format::cf32);
    site.config.search.signal.offset = -8e3;
    site.config.search.other_offsets = {8e3};
    site.config.search.refine = refinement::coherent;
    site.config.search.max_offset = 100;
    site.config.period = 0.25;
    site.config.periods = {{"code2", 0.3}};
    site.send(0, 0.01003, 0.25, 9, -8e3 + 20);
    site.send(1, 0.06001, 0.25, 9, 8e3 - 30);
    site.send(2, 0.12, 0.3, 9, 8e3);
    const auto job = make_tag_tracker(site.config, options());
    listener heard{*job};
    qa::run(*job, site.stored().view(), heard);
    heard.expect(site.sent);
    for (std::size_t i = 0; i < heard.peaks.size(); ++i) {
        const code_peak& peak = heard.peaks[i];
        EXPECT_EQ(peak.carrier, peak.code == 0 ? 0 : 16e3);
        if (peak.code == 0) { // The others collide.
            ASSERT_TRUE(peak.fit.valid);
            EXPECT_NEAR(peak.lag + peak.fit.delay, site.sent[i].start, 0.1);
            EXPECT_NEAR(peak.fit.frequency, 20, 2);
        }
    }
}

/// One tag of 1024 bits, whose first 6 packets are strong. At -18 dB the rest have the energy of
/// 8192 bits at -27 dB.
struct fading_site {
    static constexpr std::size_t strong = 6;
    static constexpr double period = 12000.3;

    /// The carrier jumps by `jump` Hz for the second of the rest.
    fading_site(std::size_t packets, double snr, const qa::tag& own, double jump = 0)
        : x(qa::noise(static_cast<std::size_t>(packets * period), 5, 0.1 / std::sqrt(2)))
    {
        config.search = {qa::random_codes({1024}), qa::design_case, 1e-4, {}};
        config.source = tracker_source::file;
        config.period = period / 8e6;
        config.margin = 1e-4;
        config.ring_seconds = 0.5;
        for (std::size_t i = 0; i < packets; ++i) {
            qa::tag drifting = own;
            drifting.offset += 150.0 * i + (i == strong + 1 ? jump : 0);
            qa::add_tag(x, config.search.signal, config.search.codes[0].bits, 1500 + i * period,
                        0.1 * std::pow(10, (i < strong ? 0 : snr) / 20), drifting);
        }
    }

    std::vector<code_peak> track(const engine_options& options) const
    {
        const auto job = make_tag_tracker(config, options);
        listener heard{*job};
        qa::run(*job, qa::store(x, sample_format::cf32).view(), heard);
        return heard.peaks;
    }

    tracker_config config;
    std::vector<qa::cdouble> x;
};

TEST_P(tracker_on_each_backend, a_faded_tag_is_heard_coherently_with_its_own_faults)
{
    const arrival_estimator estimate(qa::design_case);
    for (const qa::tag& own : {qa::tag{5e3}, {-12e3, -1, 300e-6, 0.08}, {0, 1, 0, -0.03, 3}}) {
        SCOPED_TRACE(own.offset);
        fading_site site(fading_site::strong + 20, -18, own);
        const std::vector<code_peak> peaks = site.track(options());
        EXPECT_GE(peaks.size(), fading_site::strong + 18);
        for (const code_peak& peak : peaks) {
            const arrival one = estimate(peak);
            EXPECT_NEAR(std::remainder(one.lag + one.fraction - 1500, fading_site::period), 0,
                        std::min(4.5 * one.time_sigma * 8e6, 1.5));
            EXPECT_EQ(one.polarity, own.polarity);
        }
        site.config.search.refine = refinement::plain;
        EXPECT_EQ(site.track(options()).size(), fading_site::strong);
    }
}

TEST_P(tracker_on_each_backend, a_faded_tag_is_followed_when_its_carrier_jumps)
{
    // A look covers 7.8 kHz on either side.
    fading_site site(fading_site::strong + 3, -16, {-40e3}, 90e3);
    site.config.search.max_offset = 80e3;
    const std::vector<code_peak> peaks = site.track(options());
    ASSERT_EQ(peaks.size(), fading_site::strong + 3);
    for (std::size_t i = fading_site::strong; i < peaks.size(); ++i) {
        EXPECT_NEAR(peaks[i].lag + peaks[i].fit.delay, 1500 + i * fading_site::period, 1.5);
        EXPECT_NEAR(peaks[i].fit.frequency, (i == 7 ? 50e3 : -40e3) + 150.0 * i, 300);
    }
}

TEST_P(tracker_on_each_backend, a_faded_tag_is_heard_under_a_strong_packet_found_before_or_after)
{
    constexpr std::size_t faded = 2, silent = 1, packets = fading_site::strong + faded + silent;
    const auto track = [&](double snr, double jump, double neighbour_s_period,
                           tracker_source source) {
        fading_site site(packets, -200, {});
        std::vector<named_code>& codes = site.config.search.codes;
        codes.push_back(qa::random_codes({1024, 1024})[1]);
        site.config.periods[codes[1].name] = neighbour_s_period;
        for (std::size_t i = fading_site::strong; i < packets; ++i) {
            const double start = 1500 + i * fading_site::period;
            const fsk_signal& signal = site.config.search.signal;
            if (i < fading_site::strong + faded)
                qa::add_tag(site.x, signal, codes[0].bits, start, 0.1 * std::pow(10, snr / 20),
                            {150.0 * i + jump});
            qa::add_tag(site.x, signal, codes[1].bits, start + 800, 0.1 * std::pow(10, 15 / 20.0),
                        {700});
        }
        site.config.source = source;
        const auto job = make_tag_tracker(site.config, options(), [] { return 0.0; });
        listener heard{*job};
        qa::run(*job, qa::store(site.x, sample_format::cf32).view(), heard);
        EXPECT_LE(heard.total.misses, faded + silent);
        std::vector<code_peak> peaks = heard.peaks;
        const std::size_t all = peaks.size();
        erase_if(peaks, [](const code_peak& peak) { return peak.code != 0; });
        EXPECT_EQ(all - peaks.size(), faded + silent);
        std::sort(peaks.begin(), peaks.end(), ascending(&code_peak::lag));
        return peaks;
    };
    // A neighbour that is not on its period is found by the search, after the looks. A
    // carrier that jumps by 16 kHz is beyond the first look.
    for (const auto& [jump, neighbour_s_period, source] :
         {std::tuple(0.0, fading_site::period / 8e6, tracker_source::file),
          {0.0, 1.0, tracker_source::file},
          {16e3, 1.0, tracker_source::file},
          {0.0, 1.0, tracker_source::radio}}) {
        SCOPED_TRACE(testing::Message() << jump << " Hz, " << neighbour_s_period << ", source "
                                        << static_cast<int>(source));
        const std::vector<code_peak> peaks = track(-16, jump, neighbour_s_period, source);
        ASSERT_EQ(peaks.size(), fading_site::strong + faded);
        for (std::size_t i = fading_site::strong; i < peaks.size(); ++i) {
            EXPECT_NEAR(peaks[i].lag + peaks[i].fit.delay, 1500 + i * fading_site::period, 1.5);
            EXPECT_NEAR(10 * std::log10(peaks[i].fit.snr), -16, 2);
        }
    }
}

TEST_P(tracker_on_each_backend, coherent_looks_at_noise_or_a_carrier_keep_their_false_alarm_rate)
{
    constexpr std::size_t count = 100, length = 2600;
    const code_search_config config{qa::random_codes({256}), qa::design_case, 1e-4, {}};
    const auto on = device::open(options(), "test");
    packet_fitter fitter(*on, config, plan_search(config, *on, "test"));
    for (const double carrier : {0.0, 3.0}) {
        std::vector<qa::cdouble> x = qa::noise(count * length, 9, 1);
        const auto tone = qa::tone(x.size(), 0.0475, carrier);
        std::transform(x.begin(), x.end(), tone.begin(), x.begin(), std::plus());
        const buffer<char> samples = on->upload(qa::store(x, sample_format::cf32).bytes);
        const auto alarms = [&](double chance) {
            std::vector<code_peak> peaks(count);
            for (std::size_t i = 0; i < count; ++i)
                peaks[i].lag = static_cast<std::int64_t>(i * length + 270);
            fitter.look(
                peaks,
                std::vector(count, fitter.look_for({0, 0, 0.01F, 0, 1e-5F}, 256, 256, chance)),
                {samples.data(), sample_format::cf32, {0, count * length}}, {});
            return std::count_if(peaks.begin(), peaks.end(),
                                 [](const code_peak& peak) { return peak.fit.valid; });
        };
        EXPECT_LE(alarms(0.1), 15) << carrier;
        if (carrier == 0) { // The test can see alarms.
            EXPECT_GE(alarms(3), 15);
        }
    }
}

TEST_P(tracker_on_each_backend, tracks_go_on_across_a_gap_of_known_length)
{
    simulated_site site(1, 4);
    site.config.period = 0.5;
    site.send(0, 0.2, 0.5);
    const qa::stored_signal x = site.stored();
    const auto job = make_tag_tracker(site.config, options());
    qa::run(*job, part(x, 0, 1), listener{*job});
    job->resume(2 * rate);
    listener heard{*job};
    qa::run(*job, part(x, 2, 4), heard);
    heard.expect({{0, 0.2 * rate}, {0, 0.7 * rate}, {0, 1.2 * rate}, {0, 1.7 * rate}});
    EXPECT_EQ(heard.total.skipped, 2U);
}

TEST_P(tracker_on_each_backend, tags_are_added_and_removed_as_it_runs)
{
    simulated_site site(3, 6);
    site.config.period = 0.5;
    site.send(0, 0.1, 0.5);
    site.send(1, 0.2, 0.5, 2);
    site.send(2, 3.3, 0.25);
    const std::vector<packet> wanted = site.sent;
    site.send(1, 3.2, 0.5);
    const named_code late = site.config.search.codes.back();
    site.config.search.codes.pop_back();
    const qa::stored_signal x = site.stored();
    const auto job = make_tag_tracker(site.config, options());
    listener heard{*job};
    feed(*job, part(x, 0, 3), heard);
    while (job->busy()) {
        job->wait();
        if (const peak_batch* batch = job->collect())
            heard(*batch);
    }
    job->add_tag(late, 0.25);
    job->remove_code("code1");
    qa::run(*job, part(x, 3, 6), heard);
    heard.expect(wanted);
    EXPECT_EQ(job->tracking_config().periods, (std::map<std::string, double>{{"code2", 0.25}}));
}

TEST_P(tracker_on_each_backend, a_dc_offset_changes_no_search_look_or_fit)
{
    simulated_site site(2, 3);
    site.config.search.signal.offset = 3e3;
    site.config.search.refine = refinement::coherent;
    site.config.period = 0.25;
    site.send(0, 0.01, 0.25, 9, 3e3);
    site.send(1, 1.13, 0.25, 9, 3e3);
    const auto job = make_tag_tracker(site.config, options());
    const auto clean = qa::peaks_of(*job, site.stored().view());
    for (qa::cdouble& value : site.x)
        value += qa::cdouble(0.3, -0.2);
    for (const unsigned cut_seed : {0U, 1U}) {
        listener heard{*job};
        qa::run(*job, site.stored().view(), heard, cut_seed);
        heard.expect(site.sent);
        ASSERT_EQ(heard.peaks.size(), clean.size());
        for (std::size_t i = 0; i < clean.size(); ++i) {
            EXPECT_NEAR(heard.peaks[i].rd / clean[i].rd, 1, 0.01);
            EXPECT_NEAR(heard.peaks[i].fit.snr / clean[i].fit.snr, 1, 0.02);
        }
    }
}

TEST_P(tracker_on_each_backend, a_carrier_hides_no_packet_at_the_start_of_a_stream)
{
    simulated_site site(1, 3);
    site.send(0, 0.02, 0.4);
    const auto carrier = qa::tone(site.x.size(), 0.07, 0.6);
    std::transform(site.x.begin(), site.x.end(), carrier.begin(), site.x.begin(), std::plus());
    const auto job = make_tag_tracker(site.config, options());
    for (const unsigned cut_seed : {0U, 1U}) {
        listener heard{*job};
        qa::run(*job, site.stored().view(), heard, cut_seed);
        heard.expect(site.sent);
    }
}

TEST_P(tracker_on_each_backend, a_fast_tag_that_idles_at_0_hz_is_not_taken_for_a_dc_offset)
{
    const fsk_signal signal{2e6, 250e3, 125e3, 125e3};
    tracker_config config;
    config.search = {qa::random_codes({128, 128, 128}), signal, 1e-6, {}};
    config.source = tracker_source::file;
    qa::bit_list bits;
    std::vector<packet> sent;
    for (const std::size_t lead : {20300, 30100, 25000}) {
        bits.resize(bits.size() + lead);
        const auto code = static_cast<std::uint32_t>(sent.size());
        const qa::bit_list& own = config.search.codes[code].bits;
        sent.push_back({code, 8.0 * static_cast<double>(bits.size())});
        bits.insert(bits.end(), own.begin(), own.end());
    }
    bits.resize(bits.size() + 2000);
    std::vector<qa::cdouble> x = qa::noise(8 * bits.size(), 5, 0.01);
    qa::add_packet(x, signal, bits, 0, 0.05);
    const auto job = make_tag_tracker(config, options());
    listener heard{*job};
    qa::run(*job, qa::store(x, signal.format).view(), heard);
    heard.expect(sent);
}

TEST_P(tracker_on_each_backend, similar_codes_are_neither_reported_nor_tracked_for_each_other)
{
    // On the CPU, code 35 is searched for in a later task than its lookalikes.
    simulated_site site(36, 6);
    std::vector<named_code>& codes = site.config.search.codes;
    std::copy_n(codes[35].bits.begin(), 192, codes[0].bits.begin());
    std::copy_n(codes[35].bits.begin(), 192, codes[1].bits.begin() + 64);
    std::copy_n(codes[35].bits.begin() + 64, 192, codes[34].bits.begin());
    site.config.period = 0.5;
    site.send(35, 0.1, 0.5);
    site.send(0, 2.3, 0.5);
    site.send(1, 3.12, 0.5); // It overlaps code 35.
    for (const tracker_source source : {tracker_source::file, tracker_source::radio}) {
        site.config.source = source;
        site.config.ring_seconds = 10;
        const auto job = make_tag_tracker(site.config, options(), [] { return 0.0; });
        listener heard{*job};
        qa::run(*job, site.stored().view(), heard);
        std::sort(heard.peaks.begin(), heard.peaks.end(),
                  [](const code_peak& a, const code_peak& b) { return a.lag < b.lag; });
        heard.expect(site.sent);
        EXPECT_EQ(heard.total.detections, site.sent.size());
        EXPECT_EQ(heard.total.tracked, 3U);
        EXPECT_EQ(heard.total.misses, 0U);
    }
}

TEST_P(tracker_on_each_backend, a_packet_off_its_beat_or_on_another_s_goes_to_no_similar_code)
{
    simulated_site site(3, 9);
    std::vector<named_code>& codes = site.config.search.codes;
    std::copy_n(codes[0].bits.begin(), 144, codes[1].bits.begin());
    std::copy_n(codes[0].bits.begin(), 144, codes[2].bits.begin() + 100);
    site.config.period = 3;
    site.config.ring_seconds = 10;
    site.send(1, 0.7, 3, 4);
    site.send(0, 0.2, 3, 4);
    site.send(0, 3.51, 3, 4); // Too long before the packet that is then missed.
    site.send(0, 6.7, 3);     // Where the other is due.
    for (const tracker_source source : {tracker_source::file, tracker_source::radio}) {
        site.config.source = source;
        const auto job = make_tag_tracker(site.config, options(), [] { return 0.0; });
        listener heard{*job};
        const qa::stored_signal x = site.stored();
        for (int tenth = 0; tenth < 90; ++tenth) {
            feed(*job, part(x, tenth / 10.0, (tenth + 1) / 10.0), heard);
            for (; job->busy(); job->wait())
                if (const peak_batch* batch = job->collect())
                    heard(*batch);
        }
        finish(*job, heard);
        std::sort(heard.peaks.begin(), heard.peaks.end(), ascending(&code_peak::lag));
        heard.expect(site.sent);
    }
}

TEST_P(tracker_on_each_backend, looks_beyond_the_plan_s_room_are_split_and_a_search_is_refused)
{
    simulated_site site(1, 1);
    site.config.search.refine = refinement::plain; // The emulator takes minutes for so many fits.
    site.send(0, 0.25, 1);
    const auto on = device::open(options(), "test");
    const tracker_plan plan = plan_tracker(site.config, *on, 1);
    const code_book book(*on, site.config.search, plan.search);
    clean_ring ring(*on, plan, sample_format::ci16);
    ring.append(site.stored().bytes.data(), rate);
    ring.finish();
    ghost_filter ghosts(book.config(), plan.search.longest, ghost_filter::correlated::d);
    tracker_tasks tasks(*on, plan, book, ring);
    const auto run = [&](const tracker_task& task) { return tasks.run(task, 6, ghosts); };

    std::vector<look> looks(plan.looks.geometry.bank.windows, {8000 - plan.margin, 0});
    EXPECT_EQ(run({looks, {}, {}}).size(), 1U);
    // Only a tile beyond the first batch holds the packet.
    for (look& early : looks)
        early.begin -= 2 * plan.margin + 1000;
    EXPECT_EQ(run({looks, {}, {}}).size(), 0U);
    looks.push_back({8000 - 5 * plan.margin, 0, 0, 4});
    EXPECT_EQ(run({looks, {}, {}}).at(0).lag, 8000);
    for (const std::int64_t beyond : {33000, 1000000})
        EXPECT_THROW(run({{}, {beyond, beyond + plan.search_lags()}, {0}}), std::logic_error);
}

/// Offers samples as a radio does, by a clock that each reading moves on by `cost`.
tracker_status run_live(simulated_site& site, double cost, double speed = 1)
{
    double now = 0, step = 0;
    const auto job = make_tag_tracker(site.config, {"cpu"}, [&] { return now += step; });
    const qa::stored_signal x = site.stored();
    listener heard{*job};
    for (samples rest = x.view(); rest.count > 0;) {
        samples arrived = rest;
        arrived.count = std::min(rest.count, static_cast<std::size_t>(now * speed * rate) +
                                                 rest.count - x.values.size());
        step = 0;
        const std::size_t taken = job->submit(arrived);
        if (site.config.source == tracker_source::radio) {
            EXPECT_EQ(taken, arrived.count);
        }
        rest = rest.after(taken, 4);
        now += 0.01;
        step = cost / 2;
        job->wait();
        if (const peak_batch* batch = job->collect())
            heard(*batch);
    }
    finish(*job, heard);
    return heard.total;
}

TEST(tracker, a_radio_never_waits_and_a_file_loses_nothing)
{
    simulated_site site(2, 20);
    site.config.period = 0.25;
    site.send(0, 0.1, 0.25);
    for (const tracker_source source : {tracker_source::radio, tracker_source::automatic}) {
        site.config.source = source;
        const tracker_status idle = run_live(site, 0);
        EXPECT_EQ(idle.detections, 80U);
        EXPECT_GT(idle.search_coverage, 0.95);
        const tracker_status loaded = run_live(site, 0.4);
        EXPECT_GT(loaded.skipped, 30U);
        EXPECT_GT(loaded.detections, 15U);
        EXPECT_EQ(loaded.detections + loaded.skipped, 80U);
        EXPECT_LT(loaded.search_coverage, 0.5);
    }
    site.config.ring_seconds = 10;
    EXPECT_EQ(run_live(site, 0.4, 100).detections, 80U);
}

TEST(tracker, wrong_arguments_are_refused_by_name)
{
    const auto refusal = [](auto change) {
        tracker_config config = simulated_site(1, 0).config;
        change(config);
        return qa::refusal([&] { make_tag_tracker(config, {"cpu"}); });
    };
    EXPECT_EQ(refusal([](auto& c) { c.period = -1; }),
              "tag_tracker: period is -1, but must be from 0.008 to 3600 s, or 0 to learn it");
    EXPECT_EQ(refusal([](auto& c) { c.periods["owl"] = 1; }),
              "tag_tracker: a name in periods is \"owl\", but must be that of a code");
    EXPECT_EQ(refusal([](auto& c) { c.timeout = NAN; }).find("tag_tracker: timeout is"), 0U);
    EXPECT_EQ(refusal([](auto& c) { c.margin = 1; }).find("tag_tracker: margin is"), 0U);
    EXPECT_EQ(refusal([](auto& c) {
                  c.search.signal = {4e9, 1e9, 4e8}, c.ring_seconds = 3600, c.margin = 0;
              }).find("tag_tracker: ring_seconds is"),
              0U);
}

} // namespace
} // namespace gr::gpudsp
