// SPDX-License-Identifier: GPL-3.0-or-later
// The FX correlator against float64, and against what a delay and a polarisation must give.
#include "spectrum/qa_spectrum_support.h"

namespace gr::gpudsp {
namespace {

using qa::cdouble;
using signals = std::vector<std::vector<cdouble>>;

GPUDSP_ON_EACH_BACKEND(fx_on_each_backend);

spectrum_config correlator(int inputs, int fft_size, int averages,
                           sample_format format = sample_format::cf32)
{
    spectrum_config config = qa::linear_spectrum(fft_size, averages, format);
    config.inputs = inputs;
    config.products = spectrum_products::visibilities;
    return config;
}

/// Each input has its own noise, and a common one with its own phase.
signals partly_common(int inputs, std::size_t count)
{
    const auto common = qa::noise(count, 0, 0.1);
    signals made;
    for (int input = 0; input < inputs; ++input) {
        made.push_back(qa::noise(count, input + 1, 0.1));
        for (std::size_t i = 0; i < count; ++i)
            made.back()[i] += common[i] * std::polar(1.0, 0.7 * input);
    }
    return made;
}

struct stored_inputs {
    std::vector<qa::stored_signal> stored;
    samples view;

    stored_inputs(const signals& x, sample_format format)
    {
        for (std::size_t i = 0; i < x.size(); ++i)
            view.data[i] = stored.emplace_back(qa::store(x[i], format)).bytes.data();
        view.count = x[0].size();
    }
};

std::vector<std::vector<float>> correlate(const spectrum_config& config,
                                          const engine_options& options, const signals& x,
                                          unsigned cut_seed = 0)
{
    return qa::run_rows(*spectrum_engine::make(config, options),
                        stored_inputs(x, config.format).view, cut_seed);
}

/// [row][i][j][bin][part], by the definitions of the averaging modes.
std::vector<double> exact_visibilities(const spectrum_config& config, const signals& x)
{
    std::vector<signals> frames;
    for (const auto& input : x)
        frames.push_back(qa::exact_frames(config, input));
    const std::size_t averages = config.averages;
    std::vector<cdouble> means(x.size() * x.size() * config.bins());
    std::vector<double> rows;
    for (std::size_t frame = 0; frame < frames[0].size(); ++frame) {
        const bool linear = config.averaging == spectrum_averaging::linear;
        const auto count =
            static_cast<double>(linear ? frame % averages + 1 : std::min(frame + 1, averages));
        auto mean = means.begin();
        for (const signals& one : frames)
            for (const signals& other : frames)
                for (std::size_t bin = 0; bin < config.bins(); ++bin, ++mean)
                    *mean += (std::conj(one[frame][bin]) * other[frame][bin] - *mean) / count;
        for (std::size_t i = 0; (frame + 1) % averages == 0 && i < means.size(); ++i)
            rows.insert(rows.end(), {means[i].real(), means[i].imag()});
    }
    return rows;
}

void expect_exact(const spectrum_config& config, const engine_options& options, int rows = 2)
{
    const auto x = partly_common(config.inputs, rows * config.averages * config.hop() +
                                                    config.fft_size * config.taps_per_channel - 1);
    EXPECT_LT(
        qa::relative_error(correlate(config, options, x, 1)[0], exact_visibilities(config, x)),
        5e-7)
        << config.inputs << " x " << config.fft_size << ' ' << to_string(config.format);
}

TEST_P(fx_on_each_backend, every_number_of_inputs_matches_float64)
{
    for (const int inputs : {2, 3, 4, 5, 9, 16, 23, 63, 64})
        expect_exact(correlator(inputs, 18, 19, sample_format::ci8), options(2));
}

TEST_P(fx_on_each_backend, every_format_and_kind_of_size_matches_float64)
{
    for (const sample_format format : qa::all_formats)
        for (const int size : {33, 50, 1024})
            expect_exact(correlator(3, size, 2, format), options());
    for (const int size : {512, 2048, 4096, 8192})
        expect_exact(correlator(2, size, 2, sample_format::ci16), options(3), 1);
}

TEST_P(fx_on_each_backend, overlap_the_filter_bank_and_exponential_averaging_match_float64)
{
    for (const auto& [size, format] : {std::pair{40, sample_format::cf32},
                                       {512, sample_format::ci8},
                                       {1024, sample_format::ri16}}) {
        spectrum_config config = correlator(3, size, 5, format);
        config.overlap = 0.3;
        config.taps_per_channel = 3;
        config.averaging = spectrum_averaging::exponential;
        config.nyquist_bin = false;
        expect_exact(config, options(), 3);
    }
}

TEST_P(fx_on_each_backend, a_steady_tone_loses_no_accuracy_in_a_long_average)
{
    const std::size_t count = std::size_t{16} * 20000;
    const auto row = correlate(correlator(2, 16, 20000), options(),
                               {qa::tone(count, 0.25, 0.3), qa::tone(count, 0.25, 0.7)})[0];
    for (const auto& [entry, wanted] : {std::pair{0, 0.09}, {1, 0.21}, {2, 0.21}, {3, 0.49}})
        EXPECT_NEAR(row[std::size_t{2} * (16 * entry + 12)] / wanted, 1, 1e-6);
}

/// A tone at the centre of every bin from `lowest` on, which arrives `late` samples late.
std::vector<cdouble> comb(std::size_t count, int size, int lowest, double late)
{
    std::vector<cdouble> x(count);
    for (int k = lowest; k < size / 2; ++k)
        for (std::size_t i = 0; i < count; ++i)
            x[i] += std::polar(0.02, 2 * pi * k * (static_cast<double>(i) - late) / size + k * k);
    return x;
}

TEST_P(fx_on_each_backend, delays_are_taken_out_to_a_fraction_of_a_sample)
{
    for (const sample_format format : {sample_format::cf32, sample_format::rf32}) {
        spectrum_config config = correlator(4, 32, 3, format);
        config.window = "rectangular";
        config.sample_rate = 2e6;
        const int lowest = is_complex(format) ? -16 : 1;
        const auto on_time = exact_visibilities(config, signals(4, comb(96, 32, lowest, 0)));
        signals x;
        for (const double late : {0.3, -7.45, 50.0, 2.5}) {
            x.push_back(comb(96 + 57, 32, lowest, late));
            config.delays.push_back(late / config.sample_rate);
        }
        EXPECT_LT(qa::relative_error(correlate(config, options(), x, 1)[0], on_time), 1e-6);
    }
}

TEST_P(fx_on_each_backend, new_delays_wait_for_the_next_row_and_move_whole_samples)
{
    const spectrum_config config = correlator(2, 32, 4);
    const auto x = qa::noise(3 * 128 + 100, 1);
    const std::vector<cdouble> early(x.begin() + 100, x.end());
    const std::vector<cdouble> late(x.begin(), x.end() - 100);
    const stored_inputs inputs({early, late}, config.format);
    const auto job = spectrum_engine::make(config, options());
    std::vector<float> rows;
    const auto keep = [&](const row_batch& batch) {
        rows.insert(rows.end(), batch.planes[0], batch.planes[0] + batch.rows * 256);
    };
    feed(*job, {inputs.view.data, 64}, keep);
    job->set_delays({0, 100});
    qa::run(*job, inputs.view.after(64, job->info()), keep);

    auto wanted = exact_visibilities(config, {early, early});
    wanted.resize(512); // The third row lacks the samples that come late.
    std::copy_n(exact_visibilities(config, {early, late}).begin(), 256, wanted.begin());
    EXPECT_LT(qa::relative_error(rows, wanted), 1e-6);
}

TEST_P(fx_on_each_backend, stokes_parameters_tell_the_polarisation)
{
    spectrum_config config = correlator(2, 16, 2);
    config.products = spectrum_products::stokes;
    const double root = std::sqrt(0.5);
    const std::vector<std::pair<std::array<cdouble, 2>, std::vector<double>>> waves = {
        {{1, 0}, {1, 1, 0, 0}},
        {{0, 1}, {1, -1, 0, 0}},
        {{root, -root}, {1, 0, -1, 0}},
        {{root, cdouble(0, -root)}, {1, 0, 0, 1}}}; // The second lags by a quarter of a cycle.
    for (const auto& [gains, wanted] : waves) {
        signals x(2, qa::tone(64, 0.25));
        for (int feed = 0; feed < 2; ++feed)
            for (cdouble& value : x[feed])
                value *= gains[feed];
        const auto rows = correlate(config, options(), x)[0];
        ASSERT_EQ(rows.size(), 128U);
        EXPECT_LT(qa::relative_error(std::vector{rows[76], rows[92], rows[108], rows[124]}, wanted),
                  1e-6);
    }
}

TEST_P(fx_on_each_backend, an_integration_drops_a_spoilt_block_from_every_pair)
{
    // Blocks of this size have 64 frames.
    constexpr std::size_t half = std::size_t{64} * 4096;
    spectrum_config config = correlator(3, 4096, 64);
    signals x = partly_common(3, 4096);
    spectrum_config one_frame = config;
    one_frame.averages = 1;
    const auto wanted = exact_visibilities(one_frame, x);
    for (auto& input : x)
        for (std::size_t i = 4096; i < 2 * half; ++i)
            input.push_back(input[i % 4096] * (i == half + 2000 ? 1e3 : 1));
    x[1][half + 5] = NAN;
    config.integration = 2 * half;
    const auto planes = correlate(config, options(2), x);
    EXPECT_LT(qa::relative_error(planes[0], wanted), 1e-6);
    EXPECT_EQ(planes[1], std::vector<float>(4096, 0.5));
}

TEST_P(fx_on_each_backend, clipped_samples_of_all_inputs_are_counted_once)
{
    for (const int size : {50, 512}) {
        spectrum_config config = correlator(3, size, 2, sample_format::ci8);
        config.overlap = 0.5;
        signals x(3, std::vector<cdouble>(3 * size + size / 2));
        for (const int at : {0, size - 1, 2 * size, 2 * size + 1, 3 * size - 1})
            x[at % 3][at] = x[(at + 1) % 3][at] = 1;
        std::vector<std::uint64_t> counts;
        qa::run(*spectrum_engine::make(config, options()), stored_inputs(x, config.format).view,
                [&](const row_batch& batch) {
                    counts.insert(counts.end(), batch.clipped, batch.clipped + batch.rows);
                });
        EXPECT_EQ(counts, (std::vector<std::uint64_t>{4, 0, 6})) << size;
    }
}

TEST(fx_correlator, says_what_is_wrong)
{
    const auto refusal = [](int inputs, int size, const std::vector<double>& delays) {
        spectrum_config config = correlator(inputs, size, 1);
        return qa::refusal([&] { spectrum_engine::make(config, {"cpu"})->set_delays(delays); });
    };
    EXPECT_EQ(refusal(65, 16, {}), "fx_correlator: inputs is 65, but must be from 2 to 64");
    EXPECT_EQ(refusal(64, 32768, {}),
              "fx_correlator: fft_size is 32768, but must be at most 16384 with 64 inputs");
    EXPECT_EQ(refusal(3, 16, {0, 1}),
              "fx_correlator: the number of delays is 2, but must be 3, one for each input");
    EXPECT_EQ(refusal(2, 16, {0, HUGE_VAL}), "fx_correlator: a delay is inf, but must be finite");
    EXPECT_EQ(refusal(2, 16, {-1, 65536}), "fx_correlator: the spread of delays is 65537, but must "
                                           "be at most 65536 s, which is 65536 samples");
}

} // namespace
} // namespace gr::gpudsp
