// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/second_search.h"
#include "codes/tracker/clean_ring.h"
#include "codes/tracker/schedule.h"

#include <utility>

namespace gr::gpudsp {

/// Looks under strong packets for a tracker's task. A task knows only its own codes, so this
/// remembers the strong packets that earlier ones have found.
class hidden_packets
{
public:
    hidden_packets(device& on, const tracker_plan& plan, const code_book& book, clean_ring& samples,
                   window_search& search, std::optional<packet_fitter>& fitter);

    /// Brings what a task has `found` up to date, in order of lag. The ring holds `held`.
    /// Returns whether any strong packet was news.
    bool uncover(const tracker_task& task, const interval& held, float threshold,
                 std::vector<code_peak>& found);

    /// The known strong packets of other codes that overlap this one.
    std::vector<code_peak> strong_over(const code_peak& packet) const;

    /// As in second_search.
    stream_view samples_without(const std::vector<code_peak>& strong, const interval& lags,
                                const interval& held)
    {
        return d_second.samples_without({lags, {}, d_samples.source(), held.end, 0}, strong);
    }

    /// Packets of earlier tasks that have since been measured without those that overlap them.
    std::vector<code_peak> take_measured() { return std::exchange(d_measured, {}); }

    /// Drops the packets of codes that have changed.
    void forget(const code_list& codes);

    void reset();

private:
    void share_quiet(const tracker_task& task, std::vector<code_peak>& found);
    bool remember(const std::vector<code_peak>& peaks);
    std::vector<code_peak> strong_near(const interval& lags) const;
    void run(const second_search::task& job, std::vector<code_peak>& found);
    void uncover_look(const look& due, second_search::task job, std::vector<code_peak>& found);

    const tracker_plan& d_plan;
    const code_book& d_book;
    clean_ring& d_samples;
    second_search d_second;
    std::vector<code_peak> d_measured;
    double d_quiet = 0; ///< The power of u between packets, as a search has last seen it.
    std::multimap<std::int64_t, code_peak> d_strong; ///< By lag.
    std::optional<std::int64_t> d_window;            ///< The first lag of the last search.
    std::set<std::uint32_t> d_searched;              ///< The codes that it has been searched for.
};

} // namespace gr::gpudsp
