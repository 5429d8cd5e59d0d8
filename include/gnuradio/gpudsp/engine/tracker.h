// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include <map>

namespace gr::gpudsp {

/// What gives way when the tracker cannot keep up.
enum class tracker_source {
    automatic, ///< A file if the stream gets 2 s ahead of the wall clock before it fills the ring.
    radio,     ///< The source never waits, and work whose samples have left the ring is skipped.
    file,      ///< The source waits, and nothing is skipped.
};

/// "auto", "radio" or "file".
tracker_source parse_tracker_source(const std::string& name);

/// Times are in seconds of the stream.
struct tracker_config {
    code_search_config search;
    double period = 0; ///< From one packet of a tag to its next. 0 learns it, from 0.1 to 60.
    std::map<std::string, double> periods; ///< By name, for tags that differ from `period`.
    double margin = 2e-3;                  ///< A look reaches so far, or further for jitter.
    double timeout = 30;                   ///< Silence that ends the looks for a tag.
    double ring_seconds = 10;              ///< How long samples can wait.
    double status_interval = 1;
    tracker_source source = tracker_source::automatic;
};

/// The state at `sample`, and the counts since the previous status.
struct tracker_status {
    std::int64_t sample = 0;
    std::size_t searching = 0, tracked = 0; ///< Tags without and with a track.
    double search_coverage = 1;             ///< The share of the stream that was searched.
    std::size_t detections = 0;
    std::size_t misses = 0;   ///< Predicted packets that were not found.
    std::size_t skipped = 0;  ///< Those of the misses whose samples were gone.
    std::size_t timeouts = 0; ///< Tracks that silence has ended.
};

/// Calls visit(name, value) for each field of a status but its sample.
template <class Visitor>
void visit_status(const tracker_status& status, Visitor&& visit)
{
    visit("searching", status.searching);
    visit("tracked", status.tracked);
    visit("search_coverage", status.search_coverage);
    visit("detections", status.detections);
    visit("misses", status.misses);
    visit("skipped", status.skipped);
    visit("timeouts", status.timeouts);
}

struct tracked_tag {
    std::string code;
    double period = 0; ///< Seconds, as given, or the round number near what was learnt.
    double drift = 0;  ///< Parts per million by which that period is long on the stream's clock.
    double jitter = 0; ///< Seconds; the most by which a recent interval has differed from it.
};

/// Learns each tag's period, looks for it where its next packet is due, and searches for those
/// that are new, irregular or missed.
///
/// submit() only copies samples into a ring, and waits for that. Each wait() does one task: a
/// search of about 100 ms for a group of codes, or a batch of looks. A radio's peaks may come out
/// of order.
class tracker_engine : public peak_engine
{
public:
    /// As add_code, for a tag whose period is known or, with 0, to be learnt.
    virtual void add_tag(named_code code, double period) = 0;

    /// The configuration with all changes so far. Any thread may call this.
    virtual tracker_config tracking_config() const = 0;

    /// Statuses that have come due since the last call, the last of them at the stream's end.
    virtual std::vector<tracker_status> take_statuses() = 0;

    /// The tags that had a track at the last status. Any thread may call this.
    virtual std::vector<tracked_tag> tracked() const = 0;

    /// Call this right after reset() to keep the tracks across a gap of known length: the new
    /// stream's sample 0 would have been sample `position` of the old.
    virtual void resume(double position) = 0;
};

std::unique_ptr<tracker_engine> make_tag_tracker(const tracker_config& config,
                                                 const engine_options& options = {});

} // namespace gr::gpudsp
