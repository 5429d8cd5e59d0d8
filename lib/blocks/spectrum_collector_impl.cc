// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectrum_collector.h>

#include "blocks/adapter/ports.h"
#include "blocks/adapter/row_adapter.h"
#include "blocks/adapter/stream_tags.h"
#include "blocks/stretch_maximum.h"
#include "core/arguments.h"
#include "core/stamp_checker.h"

#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>

namespace gr::gpudsp {

namespace {

constexpr float missing_bin = std::numeric_limits<float>::quiet_NaN();

// As std::fmax and std::fmin, which the compiler does not vectorise.
constexpr auto higher_known = [](float a, float b) { return (b > a) | std::isnan(a) ? b : a; };
constexpr auto lower_known = [](float a, float b) { return (b < a) | std::isnan(a) ? b : a; };

/// Limits the time for which a block makes its writer wait.
class delay_budget
{
public:
    bool allows(double now)
    {
        d_left = std::min(d_left + share * (now - std::exchange(d_asked, now)), burst);
        return d_left > 0;
    }

    /// One stall of a busy machine must not blank the display for seconds.
    void spend(double seconds) { d_left = std::max(d_left - seconds, -share * longest_pause); }

private:
    static constexpr double share = 0.05, burst = 0.1, longest_pause = 0.5;
    double d_left = burst, d_asked = 0.0;
};

/// Places rows in time. No tag says how long a row lasts, so that is its frames times the shortest
/// time for a frame among the last few rows.
class row_timeline
{
public:
    /// Without stamps, rows lie where they arrive. Returns whether a gap precedes this one.
    bool advance(const std::optional<timestamp>& stamp, double frames, double arrival)
    {
        double step = d_frames > 0 ? arrival - d_arrival : 0.0;
        bool gap = false;
        if (stamp && d_stamp) {
            step = *stamp - *d_stamp;
            if (step > 0) {
                std::rotate(d_hops.begin(), d_hops.begin() + 1, d_hops.end());
                d_hops.back() = step / d_frames;
            }
            // Integrations of equal length may differ by a frame.
            gap = step <= 0 || step - duration() > std::min(1.5 * hop(), 0.75 * duration());
        }
        d_previous_end = d_begin + (gap ? duration() : step);
        d_begin += step > 0 ? step : duration();
        d_stamp = stamp;
        d_frames = frames;
        d_arrival = arrival;
        return gap;
    }

    double begin() const { return d_begin; }
    double duration() const { return d_frames * hop(); }
    double end() const { return d_begin + duration(); }
    double previous_end() const { return d_previous_end; }

private:
    double hop() const
    {
        const auto known_first = [](double a, double b) { return a > 0 && (a < b || b == 0); };
        return *std::min_element(d_hops.begin(), d_hops.end(), known_first);
    }

    std::array<double, 8> d_hops{}; ///< 0 where none is known yet.
    std::optional<timestamp> d_stamp;
    double d_frames = 0.0, d_arrival = 0.0, d_begin = 0.0, d_previous_end = 0.0;
};

class spectrum_collector_impl final : public spectrum_collector
{
public:
    spectrum_collector_impl(std::size_t bins, double history)
        : gr::sync_block("spectrum_collector", one_port(bins * sizeof(float)), no_ports()),
          d_bins(bins), d_history(history), d_kept(blank())
    {
        const pmt::pmt_t port = pmt::intern("reset");
        message_port_register_in(port);
        set_msg_handler(port, [this](const pmt::pmt_t&) { reset_holds(); });
    }

    std::optional<collected_spectra> take() override
    {
        if (!d_news)
            return std::nullopt;
        collected_spectra taken = blank(); // Before the lock, for which the stream may wait.
        const std::lock_guard lock(d_mutex);
        std::swap(taken, d_kept);
        d_kept.lines.push_back(taken.lines.back());
        d_news = false;
        return taken;
    }

    void reset_holds() override
    {
        const std::lock_guard lock(d_mutex);
        d_kept.holds_reset = true;
        d_kept.rows = 0;
    }

    void set_detail(std::size_t first, std::size_t end) override
    {
        const bool finer =
            d_bins > most_columns && first < end && end <= d_bins && 2 * (end - first) <= d_bins;
        const std::lock_guard lock(d_mutex);
        d_detail = finer ? std::pair(first, end) : decltype(d_detail)();
    }

    std::uint64_t rows_skipped() const override { return d_skipped; }

