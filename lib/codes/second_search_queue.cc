// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/second_search_queue.h"

namespace gr::gpudsp {

bool second_search_queue::advance(std::int64_t end, const sample_source& samples,
                                  std::int64_t stream_end, float threshold, peak_batch& batch)
{
    if (end <= d_done)
        return false;
    const std::int64_t longest = d_plan.longest;
    const std::int64_t released = d_done - overlap(d_plan);
    const interval lags{std::max<std::int64_t>(released, -d_plan.slack), end};
    std::vector<code_peak> peaks = d_waiting;
    erase_if(peaks, [&](const code_peak& peak) { return peak.lag >= end + longest; });
    const bool searches =
        lags.size() > 0 && std::any_of(peaks.begin(), peaks.end(), [&](const code_peak& peak) {
            return d_search.is_strong(peak);
        });
    if (searches)
        d_search.run({lags, d_book.all(), samples, stream_end, threshold}, peaks);

    const std::vector<code_peak> known = d_accepted;
    for (const code_peak& peak : peaks) {
        const auto is_double = [&](const code_peak& old) { return d_search.are_one(old, peak); };
        if (lags.holds(peak.lag) && std::none_of(known.begin(), known.end(), is_double))
            d_accepted.push_back(peak);
    }
    std::sort(d_accepted.begin(), d_accepted.end(), [](const code_peak& a, const code_peak& b) {
        return std::tie(a.lag, a.code) < std::tie(b.lag, b.code);
    });
    d_done = end;
    const std::int64_t settled = end - overlap(d_plan);
    for (const code_peak& peak : d_accepted)
        if (peak.lag >= released && peak.lag < settled)
            batch.peaks.push_back(peak);
    batch.settled = settled;

    const auto is_spent = [&](const code_peak& peak) { return peak.lag < settled - longest; };
    erase_if(d_waiting, is_spent);
    erase_if(d_accepted, is_spent);
    return searches;
}

void second_search_queue::forget(std::uint32_t code)
{
    const auto has_changed = [&](const code_peak& peak) { return peak.code == code; };
    erase_if(d_waiting, has_changed);
    erase_if(d_accepted, has_changed);
}

void second_search_queue::reset()
{
    d_waiting.clear();
    d_accepted.clear();
    d_done = nothing_done;
}

} // namespace gr::gpudsp
