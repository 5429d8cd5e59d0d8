// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/channelizer.h>

#include "core/qa_support.h"

#include <numeric>

namespace gr::gpudsp::qa {

namespace {

GPUDSP_ON_EACH_BACKEND(channelizer_on_each_backend);

/// With random taps, which would show any that is out of place.
channelizer_config bank(std::int64_t channels, std::int64_t taps_per_channel,
                        std::int64_t oversampling, sample_format format = sample_format::cf32)
{
    std::vector<double> taps;
    for (const cdouble& value : noise(channels * taps_per_channel, 5))
        taps.push_back(0.2 + value.real());
    return {channels, taps_per_channel, oversampling, {}, taps, 1.0, format};
}

/// One channel by its definition, if x[0] is sample `start`.
std::vector<cdouble> defined(const channelizer_config& config, const std::vector<cdouble>& x,
                             std::int64_t channel, std::int64_t start)
{
    const std::int64_t size = config.channels, length = size * config.taps_per_channel;
    const std::vector<double> taps = config.window.taps(length, "test");
    const bool real = !is_complex(config.format);
    const std::int64_t cycles = real ? channel : channel - size / 2;
    const double gain = (real && channel > 0 && 2 * channel < size ? 2 : 1) /
                        std::accumulate(taps.begin(), taps.end(), 0.0);
    const std::vector<cdouble> mixer =
        tone(size, -static_cast<double>(cycles) / static_cast<double>(size), gain);
    std::vector<cdouble> y;
    for (std::int64_t first = -(length / 2); first + length <= static_cast<std::int64_t>(x.size());
         first += size / config.oversampling) {
        cdouble& sum = y.emplace_back();
        for (std::int64_t n = std::max<std::int64_t>(first, 0); n < first + length; ++n)
            sum += taps[n - first] * x[n] * mixer[(start + n) % size];
    }
    return y;
}

std::vector<cfloat> column(const std::vector<float>& plane, std::size_t index, std::size_t columns)
{
    std::vector<cfloat> values;
    for (std::size_t i = 2 * index; i < plane.size(); i += 2 * columns)
        values.emplace_back(plane[i], plane[i + 1]);
    return values;
}

/// Some channels, from the vector of all and as kept ones, of a whole stream and of a cut one.
void expect_as_defined(channelizer_config config, const engine_options& options)
{
    SCOPED_TRACE(testing::Message()
                 << config.channels << " channels of " << to_string(config.format)
                 << ", oversampling " << config.oversampling);
    const stored_signal x =
        store(noise(config.channels * (config.taps_per_channel + 3) + 4501, 1), config.format);
    const std::int64_t count = config.channels_given(), start = (1LL << 40) + 7;
    const auto all = channelizer_engine::make(config, options);
    const auto whole = run_rows(*all, x.view());
    EXPECT_TRUE(run_rows(*all, x.view(), 3) == whole);

    config.keep = {count - 1, 0};
    if (count > 4)
        config.keep.insert(config.keep.end(), {count / 2, 1});
    const auto some = channelizer_engine::make(config, options);
    some->resume_at(start);
    const auto kept = run_rows(*some, x.view(), 4);
    for (std::size_t i = 0; i < config.keep.size(); ++i) {
        const std::int64_t channel = config.keep[i];
        EXPECT_LT(
            relative_error(column(whole[0], channel, count), defined(config, x.values, channel, 0)),
            1e-6);
        EXPECT_LT(relative_error(column(kept[i], 0, 1), defined(config, x.values, channel, start)),
                  1e-6);
    }
}

TEST_P(channelizer_on_each_backend, every_size_is_as_defined_however_the_stream_is_cut)
{
    for (const int channels : {2, 10, 16, 32, 64, 128, 256, 512, 1024, 2048})
        expect_as_defined(bank(channels, 8, channels % 3 == 2 ? 2 : 1), options());
    expect_as_defined(bank(7, 3, 1), options());
    expect_as_defined(bank(6, 11, 2), options());
    expect_as_defined(bank(64, 19, 2), options());
    expect_as_defined(bank(1024, 2, 2), options());
}

TEST_P(channelizer_on_each_backend, every_format_is_as_defined)
{
    for (const sample_format format : all_formats) {
        expect_as_defined(bank(32, 4, 2, format), options());
        expect_as_defined(bank(format == sample_format::ri8 ? 9 : 12, 5, 1, format), options());
    }
}

TEST(channelizer, threads_change_no_bit)
{
    const stored_signal x = store(noise(300000, 1), sample_format::cf32);
    const auto on = [&](int threads) {
        return run_rows(*channelizer_engine::make(bank(20, 8, 2), {"cpu", threads}), x.view());
    };
    EXPECT_TRUE(on(1) == on(3));
}

TEST_P(channelizer_on_each_backend, a_nan_spoils_just_the_rows_that_have_it_under_their_taps)
{
    for (const int channels : {16, 20}) {
        std::vector<cdouble> x = noise(100UL * channels, 1);
        x[50 * channels + 1] = NAN;
        const auto job = channelizer_engine::make(bank(channels, 6, 1), options());
        const auto y = column(run_rows(*job, store(x, sample_format::cf32).view())[0], 3, channels);
        ASSERT_EQ(y.size(), 98U);
        for (std::size_t row = 0; row < y.size(); ++row)
            EXPECT_EQ(std::isfinite(std::norm(y[row])), row < 48 || row > 53) << row;
    }
}

} // namespace

} // namespace gr::gpudsp::qa
