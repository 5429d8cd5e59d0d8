// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>

#include "classify/recogniser.h"
#include "core/algorithms.h"
#include "core/arguments.h"
#include "core/nvtx_range.h"
#include "core/stored_sample.h"

#include <cstring>
#include <map>

namespace gr::gpudsp {

namespace {

using namespace classify;

constexpr const char* owner = "modulation_classifier";

/// The seconds for which an intermittent signal may be silent: between sentences if it is no wider
/// than a voice channel, and otherwise within a frame.
constexpr double speech_pause = 2, frame_pause = 0.01;
constexpr double widest_voice = 12e3; ///< Hz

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
class classifier final : public classifier_engine
{
public:
    classifier(const classifier_config& config, const engine_options& options)
        : d_config(config), d_model(model::load(config.model)),
          d_finder(config.fft_size, config.segment, !is_complex(config.format), options),
          d_namer(d_finder.backend(), d_model), d_segment(config.segment),
          d_overlap(d_segment / 4), d_info{d_finder.backend().name(), 1, item_size(config.format),
                                           d_segment},
          d_held(d_segment * d_info.item_size)
    {
    }

    const engine_info& info() const override { return d_info; }
    std::uint64_t released() override { return d_first + d_count; }
    bool busy() override { return !d_results.empty(); }
    void wait() override {}

    std::size_t submit(const samples& input) override
    {
        if (d_drained)
            throw std::logic_error(text(owner, ": submit() after drain() needs a reset() first"));
        if (input.count == 0 || busy())
            return 0;
        // Only further input shows that a full segment is not the last.
        if (d_count == d_segment)
            examine(false);
        const std::size_t count = std::min(input.count, d_segment - d_count);
        hold(input, count);
        return count;
    }

    void drain() override
    {
        if (!d_drained)
            examine(true);
        d_drained = true;
    }

    void reset() override
    {
        d_first = d_count = 0;
        d_drained = false;
        d_tracks.clear();
        d_results.clear();
    }

    const signal_batch* collect() override
    {
        if (d_results.empty())
            return nullptr;
        d_collected = std::move(d_results.front());
        d_results.pop_front();
        return &d_collected;
    }

private:
    void hold(const samples& input, std::size_t count)
    {
        char* room = d_held.data() + d_count * d_info.item_size;
        if (input.space == memory_space::host) {
            std::memcpy(room, input.data[0], count * d_info.item_size);
        } else {
            device& backend = d_finder.backend();
            backend.activate();
            backend.copy(room, input.data[0], count * d_info.item_size, stream_id::download);
            backend.synchronize();
        }
        d_count += count;
    }

    void examine(bool last)
    {
        const nvtx_range profiled("modulation_classifier");
        series decoded(d_count);
        decode(d_config.format, d_held.data(), d_count, decoded.data());
        const std::size_t advance = last ? d_count : d_segment - d_overlap;
        // The next segment needs some noise ahead of a burst.
        const std::size_t left_to_next = last ? d_count : advance + d_overlap / 16;
        follow(recognise(std::move(decoded), d_finder, d_namer), left_to_next);
        d_first += advance;
        d_count -= advance;
        std::memmove(d_held.data(), d_held.data() + advance * d_info.item_size,
                     d_count * d_info.item_size);
        report(last);
        d_results.back().dc_power = d_finder.offset_power();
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
            const auto holds = [&](const track& old) { return old.covers(seen); };
            const auto same = [&](const track& old) { return old.continues_as(seen, d_first); };
            if (cut_off && std::any_of(d_tracks.begin(), d_tracks.begin() + known, holds))
                continue;
            const auto old = std::find_if(d_tracks.begin(), d_tracks.end(), same);
            if (old == d_tracks.end())
                d_tracks.emplace_back(seen, d_first, d_config.sample_rate);
            else
                old->add(seen);
        }
    }

    void report(bool last)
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
        d_results.push_back(std::move(batch));
    }

    classifier_config d_config;
    model d_model;
    finder d_finder;
    namer d_namer;
    std::size_t d_segment, d_overlap;
    engine_info d_info;

    std::vector<char> d_held; ///< d_count samples, from d_first on.
    std::uint64_t d_first = 0;
    std::size_t d_count = 0;
    bool d_drained = false;
    std::vector<track> d_tracks;
    std::deque<signal_batch> d_results;
    signal_batch d_collected;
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
