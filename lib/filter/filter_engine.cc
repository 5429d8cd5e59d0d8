// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/filter.h>

#include "core/arguments.h"
#include "core/pipelined_engine.h"
#include "filter/filter_plan.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

namespace gr::gpudsp {

namespace {

class fir_engine final : public pipelined_rows<filter_engine>
{
public:
    fir_engine(const filter_config& config, const engine_options& options)
        : pipelined_rows(options, "fir_filter"), d_most_taps(room_for_taps(config)),
          d_wanted(config)
    {
        const bool on_gpu = backend().is_gpu();
        const std::size_t span =
            d_most_taps + filter_fft_size(d_most_taps, on_gpu) + config.decimation;
        const std::size_t batch = on_gpu ? 1 << 21 : 65536 * options.threads;
        d_most_outputs = static_cast<std::int64_t>(batch + span) / config.decimation;
        open_pipeline({item_size(config.format), 1, span, batch, d_most_outputs * row_bytes()});
        take_settings();
    }

    std::vector<std::size_t> row_sizes() const override { return {2}; }

    void set_taps(const filter_taps& taps) override
    {
        validate_taps(taps, d_most_taps);
        request(&filter_config::taps, taps);
    }

    void set_offset(double offset) override
    {
        argument_check("fir_filter").that(std::isfinite(offset), "offset", offset, "finite");
        request(&filter_config::offset, offset);
    }

    void set_sample_rate(double sample_rate) override
    {
        argument_check("fir_filter").positive("sample_rate", sample_rate);
        request(&filter_config::sample_rate, sample_rate);
    }

    filter_method method() const override
    {
        const std::lock_guard lock(d_mutex);
        const bool direct = choose_shape(d_wanted, backend().is_gpu()).fft_size == 0;
        return direct ? filter_method::direct : filter_method::fft;
    }

    const row_batch* collect() override
    {
        const row_batch* batch = pipelined_rows::collect();
        if (batch != nullptr) {
            d_collected_offset = d_offsets_in_flight.front();
            d_offsets_in_flight.pop_front();
        }
        return batch;
    }

    double collected_offset() const override { return d_collected_offset; }

    void resume_at(std::uint64_t position) override
    {
        d_mixer = d_mixer_before_reset;
        d_start = position;
    }

private:
    template <class Value>
    void request(Value filter_config::*setting, const Value& value)
    {
        const std::lock_guard lock(d_mutex);
        d_wanted.*setting = value;
        d_changed = true;
    }

    /// Where the mixer stands for the next output.
    std::uint64_t position() const { return d_start + d_done * d_shape.decimation; }

    /// The phase that `turns` a sample gather over the delay of symmetric taps.
    std::uint64_t phase_over_delay(double turns) const
    {
        return oscillator::phase_of(turns * (d_shape.taps - 1) / 2);
    }

    void take_settings()
    {
        std::unique_lock lock(d_mutex);
        const filter_config config = d_wanted;
        d_changed = false;
        lock.unlock();

        backend().synchronize(); // Queued kernels still read the old weights.
        const filter_shape shape = choose_shape(config, backend().is_gpu());
        if (!(shape == d_shape))
            d_kernels = make_for_backend<filter_kernels>(backend(), shape);
        d_shape = shape;
        retune(config.offset, config.sample_rate);
        d_kernels->load(filter_weights(config.taps, d_mixer, d_shape), d_mixer);
    }

    /// Moving the taps in frequency turns the output, and the mixer takes that out.
    void retune(double offset, double sample_rate)
    {
        const double turns = std::fmod(offset, 2 * sample_rate) / sample_rate;
        const std::uint64_t phase =
            position() == 0 ? phase_over_delay(turns)
                            : d_mixer.at(position()) + phase_over_delay(turns - d_turns);
        d_mixer = oscillator::tuned_to(offset, sample_rate);
        d_mixer.pass_through(position(), phase);
        d_offset = offset;
        d_turns = turns;
    }

    step_outcome step(const step_input& input) override
    {
        if (d_changed)
            take_settings();
        const std::int64_t decimation = d_shape.decimation;
        const auto held = static_cast<std::int64_t>(input.first);
        const std::int64_t due =
            (held + static_cast<std::int64_t>(input.count)) / decimation - d_done;
        // Only whole frames, so that no value depends on which call computed it.
        std::int64_t outputs = std::min(due, d_most_outputs);
        if (!input.last || outputs < due)
            outputs -= outputs % d_shape.frame_outputs();
        if (outputs == 0)
            return {};

        const std::int64_t newest = d_done * decimation;
        const std::int64_t oldest = newest - (d_shape.taps - 1);
        const std::int64_t zeros = std::max<std::int64_t>(-oldest, 0);
        const std::size_t skipped = (oldest + zeros - held) * info().item_size;
        d_kernels->run({static_cast<const char*>(input.data[0]) + skipped, zeros,
                        d_shape.samples_for(outputs), static_cast<float*>(input.result), outputs,
                        d_mixer, position()});
        d_done += outputs;
        d_offsets_in_flight.push_back(d_offset);

        // Enough is kept for the longest taps that may be set.
        const std::int64_t kept = std::max(d_done * decimation - (d_most_taps - 1), held);
        return {static_cast<std::size_t>(kept - held),
                announce(input, {static_cast<std::size_t>(outputs),
                                 {},
                                 static_cast<std::uint64_t>(newest),
                                 static_cast<std::uint64_t>(decimation)})};
    }

    void restart() override
    {
        d_done = 0;
        d_start = 0;
        d_offsets_in_flight.clear();
        d_mixer_before_reset = d_mixer;
        d_mixer.start = phase_over_delay(d_turns);
    }

    std::int64_t d_most_taps, d_most_outputs = 0;
    filter_shape d_shape;
    std::unique_ptr<filter_kernels> d_kernels;

    oscillator d_mixer, d_mixer_before_reset;
    double d_offset = 0, d_turns = 0; ///< In Hz, and in turns a sample.
    std::uint64_t d_start = 0;
    std::int64_t d_done = 0;
    std::deque<double> d_offsets_in_flight;
    double d_collected_offset = 0;

    std::atomic<bool> d_changed{false};
    mutable std::mutex d_mutex; ///< For d_wanted.
    filter_config d_wanted;
};

} // namespace

std::unique_ptr<filter_engine> filter_engine::make(const filter_config& config,
                                                   const engine_options& options)
{
    config.validate();
    return std::make_unique<fir_engine>(config, options);
}

} // namespace gr::gpudsp
