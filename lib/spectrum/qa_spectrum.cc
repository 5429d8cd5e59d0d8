// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrum/qa_spectrum_support.h"

namespace gr::gpudsp {
namespace {

using qa::linear_spectrum;
using qa::spectra;

float highest(const std::vector<float>& row) { return *std::max_element(row.begin(), row.end()); }

GPUDSP_ON_EACH_BACKEND(spectrum_on_each_backend);

TEST_P(spectrum_on_each_backend, every_format_and_kind_of_size_equals_float64)
{
    for (const sample_format format : qa::all_formats)
        for (const int size : {16, 17, 30, 250, 256, 512, 1024, 2048, 4096, 8192, 16384}) {
            const spectrum_config config = linear_spectrum(size, 2, format);
            const auto x = qa::noise(std::size_t{5} * size, size);
            EXPECT_LT(
                qa::relative_error(spectra(config, options(), x)[0], qa::exact_spectra(config, x)),
                1e-6)
                << to_string(format) << ' ' << size;
        }
}

TEST_P(spectrum_on_each_backend, random_settings_equal_float64_however_the_stream_is_cut)
{
    std::mt19937 random(7);
    for (unsigned trial = 1; trial <= 25; ++trial) {
        const int size = trial % 2 == 0 ? 256 << random() % 3 : 16 + random() % 200;
        spectrum_config config =
            linear_spectrum(size, 1 + random() % 9, qa::all_formats[trial % 7]);
        config.overlap = static_cast<double>(random() % 10) / 10;
        config.nyquist_bin = random() % 2 == 0;
        const auto x = qa::noise(size * (10 + random() % 10) + random() % size, trial);
        const auto job = spectrum_engine::make(config, options(1 + trial % 3));
        const auto stored = qa::store(x, config.format);
        const auto whole = qa::run_rows(*job, stored.view())[0];
        EXPECT_LT(qa::relative_error(whole, qa::exact_spectra(config, x)), 1e-6) << trial;
        EXPECT_EQ(qa::run_rows(*job, stored.view(), trial)[0], whole) << trial;
    }
}

TEST_P(spectrum_on_each_backend, full_scale_tone_reads_zero_dbfs_under_every_window)
{
    spectrum_config config = linear_spectrum(1024, 3);
    config.decibels = true;
    for (const char* name :
         {"rectangular", "hann", "hamming", "blackman_harris", "flattop", "kaiser"}) {
        config.window = name;
        EXPECT_NEAR(spectra(config, options(), qa::tone(3072, -100.0 / 1024))[0][412], 0, 1e-4);
    }
}

TEST_P(spectrum_on_each_backend, a_real_tone_reads_what_each_scaling_promises)
{
    spectrum_config config = linear_spectrum(512, 2, sample_format::rf32);
    config.sample_rate = 5120;
    const auto x = qa::tone(1024, 0.125, 0.5);
    const double noise_bandwidth = 1.5 * 10;
    const std::vector<std::pair<const char*, double>> readings = {
        {"power", 0.125},
        {"density", 0.125 / noise_bandwidth},
        {"rms", std::sqrt(0.125)},
        {"amplitude", 0.5}};
    for (const auto& [name, wanted] : readings) {
        config.scaling = parse_spectrum_scaling(name);
        config.decibels = false;
        EXPECT_NEAR(highest(spectra(config, options(), x)[0]) / wanted, 1, 1e-6) << name;
        config.decibels = true;
        const double factor = config.scaling < spectrum_scaling::rms ? 10 : 20;
        EXPECT_NEAR(highest(spectra(config, options(), x)[0]), factor * std::log10(wanted), 1e-4);
    }
}

TEST_P(spectrum_on_each_backend, noise_density_is_the_same_at_every_size)
{
    const auto x = qa::noise(1 << 17, 3, 0.1);
    for (const int size : {64, 1000, 4096, 32768}) {
        spectrum_config config = linear_spectrum(size, (1 << 17) / size);
        config.scaling = spectrum_scaling::density;
        config.sample_rate = 1e6;
        const auto row = spectra(config, options(), x)[0];
        EXPECT_NEAR(std::accumulate(row.begin(), row.end(), 0.0) / size / (0.02 / 1e6), 1, 0.015);
    }
}

TEST_P(spectrum_on_each_backend, partial_gives_the_unfinished_average)
{
    spectrum_config config = linear_spectrum(256, 5);
    config.partial = true;
    const auto x = qa::noise(7 * 256 + 100, 1);
    const auto rows = spectra(config, options(), x, 1)[0];
    ASSERT_EQ(rows.size(), 512U);
    EXPECT_LT(qa::relative_error(std::vector(rows.begin() + 256, rows.end()),
                                 qa::exact_spectra(linear_spectrum(256, 2), {&x[1280], &x[1792]})),
              1e-6);
}

TEST_P(spectrum_on_each_backend, silence_reads_the_floor_and_a_nan_spoils_one_row)
{
    for (const int size : {100, 256}) {
        spectrum_config config = linear_spectrum(size, 2);
        config.decibels = true;
        std::vector<qa::cdouble> x(std::size_t{6} * size);
        x[2 * size + 9] = NAN;
        const auto rows = spectra(config, options(), x)[0];
        ASSERT_EQ(rows.size(), 3U * size);
        for (int i = 0; i < 3 * size; ++i)
            EXPECT_TRUE(i / size == 1 ? std::isnan(rows[i]) : std::abs(rows[i] + 300) < 1e-3) << i;
    }
}

TEST(spectrum, a_wrong_parameter_is_named_with_its_range)
{
    const auto refusal = [](const spectrum_config& config) {
        return qa::refusal([&] { spectrum_engine::make(config, {"cpu"}); });
    };
    EXPECT_EQ(refusal({15}), "spectrum_averager: fft_size is 15, but must be from 16 to 16777216");
    EXPECT_NE(refusal({64, 0}).find("averages is 0, but must be from 1"), std::string::npos);
    EXPECT_EQ(refusal({64, 1, 1.5}),
              "spectrum_averager: overlap is 1.5, but must be at least 0 and below 1");
    EXPECT_NE(refusal({64, 1, NAN}).find("overlap is nan"), std::string::npos);
}

} // namespace
} // namespace gr::gpudsp