    int work(int offered, gr_vector_const_void_star& inputs, gr_vector_void_star&) override
    {
        const double arrival = steady_seconds();
        const bool skipping = !d_budget.allows(arrival);
        // The writer gets its room back only when this returns.
        const int few = static_cast<int>(std::clamp<std::size_t>((1U << 19U) / d_bins, 1, 256));
        const int rows = skipping ? offered : std::min(offered, few);

        get_tags_in_window(d_tags, 0, 0, rows);
        auto tag = d_tags.cbegin();
        for (int row = 0; row < rows; ++row) {
            radio_state radio;
            double frames = 1;
            for (; tag != d_tags.cend() && tag->offset == nitems_read(0) + row; ++tag) {
                if (tag->key == keys().rx_time)
                    radio.read(*tag);
                else if (tag->key == keys().frames)
                    frames = std::max(finite_number(tag->value).value_or(1), 1.0);
                else if (tag->key == keys().frequency_axis)
                    follow(axis_in(tag->value));
            }
            if (d_timeline.advance(radio.time, frames, arrival))
                d_gap = d_timeline.previous_end();
            if (!skipping)
                keep(static_cast<const float*>(inputs[0]) + row * d_bins, radio.time);
            d_kept_previous = !skipping;
        }

        gr::buffer_reader& reader = *detail()->input(0);
        if (skipping)
            d_skipped += rows;
        else if (unread_items(reader) + 1 >= static_cast<int>(reader.buffer()->bufsize()))
            d_budget.spend(steady_seconds() - arrival);
        return rows;
    }

private:
    static constexpr std::size_t most_columns = 4096;
    static constexpr double most_lines = 512;

    collected_spectra blank() const
    {
        collected_spectra spectra;
        for (auto* values : {&spectra.latest, &spectra.highest, &spectra.lowest})
            values->resize(d_bins);
        return spectra;
    }

    void follow(const std::optional<std::pair<double, double>>& axis)
    {
        if (!axis || !(axis->second > 0) || axis == d_axis)
            return;
        d_axis = axis;
        d_retuned = true;
        d_timeline = {};
        d_gap.reset();
    }

    void keep(const float* row, const std::optional<timestamp>& time)
    {
        const std::lock_guard lock(d_mutex);
        if (std::exchange(d_retuned, false)) {
            d_kept.retuned = true;
            d_kept.rows = 0;
            d_kept.lines.clear();
        }
        d_kept.axis = d_axis;
        d_kept.time =
            time ? std::optional(*time - timestamp() + d_timeline.duration()) : std::nullopt;
        hold(row);
        add_to_waterfall();
        d_news = true;
    }

    void hold(const float* row)
    {
        std::vector<float>& latest = d_kept.latest;
        // An infinity becomes a NaN.
        std::transform(row, row + d_bins, latest.begin(), [](float x) { return x + 0 * x; });
        if (d_kept.rows++ == 0) {
            d_kept.highest = d_kept.lowest = latest;
            return;
        }
        const float* values = latest.data();
        float* highest = d_kept.highest.data();
        float* lowest = d_kept.lowest.data();
        for (std::size_t i = 0; i < d_bins; ++i) {
            const float value = values[i];
            highest[i] = higher_known(highest[i], value);
            lowest[i] = lower_known(lowest[i], value);
        }
    }

    void add_to_waterfall()
    {
        std::deque<waterfall_line>& lines = d_kept.lines;
        const double now = d_timeline.begin();
        if (!lines.empty() && d_kept_previous)
            lines.back().end = d_timeline.previous_end();
        if (lines.empty() || now - lines.back().begin >= d_history / most_lines ||
            std::pair(lines.back().detail.first, lines.back().detail.end) != d_detail)
            lines.push_back(
                {now, now, {}, strip(0, d_bins), strip(d_detail.first, d_detail.second)});
        waterfall_line& line = lines.back();
        line.end = d_timeline.end();
        if (d_gap)
            line.gap = std::exchange(d_gap, std::nullopt);
        raise(line.band);
        raise(line.detail);
        while (lines.front().end < now - d_history)
            lines.pop_front();
    }

    static spectrum_strip strip(std::size_t first, std::size_t end)
    {
        return {first, end, std::vector(std::min(end - first, most_columns), missing_bin)};
    }

    void raise(spectrum_strip& strip) const
    {
        const float* bins = d_kept.latest.data() + strip.first;
        const std::size_t size = strip.end - strip.first;
        std::vector<float>& maxima = strip.maxima;
        if (size <= most_columns) {
            std::transform(maxima.begin(), maxima.end(), bins, maxima.begin(), higher_known);
            return;
        }
        for (std::size_t i = 0; i < most_columns; ++i)
            maxima[i] = higher_known(
                maxima[i], stretch_maximum(bins + i * size / most_columns,
                                           bins + (i + 1) * size / most_columns, higher_known));
    }

    const std::size_t d_bins;
    const double d_history;
    std::atomic<bool> d_news = false;
    std::atomic<std::uint64_t> d_skipped = 0;

    // For the flowgraph's thread alone.
    std::vector<gr::tag_t> d_tags;
    delay_budget d_budget;
    row_timeline d_timeline;
    std::optional<std::pair<double, double>> d_axis;
    std::optional<double> d_gap;
    bool d_retuned = false, d_kept_previous = false;

    std::mutex d_mutex; ///< Guards the rest.
    collected_spectra d_kept;
    std::pair<std::size_t, std::size_t> d_detail;
};

} // namespace

spectrum_collector::sptr spectrum_collector::make(std::int64_t bins, double history)
{
    const argument_check check("spectrum_sink");
    check.within("bins", bins, 1, 1 << 24);
    check.positive("history", history);
    refuse_exploding_vector("spectrum_sink", "bins", bins, bins);
    return gnuradio::make_block_sptr<spectrum_collector_impl>(bins, history);
}

} // namespace gr::gpudsp
