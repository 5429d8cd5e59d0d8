// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/schedule.h"

#include "core/algorithms.h"

#include <cmath>
#include <limits>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr std::int64_t any_lag = std::numeric_limits<std::int64_t>::min();

} // namespace

void schedule::add(std::uint32_t code, double period)
{
    at_growing(d_tags, code) = {period, any_lag, 0, {}, {}};
    d_searching.insert(code);
}

void schedule::remove(std::uint32_t code)
{
    if (code >= d_tags.size())
        return;
    unqueue(code);
    d_tags[code] = {};
}

void schedule::unqueue(std::uint32_t code)
{
    if (d_tags[code].clock)
        d_tracking.erase(look_for(code));
    d_tags[code].clock.reset();
    d_searching.erase(code);
}

void schedule::track(std::uint32_t code, const tag_clock& clock)
{
    unqueue(code);
    d_tags[code].clock = clock;
    d_tracking.insert(look_for(code));
}

look schedule::look_for(std::uint32_t code) const
{
    return {std::llround(d_tags[code].clock->prediction()), code, d_tags[code].carrier};
}

bool schedule::look_ready(const look& due, const ring_state& ring) const
{
    if (!ring.may_skip && due.centre - d_config.margin >= d_window + d_config.window)
        return false;
    return (ring.last ? due.centre : due.centre + d_config.margin) < ring.lags.end;
}

bool schedule::look_due(const ring_state& ring) const
{
    return !d_tracking.empty() && look_ready(*d_tracking.begin(), ring);
}

bool schedule::search_due(const ring_state& ring) const
{
    if (ring.last)
        return d_window < ring.lags.end;
    // In order, a window follows all looks that begin in it, for their tags may time out.
    const std::int64_t looks_overhang = ring.may_skip ? 0 : 2 * d_config.margin;
    return d_window + d_config.window + looks_overhang <= ring.lags.end;
}

void schedule::move_search(std::int64_t lag)
{
    d_window = lag;
    d_next_code = 0;
}

void schedule::skip_search(std::int64_t lag)
{
    if (!d_searching.empty())
        d_lags_skipped += lag - d_window;
    move_search(lag);
}

void schedule::catch_up(const ring_state& ring)
{
    // At the start of a stream, a look may reach back beyond it.
    const std::int64_t oldest_centre =
        ring.lags.begin + (ring.lags.begin > d_config.first_lag ? d_config.margin : 0);
    while (!d_tracking.empty() && d_tracking.begin()->centre < oldest_centre)
        miss(*d_tracking.begin(), true);

    if (d_window < ring.lags.begin) {
        // Jumps of one length could keep step with a tag's period, and never meet its packets.
        constexpr double golden_ratio = 0.6180339887498949;
        d_jump_phase = std::fmod(d_jump_phase + golden_ratio, 1.0);
        skip_search(ring.lags.end - std::llround(d_jump_phase * ring.lags.size() / 2));
    }
    while (d_searching.lower_bound(d_next_code) == d_searching.end() && search_due(ring) &&
           (ring.may_skip || !look_due(ring)))
        move_search(d_window + d_config.window);
}

tracker_task schedule::next(const ring_state& ring)
{
    const bool looks = look_due(ring);
    if (!looks || !search_due(ring))
        d_search_excess = 0; // An idle queue saves nothing up.

    tracker_task task;
    if (looks && (!ring.may_skip || d_search_excess >= 0)) {
        for (const look& due : d_tracking) {
            if (task.looks.size() == d_config.looks_in_task || !look_ready(due, ring))
                break;
            task.looks.push_back(due);
        }
        return task;
    }
    task.lags = {d_window, d_window + d_config.window};
    auto code = d_searching.lower_bound(d_next_code);
    for (; code != d_searching.end() && task.codes.size() < d_config.codes_in_task; ++code)
        if (d_tags[*code].search_from < task.lags.end)
            task.codes.push_back(*code);
    if (code == d_searching.end())
        move_search(task.lags.end);
    else
        d_next_code = *code;
    return task;
}

