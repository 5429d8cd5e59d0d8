// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/channelizer.h>

#include "core/arguments.h"
#include "core/pipelined_engine.h"
#include "dsp/interpolation.h"
#include "filter/channelizer_kernels.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr const char* owner = "channelizer";

/// The low-pass filter of every channel, with a gain of 1.
std::vector<float> prototype(const channelizer_config& config)
{
    const std::size_t length = config.channels * config.taps_per_channel;
    const std::size_t middle = length / 2;
    const bool named = config.window.is_named();
    // A periodic window has a tap at its centre only if its length is even.
    std::vector<double> exact = config.window.taps(named ? 2 * middle : length, owner);
    if (named) {
        // Neighbours cross at half amplitude, unless oversampling leaves room to fall off between
        // the channel's edge and its output's Nyquist frequency.
        const double cutoff =
            (config.oversampling == 1 ? 0.5 : 0.75) / static_cast<double>(config.channels);
        for (std::size_t i = 1; i < middle; ++i) {
            exact[middle + i] *= sinc(2 * pi * cutoff * static_cast<double>(i));
            exact[middle - i] = exact[middle + i];
        }
        exact[0] = 0; // It has no mirror image, and would bend the phase.
    }
    const double sum = std::accumulate(exact.begin(), exact.end(), 0.0);
    const double magnitude =
        std::accumulate(exact.begin(), exact.end(), 0.0,
                        [](double total, double tap) { return total + std::abs(tap); });
    argument_check(owner).that(std::abs(sum) > 1e-6 * magnitude, "the sum of window", 0,
                               "non-zero, as a low-pass filter's is");
    std::vector<float> taps(length);
    std::transform(exact.begin(), exact.end(), taps.begin(),
                   [sum](double tap) { return static_cast<float>(tap / sum); });
    return taps;
}

class polyphase_engine final : public pipelined_rows<channelizer_engine>
{
public:
    polyphase_engine(const channelizer_config& config, const engine_options& options)
        : pipelined_rows(options, owner), d_kept(config.keep.size())
    {
        const std::int64_t length = config.channels * config.taps_per_channel;
        const std::int64_t points =
            backend().is_gpu()
                ? 1 << 23
                : std::min<std::int64_t>(
                      std::max<std::int64_t>(65536, 2 * length) * options.threads, 1 << 24);
        d_shape = {config.format,
                   static_cast<int>(config.channels),
                   static_cast<int>(config.taps_per_channel),
                   static_cast<int>(config.oversampling),
                   static_cast<int>(config.channels_given()),
                   is_complex(config.format) ? static_cast<int>(config.channels + 1) / 2 : 0,
                   static_cast<int>(ceil_div(points, config.channels))};
        d_kernels = make_for_backend<channelizer_kernels>(
            backend(),
            channelizer_plan{d_shape, prototype(config), {config.keep.begin(), config.keep.end()}});
        const std::size_t item = item_size(config.format);
        open_pipeline({item, 1, static_cast<std::size_t>(length),
                       std::min<std::size_t>(points, 16 * mebibyte / item),
                       d_shape.most_rows * row_bytes()});
    }

    std::vector<std::size_t> row_sizes() const override
    {
        const std::size_t floats = d_kept > 0 ? 2 : 2 * d_shape.channels;
        std::vector<std::size_t> sizes(std::max<std::size_t>(d_kept, 1), floats);
        return sizes;
    }

    void resume_at(std::uint64_t position) override
    {
        d_start = static_cast<std::int64_t>(position % d_shape.size);
    }

    std::uint64_t rows_of(std::uint64_t samples) const override
    {
        const std::uint64_t ahead = (d_shape.samples_for(1) + 1) / 2;
        return samples < ahead ? 0 : (samples - ahead) / d_shape.decimation() + 1;
    }

    void write_to(float* out, std::uint64_t rows) override
    {
        argument_check(owner).that(d_kept == 0, "the length of keep", d_kept, "0 for write_to()");
        d_out = out;
        d_room = rows;
    }

    void drain() override
    {
        pipelined_rows::drain();
        // All of the stream is queued, and polling for so long would sleep past its end.
        if (d_out != nullptr)
            backend().synchronize();
    }

private:
    /// The first sample under the taps of the next row.
    std::int64_t oldest() const
    {
        return d_done * d_shape.decimation() - d_shape.samples_for(1) / 2;
    }

    step_outcome step(const step_input& input) override
    {
        const auto done = static_cast<std::uint64_t>(d_done);
        const std::size_t most = d_shape.most_rows;
        const std::size_t rows = std::min(rows_of(input.first + input.count) - done, most);
        if (rows == 0)
            return {};
        if (d_out != nullptr && done + rows > d_room)
            throw std::length_error("channelizer: the stream has more rows than write_to() has");

        // The kernels may write as many rows as a full step has.
        float* place = d_out != nullptr ? d_out + done * 2 * d_shape.channels : nullptr;
        void* out = place != nullptr && rows == most ? place : input.result;
        const std::int64_t size = d_shape.size, held = static_cast<std::int64_t>(input.first);
        d_kernels->run({input.data[0], static_cast<int>(held - oldest()), static_cast<int>(rows),
                        static_cast<int>(((d_start + oldest()) % size + size) % size), done, out});
        if (place != nullptr && out != place)
            backend().copy(place, out, rows * row_bytes(), stream_id::compute);

        d_done += static_cast<std::int64_t>(rows);
        const std::uint64_t stride = d_shape.decimation();
        return {static_cast<std::size_t>(std::max(oldest(), held) - held),
                place != nullptr ? 0 : announce(input, {rows, {}, done * stride, stride})};
    }

    void restart() override
    {
        d_done = d_start = 0;
        d_out = nullptr;
    }

    std::size_t d_kept;
    channelizer_shape d_shape{};
    std::unique_ptr<channelizer_kernels> d_kernels;
    std::int64_t d_done = 0, d_start = 0;
    float* d_out = nullptr;
    std::uint64_t d_room = 0;
};

} // namespace

double channelizer_config::center_of(std::int64_t channel) const
{
    const std::int64_t at_zero = is_complex(format) ? channels / 2 : 0;
    return static_cast<double>(channel - at_zero) / static_cast<double>(channels);
}

void channelizer_config::validate() const
{
    const argument_check check(owner);
    check.within("channels", channels, 2, 65536);
    check.within("taps_per_channel", taps_per_channel, 2, 64);
    check.that(oversampling == 1 || oversampling == 2, "oversampling", oversampling, "1 or 2");
    check.that(channels % oversampling == 0, "channels", channels, "even if oversampling is 2");
    check.within("the length of keep", keep.size(), 0, 1024);
    for (const std::int64_t channel : keep) {
        check.within("a channel in keep", channel, 0, channels_given() - 1);
        check.that(std::count(keep.begin(), keep.end(), channel) == 1, "a channel in keep", channel,
                   "there only once; an output can feed several blocks");
    }
    check.positive("sample_rate", sample_rate);
}

std::unique_ptr<channelizer_engine> channelizer_engine::make(const channelizer_config& config,
                                                             const engine_options& options)
{
    config.validate();
    return std::make_unique<polyphase_engine>(config, options);
}

} // namespace gr::gpudsp
