// SPDX-License-Identifier: GPL-3.0-or-later
// Averaging modes, the filter bank, kurtosis, two inputs, clip counts and changes while running.
#include "spectrum/qa_spectrum_support.h"

namespace gr::gpudsp {
namespace {

using qa::cdouble;
using qa::linear_spectrum;
using qa::spectra;

constexpr std::array running_modes = {spectrum_averaging::exponential, spectrum_averaging::max_hold,
                                      spectrum_averaging::min_hold};

/// A running mode by its definition, frame by frame. Output i has `lengths[i]` frames, and
/// averages over `averages[i]`.
std::vector<double> by_definition(const spectrum_config& config, const std::vector<cdouble>& x,
                                  const std::vector<int>& lengths, const std::vector<int>& averages)
{
    const auto frames = qa::exact_frames(config, x);
    std::vector<double> state(config.bins());
    std::vector<double> rows;
    std::size_t frame = 0;
    int filled = 0;
    for (std::size_t row = 0; row < lengths.size(); ++row) {
        for (int i = 0; i < lengths[row]; ++i, ++frame) {
            filled = std::min(filled + 1, averages[row]);
            for (std::size_t bin = 0; bin < state.size(); ++bin) {
                const double power = std::norm(frames.at(frame)[bin]);
                if (config.averaging == spectrum_averaging::exponential || frame == 0)
                    state[bin] += (power - state[bin]) / filled;
                else if (config.averaging == spectrum_averaging::max_hold)
                    state[bin] = std::max(state[bin], power);
                else
                    state[bin] = std::min(state[bin], power);
            }
        }
        rows.insert(rows.end(), state.begin(), state.end());
    }
    return rows;
}

/// Runs a stream in parts, keeping the first output, so that a test can act between them.
struct paced_run {
    std::unique_ptr<spectrum_engine> job;
    qa::stored_signal signal;
    std::size_t position = 0;
    std::vector<float> levels = {};
    std::vector<std::uint64_t> frames = {}, clipped = {};

    void operator()(const row_batch& batch)
    {
        levels.insert(levels.end(), batch.planes[0],
                      batch.planes[0] + batch.rows * job->row_sizes()[0]);
        frames.insert(frames.end(), batch.rows, batch.frames);
        clipped.insert(clipped.end(), batch.clipped, batch.clipped + batch.rows);
    }

    void up_to(std::size_t end)
    {
        samples part = signal.view().after(position, job->info().item_size);
        part.count = end - std::exchange(position, end);
        feed(*job, part, *this);
    }

