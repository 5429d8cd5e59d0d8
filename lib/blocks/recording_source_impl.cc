// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/recording_source.h>

#include "blocks/adapter/ports.h"
#include "blocks/adapter/stream_tags.h"
#include "core/arguments.h"
#include "recording/read_ahead.h"

#include <boost/thread/synchronized_value.hpp>
#include <boost/thread/thread.hpp>

#include <atomic>
#include <chrono>
#include <limits>

namespace gr::gpudsp {

namespace {

/// A *position* counts the samples sent, through all laps. A *sample* counts in the recording.
class recording_source_impl final : public recording_source
{
public:
    recording_source_impl(std::unique_ptr<recording_reader> reader, const playback_options& options)
        : gr::sync_block("recording_source", no_ports(),
                         one_port(item_size(reader->layout().format))),
          d_reader(std::move(reader)), d_first(options.start), d_threads(options.threads),
          d_check(options.check), d_checking(d_check)
    {
        const std::uint64_t samples = layout().samples.value_or(endless);
        d_lap = std::min(samples - std::min(samples, d_first), options.count.value_or(endless));
        d_end = options.repeat && d_lap > 0 ? endless : d_lap;
    }

    std::string error() const override { return d_error.get(); }

    std::exception_ptr failure() const override { return d_failure.get(); }

    void end_after(std::uint64_t count) override { d_end_after = count; }

    bool start() override
    {
        d_tags_due = true; // unlock() has cleared the tags that were under way.
        const gr::buffer_sptr ring = detail()->output(0);
        // Any other kind of buffer may move its contents between two calls.
        const bool stays = ring->get_mapping_type() == gr::buffer_mapping_type::double_mapped;
        const auto read = [this](std::uint64_t position, std::size_t most, char* out) {
            return read_from(position, most, out).value_or(0);
        };
        if (layout().samples)
            d_ahead =
                std::make_unique<read_ahead>(read, d_sent, ring->get_sizeof_item(), ring->bufsize(),
                                             stays && !layout().read ? d_threads : 1);
        return true;
    }

    bool stop() override
    {
        d_ahead.reset(); // What it has read beyond d_sent is read again after unlock().
        attempt([this] { await_check(stopping_seconds); });
        if (d_checking && detail()->done())
            d_logger->warn("the flowgraph ended before {} was verified", layout().path);
        if (std::exchange(d_ended_on_request, false))
            d_end_after = endless;
        return true;
    }

    /// Waits here for a pipe or the check, since the scheduler rests 0.25 s after an empty call.
    int work(int room, gr_vector_const_void_star&, gr_vector_void_star& outputs) override
    {
        std::size_t items = 0;
        while (items == 0 && !boost::this_thread::interruption_requested()) {
            const std::uint64_t end = std::min(d_end, d_end_after.load());
            d_ended_on_request = d_sent >= d_end_after;
            if (d_ended_on_request || (d_sent >= d_end && (!d_checking || failure())))
                return WORK_DONE;
            attempt([&] {
                if (d_sent >= end)
                    return await_check(polling_seconds);
                poll_check();
                items = next_items(static_cast<char*>(outputs[0]), room, end - d_sent);
            });
            if (items == 0 && downstream_ended(*this))
                break;
        }
        add_tags(items);
        d_sent += items;
        return static_cast<int>(items);
    }

private:
    using steady = std::chrono::steady_clock;
    static constexpr std::uint64_t endless = std::numeric_limits<std::int64_t>::max();
    static constexpr double polling_seconds = 0.1;
    /// How long a flowgraph that is stopped early waits for the check.
    static constexpr double stopping_seconds = 2;

    const recording_layout& layout() const { return d_reader->layout(); }

    template <class Action>
    void attempt(const Action& action)
    {
        try {
            action();
        } catch (const std::exception& cause) {
            d_logger->error("{}", cause.what());
            d_end = 0;
            if (!failure()) {
                d_failure = std::current_exception();
                d_error = cause.what();
            }
        }
    }

    void await_check(double seconds)
    {
        // One that is done or has thrown is not asked again.
        if (std::exchange(d_checking, false))
            d_checking = !d_check(seconds);
    }

    void poll_check()
    {
        if (!d_checking ||
            std::chrono::duration<double>(steady::now() - d_checked).count() < polling_seconds)
            return;
        await_check(0);
        d_checked = steady::now();
    }

    std::optional<std::size_t> read_from(std::uint64_t position, std::size_t most, char* out) const
    {
        const std::uint64_t in_lap = position % d_lap;
        return d_reader->read(d_first + in_lap, std::min<std::uint64_t>(most, d_lap - in_lap), out);
    }

