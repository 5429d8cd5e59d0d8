// SPDX-License-Identifier: GPL-3.0-or-later
// A GPU has a kernel for each power of two, and every mode runs in each.
#include "spectrum/qa_spectrum_support.h"

namespace gr::gpudsp {
namespace {

using qa::cdouble;

using gpu_sizes = qa::on_each_backend;
INSTANTIATE_TEST_SUITE_P(, gpu_sizes, testing::Values("cuda"),
                         [](const auto& test) { return std::string(test.param); });

/// Every output, with the rows' counts of clipped samples as the last.
std::vector<std::vector<float>> outputs(const spectrum_config& config,
                                        const engine_options& options,
                                        const qa::stored_signal& signal, unsigned cut_seed = 0)
{
    const auto job = spectrum_engine::make(config, options);
    std::vector<std::vector<float>> planes(job->row_sizes().size() + 1);
    const auto keep = [&](const row_batch& batch) {
        for (std::size_t i = 0; i < batch.planes.size(); ++i)
            planes[i].insert(planes[i].end(), batch.planes[i],
                             batch.planes[i] + batch.rows * config.bins());
        planes.back().insert(planes.back().end(), batch.clipped, batch.clipped + batch.rows);
    };
    qa::run(*job, signal.view(), keep, cut_seed);
    return planes;
}

TEST_P(gpu_sizes, long_frames_equal_float64_at_random_bins_and_the_cpu_at_all)
{
    std::mt19937 random(1);
    for (int exponent = 15; exponent <= 21; ++exponent) {
        const std::size_t size = std::size_t{1} << exponent;
        spectrum_config config = qa::linear_spectrum(size, 1, qa::all_formats[exponent * 4 % 7]);
        config.window = "rectangular";
        const auto signal = qa::store(qa::noise(size, exponent), config.format);
        const auto got = outputs(config, options(), signal)[0];
        EXPECT_LT(qa::relative_error(got, outputs(config, {"cpu"}, signal)[0]), 1e-6) << size;
        for (int trial = 0; trial < 4; ++trial) {
            const std::size_t k = 1 + random() % (size / 2 - 1);
            const cdouble step = std::polar(1.0, -2 * pi * static_cast<double>(k) / size);
            cdouble bin = 0;
            for (auto sample = signal.values.rbegin(); sample != signal.values.rend(); ++sample)
                bin = bin * step + *sample;
            const bool complex = is_complex(config.format);
            const double wanted = (complex ? 1 : 2) * std::norm(bin / static_cast<double>(size));
            EXPECT_NEAR(got[complex ? size / 2 + k : k], wanted, 3e-6 * 0.08 / size) << size;
        }
    }
}

TEST_P(gpu_sizes, every_mode_at_every_size_equals_the_cpu_however_the_stream_is_cut)
{
    std::mt19937 random(2);
    for (std::int64_t size = 64; size <= 32768; size *= 2)
        for (int mode = 0; mode < 5; ++mode) {
            const std::int64_t averages = size > 4096 ? 4 : 2 + random() % 12;
            spectrum_config config =
                qa::linear_spectrum(size, averages, qa::all_formats[random() % 7]);
            config.averaging = static_cast<spectrum_averaging>(mode % 4);
            config.kurtosis = mode == 4 || random() % 3 == 0;
            config.taps_per_channel = random() % 2 == 0 ? 1 : 2 + static_cast<int>(random() % 4);
            config.overlap = random() % 4 == 0 ? 0.37 : 0;
            config.partial = true;
            const std::size_t frames = (size > 4096 ? 1 : 3) * averages + 2;
            const auto signal = qa::store(
                qa::noise((frames - 1) * config.hop() + config.taps_per_channel * size, mode, 0.4),
                config.format);
            const auto got = outputs(config, options(), signal);
            const auto wanted = outputs(config, {"cpu"}, signal);
            SCOPED_TRACE(testing::Message()
                         << size << ' ' << mode << ' ' << to_string(config.format));
            for (std::size_t i = 0; i + 1 < got.size(); ++i)
                EXPECT_LT(qa::relative_error(got[i], wanted[i]), 3e-6);
            EXPECT_EQ(got.back(), wanted.back());
            if (size <= 4096 || mode == 0) {
                EXPECT_EQ(outputs(config, options(), signal, 1 + mode)[0], got[0]);
            }
        }
}

} // namespace
} // namespace gr::gpudsp
