// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/qa_cyclo_support.h"

#include <hwy/highway.h>

namespace gr::gpudsp {
namespace {

using namespace cyclo_qa;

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

TEST_P(cyclo_on_each_backend, the_profile_is_the_same_with_a_surface_at_every_number_of_channels)
{
    for (long channels = 16; channels <= 1024; channels *= 2) {
        cyclo_config config = sized(channels, channels == 64 ? 32 : 16, channels == 32);
        config.coherence = channels == 128;
        const std::vector<cdouble> x = noise_for(config, 1);
        const std::vector<float> wanted = analyse(x, config, {"cpu"})[0];
        EXPECT_LT(qa::relative_error(analyse(x, without_surface(config), options())[0], wanted),
                  1e-6)
            << channels;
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
    for (const cyclo_method method : methods)
        for (const bool conjugate : {false, true}) {
            const cyclo_config config = by(method, without_surface(sized(32, 256, conjugate)));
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
    for (const cyclo_method method : methods)
        for (const double fault : {NAN, INFINITY}) {
            cyclo_config config = by(method, sized(16, 16));
            config.coherence = std::isnan(fault);
            std::vector<cdouble> x(config.span() + 2 * config.stride());
            x[config.span()] = {0, fault};
            for (const std::vector<float>& plane : analyse(x, config, options()))
                for (std::size_t i = 0; i < plane.size(); ++i)
                    ASSERT_TRUE(i * 3 / plane.size() == 1 ? std::isnan(plane[i]) : plane[i] == 0)
                        << i;
        }
}

TEST(cyclo, every_instruction_set_matches_the_definition)
{
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        for (cyclo_config config : {sized(32, 32), sized(32, 64, true), sized(16, 128)}) {
            config.coherence = config.frames == 128;
            expect_reference(noise_for(config, 1), config, {"cpu"});
        }
    }
    hwy::SetSupportedTargetsForTest(0);
}

TEST(cyclo, results_do_not_depend_on_the_number_of_threads)
{
    cyclo_config config = sized(32, 128);
    config.coherence = true;
    const std::vector<cdouble> x = noise_for(config, 14);
    const auto alone = analyse(x, config, {"cpu", 1});
    EXPECT_EQ(analyse(x, config, {"cpu", 2}), alone); // A thread takes whole windows.
    EXPECT_EQ(analyse(x, config, {"cpu", 5}), alone); // The threads share each window.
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
