// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/tracker.h>

#include "codes/demodulator.h"
#include "codes/tracker/tag_clock.h"

#include <set>
#include <tuple>

namespace gr::gpudsp {

/// Lengths are in samples.
struct schedule_config {
    double sample_rate;
    std::int64_t first_lag; ///< Of a stream.
    std::int64_t window;    ///< Lags in a search task.
    std::int64_t margin;    ///< Lags on either side of a prediction.
    double timeout;
    std::size_t codes_in_task, looks_in_task;
};

/// What the ring can serve.
struct ring_state {
    interval lags;         ///< Those at which a packet would lie in the ring.
    bool last = false;     ///< No more will come.
    bool may_skip = false; ///< Otherwise the source waits, and tasks go in the stream's order.
};

/// One code, at the lags within the margin of `centre`.
struct look {
    std::int64_t centre;
    std::uint32_t code;
    double carrier = 0; ///< Hz, as in code_peak.

    bool operator<(const look& other) const
    {
        return std::tie(centre, code) < std::tie(other.centre, other.code);
    }
};

/// A batch of looks if there are any, and otherwise a search of `lags` for `codes`.
struct tracker_task {
    std::vector<look> looks;
    interval lags;
    std::vector<std::uint32_t> codes;
};

/// The searching and tracking queues, and the choice between them. It sees neither samples nor a
/// clock: the caller does each task, and says what was found and how long it took.
class schedule
{
public:
    explicit schedule(const schedule_config& config) : d_config(config) { restart(); }

    /// `period` is in seconds, or 0 to learn it.
    void add(std::uint32_t code, double period);
    void remove(std::uint32_t code);

    /// Passes over the work whose samples are gone, and over windows with no code to search for.
    void catch_up(const ring_state& ring);

    bool has_task(const ring_state& ring) const { return look_due(ring) || search_due(ring); }

    /// Needs catch_up() and has_task(). Answer with finish() before any other call.
    tracker_task next(const ring_state& ring);

    /// `peaks` are in order of lag, with one at most for a look. Drops those that are no news.
    void finish(const tracker_task& task, std::vector<code_peak>& peaks, double seconds);

    /// Skips all that is due.
    void give_up(const ring_state& ring);

    /// No task will read a lag below this.
    std::int64_t oldest_lag() const;

    /// Counts since the last call.
    tracker_status take_status(const ring_state& ring);

    /// Calls visit(code, clock) for each tag in the tracking queue.
    template <class Visitor>
    void for_each_tracked(Visitor&& visit) const
    {
        for (const look& due : d_tracking)
            visit(due.code, *d_tags[due.code].clock);
    }

    /// Begins a new stream, with every tag searching.
    void restart();

    /// Takes up the tracks that restart() dropped. The new stream begins at `origin` of the old.
    /// Until one of them bears that out, a single miss returns a tag to the search.
    void resume(double origin);

private:
    struct tag {
        double period = 0;
        std::int64_t search_from = 0;   ///< Earlier lags were its looks' business.
        double carrier = 0;             ///< Hz, as in code_peak.
        std::optional<tag_clock> clock; ///< While it is tracked.
        std::optional<tag_clock> before_restart;
        bool in_doubt = false; ///< Its prediction rests on a gap's length, which may be wrong.
    };

    look look_for(std::uint32_t code) const;
    bool look_ready(const look& due, const ring_state& ring) const;
    bool look_due(const ring_state& ring) const;
    bool search_due(const ring_state& ring) const;
    void track(std::uint32_t code, const tag_clock& clock);
    void unqueue(std::uint32_t code);
    void miss(look due, bool skipped);
    void finish_looks(const tracker_task& task, const std::vector<code_peak>& peaks);
    void finish_search(std::vector<code_peak>& peaks);
    void move_search(std::int64_t lag);
    void skip_search(std::int64_t lag);

    schedule_config d_config;
    std::vector<tag> d_tags; ///< By code.
    std::set<std::uint32_t> d_searching;
    std::set<look> d_tracking;

    std::int64_t d_window = 0;     ///< The first lag of the window being searched.
    std::uint32_t d_next_code = 0; ///< Lower ones are done with that window.
    double d_search_excess = 0;    ///< Seconds that searching has had more than tracking.
    double d_jump_phase = 0;

    tracker_status d_counts;
    std::int64_t d_lags_skipped = 0;                     ///< Since the last status.
    std::int64_t d_status_end = 0, d_status_backlog = 0; ///< At the last status.
};

} // namespace gr::gpudsp
