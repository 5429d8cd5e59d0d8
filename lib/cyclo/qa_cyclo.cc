// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/cyclo.h>

#include "core/arguments.h"
#include "core/qa_support.h"

#include <hwy/highway.h>

namespace gr::gpudsp {
namespace {

using qa::cdouble;
using planes = std::vector<std::vector<double>>;

/// [channel][frame] of the window that begins at `x`.
std::vector<std::vector<cdouble>> demodulates(const cdouble* x, const cyclo_config& config)
{
    const std::size_t size = config.channels;
    const std::vector<double> taps = config.window.taps(size, "test");
    std::vector<std::vector<cdouble>> channels(size);
    for (long p = 0; p < config.frames; ++p) {
        std::vector<cdouble> frame(size);
        for (std::size_t n = 0; n < size; ++n)
            frame[n] = x[p * size / 4 + n] * taps[n];
        frame = qa::dft(frame);
        for (std::size_t i = 0; i < size; ++i)
            channels[i].push_back(frame[(i + size / 2) % size] *
                                  std::polar(1.0, -pi / 2 * static_cast<double>(p * i % 4)));
    }
    double window_energy = 0;
    for (const double tap : taps)
        window_energy += tap * tap * static_cast<double>(config.frames);
    for (auto& channel : channels) {
        double energy = 0;
        for (const cdouble& value : channel)
            energy += std::norm(value);
        for (cdouble& value : channel)
            value /= std::sqrt(config.coherence ? energy : window_energy);
    }
    return channels;
}

/// The definition, in double, over all pairs and with no use of symmetry.
void add_window(const cdouble* x, const cyclo_config& config, double* profile, double* surface)
{
    const auto channels = demodulates(x, config);
    const long size = config.channels, frames = config.frames, n = config.stride();
    std::vector<cdouble> product(frames);
    for (long pair = 0; pair < size * size; ++pair) {
        const long k = pair / size, l = pair % size;
        for (long p = 0; p < frames; ++p)
            product[p] =
                channels[k][p] * (config.conjugate ? channels[l][p] : std::conj(channels[l][p]));
        const std::vector<cdouble> cells = qa::dft(product);
        const long total = k + l - size, difference = k - l;
        const long f = (config.conjugate ? difference : total) + size;
        for (long q = -frames / 4; q <= frames / 4; ++q) {
            const long alpha = (config.conjugate ? total : difference) * frames / 4 + q + n;
            if (alpha < 0 || alpha >= 2 * n)
                continue;
            const double cell = std::abs(cells[(q + frames) % frames]);
            profile[alpha] = std::max(profile[alpha], cell);
            double& bin = surface[f * config.frequency_bins / (2 * size) * config.alpha_bins +
                                  alpha * config.alpha_bins / (2 * n)];
            bin = std::max(bin, cell);
        }
    }
}

planes reference(const std::vector<cdouble>& x, const cyclo_config& config)
{
    const std::size_t windows = (x.size() - config.span()) / config.stride() + 1;
    const std::size_t values = 2 * config.stride();
    const std::size_t bins = config.frequency_bins * config.alpha_bins;
    planes wanted{std::vector<double>(windows * values), std::vector<double>(windows * bins)};
    for (std::size_t i = 0; i < windows; ++i)
        add_window(&x[i * config.stride()], config, &wanted[0][i * values], &wanted[1][i * bins]);
    return wanted;
}

cyclo_config sized(long channels, long frames, bool conjugate = false)
{
    cyclo_config config{channels, frames};
    config.conjugate = conjugate;
    config.frequency_bins = 13;
    config.alpha_bins = 100;
    return config;
}

cyclo_config without_surface(cyclo_config config)
{
    config.frequency_bins = config.alpha_bins = 0;
    return config;
}

std::vector<cdouble> noise_for(const cyclo_config& config, std::size_t windows, double sigma = 0.2)
{
    return qa::noise(config.span() + (windows - 1) * config.stride(), 7, sigma);
}

std::vector<std::vector<float>> analyse(const std::vector<cdouble>& x, const cyclo_config& config,
                                        const engine_options& options, unsigned cut_seed = 0)
{
    return qa::run_rows(*cyclo_engine::make(config, options), qa::store(x, config.format).view(),
                        cut_seed);
}

void expect_reference(const std::vector<cdouble>& x, const cyclo_config& config,
                      const engine_options& options)
{
    SCOPED_TRACE(text(config.channels, " x ", config.frames, ", conjugate ", config.conjugate,
                      ", coherence ", config.coherence, ", ", to_string(config.format)));
    const planes wanted = reference(qa::store(x, config.format).values, config);
    const auto got = analyse(x, config, options);
    EXPECT_LT(qa::relative_error(got[0], wanted[0]), 1e-6);
    EXPECT_LT(qa::relative_error(got[1], wanted[1]), 1e-6);
    EXPECT_LT(qa::relative_error(analyse(x, without_surface(config), options)[0], wanted[0]), 1e-6);
}

/// Rectangular BPSK at `carrier` cycles a sample, in noise.
std::vector<cdouble> bpsk(std::size_t count, std::size_t samples_per_symbol, double carrier)
{
    std::vector<cdouble> x = qa::noise(count, 3, 0.1);
    const std::vector<cdouble> symbols = qa::noise(count, 4);
    const std::vector<cdouble> wave = qa::tone(count, carrier, 0.5);
    for (std::size_t i = 0; i < count; ++i)
        x[i] += symbols[i / samples_per_symbol].real() > 0 ? wave[i] : -wave[i];
    return x;
}

GPUDSP_ON_EACH_BACKEND(cyclo_on_each_backend);

TEST_P(cyclo_on_each_backend, matches_the_definition_at_every_number_of_frames)
{
    for (long frames = 16; frames <= 4096; frames *= 2)
        for (const bool conjugate : {false, true}) {
            cyclo_config config = sized(frames <= 128 ? 32 : 16, frames, conjugate);
            config.coherence = frames == 32 || frames == 512;
            expect_reference(noise_for(config, frames <= 256 ? 2 : 1), config, options());
        }
}

TEST_P(cyclo_on_each_backend, matches_the_definition_with_many_channels_on_several_threads)
{
    for (const bool conjugate : {false, true}) {
        cyclo_config config = sized(conjugate ? 128 : 256, 32, conjugate);
        config.frequency_bins = 2 * config.channels;
        config.alpha_bins = 2 * config.stride();
        expect_reference(noise_for(config, 1), config, options(3));
    }
}

TEST_P(cyclo_on_each_backend, reads_every_format)
{
    for (const sample_format format : qa::all_formats) {
        cyclo_config config = sized(16, 16);
        config.format = format;
        config.window = "hann";
        expect_reference(noise_for(config, 3), config, options());
    }
}

TEST_P(cyclo_on_each_backend, is_as_exact_for_quiet_and_loud_input)
{
    for (const double sigma : {1e-17, 1e17})
        for (const bool coherence : {false, true}) {
            cyclo_config config = sized(16, 32);
            config.coherence = coherence;
            expect_reference(noise_for(config, 2, coherence ? sigma * sigma : sigma), config,
                             options());
        }
}

TEST_P(cyclo_on_each_backend, bpsk_shows_its_symbol_rate_and_twice_its_carrier)
{
    for (const bool conjugate : {false, true}) {
        const cyclo_config config = without_surface(sized(32, 256, conjugate));
        const long n = config.stride();
        const auto profile = analyse(bpsk(config.span(), 8, 3.0 / 32), config, options())[0];
        const auto from = profile.begin() + (conjugate ? 0 : n + n / 16);
        EXPECT_EQ(std::max_element(from, profile.end()) - profile.begin() - n,
                  conjugate ? n * 6 / 32 : n / 8);
    }
}

TEST_P(cyclo_on_each_backend, a_tone_reads_its_power_over_the_channel_width)
{
    cyclo_config config = without_surface(sized(1024, 16));
    config.window = "rectangular";
    const auto profile = analyse(qa::tone(config.span(), 0.25, 0.5), config, options())[0];
    EXPECT_NEAR(profile[config.stride()], 0.25 * 1024, 1e-3);
    EXPECT_LT(profile[config.stride() + 1], 1e-3);
}

TEST_P(cyclo_on_each_backend, results_do_not_depend_on_how_the_stream_is_cut)
{
    const cyclo_config config = sized(16, 32);
    std::vector<cdouble> x = noise_for(config, 40);
    x.resize(x.size() + config.stride() - 1);
    const auto whole = analyse(x, config, options(2));
    EXPECT_EQ(whole[0].size(), 40 * 2 * config.stride());
    EXPECT_EQ(analyse(x, config, options(), 5), whole);
}

TEST_P(cyclo_on_each_backend, silence_gives_zeros_and_a_nan_spoils_only_its_window)
{
    for (const double fault : {NAN, INFINITY}) {
        cyclo_config config = sized(16, 16);
        config.coherence = std::isnan(fault);
        std::vector<cdouble> x(config.span() + 2 * config.stride());
        x[config.span()] = {0, fault};
        for (const std::vector<float>& plane : analyse(x, config, options()))
            for (std::size_t i = 0; i < plane.size(); ++i)
                ASSERT_TRUE(i * 3 / plane.size() == 1 ? std::isnan(plane[i]) : plane[i] == 0) << i;
    }
}

TEST(cyclo, every_instruction_set_matches_the_definition)
{
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        for (const cyclo_config& config : {sized(32, 32), sized(32, 64, true)})
            expect_reference(noise_for(config, 1), config, {"cpu"});
    }
    hwy::SetSupportedTargetsForTest(0);
}

TEST(cyclo, a_refusal_names_the_argument_and_its_range)
{
    const auto refusal = [](const cyclo_config& config) {
        return qa::refusal([&] { cyclo_engine::make(config, {"cpu"}); });
    };
    EXPECT_EQ(refusal({100, 32}),
              "spectral_correlation: channels is 100, but must be a power of two from 16 to 1024");
    EXPECT_EQ(refusal({64, 8192}),
              "spectral_correlation: frames is 8192, but must be a power of two from 16 to 4096");
    cyclo_config config = sized(16, 16);
    config.alpha_bins = 0;
    EXPECT_EQ(refusal(config), "spectral_correlation: alpha_bins is 0, but must be from 1 to 128");
}

} // namespace
} // namespace gr::gpudsp
