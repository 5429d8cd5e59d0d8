// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/tracker.h>

#include "codes/demodulator.h"
#include "codes/tracker/tag_clock.h"

#include <map>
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
    std::int64_t lead;    ///< Of the looks over the search, which can so make up for a miss.
    std::int64_t longest; ///< Of the packets.
    std::int64_t widest;  ///< Lags on either side of a prediction, beyond which a search is better.
};

/// What the ring can serve.
struct ring_state {
    interval lags;         ///< Those at which a packet would lie in the ring.
    bool last = false;     ///< No more will come.
    bool may_skip = false; ///< Otherwise the source waits, and tasks go in the stream's order.
    bool full = false;     ///< No more will come until a task is done.
};

/// One code, at the lags from `begin` on.
struct look {
    std::int64_t begin;
    std::uint32_t code;
    double carrier = 0;     ///< Hz, as in code_peak.
    std::int64_t tiles = 1; ///< Each has twice the margin's lags. A tag with jitter needs several.

    /// Lags on either side of the prediction within which the packet is sure to be; 0 for a guess.
    std::int64_t sure_reach = 0;
    std::int64_t periods = 0; ///< Since the tag was last heard; 0 for a guess.

    bool operator<(const look& other) const
    {
        return std::tie(begin, code) < std::tie(other.begin, other.code);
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
///
/// A tag is in the searching queue whenever its looks cannot be relied on: until it is regular,
/// from before a miss until it is heard again, and for an audit of a period that was learnt.
class schedule
{
public:
    explicit schedule(const schedule_config& config) : d_config(config) { restart(); }

    /// `period` is in seconds, or 0 to learn it. Peaks less than `apart` lags apart are one packet.
    void add(std::uint32_t code, double period, std::int64_t apart);
    void remove(std::uint32_t code);

    /// Takes back a peak that finish() has kept, and the misses that it has led to.
    void withdraw(const code_peak& peak);

    /// Passes over the work whose samples are gone, and over windows with no code to search for.
    void catch_up(const ring_state& ring);

    bool has_task(const ring_state& ring) const
    {
        return !awaits_samples(ring) && (look_due(ring) || search_due(ring) || next_check(ring));
    }

    /// Needs catch_up() and has_task(). Answer with finish() before any other call.
    tracker_task next(const ring_state& ring);

    /// `peaks` are in order of lag, with one at most for a look. Drops those that are no news.
    /// Returns the codes whose peaks are a surprise: not where a trusted tag was due, or weaker.
    std::set<std::uint32_t> finish(const tracker_task& task, std::vector<code_peak>& peaks,
                                   double seconds);

    /// Has the lags around `lag` searched for the codes that the search leaves out, since a packet
    /// of one of those may be what gave a peak there.
    void cross_check(std::int64_t lag) { d_checks.insert(lag); }

    /// Skips all that is due.
    void give_up(const ring_state& ring);

    /// No task will read a lag below this.
    std::int64_t oldest_lag() const;

    /// Counts since the last call.
    tracker_status take_status(const ring_state& ring);

    /// Calls visit(code, clock) for each tag that was heard lately and has a period.
    template <class Visitor>
    void for_each_tracked(Visitor&& visit) const
    {
        for (const auto& [code, each] : d_tags)
            if (is_tracked(each))
                visit(code, each.clock);
    }

    /// Begins a new stream, with every tag searching.
    void restart();

    /// Takes up the tracks that restart() dropped. The new stream begins at `origin` of the old.
    void resume(double origin);

private:
    struct tag {
        double period;
        std::int64_t apart;
        tag_clock clock;
        std::optional<tag_clock> before_restart{};
        double carrier = 0;                ///< Hz, as in code_peak.
        std::optional<look> next_look{};   ///< Its place in d_tracking.
        interval sought{};                 ///< Lags to search even if it is trusted.
        bool in_doubt = false;             ///< It has not been heard since a miss.
        float significance = 0;            ///< Of its last packet.
        std::size_t misses = 0;            ///< Since the last status.
        std::optional<double> last_miss{}; ///< The latest prediction that was counted as one.
        bool silent = false;               ///< It has timed out.
    };

    tag_clock new_clock(double period) const;
    bool is_tracked(const tag& which) const;
    bool is_trusted(const tag& which) const;
    std::int64_t tiles_for(const tag_clock& clock) const;
    std::int64_t sure_reach(const tag_clock& clock) const;
    std::int64_t end_of(const look& due) const;
    std::int64_t horizon() const { return d_window + d_config.window + d_config.lead; }
    bool awaits_samples(const ring_state& ring) const;
    bool look_ready(const look& due, const ring_state& ring) const;
    bool look_due(const ring_state& ring) const;
    bool search_due(const ring_state& ring) const;
    std::int64_t backlog(const ring_state& ring) const;
    bool may_audit(const ring_state& ring) const;
    void add_audits();
    std::optional<interval> next_check(const ring_state& ring) const;
    tracker_task check_task(const interval& lags);
    void requeue(std::uint32_t code);
    void seek(std::uint32_t code, const interval& lags);
    void miss(look due, bool skipped);
    bool hear(const code_peak& peak, bool by_look);
    void move_search(std::int64_t lag);
    void skip_checks(std::int64_t lag);
    void skip_search(std::int64_t lag);

    schedule_config d_config;
    std::map<std::uint32_t, tag> d_tags; ///< By code.
    std::set<std::uint32_t> d_searching;
    std::set<std::uint32_t> d_auditable; ///< Trusted, with a period that was learnt.
    std::set<look> d_tracking;

    std::int64_t d_window = 0;     ///< The first lag of the window being searched.
    std::uint32_t d_next_code = 0; ///< Lower ones are done with that window.
    double d_search_excess = 0;    ///< Seconds that searching has had more than tracking.
    double d_jump_phase = 0;
    double d_audited_share = 0; ///< On a radio.
    double d_busy_seconds = 0;  ///< Since the last window began.

    std::set<std::int64_t> d_checks;
    std::int64_t d_checked = 0;       ///< Lower lags need no cross-check.
    std::uint32_t d_next_checked = 0; ///< Lower codes are done with the next one.
    bool d_may_skip = false;          ///< As at the last catch_up().

    tracker_status d_counts;
    std::size_t d_withdrawn = 0;     ///< Detections that a status has yet to take back.
    std::int64_t d_lags_skipped = 0; ///< Since the last status.
    std::int64_t d_status_end = 0, d_status_backlog = 0; ///< At the last status.
};

} // namespace gr::gpudsp
