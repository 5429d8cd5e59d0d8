// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>

#include "classify/model.h"
#include "classify/slice.h"
#include "core/qa_support.h"

namespace gr::gpudsp::qa {
namespace {

using testing::IsSubstring;

GPUDSP_ON_EACH_BACKEND(classifier);

/// Adds rectangular symbols of 10 samples: PSK with `order` phases, or for 0 FSK of index 1.
void add_keyed(std::vector<cdouble>& x, int order, double centre, std::size_t begin,
               std::size_t end, double amplitude)
{
    std::mt19937 random(begin + order);
    double phase = 0, turn = 0;
    for (std::size_t i = begin; i < end; ++i) {
        if (i % 10 == 0 && order == 0)
            turn = random() % 2 == 0 ? 0.05 : -0.05;
        else if (i % 10 == 0)
            phase = 1.0 * (random() % order) / order;
        phase += turn;
        x[i] += std::polar(amplitude, 2 * pi * (phase + centre * i));
    }
}

std::vector<classified_signal> signals_in(const std::vector<cdouble>& x,
                                          const classifier_config& config,
                                          const engine_options& options, unsigned cut_seed = 0)
{
    const stored_signal stored = store(x, config.format);
    std::vector<classified_signal> found;
    std::uint64_t settled = 0;
    const auto keep = [&](const signal_batch& batch) {
        for (const classified_signal& signal : batch.signals) {
            EXPECT_GE(signal.start, settled);
            found.push_back(signal);
        }
        settled = batch.settled;
    };
    run(*make_classifier(config, options), stored.view(), keep, cut_seed);
    return found;
}

TEST_P(classifier, a_wide_transform_of_each_size_is_the_dft)
{
    const auto on = device::open(options(), "test");
    classify::segment samples(*on, 163840);
    const auto bins = on->allocate<kernel_complex>(163840);
    for (const std::size_t size : {16, 28672, 32768, 40960, 49152, 131072, 163840}) {
        const std::vector<cdouble> x = noise(size, size);
        classify::series got(x.begin(), x.end());
        on->copy(samples.scratch(), got.data(), size * sizeof(cfloat), stream_id::compute);
        samples.transform_scratch(bins.data(), size);
        on->copy(got.data(), bins.data(), size * sizeof(cfloat), stream_id::compute);
        on->synchronize();
        EXPECT_LT(relative_error(got, dft(x)), 2e-6) << size;
    }
}

classifier_config short_segments()
{
    classifier_config config;
    config.segment = 32768;
    return config;
}

TEST_P(classifier, names_and_measures_a_burst_in_every_format)
{
    std::vector<cdouble> x = noise(40000, 1, 0.04);
    add_keyed(x, 0, 0.25, 12000, 22000, 0.3);
    for (const sample_format format : all_formats) {
        SCOPED_TRACE(to_string(format));
        classifier_config config;
        config.sample_rate = 1e6;
        config.format = format;
        const auto found = signals_in(x, config, options());
        ASSERT_EQ(found.size(), 1U);
        EXPECT_EQ(found[0].label, "2fsk");
        EXPECT_NEAR(found[0].frequency_offset, 250e3, 8e3);
        EXPECT_NEAR(found[0].bandwidth, 170e3, 40e3);
        EXPECT_NEAR(found[0].symbol_rate.value_or(0), 100e3, 100);
        EXPECT_NEAR(found[0].start, 12000, 100);
        EXPECT_NEAR(found[0].count, 10000, 200);
        EXPECT_NEAR(found[0].power, 10 * std::log10(is_complex(format) ? 0.09 : 0.045), 0.4);
    }
}

TEST_P(classifier, reports_each_signal_once_across_segments_however_the_stream_is_cut)
{
    std::vector<cdouble> x = noise(110000, 2, 0.1);
    add_keyed(x, 2, -0.25, 0, x.size(), 0.15);
    for (const std::size_t begin : {22000, 47000, 76000})
        add_keyed(x, 0, 0.25, begin, begin + 6000, 0.3);
    const auto whole = signals_in(x, short_segments(), options());
    ASSERT_EQ(whole.size(), 4U);
    for (const classified_signal& signal : whole) {
        EXPECT_EQ(signal.label, signal.frequency_offset < 0 ? "bpsk" : "2fsk");
        EXPECT_NEAR(signal.count, signal.frequency_offset < 0 ? 110000 : 6000, 300);
    }
    for (const int seed : {1, 2}) {
        const auto cut = signals_in(x, short_segments(), options(seed), seed);
        ASSERT_EQ(cut.size(), whole.size());
        for (std::size_t i = 0; i < cut.size(); ++i) {
            EXPECT_EQ(cut[i].start, whole[i].start);
            EXPECT_EQ(cut[i].count, whole[i].count);
            EXPECT_EQ(cut[i].confidence, whole[i].confidence);
            EXPECT_EQ(cut[i].symbol_rate, whole[i].symbol_rate);
        }
    }
}

TEST_P(classifier, reports_a_lasting_signal_in_pieces_that_leave_no_sample_out)
{
    std::vector<cdouble> x = noise(150000, 3, 0.1);
    add_keyed(x, 4, 0.1, 0, x.size(), 0.2);
    classifier_config config = short_segments();
    config.report_interval = 40000;
    const auto found = signals_in(x, config, options());
    EXPECT_EQ(found.size(), 3U);
    std::uint64_t end = 0;
    for (const classified_signal& signal : found) {
        EXPECT_EQ(signal.label, "qpsk");
        EXPECT_EQ(signal.start, end);
        end += signal.count;
    }
    EXPECT_EQ(end, x.size());
}

TEST_P(classifier, submit_leaves_the_work_to_others_and_takes_input_from_the_back_end)
{
    std::vector<cdouble> x = noise(70000, 6, 0.1);
    add_keyed(x, 2, -0.25, 20000, 60000, 0.15);
    const classifier_config config = short_segments();
    const auto wanted = signals_in(x, config, options());
    ASSERT_EQ(wanted.size(), 1U);

    const auto job = make_classifier(config, options(2));
    const auto on = device::open(options(), "test");
    const auto resident = on->upload(std::vector<cfloat>(x.begin(), x.end()));
    EXPECT_EQ(job->info().input_space == memory_space::device, on->is_gpu());
    samples rest{{resident.data()}, x.size(), job->info().input_space};
    // Two segments are under way, and a third fills, before any result is asked for.
    while (const std::size_t taken = job->submit(rest))
        rest = rest.after(taken, job->info());
    EXPECT_EQ(rest.count, 0U);
    EXPECT_TRUE(job->busy());

    std::vector<classified_signal> got;
    const auto keep = [&](const signal_batch& batch) {
        got.insert(got.end(), batch.signals.begin(), batch.signals.end());
    };
    finish(*job, keep);
    EXPECT_EQ(job->released(), x.size());
    ASSERT_EQ(got.size(), 1U);
    EXPECT_EQ(got[0].start, wanted[0].start);
    EXPECT_EQ(got[0].count, wanted[0].count);
    EXPECT_EQ(got[0].confidence, wanted[0].confidence);
    EXPECT_EQ(got[0].symbol_rate, wanted[0].symbol_rate);
}

TEST(classifier_on_the_cpu, measures_a_steady_signal_for_each_report_whatever_the_threads)
{
    // The two have one band and power, so only a measurement tells them apart.
    std::vector<cdouble> x = noise(300000, 7, 0.1);
    add_keyed(x, 2, 0.1, 0, 160000, 0.2);
    add_keyed(x, 4, 0.1, 160000, x.size(), 0.2);
    classifier_config config = short_segments();
    config.sample_rate = 1e6;
    config.report_interval = 0.09;
    const auto found = signals_in(x, config, {"cpu"});
    ASSERT_GE(found.size(), 3U);
    EXPECT_EQ(found[0].label, "bpsk");
    EXPECT_EQ(found[2].label, "qpsk");
    const auto threaded = signals_in(x, config, {"cpu", 3}, 1);
    ASSERT_EQ(threaded.size(), found.size());
    for (std::size_t i = 0; i < found.size(); ++i)
        EXPECT_EQ(threaded[i].confidence, found[i].confidence);
}

TEST_P(classifier, finds_nothing_in_noise_of_any_colour_with_an_offset_or_with_holes)
{
    for (const double pole : {0.0, 0.6, 0.95}) {
        std::vector<cdouble> x = noise(30000, 4);
        for (std::size_t i = 1; i < x.size(); ++i)
            x[i] += x[i - 1] * std::polar(pole, 1.0);
        EXPECT_TRUE(signals_in(x, {}, options()).empty()) << pole;
        for (cdouble& value : x)
            value += cdouble(0.5, -0.3);
        EXPECT_TRUE(signals_in(x, {}, options()).empty()) << pole;
        x[777] = INFINITY;
        std::fill_n(x.begin() + 9000, 8000, NAN);
        EXPECT_TRUE(signals_in(x, {}, options()).empty()) << pole;
    }
}

TEST_P(classifier, finds_nothing_in_silence_a_constant_or_a_few_samples)
{
    for (const std::size_t count : {0, 1, 511, 512, 700, 5000}) {
        EXPECT_TRUE(signals_in(std::vector<cdouble>(count), {}, options()).empty());
        EXPECT_TRUE(signals_in(std::vector<cdouble>(count, 0.3), {}, options()).empty());
        EXPECT_TRUE(signals_in(noise(count, 5), {}, options()).empty());
    }
}

TEST(classifier_config, names_what_is_wrong)
{
    const auto refused = [](const classifier_config& config) {
        return refusal([&] { make_classifier(config, {"cpu"}); });
    };
    const auto cf32 = sample_format::cf32;
    EXPECT_PRED_FORMAT2(IsSubstring, "sample_rate is 0", refused({0, cf32, ""}));
    EXPECT_PRED_FORMAT2(IsSubstring, "cannot be read", refused({1, cf32, "no such file"}));
    EXPECT_PRED_FORMAT2(IsSubstring, "fft_size is 100", refused({1, cf32, "", 100}));
    EXPECT_PRED_FORMAT2(IsSubstring, "segment is 1000", refused({1, cf32, "", 256, 1000}));
    EXPECT_PRED_FORMAT2(IsSubstring, "report_interval", refused({1, cf32, "", 256, 65536, -1}));
}

TEST(classifier_model, refuses_a_damaged_file)
{
    const std::string good = classify::built_in_model;
    const auto refused = [&](const std::string& from, const std::string& to) {
        std::string text = good;
        text.replace(text.find(from), from.size(), to);
        return refusal([&] { classify::model::parse(text, "m"); });
    };
    EXPECT_PRED_FORMAT2(IsSubstring, "m: it is not a model", refused("gpudsp", "other"));
    EXPECT_PRED_FORMAT2(IsSubstring, "version is 9, but must be from 1 to 2",
                        refused("version 2", "version 9"));
    EXPECT_PRED_FORMAT2(IsSubstring, "repeated", refused(" am ", " cw "));
    EXPECT_PRED_FORMAT2(IsSubstring, "inputs is", refused("inputs ", "inputs 1"));
    EXPECT_PRED_FORMAT2(IsSubstring, "a number", refused(" 0.0", " nan "));
    EXPECT_PRED_FORMAT2(IsSubstring, "close with", refused("\nend", "\n1 end"));
    EXPECT_PRED_FORMAT2(IsSubstring, "damaged", refused(good.substr(good.size() / 2), ""));
}

} // namespace
} // namespace gr::gpudsp::qa
