// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>

#include "classify/recogniser.h"
#include "core/algorithms.h"
#include "core/arguments.h"
#include "core/non_finite.h"
#include "core/poll.h"

#include <deque>
#include <map>
#include <utility>

namespace gr::gpudsp {

namespace {

using namespace classify;

constexpr const char* owner = "modulation_classifier";

/// The seconds for which an intermittent signal may be silent: between sentences if it is no wider
/// than a voice channel, and otherwise within a frame.
constexpr double speech_pause = 2, frame_pause = 0.01;
constexpr double widest_voice = 12e3; ///< Hz

/// A GPU is kept busy by several segments at once, since the host decides between its kernels.
std::size_t segments_at_once(const device& on, const classifier_config& config, int threads)
{
    constexpr std::int64_t most_samples = 1 << 24;
    const int wanted = on.is_gpu() ? std::min(2 * usable_cores(), 8) : std::min(threads, 16);
    return std::min<std::int64_t>(wanted, most_samples / config.segment);
}

/// Measuring takes most of the CPU's time. So it measures all signals only in one segment of so
/// many, which is once a second and once for each report, or more often.
std::size_t segments_to_a_measurement(const device& on, const classifier_config& config)
{
    const double seconds = config.report_interval > 0 ? std::min(config.report_interval, 1.0) : 1;
    const double segments = seconds * config.sample_rate / (0.75 * config.segment);
    return on.is_gpu() ? 1 : static_cast<std::size_t>(std::clamp(segments, 1.0, 16.0));
}

/// A signal that the next segment may show again. Its span counts from the stream's start.
class track
{
public:
    track(const detection& first, std::size_t segment, double sample_rate)
        : d_time(first.time), d_segment(segment), d_rate(sample_rate)
    {
        add(first);
    }

    const span& time() const { return d_time; }

    /// The last sample at which it may go on.
    std::size_t expiry() const { return d_time.end + d_pause; }

    /// Whether `next` is only the tail of this signal, which was seen whole before.
    bool covers(const detection& next) const
    {
        return next.time.end < d_time.end + next.time.size() / 8 + 512 &&
               d_latest.overlap(next.place) > 0;
    }

    /// `segment` is the first sample of the one that shows `next`.
    bool continues_as(const detection& next, std::size_t segment) const
    {
        const double narrower = std::min(d_latest.width(), next.place.width());
        const double wider = std::max(d_latest.width(), next.place.width());
        if (d_latest.overlap(next.place) < 0.3 * narrower)
            return false;
        // A word, or a block of a cell, may take any part of the band.
        const std::size_t pause = std::max(d_pause, pause_of(next));
        if (pause > 0 && (std::min(d_pause, pause_of(next)) > 0 || wider * d_rate < widest_voice))
            return next.time.begin < d_time.end + pause;
        // Side bands come and go around their carrier.
        const bool same_carrier = next.kind == presence::steady && next.power < 2 * d_power &&
                                  d_power < 2 * next.power &&
                                  std::abs(next.place.centre() - d_latest.centre()) < 0.1 * wider;
        return segment > d_segment && next.time.begin < d_time.end &&
               (wider < 4 * narrower + 2e-3 || same_carrier);
    }

    /// Each segment votes for its label, by its confidence and its length.
    void add(const detection& next)
    {
        vote& entry = d_votes[next.label];
        const double weight = next.confidence * next.time.size();
        entry.weight += weight;
        if (weight >= entry.best.confidence * entry.best.time.size())
            entry.best = next;
        d_length += next.time.size();
        d_time.end = std::max(d_time.end, next.time.end);
        if (d_pause == 0 || next.place.width() > 0.8 * d_latest.width())
            d_latest = next.place;
        d_power = next.power;
        d_pause = std::max(d_pause, pause_of(next));
    }

    /// Reports the signal up to `end`, and goes on from there.
    classified_signal report(std::size_t end)
    {
        const auto lighter = [](const auto& a, const auto& b) {
            return a.second.weight < b.second.weight;
        };
        // AM and FM are a bare carrier while nobody speaks.
        if (const auto bare = d_votes.find("cw"); bare != d_votes.end())
            for (auto& [label, each] : d_votes)
                if (is_one_of(label, {"am", "fm"}) && each.best.confidence > 0.8 &&
                    each.weight > 0.15 * bare->second.weight)
                    each.weight += std::exchange(bare->second.weight, 0);
        const vote winner = std::max_element(d_votes.begin(), d_votes.end(), lighter)->second;
        const detection& best = winner.best;
        classified_signal signal;
        signal.label = best.label;
        signal.confidence = std::min(winner.weight / d_length, 1.0);
        signal.frequency_offset = std::remainder(best.place.centre(), 1.0) * d_rate;
        signal.bandwidth = best.place.width() * d_rate;
        if (best.symbol_rate > 0)
            signal.symbol_rate = best.symbol_rate * d_rate;
        signal.start = d_time.begin;
        signal.count = end - d_time.begin;
        signal.power = 10 * std::log10(best.power);
        signal.snr = 10 * std::log10(best.snr);
        // A token of the last vote names what is left, if no later segment sees it.
        d_votes = {{best.label, {signal.confidence, best}}};
        d_votes.begin()->second.best.time = {};
        d_length = 1;
        d_time.begin = end;
        return signal;
    }

private:
    struct vote {
        double weight = 0;
        detection best;
    };

