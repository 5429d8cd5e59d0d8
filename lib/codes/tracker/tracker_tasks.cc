// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/tracker/tracker_tasks.h"

#include "core/algorithms.h"
#include "core/arguments.h"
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

} // namespace

tracker_tasks::tracker_tasks(device& on, const tracker_plan& plan, const code_book& book,
                             tracker_dc& dc, int threads)
    : d_device(on), d_plan(plan), d_book(book), d_dc(dc),
      d_item_size(item_size(book.config().signal.format)),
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
                                          float threshold, ghost_filter& ghosts)
{
    std::vector<code_peak> found;
    if (!task.codes.empty())
        found = search(task, ring, threshold);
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
            for (const code_peak& peak : look_at(part, carrier, ring, threshold))
                found.push_back(peak);
        }
    }

    const auto overhangs = [&](const code_peak& peak) {
        return !d_book.lies_within(peak, ring.held().end);
    };
    erase_if(found, overhangs);
    for (const code_peak& peak : found)
        ghosts.add(peak);
    peak_suppressor<code_peak> suppressor;
    for (const code_peak& peak : found)
        if (!ghosts.is_ghost(peak, threshold))
            d_book.offer(peak, suppressor);
    found.clear();
    suppressor.settle(ring.held().end, d_plan.search.longest, found);
    if (!task.looks.empty())
        keep_best_of_each_code(found);
    if (d_fitter)
        refit(found, ring);
    return found;
}

std::vector<code_peak> tracker_tasks::search(const tracker_task& task, const sample_ring& ring,
                                             float threshold)
{
    const nvtx_range profiled("tracker search");
    const std::size_t windows = d_plan.search.geometry.bank.windows;
    d_search.choose(task.codes);
    make_hold(d_device, d_result, d_search.result_bytes(windows));
    const interval staged = d_search.inputs_for(task.lags.begin, windows).within(ring.held());
    check_room(staged);
    ring.stage(staged, d_staged.data(), stream_id::compute);
    const dc_view dc = upload(d_dc.of_pieces(staged, [](std::int64_t same) { return same; }));
    d_search.clear(d_result.data());
    for (std::size_t carrier = 0; carrier < d_plan.search.carriers.size(); ++carrier)
        d_search.run({{d_staged.data()}, staged, dc}, task.lags.begin, windows, carrier, threshold,
                     d_result.data());
    return download();
}

/// The tiles' samples go end to end, and are searched as one stream with a tile in each hop.
std::vector<code_peak> tracker_tasks::look_at(const std::vector<look>& looks, std::size_t carrier,
                                              const sample_ring& ring, float threshold)
{
    const nvtx_range profiled("tracker look");
    code_list codes;
    for (const look& one : looks)
        codes.push_back(one.code);
    d_looks.choose_one_each(codes);
    make_hold(d_device, d_result, d_looks.result_bytes(looks.size()));

    const std::int64_t hop = d_plan.looks.geometry.hop;
    const std::int64_t guard = d_plan.guard;
    const auto begin_of = [&](const look& one) { return one.begin - guard; };
    const auto origin_of = [&](std::int64_t place) {
        return begin_of(looks.at(place / hop)) + place % hop;
    };
    const interval staged{0, static_cast<std::int64_t>(looks.size()) * hop};
    check_room(staged);
    for (std::int64_t place = 0; place < staged.end; place += hop)
        ring.stage({origin_of(place), origin_of(place) + hop},
                   d_staged.data() + place * d_item_size, stream_id::compute);
    const dc_view dc = upload(d_dc.of_pieces(staged, origin_of));
    d_looks.clear(d_result.data());
    d_looks.run({{d_staged.data()}, staged, dc}, guard, looks.size(), carrier, threshold,
                d_result.data());
    std::vector<code_peak> peaks = download();
    for (code_peak& peak : peaks)
        peak.lag = origin_of(peak.lag);
    return peaks;
}

void tracker_tasks::check_room(const interval& staged) const
{
    const auto room = static_cast<std::int64_t>(d_staged.size() / d_item_size);
    if (staged.size() <= 0 || staged.size() > room)
        throw std::logic_error(
            text("gpudsp: a task of ", staged.size(), " samples has room for 1 to ", room));
}

dc_view tracker_tasks::upload(dc_view offsets)
{
    if (offsets.values != nullptr) {
        const auto count = static_cast<std::size_t>(offsets.mask + 1);
        make_hold(d_device, d_offsets, count);
        d_device.copy(d_offsets.data(), offsets.values, count * sizeof(kernel_complex),
                      stream_id::compute);
        offsets.values = d_offsets.data();
    }
    return offsets;
}

std::vector<code_peak> tracker_tasks::download()
{
    const auto fetch = [&](void* to, std::size_t offset, std::size_t bytes) {
        d_device.copy(to, d_result.data() + offset, bytes, stream_id::compute);
        d_device.synchronize();
    };
    peak_counts counts{};
    fetch(&counts, 0, sizeof counts);
    if (sizeof counts + counts.peaks * sizeof(code_peak) > d_result.size())
        throw std::logic_error(
            text("gpudsp: a task's result has no room for ", counts.peaks, " peaks"));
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
    interval held;
    for (code_peak& peak : moved) {
        ring.read({peak.lag - guard, peak.lag - guard + size}, &d_packets[held.end * d_item_size]);
        peak.lag = held.end + guard;
        held.end += size;
    }
    const dc_view dc = d_dc.of_pieces(
        held, [&](std::int64_t place) { return peaks[place / size].lag - guard + place % size; });
    d_fitter->refit(moved, d_book.config().codes, {d_packets.data(), held, dc});
    for (std::size_t i = 0; i < peaks.size(); ++i)
        peaks[i].fit = moved[i].fit;
}

} // namespace gr::gpudsp
