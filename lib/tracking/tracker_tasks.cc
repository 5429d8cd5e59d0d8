// SPDX-License-Identifier: GPL-3.0-or-later
#include "tracking/tracker_tasks.h"

#include "core/grow.h"
#include "correlate/peak_selector.h"

namespace gr::gpudsp {

tracker_tasks::tracker_tasks(device& on, const tracker_plan& plan, const code_book& book,
                             int threads)
    : d_device(on), d_plan(plan), d_book(book), d_item_size(item_size(book.config().signal.format)),
      d_search(on, plan.search, book, search_input::samples),
      d_looks(on, plan.looks, book, search_input::samples)
{
    const search_geometry& look = plan.looks.geometry;
    d_staged = on.allocate<char>(d_item_size *
                                 std::max<std::size_t>(plan.lead + plan.search_lags() + plan.tail,
                                                       look.bank.windows * look.hop));
    if (book.config().refine == refinement::coherent)
        d_fitter.emplace(book.config(), threads);
}

void tracker_tasks::learn(const code_list& codes)
{
    d_search.learn(codes);
    d_looks.learn(codes);
}

std::vector<code_peak> tracker_tasks::run(const tracker_task& task, const sample_ring& ring,
                                          float threshold)
{
    std::vector<code_peak> found;
    if (!task.codes.empty())
        found = search(task, ring, threshold);
    for (std::size_t carrier = 0; carrier < d_plan.looks.carriers.size(); ++carrier) {
        std::vector<look> looks;
        std::copy_if(
            task.looks.begin(), task.looks.end(), std::back_inserter(looks),
            [&](const look& one) { return one.carrier == d_plan.looks.carriers[carrier]; });
        if (!looks.empty())
            for (const code_peak& peak : look_at(looks, carrier, ring, threshold))
                found.push_back(peak);
    }

    peak_selector selector(d_plan.search, d_book);
    for (const code_peak& peak : found)
        if (d_book.lies_within(peak, ring.held().end))
            selector.add(peak);
    found = selector.settle(ring.held().end + d_plan.search.longest).peaks;
    if (d_fitter)
        refit(found, ring);
    return found;
}

std::vector<code_peak> tracker_tasks::search(const tracker_task& task, const sample_ring& ring,
                                             float threshold)
{
    const std::size_t windows = d_plan.search.geometry.bank.windows;
    d_search.choose(task.codes);
    make_hold(d_device, d_result, d_search.result_bytes(windows));
    const stretch wanted = d_search.inputs_for(task.lags.begin, windows);
    const stretch staged{std::max(wanted.begin, ring.held().begin),
                         std::min(wanted.end, ring.held().end)};
    ring.stage(staged, d_staged.data(), lane::compute);
    d_search.clear(d_result.data());
    for (std::size_t carrier = 0; carrier < d_plan.search.carriers.size(); ++carrier)
        d_search.run({{d_staged.data()}, staged}, task.lags.begin, windows, carrier, threshold,
                     d_result.data());
    return download();
}

/// The looks' samples go end to end, and are searched as one stream with a look in each hop.
std::vector<code_peak> tracker_tasks::look_at(const std::vector<look>& looks, std::size_t carrier,
                                              const sample_ring& ring, float threshold)
{
    code_list codes;
    for (const look& one : looks)
        codes.push_back(one.code);
    d_looks.choose_one_each(codes);
    make_hold(d_device, d_result, d_looks.result_bytes(looks.size()));

    const std::int64_t hop = d_plan.looks.geometry.hop;
    const std::int64_t guard = d_plan.guard;
    const auto begin_of = [&](const look& one) { return one.centre - d_plan.margin - guard; };
    stretch staged;
    for (const look& one : looks) {
        ring.stage({begin_of(one), begin_of(one) + hop}, d_staged.data() + staged.end * d_item_size,
                   lane::compute);
        staged.end += hop;
    }
    d_looks.clear(d_result.data());
    d_looks.run({{d_staged.data()}, staged}, guard, looks.size(), carrier, threshold,
                d_result.data());
    std::vector<code_peak> peaks = download();
    for (code_peak& peak : peaks)
        peak.lag = begin_of(looks[peak.lag / hop]) + peak.lag % hop;
    return peaks;
}

std::vector<code_peak> tracker_tasks::download()
{
    const auto fetch = [&](void* to, std::size_t offset, std::size_t bytes) {
        d_device.copy(to, d_result.data() + offset, bytes, lane::compute);
        d_device.synchronize();
    };
    peak_counts counts{};
    fetch(&counts, 0, sizeof counts);
    std::vector<code_peak> peaks(counts.peaks);
    fetch(peaks.data(), sizeof counts, peaks.size() * sizeof(code_peak));
    return peaks;
}

/// The packets go end to end too, since the ring wraps and the fitter shares out whole lists.
void tracker_tasks::refit(std::vector<code_peak>& peaks, const sample_ring& ring)
{
    const std::int64_t guard = d_plan.search.geometry.margin;
    const std::int64_t size = d_plan.search.longest + 2 * guard;
    d_packets.resize(peaks.size() * size * d_item_size);
    std::vector<code_peak> moved = peaks;
    stretch held;
    for (code_peak& peak : moved) {
        ring.read({peak.lag - guard, peak.lag - guard + size}, &d_packets[held.end * d_item_size]);
        peak.lag = held.end + guard;
        held.end += size;
    }
    d_fitter->refit(moved, d_book.config().codes, d_packets.data(), held);
    for (std::size_t i = 0; i < peaks.size(); ++i)
        peaks[i].fit = moved[i].fit;
}

} // namespace gr::gpudsp