void schedule::finish(const tracker_task& task, std::vector<code_peak>& peaks, double seconds)
{
    if (task.looks.empty())
        finish_search(peaks);
    else
        finish_looks(task, peaks);
    d_search_excess += task.looks.empty() ? seconds : -seconds;
    d_counts.detections += peaks.size();
}

void schedule::finish_search(std::vector<code_peak>& peaks)
{
    const auto looked_at = [&](const code_peak& peak) {
        return peak.lag < d_tags[peak.code].search_from;
    };
    erase_if(peaks, looked_at);
    for (const code_peak& peak : peaks) {
        d_tags[peak.code].carrier = peak.carrier;
        track(peak.code,
              {d_config.sample_rate, d_tags[peak.code].period, static_cast<double>(peak.lag)});
    }
}

void schedule::finish_looks(const tracker_task& task, const std::vector<code_peak>& peaks)
{
    std::set<std::uint32_t> heard;
    for (const code_peak& peak : peaks) {
        if (d_tags[peak.code].in_doubt)
            for (tag& each : d_tags)
                each.in_doubt = false;
        tag_clock clock = *d_tags[peak.code].clock;
        clock.heard(static_cast<double>(peak.lag));
        track(peak.code, clock);
        heard.insert(peak.code);
    }
    for (const look& due : task.looks)
        if (heard.count(due.code) == 0)
            miss(due, false);
}

void schedule::miss(look due, bool skipped)
{
    tag_clock clock = *d_tags[due.code].clock;
    if (clock.expects_packet()) {
        ++d_counts.misses;
        d_counts.skipped += skipped ? 1 : 0;
    }
    tag& missed = d_tags[due.code];
    const bool astray =
        missed.in_doubt && !skipped && (clock.expects_packet() || clock.period() == 0);
    clock.pass();
    if (!astray && !clock.timed_out(d_config.timeout))
        return track(due.code, clock);
    unqueue(due.code);
    d_searching.insert(due.code);
    missed.search_from =
        std::exchange(missed.in_doubt, false) ? any_lag : due.centre - d_config.margin;
    ++d_counts.timeouts;
}

void schedule::give_up(const ring_state& ring)
{
    while (look_due(ring))
        miss(*d_tracking.begin(), true);
    if (search_due(ring))
        skip_search(ring.lags.end);
}

std::int64_t schedule::oldest_lag() const
{
    return d_tracking.empty() ? d_window
                              : std::min(d_window, d_tracking.begin()->centre - d_config.margin);
}

tracker_status schedule::take_status(const ring_state& ring)
{
    tracker_status status = std::exchange(d_counts, {});
    status.searching = d_searching.size();
    status.tracked = d_tracking.size();

    // Falling behind shows at once, and not only when the ring's end forces a jump.
    const std::int64_t backlog =
        std::max<std::int64_t>(ring.lags.end - d_window - d_config.window, 0);
    const std::int64_t arrived = ring.lags.end - d_status_end;
    const std::int64_t left_out = d_lags_skipped + backlog - d_status_backlog;
    if (ring.may_skip && arrived > 0)
        status.search_coverage = std::clamp(1 - static_cast<double>(left_out) / arrived, 0.0, 1.0);
    d_lags_skipped = 0;
    d_status_end = ring.lags.end;
    d_status_backlog = backlog;
    return status;
}

void schedule::restart()
{
    for (tag& each : d_tags) {
        each.before_restart = std::exchange(each.clock, std::nullopt);
        each.search_from = any_lag;
        each.in_doubt = false;
    }
    for (const look& due : std::exchange(d_tracking, {}))
        d_searching.insert(due.code);
    move_search(d_config.first_lag);
    d_search_excess = 0;
    d_counts = {};
    d_lags_skipped = d_status_end = d_status_backlog = 0;
}

void schedule::resume(double origin)
{
    for (std::uint32_t code = 0; code < d_tags.size(); ++code)
        if (auto clock = std::exchange(d_tags[code].before_restart, std::nullopt)) {
            clock->move_origin(origin);
            track(code, *clock);
            d_tags[code].in_doubt = true;
        }
}

} // namespace gr::gpudsp
