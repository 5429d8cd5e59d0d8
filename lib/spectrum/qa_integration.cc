// SPDX-License-Identifier: GPL-3.0-or-later
// Integrations on the stream's clock, and excision in short blocks.
#include "spectrum/qa_spectrum_support.h"

#include <map>
#include <random>

namespace gr::gpudsp {
namespace {

using qa::cdouble;
using qa::linear_spectrum;
using qa::spectra;

GPUDSP_ON_EACH_BACKEND(integration_on_each_backend);

struct output {
    double begin; ///< In samples of the clock.
    std::uint64_t frames, clipped;
    std::vector<float> power;
};

/// Runs the `stretches` of `x`, which are pairs of a first sample and an end.
std::vector<output> integrated(const spectrum_config& config, const engine_options& options,
                               const std::vector<cdouble>& x,
                               const std::vector<std::pair<int, int>>& stretches, unsigned cut_seed)
{
    const auto job = spectrum_engine::make(config, options);
    std::vector<output> outputs;
    for (std::size_t i = 0; i < stretches.size(); ++i) {
        const int first = stretches[i].first, end = stretches[i].second;
        const bool goes_on = i + 1 < stretches.size();
        if (goes_on)
            job->expect_gap();
        const auto keep = [&](const row_batch& batch) {
            outputs.push_back({first + batch.first_sample - batch.lead,
                               batch.frames,
                               *batch.clipped,
                               {batch.planes[0], batch.planes[0] + config.bins()}});
        };
        qa::run(*job, qa::store({&x[first], x.data() + end}, config.format).view(), keep, cut_seed);
        if (goes_on)
            job->resume(end - first, stretches[i + 1].first - first);
    }
    return outputs;
}

TEST_P(integration_on_each_backend, an_output_is_the_mean_of_the_whole_frames_in_its_time)
{
    for (unsigned seed = 1; seed <= 8; ++seed) {
        std::mt19937 random(seed);
        spectrum_config config = linear_spectrum(
            seed % 2 == 0 ? 64 : 24, 1, seed % 3 == 0 ? sample_format::rf32 : sample_format::ci16);
        config.sample_rate = 1000;
        config.integration = 0.1 + static_cast<double>(random() % 4000) / 1001;
        config.overlap = seed % 4 == 1 ? 0.5 : 0;
        const auto x = qa::noise(12000, seed, 0.1);
        std::vector<std::pair<int, int>> stretches;
        for (int first = 0; first < 9000; first = stretches.back().second + random() % 1500)
            stretches.emplace_back(first, first + 1 + random() % 3000);

        const double length = config.integration * config.sample_rate;
        std::map<int, std::vector<std::vector<cdouble>>> wanted;
        for (const auto& [first, end] : stretches) {
            double middle = first + config.hop() / 2.0;
            for (const auto& frame : qa::exact_frames(config, {&x[first], x.data() + end})) {
                wanted[static_cast<int>(middle / length)].push_back(frame);
                middle += config.hop();
            }
        }
        const auto outputs = integrated(config, options(), x, stretches, seed);
        ASSERT_EQ(outputs.size(), wanted.size()) << seed;
        auto given = outputs.begin();
        for (const auto& [slot, frames] : wanted) {
            std::vector<double> mean(config.bins());
            for (const auto& frame : frames)
                for (std::size_t bin = 0; bin < mean.size(); ++bin)
                    mean[bin] += std::norm(frame[bin]) / frames.size();
            EXPECT_NEAR(given->begin, slot * length, 1e-6);
            EXPECT_EQ(given->frames, frames.size());
            EXPECT_LT(qa::relative_error((given++)->power, mean), 1e-6);
        }
    }
}

TEST_P(integration_on_each_backend, clipped_samples_are_counted_across_blocks_and_gaps)
{
    spectrum_config config = linear_spectrum(64, 1, sample_format::ci8);
    config.integration = 64 * 200;
    config.excision = 1e-6;
    config.excision_frames = 32;
    std::vector<cdouble> x(64 * 400);
    x[5] = x[64 * 70] = x[64 * 150] = x[64 * 399] = 1;
    const auto outputs = integrated(config, options(), x, {{0, 64 * 90}, {64 * 100, 64 * 400}}, 1);
    ASSERT_EQ(outputs.size(), 2U);
    EXPECT_EQ(outputs[0].clipped, 3U);
    EXPECT_EQ(outputs[1].clipped, 1U);
}

TEST_P(integration_on_each_backend, noise_falls_by_the_radiometer_equation_over_ten_million_frames)
{
    constexpr std::size_t size = 16, stretch = 100'000, stretches = 100;
    spectrum_config config = linear_spectrum(size, 1, sample_format::ci8);
    config.window = "rectangular";
    config.sample_rate = 1e6;
    config.integration = 1000;
    const auto job = spectrum_engine::make(config, options());
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> bytes(2 * size * stretch / 8);
    std::vector<float> power;
    const auto keep = [&](const row_batch& batch) {
        EXPECT_EQ(batch.frames, stretch * stretches);
        power.assign(batch.planes[0], batch.planes[0] + size);
    };
    for (std::size_t i = 1; i <= stretches; ++i) {
        std::generate(bytes.begin(), bytes.end(), std::ref(random));
        if (i < stretches)
            job->expect_gap();
        qa::run(*job, {{bytes.data()}, size * stretch}, keep);
        job->resume(size * stretch, size * stretch + 12345);
    }
    ASSERT_EQ(power.size(), size);
    power.erase(power.begin() + size / 2); // The bytes' mean is -1/2.
    const double level = 2 * (256.0 * 256 - 1) / 12 / (128 * 128) / size;
    double squares = 0;
    for (const float bin : power)
        squares += std::pow(bin / level - 1, 2) * stretch * stretches;
    // The 0.1% and 99.9% points of chi-squared with 15 degrees of freedom.
    EXPECT_GT(squares, 3.5);
    EXPECT_LT(squares, 37.7);
}

TEST_P(integration_on_each_backend, a_burst_or_a_nan_costs_only_its_block)
{
    spectrum_config config = linear_spectrum(64, 32 * 5 + 20);
    config.window = "rectangular";
    config.excision = 1e-9;
    config.excision_frames = 32;
    for (const double fault : {1000.0, double{NAN}}) {
        auto x = qa::noise(64 * config.averages, 1, 0.01);
        auto rest = x;
        rest.erase(rest.begin() + 64 * 32, rest.begin() + 64 * 64);
        x[64 * 40] = fault;
        const auto planes = spectra(config, options(), x, 3);
        EXPECT_LT(qa::relative_error(planes[0],
                                     [&] {
                                         spectrum_config plain =
                                             linear_spectrum(64, config.averages - 32);
                                         plain.window = "rectangular";
                                         return qa::exact_spectra(plain, rest);
                                     }()),
                  1e-6);
        for (const float weight : planes[1])
            EXPECT_FLOAT_EQ(weight, 148.0F / 180);
    }
}

TEST_P(integration_on_each_backend, leaving_out_half_of_the_noise_does_not_bias_the_rest)
{
    spectrum_config config = linear_spectrum(64, 4096);
    config.window = "rectangular";
    const auto x = qa::noise(64 * 4096, 2, 0.01);
    const auto whole = spectra(config, options(), x)[0];
    config.excision = 0.5;
    config.excision_frames = 32;
    const auto planes = spectra(config, options(), x);
    const auto mean = [](const auto& row) {
        return std::accumulate(row.begin(), row.end(), 0.0) / 64;
    };
    EXPECT_NEAR(mean(planes[1]), 0.5, 0.03);
    EXPECT_NEAR(mean(planes[0]) / mean(whole), 1, 3.5 / std::sqrt(64 * 4096));
}

TEST_P(integration_on_each_backend, an_exponential_mean_decays_over_its_averages)
{
    spectrum_config config = linear_spectrum(64, 100);
    config.averaging = spectrum_averaging::exponential;
    config.integration = 64 * 50;
    std::vector<cdouble> x(64 * 400);
    std::fill_n(x.begin(), 64 * 200, 0.5);
    const auto rows = spectra(config, options(), x, 1)[0];
    for (int row = 0; row < 8; ++row)
        EXPECT_NEAR(rows[64 * row + 32], 0.25 * std::pow(0.99, 50 * std::max(row - 3, 0)), 1e-6);
}

} // namespace
} // namespace gr::gpudsp