    std::size_t next_items(char* out, std::uint64_t room, std::uint64_t left)
    {
        if (d_ahead)
            return d_ahead->take(out, std::min(room, left),
                                 std::min<std::uint64_t>(free_items(*this), left));
        const std::optional<std::size_t> items = read_from(d_sent, std::min(room, left), out);
        if (!items && d_sent == 0)
            throw std::invalid_argument(
                text(layout().path, ": there are no samples",
                     d_first > 0 ? text(" from sample ", d_first, " on") : ""));
        if (!items)
            d_end = d_sent;
        return items.value_or(0);
    }

    /// For the next `items`, wherever a segment or a lap begins.
    void add_tags(std::size_t items)
    {
        for (std::uint64_t done = 0; done < items;) {
            const std::uint64_t position = d_sent + done, sample = d_first + position % d_lap;
            const auto segment = d_reader->segment_of(sample), next = std::next(segment);
            if (std::exchange(d_tags_due, false) || sample == d_first || sample == segment->start) {
                const std::uint64_t offset = nitems_written(0) + done;
                if (const auto time = time_of(*segment, sample, position / d_lap))
                    add_item_tag(0, offset, keys().rx_time, to_pmt(*time));
                if (const auto rate = segment->sample_rate)
                    add_item_tag(0, offset, keys().rx_rate, pmt::from_double(*rate));
                if (const auto frequency = segment->frequency)
                    add_item_tag(0, offset, keys().rx_freq, pmt::from_double(*frequency));
            }
            const std::uint64_t end = next == layout().segments.end() ? endless : next->start;
            done += std::min(end, d_first + d_lap) - sample;
        }
    }

    /// From the whole second `origin` to `sample`. A double would lose picoseconds within a day.
    static std::optional<long double> seconds_to(const recording_segment& segment,
                                                 std::uint64_t sample, std::int64_t origin)
    {
        if (!segment.time || (!segment.sample_rate && sample != segment.start))
            return std::nullopt;
        return static_cast<long double>(segment.time->seconds) - origin + segment.time->fraction +
               static_cast<long double>(sample - segment.start) / segment.sample_rate.value_or(1);
    }

    std::optional<timestamp> time_of(const recording_segment& segment, std::uint64_t sample,
                                     std::uint64_t laps) const
    {
        const std::int64_t origin = segment.time.value_or(timestamp()).seconds;
        std::optional<long double> seconds = seconds_to(segment, sample, origin);
        if (!seconds)
            return std::nullopt;
        if (laps > 0) {
            const std::uint64_t end = d_first + d_lap;
            const auto from = seconds_to(*d_reader->segment_of(d_first), d_first, origin);
            const auto to = seconds_to(*d_reader->segment_of(end - 1), end, origin);
            if (!from || !to)
                return std::nullopt;
            *seconds += laps * (*to - *from);
        }
        // The tag's seconds are unsigned, so a time before 0 stands in its fraction.
        const long double whole = std::clamp(origin + std::floor(*seconds), 0.0L, 0x1p62L);
        return timestamp{static_cast<std::int64_t>(whole),
                         static_cast<double>(*seconds - (whole - origin))};
    }

    const std::unique_ptr<recording_reader> d_reader;
    const std::uint64_t d_first;
    const int d_threads;
    const std::function<bool(double)> d_check; ///< Outlives the run: freeing it may need Python.
    bool d_checking;
    steady::time_point d_checked;
    std::uint64_t d_lap, d_end, d_sent = 0;
    std::atomic<std::uint64_t> d_end_after{endless};
    bool d_tags_due = true, d_ended_on_request = false;

    boost::synchronized_value<std::exception_ptr> d_failure;
    boost::synchronized_value<std::string> d_error;

    std::unique_ptr<read_ahead> d_ahead; ///< Null for a pipe. Last, since its threads use the rest.
};

} // namespace

recording_source::sptr recording_source::make(recording_layout layout,
                                              const playback_options& options)
{
    argument_check("recording_source").within("threads", options.threads, 0, 256);
    std::unique_ptr<recording_reader> reader = recording_reader::open(std::move(layout));
    if (options.repeat && !reader->layout().samples)
        throw std::invalid_argument(reader->layout().path + " is a pipe, which cannot repeat");
    return gnuradio::make_block_sptr<recording_source_impl>(std::move(reader), options);
}

} // namespace gr::gpudsp