    std::size_t pause_of(const detection& seen) const
    {
        if (seen.kind != presence::intermittent && seen.label != "ssb")
            return 0;
        const double seconds =
            seen.place.width() * d_rate < widest_voice ? speech_pause : frame_pause;
        return static_cast<std::size_t>(std::min(seconds * d_rate, 1e12));
    }

    span d_time;
    std::size_t d_segment; ///< Where the segment that first showed it began.
    double d_rate;
    double d_power = 0;
    std::size_t d_pause = 0;
    band d_latest;
    double d_length = 0;
    std::map<std::string, vote> d_votes;
};

/// Segments lie at fixed places and overlap by a quarter. What begins in the overlap is left to
/// the later one, so a burst shorter than the overlap is always seen whole.
///
/// Each segment is examined in a thread of its own, and collect() joins their findings in order.
class classifier final : public classifier_engine, public watches_input
{
public:
    classifier(const classifier_config& config, const engine_options& options)
        : d_config(config), d_model(model::load(config.model)),
          d_device(device::open(options, owner)), d_segment(config.segment),
          d_overlap(d_segment / 4),
          d_period(segments_to_a_measurement(*d_device, config)), d_info{d_device->name(), 1,
                                                                         item_size(config.format),
                                                                         d_segment}
    {
        if (d_device->is_gpu())
            d_info.input_space = memory_space::device;
        const std::size_t count = segments_at_once(*d_device, config, options.threads);
        const engine_options each{d_info.backend,
                                  std::max(options.threads / static_cast<int>(count), 1)};
        while (d_recognisers.size() < count)
            d_recognisers.emplace_back(config, d_model, each);
        while (d_slots.size() <= count)
            d_slots.push_back(
                {d_device->allocate<char>(d_segment * d_info.item_size), d_device->make_event()});
    }

    const engine_info& info() const override { return d_info; }

    non_finite_counter& watch_input(sample_format format) override
    {
        d_device->activate();
        d_non_finite = make_for_backend<non_finite_counter>(*d_device, format);
        return *d_non_finite;
    }

    std::size_t submit(const samples& input) override
    {
        if (d_drained)
            throw std::logic_error(text(owner, ": submit() after drain() needs a reset() first"));
        d_device->activate();
        // Only further input shows that a full segment is not the last.
        if (input.count == 0 || (d_count == d_segment && !begin_segment()))
            return 0;
        const std::size_t count = std::min(input.count, d_segment - d_count);
        char* room = filling().stored.data() + d_count * d_info.item_size;
        d_device->copy(room, input.data[0], count * d_info.item_size, stream_id::compute);
        if (d_non_finite)
            d_non_finite->look_at(room, count);
        d_count += count;
        d_submitted += count;
        released();
        return count;
    }

    std::uint64_t released() override
    {
        d_device->activate();
        while (d_released < d_submitted && d_copied->completed()) {
            d_released = std::exchange(d_copying, d_submitted);
            if (d_released < d_submitted)
                d_copied->record(stream_id::compute);
        }
        return d_released;
    }

    void drain() override
    {
        if (!std::exchange(d_drained, true))
            d_last_waits = !begin_segment();
    }

    bool busy() override { return !d_examined.empty() || released() < d_submitted; }

    void wait() override
    {
        if (const std::uint64_t before = d_released; before < d_submitted)
            poll_until([&] { return released() > before; });
        else if (!d_examined.empty())
            d_examined.front().wait();
    }

    const signal_batch* collect() override
    {
        if (d_examined.empty() ||
            d_examined.front().wait_for(std::chrono::seconds(0)) != std::future_status::ready)
            return nullptr;
        const segment_findings found = d_examined.front().get();
        d_examined.pop_front();
        if (d_last_waits)
            d_last_waits = !begin_segment();
        const bool last = d_drained && d_examined.empty();
        const std::size_t advance = last ? d_count : d_segment - d_overlap;
        // The next segment needs some noise ahead of a burst.
        follow(found.signals, last ? d_count : advance + d_overlap / 16);
        d_first += advance;
        d_collected = report(last);
        d_collected.dc_power = found.offset_power;
        return &d_collected;
    }

    void reset() override
    {
        for (const auto& each : std::exchange(d_examined, {}))
            each.wait();
        d_measured = {};
        d_first = d_begun = d_count = d_submitted = d_copying = d_released = 0;
        d_drained = d_last_waits = false;
        d_tracks.clear();
        d_device->activate();
        d_device->synchronize();
    }

private:
    struct slot {
        buffer<char> stored;
        std::unique_ptr<event> filled;
    };

