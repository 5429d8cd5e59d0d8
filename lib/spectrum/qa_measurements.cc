// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum_measurements.h>

#include "spectrum/qa_spectrum_support.h"

namespace gr::gpudsp {
namespace {

double db(double ratio) { return 10 * std::log10(ratio); }

TEST(window_lobe, has_the_closed_forms_of_the_rectangle_and_of_hann)
{
    const window_lobe rectangle("rectangular", 100), hann("hann", 1 << 20);
    for (const double x : {0.25, 0.5, 1.5, 7.3}) {
        const double sine = std::abs(std::sin(pi * x));
        EXPECT_NEAR(rectangle.gain(x), sine / (100 * std::sin(pi * x / 100)), 1e-6);
        EXPECT_NEAR(hann.gain(-x), sine / (pi * x * std::abs(1 - x * x)), 1e-6);
    }
    EXPECT_NEAR(hann.enbw(), 1.5, 1e-12);
    EXPECT_EQ(hann.half_width(), 2);
    EXPECT_NEAR(hann.leakage(0)[0], 1.0 / 3, 1e-12);
    EXPECT_LT(hann.leakage(0)[1], 1e-25);
    // Hann frames that overlap by half have a correlation of 1/6.
    EXPECT_NEAR(hann.independent_frames(10, 0.5), 10 / (1 + 2 * 0.9 / 36), 1e-9);
    EXPECT_EQ(hann.independent_frames(10, 1), 10);
}

TEST(window_lobe, a_long_gaussian_keeps_its_width_in_samples)
{
    for (const int size : {4096, 20000, 65536})
        EXPECT_NEAR(window_lobe("gaussian:400", size).enbw() / size, 1 / (800 * std::sqrt(pi)),
                    1e-9);
}

TEST(spectral_peaks, a_tone_between_bins_reads_true)
{
    const std::vector<window_spec> windows{"rectangular", "flattop", "gaussian:1500",
                                           window_spec("hann").taps(8192, "test")};
    for (const window_spec& window : windows)
        for (const double offset : {0.0, 0.31, -0.5}) {
            spectrum_config config = qa::linear_spectrum(8192, 1);
            config.window = window;
            const auto power = qa::exact_spectra(config, qa::tone(8192, (9 + offset) / 8192, 0.5));
            const auto peaks = strongest_peaks(power, 1, {window, 8192}, 0, true);
            ASSERT_EQ(peaks.size(), 1U);
            EXPECT_NEAR(peaks[0].position, 4096 + 9 + offset, 0.002);
            EXPECT_NEAR(db(peaks[0].power), db(0.25), 0.02);
        }
}

TEST(tone_measurement, finds_planted_noise_and_an_aliased_harmonic)
{
    constexpr std::size_t size = 1024, frames = 64;
    constexpr double f = 0.2137, sigma = 1e-4;
    auto x = qa::noise(size * frames, 1, sigma);
    for (std::size_t i = 0; i < x.size(); ++i)
        x[i] += 0.5 * std::cos(2 * pi * f * i) + 0.5e-3 * std::cos(2 * pi * 3 * f * i);
    spectrum_config config = qa::linear_spectrum(size, frames, sample_format::rf32);
    config.window = "kaiser:20";
    const std::vector<float> row = qa::spectra(config, {"cpu"}, x)[0];

    const tone_measurement got =
        measure_tone({row.begin(), row.end()}, {config.window, size}, frames, false);
    const double unwanted = sigma * sigma + 0.125e-6;
    EXPECT_NEAR(got.position, f * size, 0.002);
    EXPECT_NEAR(got.spur_position, (1 - 3 * f) * size, 0.01);
    EXPECT_NEAR(db(got.power), db(0.125), 0.001);
    EXPECT_NEAR(got.snr, db(0.125 / (sigma * sigma)), 0.2);
    EXPECT_NEAR(got.sinad, db(0.125 / unwanted), 0.05);
    EXPECT_NEAR(got.sfdr, 60, 0.05);
    EXPECT_NEAR(got.thd, -60, 0.05);
    EXPECT_NEAR(got.enob, std::log2(2 / std::sqrt(12 * unwanted)), 0.01);
    EXPECT_FALSE(got.harmonic_hidden || got.leakage_counted);
}

TEST(tone_measurement, refuses_spectra_that_are_empty_flat_or_not_finite)
{
    const window_lobe lobe("hann", 64);
    EXPECT_TRUE(std::isnan(noise_floor({}, 1)));
    EXPECT_TRUE(strongest_peaks({}, 1, lobe, 0, false).empty());
    EXPECT_THROW(measure_tone({}, lobe, 1, true), std::invalid_argument);
    std::vector<double> power(64, 1.0);
    EXPECT_TRUE(strongest_peaks(power, 1, lobe, 1, true).empty());
    EXPECT_THROW(measure_tone(power, lobe, 1, true), unmeasurable_error);
    power[10] = 1e6;
    EXPECT_EQ(noise_floor(power, INFINITY), 1);
    EXPECT_NEAR(measure_tone(power, lobe, 1, true, 1).position, 10, 1e-9);
    power[12] = NAN;
    EXPECT_TRUE(std::isnan(noise_floor(power, 1)));
    EXPECT_EQ(strongest_peaks(power, 1, lobe, 1, true).at(0).position, 10);
    EXPECT_THROW(measure_tone(power, lobe, 1, true), unmeasurable_error);
}

} // namespace
} // namespace gr::gpudsp
