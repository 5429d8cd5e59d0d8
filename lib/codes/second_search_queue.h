// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/second_search.h"

namespace gr::gpudsp {

/// Passes a stream's peaks through the second search, a stretch of lags at a time. The caller fixes
/// the stretches to the stream, so that no result depends on how that is cut.
class second_search_queue
{
public:
    second_search_queue(second_search& search, const search_plan& plan, const code_book& book)
        : d_search(search), d_plan(plan), d_book(book)
    {
    }

    /// Lags by which a stretch reaches back into the last, since the two may place a packet
    /// differently.
    static std::int64_t overlap(const search_plan& plan) { return plan.geometry.margin; }

    void add(const code_peak& peak) { d_waiting.push_back(peak); }

    /// Does the lags from the last call's `end` up to this one's, and appends the peaks that are
    /// final to `batch`. All peaks up to a packet beyond `end` have been added. Returns whether
    /// the second search has run.
    bool advance(std::int64_t end, const sample_source& samples, std::int64_t stream_end,
                 float threshold, peak_batch& batch);

    /// Drops the peaks of a code that has changed.
    void forget(std::uint32_t code);

    void reset();

private:
    static constexpr std::int64_t nothing_done = -(std::int64_t{1} << 62);

    second_search& d_search;
    const search_plan& d_plan;
    const code_book& d_book;
    std::vector<code_peak> d_waiting;  ///< As the first search found them.
    std::vector<code_peak> d_accepted; ///< In order of lag, as long as they may have a double.
    std::int64_t d_done = nothing_done;
};

} // namespace gr::gpudsp
