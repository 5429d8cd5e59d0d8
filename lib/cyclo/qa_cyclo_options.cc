// SPDX-License-Identifier: GPL-3.0-or-later
// The strip analyzer, regions, averages and batches.
#include "cyclo/qa_cyclo_support.h"

namespace gr::gpudsp {
namespace {

using namespace cyclo_qa;

cyclo_config ssca(const cyclo_config& config) { return by(cyclo_method::ssca, config); }

GPUDSP_ON_EACH_BACKEND(cyclo_options_on_each_backend);

TEST_P(cyclo_options_on_each_backend, ssca_matches_its_definition)
{
    for (const long channels : {16, 32, 128})
        for (const int kind : {0, 1, 2, 3}) {
            cyclo_config config = ssca(sized(channels, channels == 32 ? 64 : 16, kind % 2 == 1));
            config.coherence = kind >= 2;
            config.format = qa::all_formats.at((channels + kind) % 7);
            expect_reference(noise_for(config, channels == 128 ? 1 : 2), config, options(2));
        }
}

TEST_P(cyclo_options_on_each_backend, ssca_matches_its_definition_on_long_strips)
{
    for (long frames = 256; frames <= 4096; frames *= 2) {
        cyclo_config config = ssca(sized(16, frames, frames == 512 || frames == 4096));
        config.coherence = frames == 1024;
        expect_reference(noise_for(config, frames == 256 ? 2 : 1), config, options());
    }
}

TEST_P(cyclo_options_on_each_backend, long_windows_keep_to_a_region)
{
    for (const cyclo_method method : methods)
        for (const bool conjugate : {false, true}) {
            cyclo_config config =
                by(method, sized(16, method == methods[0] ? 2048 : 256, conjugate));
            config.region = {{-0.125, 0.28125}, {0.2578125, conjugate ? 0.5 : 0.5625}};
            expect_reference(noise_for(config, 1), config, options());
        }
}

TEST_P(cyclo_options_on_each_backend, ssca_is_as_exact_for_quiet_and_loud_input)
{
    const cyclo_config config = ssca(sized(16, 16));
    for (const double sigma : {1e-17, 1e17})
        expect_reference(noise_for(config, 2, sigma), config, options());
}

TEST_P(cyclo_options_on_each_backend, ssca_shows_the_power_of_noise)
{
    const cyclo_config config = ssca(without_surface(sized(16, 2048)));
    const auto profile = analyse(noise_for(config, 1, 1.0), config, options())[0];
    EXPECT_NEAR(profile[config.stride()], 2.1, 0.15); // The largest of 16 estimates of 2.
}

TEST_P(cyclo_options_on_each_backend, a_region_holds_exactly_its_own_cells)
{
    std::mt19937 random(11);
    for (int trial = 0; trial < 48; ++trial) {
        cyclo_config config =
            by(methods.at(trial % 3 / 2),
               sized(trial % 5 == 0 ? 64 : 16, 16 << trial / 2 % 4, trial % 2 == 1));
        const auto range = [&](long steps, double edge) -> cyclo_region::range {
            const long low = static_cast<long>(random() % (steps - 1));
            const long high =
                low + 1 + static_cast<long>(random() % (trial % 7 == 0 ? 1 : steps - low));
            return {(2 * ratio(low, steps) - 1) * edge, (2 * ratio(high, steps) - 1) * edge};
        };
        config.region = {range(2 * config.channels, 0.5),
                         range(2 * static_cast<long>(config.stride()), 1)};
        const std::vector<cdouble> x = noise_for(config, 1);
        const planes wanted = reference(x, config);
        auto got = analyse(x, config, options());
        got.push_back(analyse(x, without_surface(config), options())[0]);
        for (std::size_t plane = 0; plane < got.size(); ++plane)
            for (std::size_t i = 0; i < wanted[plane % 2].size(); ++i)
                ASSERT_NEAR(got[plane].at(i), wanted[plane % 2][i], 1e-7)
                    << trial << ' ' << plane << ' ' << i;
    }
}

TEST_P(cyclo_options_on_each_backend, a_region_can_leave_out_the_lowest_frequency_alone)
{
    cyclo_config config = sized(16, 16);
    config.region.frequency.low = -0.5 + 1.0 / 32;
    expect_reference(qa::tone(config.span(), -0.49), config, options());
}

TEST_P(cyclo_options_on_each_backend, a_region_outside_the_plane_gives_zeros)
{
    for (const cyclo_method method : methods)
        for (const cyclo_region& region :
             {cyclo_region{{0.6, 9}, {}}, cyclo_region{{}, {-3, -2}}, cyclo_region{{}, {2, 3}}})
            for (const long frames : {16, 64}) {
                cyclo_config config = by(method, without_surface(sized(16, frames)));
                config.region = region;
                EXPECT_EQ(analyse(noise_for(config, 1), config, options())[0],
                          std::vector<float>(2 * config.stride()));
            }
}

TEST_P(cyclo_options_on_each_backend, averages_are_the_means_of_windows_however_the_stream_is_cut)
{
    for (const cyclo_method method : methods) {
        cyclo_config config = by(method, sized(16, 16));
        const std::vector<cdouble> x = noise_for(config, 23);
        const auto single = analyse(x, config, options());
        config.averages = 5;
        const auto means = analyse(x, config, options());
        for (const int plane : {0, 1}) {
            const std::size_t size = single[plane].size() / 23;
            std::vector<double> wanted(4 * size);
            for (std::size_t i = 0; i < 20 * size; ++i)
                wanted[i / size / 5 * size + i % size] += single[plane][i] / 5.0;
            EXPECT_LT(qa::relative_error(means[plane], wanted), 1e-6);
            EXPECT_LT(qa::relative_error(analyse(x, config, options(2), 3)[plane], wanted), 1e-6);
        }
    }
}

TEST_P(cyclo_options_on_each_backend, partial_means_take_every_finite_window_and_count_the_others)
{
    constexpr std::size_t windows = 45, averages = 20;
    cyclo_config config = sized(16, 16);
    std::vector<cdouble> x = noise_for(config, windows);
    x[3 * 64 + 30] = NAN;
    x[18 * 64 + 30] = 1e30; // Only its square is out of range.
    x[44 * 64 + 30] = HUGE_VAL;
    const auto single = analyse(x, config, options());
    config.averages = averages;
    config.partial = true;
    const std::vector<std::uint64_t> kept{18, 20, 4};
    const auto job = cyclo_engine::make(config, options(2));
    const qa::stored_signal stored = qa::store(x, config.format);
    for (const unsigned cut : {0, 3}) {
        std::vector<std::uint64_t> counts;
        const auto note = [&](const row_batch& batch) {
            for (std::size_t row = 0; row < batch.rows; ++row)
                counts.insert(counts.end(), {batch.first_sample + row * batch.stride, batch.frames,
                                             batch.clipped[row]});
        };
        qa::run(*job, stored.view(), note, cut);
        EXPECT_EQ(counts, (std::vector<std::uint64_t>{0, 20, 2, 1280, 20, 0, 2560, 5, 1}));
        const auto means = qa::run_rows(*job, stored.view(), cut);
        for (const int plane : {0, 1}) {
            const std::size_t size = single[plane].size() / windows;
            std::vector<double> wanted(kept.size() * size);
            for (std::size_t i = 0; i < single[plane].size(); ++i)
                if (const std::size_t window = i / size;
                    window != 3 && window != 18 && window != 44)
                    wanted[window / averages * size + i % size] +=
                        single[plane][i] / static_cast<double>(kept[window / averages]);
            EXPECT_LT(qa::relative_error(means[plane], wanted), 1e-6);
        }
    }
}

TEST_P(cyclo_options_on_each_backend, a_new_region_waits_for_the_mean_in_progress)
{
    cyclo_config config = without_surface(sized(16, 16));
    config.averages = 3;
    const std::vector<cdouble> x = noise_for(config, 6);
    const qa::stored_signal stored = qa::store(x, config.format);
    const auto job = cyclo_engine::make(config, options());
    std::vector<float> got;
    const auto keep = [&](const row_batch& batch) {
        EXPECT_EQ(batch.first_sample, got.size() / 2 * 3);
        got.insert(got.end(), batch.planes[0], batch.planes[0] + batch.rows * 128);
    };
    feed(*job, {stored.view().data, config.span()}, keep);
    job->set_region({{}, {0, 0.25}});
    feed(*job, stored.view().after(config.span(), sizeof(cfloat)), keep);
    finish(*job, keep);
    std::vector<float> wanted = analyse(x, config, options())[0];
    std::fill(wanted.begin() + 128, wanted.begin() + 192, 0.0F);
    std::fill(wanted.begin() + 209, wanted.end(), 0.0F);
    EXPECT_EQ(got, wanted);
}

TEST_P(cyclo_options_on_each_backend, a_batch_gives_what_its_signals_give_one_by_one)
{
    for (const cyclo_method method : methods)
        for (const long length : {79, 143, 400}) {
            cyclo_config config = by(method, sized(16, 16));
            config = length == 143 ? config : without_surface(config);
            config.averages = length == 400 ? 3 : 1;
            const std::vector<cdouble> x = qa::noise(5 * length, 9);
            std::vector<float> wanted;
            const auto single = cyclo_engine::make(config, options());
            for (auto first = x.begin(); first != x.end(); first += length) {
                const auto own = qa::run_rows(
                    *single, qa::store({first, first + length}, config.format).view())[0];
                wanted.insert(wanted.end(), own.begin(), own.end());
            }
            config.signal_length = length;
            for (const unsigned cut : {0, 4})
                EXPECT_LT(qa::relative_error(analyse(x, config, options(), cut)[0], wanted), 1e-6)
                    << length;
        }
}

} // namespace
} // namespace gr::gpudsp