    slot& filling() { return d_slots[d_begun % d_slots.size()]; }

    /// Has the samples so far examined, unless all recognisers are taken.
    bool begin_segment()
    {
        if (d_examined.size() == d_recognisers.size())
            return false;
        d_device->activate();
        slot& full = filling();
        full.filled->record(stream_id::compute);
        const bool measures_all = d_drained || d_begun % d_period == 0;
        const auto examine = [&full, &by = d_recognisers[d_begun % d_recognisers.size()],
                              count =
                                  d_count](const std::shared_future<segment_findings>& earlier) {
            by.activate();
            poll_until([&] { return full.filled->completed(); });
            return by.run(full.stored.data(), count, earlier);
        };
        if (measures_all)
            d_measured = {};
        d_examined.emplace_back(std::async(std::launch::async, examine, d_measured));
        if (measures_all)
            d_measured = d_examined.back();
        ++d_begun;
        if (!d_drained) {
            d_device->copy(filling().stored.data(),
                           full.stored.data() + (d_segment - d_overlap) * d_info.item_size,
                           d_overlap * d_info.item_size, stream_id::compute);
            d_count = d_overlap;
        }
        return true;
    }

    void follow(std::vector<detection> detections, std::size_t left_to_next)
    {
        std::stable_sort(detections.begin(), detections.end(),
                         [](const auto& a, const auto& b) { return a.time.begin < b.time.begin; });
        const auto known = static_cast<std::ptrdiff_t>(d_tracks.size());
        for (detection seen : detections) {
            if (seen.time.begin >= left_to_next)
                continue;
            const bool cut_off = d_first > 0 && seen.time.begin < d_overlap / 32;
            seen.time = {d_first + seen.time.begin, d_first + seen.time.end};
            const auto same = [&](const track& old) { return old.continues_as(seen, d_first); };
            const auto holds = [&](const track& old) {
                const bool was_cut = old.time().end == d_first + d_overlap;
                return old.covers(seen) && !(was_cut && same(old));
            };
            if (cut_off && std::any_of(d_tracks.begin(), d_tracks.begin() + known, holds))
                continue;
            const auto old = std::find_if(d_tracks.begin(), d_tracks.end(), same);
            if (old == d_tracks.end())
                d_tracks.emplace_back(seen, d_first, d_config.sample_rate);
            else
                old->add(seen);
        }
    }

    signal_batch report(bool last)
    {
        signal_batch batch{{}, d_first};
        std::vector<track> open;
        const double interval = d_config.report_interval * d_config.sample_rate;
        for (track& each : d_tracks) {
            if (last || each.expiry() <= d_first) {
                batch.signals.push_back(each.report(each.time().end));
                continue;
            }
            const bool goes_on = each.time().end > d_first + d_overlap / 2;
            if (interval > 0 && goes_on && d_first >= each.time().begin + interval)
                batch.signals.push_back(each.report(d_first));
            batch.settled = std::min<std::uint64_t>(batch.settled, each.time().begin);
            open.push_back(std::move(each));
        }
        d_tracks = std::move(open);
        std::stable_sort(batch.signals.begin(), batch.signals.end(),
                         ascending(&classified_signal::start));
        return batch;
    }

    classifier_config d_config;
    model d_model;
    std::unique_ptr<device> d_device;
    std::size_t d_segment, d_overlap, d_period;
    engine_info d_info;
    std::deque<recogniser> d_recognisers;
    std::vector<slot> d_slots;                                ///< One more than the recognisers.
    std::unique_ptr<event> d_copied = d_device->make_event(); ///< Up to d_copying.
    std::unique_ptr<non_finite_counter> d_non_finite;

    std::uint64_t d_submitted = 0, d_copying = 0, d_released = 0;
    std::uint64_t d_begun = 0; ///< Segments handed to recognisers.
    std::size_t d_count = 0;   ///< Samples in the slot that is filling.
    bool d_drained = false, d_last_waits = false;
    std::uint64_t d_first = 0; ///< Where the next segment to be collected begins.
    std::vector<track> d_tracks;
    signal_batch d_collected;
    // These come last, so that their threads end before what they use.
    std::shared_future<segment_findings> d_measured;
    std::deque<std::shared_future<segment_findings>> d_examined;
};

} // namespace

void classifier_config::validate() const
{
    const argument_check check(owner);
    check.positive("sample_rate", sample_rate);
    check.that(fft_size >= 64 && fft_size <= 8192 && is_power_of_two(fft_size), "fft_size",
               fft_size, "a power of two from 64 to 8192");
    check.within("segment", segment, 64 * fft_size, 1 << 24);
    check.that(std::isfinite(report_interval) && report_interval >= 0, "report_interval",
               report_interval, "0 or more, and finite");
}

std::unique_ptr<classifier_engine> make_classifier(const classifier_config& config,
                                                   const engine_options& options)
{
    config.validate();
    return std::make_unique<classifier>(config, options);
}

} // namespace gr::gpudsp
