// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tracker_tasks.h"

#include "core/algorithms.h"
#include "core/grow.h"
#include "core/nvtx_range.h"

namespace gr::gpudsp {

namespace {

/// A look that is wider than its packet can hold two peaks that do not compete.
void keep_best_of_each_code(std::vector<code_peak>& peaks)
{
    std::map<std::uint32_t, code_peak> best;
    for (const code_peak& peak : peaks)
        if (code_peak& known = best.emplace(peak.code, peak).first->second;
            peak.significance > known.significance)
            known = peak;
    const auto is_worse = [&](const code_peak& peak) { return peak.lag != best[peak.code].lag; };
    erase_if(peaks, is_worse);
}

void drop_answered(std::vector<look>& looks, const std::vector<code_peak>& peaks)
{
    std::set<std::uint32_t> answered;
    for (const code_peak& peak : peaks)
        answered.insert(peak.code);
    erase_if(looks, [&](const look& one) { return answered.count(one.code) != 0; });
}

} // namespace

tracker_tasks::tracker_tasks(device& on, const tracker_plan& plan, const code_book& book,
                             clean_ring& samples)
    : d_device(on), d_plan(plan), d_book(book), d_samples(samples),
      d_search(on, plan.search, book, search_input::samples),
      d_looks(on, plan.looks, book, search_input::samples),
      d_hidden(on, plan, book, samples, d_search, d_fitter),
      d_faint(plan, book, samples, d_hidden, d_fitter)
{
    if (book.config().refine == refinement::coherent)
        d_fitter.emplace(on, book.config(), plan.search);
}

void tracker_tasks::learn(const code_list& codes)
{
    d_search.learn(codes);
    d_looks.learn(codes);
    d_hidden.forget(codes);
    if (d_fitter)
        d_fitter->learn(d_book.config().codes, codes);
    d_faint.forget(codes);
}

std::vector<code_peak> tracker_tasks::run(const tracker_task& task, float threshold,
                                          ghost_filter& ghosts)
{
    const interval held = d_samples.held();
    std::vector<code_peak> found;
    if (!task.codes.empty())
        found = search(task, threshold);
    for (std::size_t carrier = 0; carrier < d_plan.looks.carriers.size(); ++carrier) {
        std::vector<look> tiles;
        for (const look& one : task.looks)
            for (std::int64_t i = 0; i < one.tiles && one.carrier == d_plan.looks.carriers[carrier];
                 ++i)
                tiles.push_back({one.begin + 2 * i * d_plan.margin, one.code});
        const std::size_t batch = d_plan.looks.geometry.bank.windows;
        for (std::size_t first = 0; first < tiles.size(); first += batch) {
            const std::vector<look> part(tiles.begin() + first,
                                         tiles.begin() + std::min(first + batch, tiles.size()));
            for (const code_peak& peak : look_at(part, carrier, threshold))
                found.push_back(peak);
        }
    }

    const auto overhangs = [&](const code_peak& peak) {
        return !d_book.lies_within(peak, held.end);
    };
    std::vector<look> unanswered = task.looks;
    drop_answered(unanswered, found);
    erase_if(found, overhangs);
    for (const code_peak& peak : found)
        ghosts.add(peak);
    peak_suppressor<code_peak> suppressor;
    for (const code_peak& peak : found)
        if (!ghosts.is_ghost(peak, threshold))
            d_book.offer(peak, suppressor);
    found.clear();
    suppressor.settle(held.end, d_plan.search.longest, found);
    if (!task.looks.empty())
        keep_best_of_each_code(found);
    const bool has_new = d_hidden.uncover(task, held, threshold, found);
    for (const code_peak& peak : found)
        d_faint.hear(peak);

    drop_answered(unanswered, found);
    d_late = has_new ? d_faint.repeat(held, threshold) : std::vector<code_peak>();
    for (const code_peak& peak : d_late)
        d_faint.hear(peak);
    for (const code_peak& peak : d_faint.make(unanswered, held, threshold)) {
        d_faint.hear(peak);
        found.push_back(peak);
    }
    std::stable_sort(found.begin(), found.end(), ascending(&code_peak::lag));
    return found;
}

std::vector<code_peak> tracker_tasks::search(const tracker_task& task, float threshold)
{
    const nvtx_range profiled("tracker search");
    const std::size_t windows = d_plan.search.geometry.bank.windows;
    d_search.choose(task.codes);
    make_hold(d_device, d_result, d_search.result_bytes(windows));
    const held_input input =
        d_samples.stage(d_search.inputs_for(task.lags.begin, windows).within(d_samples.held()));
    d_search.clear(d_result.data());
    for (std::size_t carrier = 0; carrier < d_plan.search.carriers.size(); ++carrier)
        d_search.run(input, task.lags.begin, windows, carrier, threshold, d_result.data());
    if (d_fitter)
        d_fitter->refit(d_result.data(), d_samples.view_of(input), input.dc);
    return d_search.download(d_result);
}

/// The tiles' samples go end to end, and are searched as one stream with a tile in each hop.
std::vector<code_peak> tracker_tasks::look_at(const std::vector<look>& looks, std::size_t carrier,
                                              float threshold)
{
    const nvtx_range profiled("tracker look");
    code_list codes;
    for (const look& one : looks)
        codes.push_back(one.code);
    d_looks.choose_one_each(codes);
    make_hold(d_device, d_result, d_looks.result_bytes(looks.size()));

    const std::int64_t hop = d_plan.looks.geometry.hop;
    const std::int64_t guard = d_plan.guard;
    std::vector<std::int64_t> origins;
    for (const look& one : looks)
        origins.push_back(one.begin - guard);
    const held_input input = d_samples.stage(origins, hop);
    d_looks.clear(d_result.data());
    d_looks.run(input, guard, looks.size(), carrier, threshold, d_result.data());
    if (d_fitter)
        d_fitter->refit(d_result.data(), d_samples.view_of(input), input.dc);
    std::vector<code_peak> peaks = d_looks.download(d_result);
    for (code_peak& peak : peaks)
        peak.lag = origins.at(peak.lag / hop) + peak.lag % hop;
    return peaks;
}

} // namespace gr::gpudsp
