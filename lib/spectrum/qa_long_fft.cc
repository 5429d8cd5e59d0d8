// SPDX-License-Identifier: GPL-3.0-or-later
// The CPU's spectra at the sizes that it transforms in two passes.
#include "spectrum/qa_spectrum_support.h"

#include <hwy/highway.h>

#include <map>

namespace gr::gpudsp {
namespace {

using qa::cdouble;
using qa::linear_spectrum;
using qa::spectra;

TEST(long_fft, every_instruction_set_equals_float64_on_any_threads_and_cuts)
{
    for (const sample_format format : {sample_format::ci16, sample_format::rf32})
        for (const bool kurtosis : {false, true}) {
            spectrum_config config = linear_spectrum(8192, 3, format);
            config.overlap = 0.3;
            config.kurtosis = kurtosis;
            const auto x = qa::noise(5 * config.hop() + 8192, 1);
            const auto wanted = qa::exact_spectra(config, x);
            for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
                hwy::SetSupportedTargetsForTest(target);
                const auto whole = spectra(config, {"cpu"}, x);
                EXPECT_LT(qa::relative_error(whole[0], wanted), 1e-6) << hwy::TargetName(target);
                EXPECT_EQ(spectra(config, {"cpu", 3}, x, 1)[0], whole[0]);
            }
            hwy::SetSupportedTargetsForTest(0);
        }
}

TEST(long_fft, the_cross_spectrum_has_the_right_phase)
{
    for (const sample_format format : {sample_format::cf32, sample_format::ri16}) {
        spectrum_config config = linear_spectrum(16384, 1, format);
        const auto x = qa::noise(16384, 1);
        const auto y = qa::noise(16384, 2);
        const auto x_bins = qa::exact_frames(config, x)[0];
        const auto y_bins = qa::exact_frames(config, y)[0];
        std::vector<double> wanted;
        for (std::size_t bin = 0; bin < config.bins(); ++bin) {
            const cdouble cross = std::conj(x_bins[bin]) * y_bins[bin];
            wanted.insert(wanted.end(), {cross.real(), cross.imag()});
        }
        config.inputs = 2;
        const auto first = qa::store(x, format);
        const auto second = qa::store(y, format);
        const auto planes = qa::run_rows(*spectrum_engine::make(config, {"cpu"}),
                                         {{first.bytes.data(), second.bytes.data()}, x.size()});
        EXPECT_LT(qa::relative_error(planes[2], wanted), 1e-6);
    }
}

/// A few impulses have a DFT that is quick to sum at any bin, however long the frame.
void expect_spectrum_of_impulses(int exponent, sample_format format)
{
    const std::size_t size = std::size_t{1} << exponent;
    const std::size_t parts = item_size(format);
    std::mt19937 random(exponent);
    std::vector<std::int8_t> stored(size * parts);
    std::map<std::size_t, cdouble> impulses;
    while (impulses.size() < 64) {
        const std::size_t at = random() % size;
        for (std::size_t part = 0; part < parts; ++part)
            stored[at * parts + part] = static_cast<std::int8_t>(random() % 100);
        impulses[at] = cdouble(stored[at * parts], parts == 2 ? stored[at * 2 + 1] : 0) / 128.0;
    }
    spectrum_config config = linear_spectrum(static_cast<std::int64_t>(size), 1, format);
    config.window = "rectangular";
    const auto planes =
        qa::run_rows(*spectrum_engine::make(config, {"cpu"}), {{stored.data()}, size});

    std::vector<double> got;
    std::vector<double> wanted;
    for (int i = 0; i < 2000; ++i) {
        const std::size_t bin = 1 + random() % (config.bins() - 2);
        const std::size_t k = parts == 2 ? bin + size / 2 : bin;
        cdouble sum = 0;
        for (const auto& [at, value] : impulses)
            sum += value * std::polar(1.0 / size, -2 * pi * (at * k % size) / size);
        got.push_back(planes[0].at(bin));
        wanted.push_back(std::norm(sum) * (parts == 2 ? 1 : 2));
    }
    EXPECT_LT(qa::relative_error(got, wanted), 1e-6) << exponent << ' ' << to_string(format);
}

TEST(long_fft, every_number_of_rows_and_columns_equals_float64)
{
    for (const int exponent : {15, 17, 19, 21, 24})
        expect_spectrum_of_impulses(exponent, sample_format::ci8);
    for (const int exponent : {16, 18, 20, 22, 24})
        expect_spectrum_of_impulses(exponent, sample_format::ri8);
}

TEST(long_fft, a_nan_spoils_all_of_one_row)
{
    for (const sample_format format : {sample_format::cf32, sample_format::rf32}) {
        const spectrum_config config = linear_spectrum(8192, 1, format);
        std::vector<cdouble> x(3 * 8192);
        x[8192 + 777] = NAN;
        const auto rows = spectra(config, {"cpu"}, x)[0];
        ASSERT_EQ(rows.size(), 3 * config.bins());
        for (std::size_t i = 0; i < rows.size(); ++i)
            ASSERT_TRUE(i / config.bins() == 1 ? std::isnan(rows[i]) : rows[i] == 0) << i;
    }
}

} // namespace
} // namespace gr::gpudsp