    void to_end()
    {
        up_to(signal.values.size());
        finish(*job, *this);
    }
};

GPUDSP_ON_EACH_BACKEND(instrument_on_each_backend);

TEST_P(instrument_on_each_backend, running_modes_follow_their_definitions)
{
    unsigned trial = 0;
    for (const spectrum_averaging mode : running_modes)
        for (const int averages : {1, 2, 7}) {
            spectrum_config config = linear_spectrum(48, averages, qa::all_formats[++trial % 7]);
            config.averaging = mode;
            config.partial = true;
            const auto x = qa::noise(48 * 29, trial);
            std::vector<int> lengths(29 / averages, averages);
            if (29 % averages > 0)
                lengths.push_back(29 % averages);
            const auto wanted = by_definition(config, x, lengths, std::vector(29, averages));
            const auto whole = spectra(config, options(2), x)[0];
            EXPECT_LT(qa::relative_error(whole, wanted), 2e-6) << trial;
            EXPECT_EQ(spectra(config, options(), x, trial)[0], whole) << trial;
        }
}

TEST_P(instrument_on_each_backend, new_averages_apply_from_the_next_result_and_lose_no_frame)
{
    spectrum_config config = linear_spectrum(32, 4);
    config.averaging = spectrum_averaging::exponential;
    const auto x = qa::noise(32 * 34, 1);
    paced_run run{spectrum_engine::make(config, options()), qa::store(x, config.format)};
    run.up_to(32 * 6);
    run.job->set_averages(10);
    run.up_to(32 * 21);
    run.job->set_averages(3);
    run.to_end();
    const std::vector<int> lengths = {4, 4, 10, 10, 3, 3};
    EXPECT_EQ(run.frames, std::vector<std::uint64_t>(lengths.begin(), lengths.end()));
    EXPECT_LT(qa::relative_error(run.levels, by_definition(config, x, lengths, lengths)), 2e-6);
    EXPECT_THROW(run.job->set_averages(0), std::invalid_argument);
}

TEST_P(instrument_on_each_backend, a_restart_forgets_what_was_held)
{
    spectrum_config config = linear_spectrum(32, 2);
    config.averaging = spectrum_averaging::max_hold;
    auto x = qa::tone(32 * 3, 0.25, 0.5);
    x.resize(32 * 5, 0.1);
    paced_run run{spectrum_engine::make(config, options()), qa::store(x, config.format)};
    run.up_to(32 * 3);
    run.job->restart_averaging();
    run.to_end();
    ASSERT_EQ(run.levels.size(), 64U);
    EXPECT_NEAR(run.levels[24], 0.25, 1e-6);
    EXPECT_NEAR(run.levels[32 + 24], 0, 1e-9);
    EXPECT_NEAR(run.levels[32 + 16], 0.01, 1e-6);
}

TEST_P(instrument_on_each_backend, a_nan_or_infinity_does_not_poison_a_running_mode)
{
    for (const spectrum_averaging mode : running_modes)
        for (const double bad : {double{NAN}, HUGE_VAL})
            for (const std::size_t spoilt : {0, 1}) {
                spectrum_config config = linear_spectrum(32, 2);
                config.averaging = mode;
                auto x = qa::tone(64 * 3, 0.25, 0.5);
                x[64 * spoilt + 9] = bad;
                const auto rows = spectra(config, options(), x)[0];
                EXPECT_TRUE(std::isnan(rows[32 * spoilt + 24]));
                EXPECT_NEAR(rows[64 + 24], 0.25, 1e-6);
            }
}

TEST_P(instrument_on_each_backend, the_filter_bank_equals_float64)
{
    unsigned trial = 0;
    for (const sample_format format : qa::all_formats) {
        spectrum_config config = linear_spectrum(++trial % 2 == 0 ? 256 : 45, 3, format);
        config.taps_per_channel = static_cast<int>(trial) + 1;
        config.overlap = trial % 3 * 0.25;
        const auto x = qa::noise(config.fft_size * 20, trial);
        EXPECT_LT(qa::relative_error(spectra(config, options(), x, trial)[0],
                                     qa::exact_spectra(config, x)),
                  1e-6);
    }
}

TEST_P(instrument_on_each_backend, the_filter_bank_puts_a_tone_two_bins_away_60_db_down)
{
    spectrum_config config = linear_spectrum(64, 1);
    config.decibels = true;
    for (const int taps : {4, 8}) {
        config.taps_per_channel = taps;
        const auto job = spectrum_engine::make(config, options());
        for (int tenths = 0; tenths < 10; ++tenths) {
            const double position = 40 + tenths / 10.0;
            const auto x = qa::store(qa::tone(64 * taps, (position - 32) / 64), config.format);
            const auto row = qa::run_rows(*job, x.view())[0];
            for (int bin = 0; bin < 64; ++bin)
                EXPECT_LT(row[bin], std::abs(bin - position) >= 2 ? -60 : 0.1) << position;
            EXPECT_GT(std::max(row[40], row[41]), tenths == 0 ? -1e-4 : -6.2);
        }
    }
}

TEST_P(instrument_on_each_backend, parseval_holds_through_the_noise_bandwidth)
{
    const auto x = qa::tone(1024 * 4, 0.1234, 0.5);
    for (const char* name : {"rectangular", "hann", "blackman_harris", "flattop", "kaiser"}) {
        spectrum_config config = linear_spectrum(1024, 4);
        config.window = name;
        config.sample_rate = 48e3;
        const auto job = spectrum_engine::make(config, options());
        const auto row = qa::run_rows(*job, qa::store(x, config.format).view())[0];
        const double total = std::accumulate(row.begin(), row.end(), 0.0);
        EXPECT_NEAR(total * job->axis().step / job->enbw(), 0.25, 1e-6) << name;
    }
}

TEST_P(instrument_on_each_backend, kurtosis_tells_noise_from_a_carrier_and_from_bursts)
{
    spectrum_config config = linear_spectrum(64, 2000, sample_format::rf32);
    config.kurtosis = true;
    auto x = qa::noise(64 * 2000, 1, 0.001);
    const auto carrier = qa::tone(x.size(), 10.0 / 64, 0.3);
    const auto burst = qa::tone(x.size(), 20.0 / 64, 0.3);
    for (std::size_t i = 0; i < x.size(); ++i)
        x[i] += carrier[i] + (i / 64 % 10 == 0 ? burst[i] : 0);
    const auto planes = spectra(config, options(), x, 1);
    EXPECT_LT(qa::relative_error(planes[0], qa::exact_spectra(config, x)), 1e-6);
    EXPECT_NEAR(planes[1][10], 0, 1e-3);
    EXPECT_NEAR(planes[1][20], 9, 0.02); // 1 / duty cycle - 1
    for (const int bin : {0, 5, 15, 26, 32})
        EXPECT_NEAR(planes[1][bin], 1, 0.2) << bin;
}

TEST_P(instrument_on_each_backend, excision_blanks_noise_at_the_stated_rate_and_a_carrier_always)
{
    for (const int averages : {32, 200}) {
        spectrum_config config = linear_spectrum(500, averages);
        config.window = "rectangular";
        config.excision = 0.02;
        auto x = qa::noise(std::size_t{500} * 40 * averages, averages, 0.01);
        for (cdouble& value : x)
            value += 0.1;
        const auto planes = spectra(config, options(), x);
        for (std::size_t row = 0; row < 40; ++row)
            EXPECT_TRUE(std::isnan(planes[0][500 * row + 250]));
        EXPECT_NEAR(std::count(planes[1].begin(), planes[1].end(), 0.0F) - 40, 0.02 * 499 * 40, 70);
    }
}

TEST_P(instrument_on_each_backend, an_excised_burst_stays_out_of_a_running_mode)
{
    spectrum_config config = linear_spectrum(32, 64);
    config.averaging = spectrum_averaging::max_hold;
    config.excision = 1e-6;
    auto x = qa::noise(32 * 128, 1, 0.001);
    std::fill_n(&x[32 * 100], 32, 0.5);
    const auto rows = spectra(config, options(), x)[0];
    EXPECT_GT(rows[16], 0);
    EXPECT_EQ(rows[32 + 16], rows[16]);
}

TEST_P(instrument_on_each_backend, two_inputs_give_both_spectra_the_cross_spectrum_and_coherence)
{
    for (const sample_format format : {sample_format::ci16, sample_format::rf32}) {
        spectrum_config config = linear_spectrum(60, 9, format);
        const auto x = qa::noise(540, 1);
        auto y = qa::noise(540, 2, 0.1);
        for (std::size_t i = 1; i < y.size(); ++i)
            y[i] += 0.5 * x[i - 1];
        const auto first = qa::exact_spectra(config, x);
        const auto second = qa::exact_spectra(config, y);
        const auto x_frames = qa::exact_frames(config, x);
        const auto y_frames = qa::exact_frames(config, y);
        std::vector<double> cross;
        std::vector<double> coherence;
        for (std::size_t bin = 0; bin < config.bins(); ++bin) {
            cdouble mean = 0;
            for (std::size_t frame = 0; frame < 9; ++frame)
                mean += std::conj(x_frames[frame][bin]) * y_frames[frame][bin] / 9.0;
            cross.insert(cross.end(), {mean.real(), mean.imag()});
            coherence.push_back(std::norm(mean) / (first[bin] * second[bin]));
        }

        config.inputs = 2;
        const auto stored_x = qa::store(x, format);
        const auto stored_y = qa::store(y, format);
        const auto planes = qa::run_rows(*spectrum_engine::make(config, options()),
                                         {{stored_x.bytes.data(), stored_y.bytes.data()}, 540}, 1);
        const std::array wanted = {first, second, cross, coherence};
        for (std::size_t i = 0; i < wanted.size(); ++i)
            EXPECT_LT(qa::relative_error(planes[i], wanted[i]), 1e-6) << i;
    }
}

TEST_P(instrument_on_each_backend, each_clipped_sample_is_counted_once)
{
    std::mt19937 random(1);
    for (const sample_format format : qa::all_formats)
        for (const int size : {51, 100, 512, 8192}) {
            spectrum_config config = linear_spectrum(size, 3, format);
            config.overlap = 0.31;
            const std::size_t stride = 3 * config.hop();
            auto x = qa::noise(5 * stride + size - config.hop(), 1, 0.1);
            std::vector<std::uint64_t> wanted(5);
            for (std::size_t i = stride; i < 5 * stride; i += 1 + random() % 9) {
                x[i] = i % 2 == 0 ? cdouble(-1, 1) : cdouble(1, 0);
                ++wanted[i / stride];
            }
            paced_run run{spectrum_engine::make(config, options(2)), qa::store(x, format)};
            run.up_to(x.size() / 2);
            run.to_end();
            EXPECT_EQ(run.clipped, wanted) << to_string(format) << ' ' << size;
        }
}

TEST_P(instrument_on_each_backend, calibration_turns_dbfs_into_dbm)
{
    spectrum_config config = linear_spectrum(64, 1);
    config.calibration = -17;
    EXPECT_NEAR(spectra(config, options(), qa::tone(64, 0.25))[0][48], std::pow(10, -1.7), 1e-8);
    config.decibels = true;
    EXPECT_NEAR(spectra(config, options(), qa::tone(64, 0.25))[0][48], -17, 1e-4);
}

} // namespace
} // namespace gr::gpudsp
