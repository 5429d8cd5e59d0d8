// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/window_search.h"

#include "codes/carriers.h"
#include "core/arguments.h"
#include "core/grow.h"
#include "core/nvtx_range.h"
#include "core/side_queue.h"

#include <set>

namespace gr::gpudsp {

window_search::window_search(device& on, const search_plan& plan, const code_book& book,
                             search_input input, side_queue* aside)
    : d_device(on), d_aside(aside), d_finding(aside != nullptr ? aside->on() : on), d_plan(plan),
      d_book(book), d_bank(make_for_backend<correlator_bank>(on, plan.geometry.bank)),
      d_template_room(plan.geometry.bank.templates),
      d_kernels(make_for_backend<search_kernels>(on)),
      d_finder(make_for_backend<search_kernels>(d_finding)), d_taps(on.upload(plan.taps)),
      d_workspaces(aside != nullptr ? 2 : 1)
{
    if (input == search_input::samples)
        for (const double carrier : plan.carriers)
            d_demodulators.emplace_back(on, tuned(book.config().signal, carrier));
    const bank_shape& bank = plan.geometry.bank;
    d_coarse = on.allocate<cfloat>(bank.windows * bank.size);
    for (workspace& each : d_workspaces) {
        for (buffer<float>& stream : each.streams)
            stream = on.allocate<float>(plan.extent(bank.windows));
        each.within_cell = on.allocate<moments<float>>(bank.windows * bank.size);
        each.before_cell =
            on.allocate<moments<double>>(bank.windows * plan.geometry.window_cells());
        each.unused = aside != nullptr ? aside->make_event() : on.make_event();
    }
    learn(book.all());
}

/// Adds `unit` times each bit's level at the coarse lag where the bit begins, shared between the
/// two nearest. The scale undoes the bank's.
void window_search::add_levels(std::uint32_t code, cfloat unit, std::vector<cfloat>& points) const
{
    const code_search_config& config = d_book.config();
    if (code >= config.codes.size() || !d_book.holds(code))
        return;
    const search_geometry& geometry = d_plan.geometry;
    const std::vector<std::uint8_t> bits = demodulated_bits(config.signal, config.codes[code].bits);
    const float mean = geometry.by_score ? 0 : d_book.entry(code).level_mean;
    for (std::size_t k = 0; k < bits.size(); ++k) {
        const double position = k * geometry.samples_per_bit / geometry.decimation;
        const auto whole = static_cast<std::size_t>(position);
        const auto part = static_cast<float>(position - whole);
        const cfloat level = unit * (2.0F * bits[k] - 1 - mean) / static_cast<float>(points.size());
        points[whole] += (1 - part) * level;
        points[whole + 1] += part * level;
    }
}

void window_search::learn(const code_list& codes)
{
    d_choice.clear();
    std::set<std::uint32_t> templates;
    for (const std::uint32_t code : codes)
        templates.insert(code / 2);
    if (!templates.empty() && *templates.rbegin() >= d_template_room) {
        d_template_room = with_spare(*templates.rbegin() + 1);
        d_bank->reserve(d_template_room);
    }
    std::vector<cfloat> points;
    for (const std::uint32_t index : templates) {
        points.assign(d_plan.geometry.bank.size, cfloat());
        add_levels(2 * index, {1, 0}, points);
        add_levels(2 * index + 1, {0, 1}, points);
        d_bank->set_template(index, points);
    }
}

void window_search::choose(const code_list& codes)
{
    if (!codes.empty() && codes == d_choice)
        return;
    const auto cells = static_cast<int>(d_plan.geometry.bank.cells);
    std::vector<segment> segments;
    code_list templates;
    for (const std::uint32_t code : codes) {
        if (templates.empty() || templates.back() != code / 2)
            templates.push_back(code / 2);
        const auto row = static_cast<int>(2 * (templates.size() - 1) + code % 2);
        const int size = segment_cells(d_book.entry(code).coarse_length);
        for (int first = 0; first < cells; first += size)
            segments.push_back({static_cast<int>(code), first, std::min(size, cells - first), row});
    }
    store_choice(segments, templates);
    d_choice = codes;
    d_chosen = {templates.size(), d_templates.data(), 0};
    d_segment_count = segments.size();
    d_most_windows = d_plan.geometry.bank.windows;
}

void window_search::choose_one_each(const code_list& codes)
{
    const auto cells = static_cast<int>(d_plan.geometry.bank.cells);
    std::vector<segment> segments;
    code_list templates;
    for (const std::uint32_t code : codes) {
        templates.push_back(code / 2);
        segments.push_back({static_cast<int>(code), 0, cells, static_cast<int>(code % 2)});
    }
    store_choice(segments, templates);
    d_chosen = {1, d_templates.data(), 1};
    d_segment_count = 1;
    d_most_windows = std::min(codes.size(), d_plan.geometry.bank.windows);
}

/// Holds back the compute stream, and not the host.
void window_search::wait_for_side() const
{
    if (d_aside != nullptr)
        d_aside->precede(stream_id::compute);
}

void window_search::store_choice(const std::vector<segment>& segments, const code_list& templates)
{
    d_choice.clear();
    wait_for_side();
    make_hold(d_device, d_segments, segments.size());
    make_hold(d_device, d_templates, templates.size());
    copy_into(d_device, d_segments.data(), segments);
    copy_into(d_device, d_templates.data(), templates);
}

void window_search::reserve(std::size_t windows)
{
    for (workspace& each : d_workspaces)
        make_hold(d_device, each.cell_peaks,
                  windows * d_chosen.count * 2 * d_plan.geometry.bank.cells);
    make_hold(d_device, d_candidates, windows * d_segment_count * segment::candidates);
}

interval window_search::extent(std::int64_t first_lag, std::size_t windows) const
{
    const std::int64_t begin = first_lag - d_plan.geometry.margin;
    return {begin, begin + static_cast<std::int64_t>(d_plan.extent(windows))};
}

interval window_search::inputs_for(std::int64_t first_lag, std::size_t windows) const
{
    interval needed = extent(first_lag, windows);
    needed.begin = std::max<std::int64_t>(needed.begin, 0);
    return d_demodulators.empty() ? needed : d_demodulators[0].framing().inputs_for(needed);
}

std::size_t window_search::result_bytes(std::size_t windows) const
{
    return sizeof(peak_counts) + windows * d_plan.carriers.size() * d_segment_count *
                                     segment::candidates * sizeof(code_peak);
}

void window_search::clear(void* result)
{
    d_device.zero(result, sizeof(peak_counts), stream_id::compute);
}

std::vector<code_peak> window_search::peaks_in(const void* result)
{
    const auto* counts = static_cast<const peak_counts*>(result);
    const auto* peaks = reinterpret_cast<const code_peak*>(counts + 1);
    return {peaks, peaks + counts->peaks};
}

std::vector<code_peak> window_search::download(const buffer<char>& result) const
{
    const auto fetch = [&](void* to, std::size_t offset, std::size_t bytes) {
        d_device.copy(to, result.data() + offset, bytes, stream_id::compute);
        d_device.synchronize();
    };
    wait_for_side();
    peak_counts counts{};
    fetch(&counts, 0, sizeof counts);
    if (sizeof counts + counts.peaks * sizeof(code_peak) > result.size())
        throw std::logic_error(text("gpudsp: a result has no room for ", counts.peaks, " peaks"));
    std::vector<code_peak> peaks(counts.peaks);
    fetch(peaks.data(), sizeof counts, peaks.size() * sizeof(code_peak));
    return peaks;
}

void window_search::upload(const std::vector<code_peak>& peaks, buffer<char>& result) const
{
    make_hold(d_device, result, sizeof(peak_counts) + peaks.size() * sizeof(code_peak));
    auto* counts = reinterpret_cast<peak_counts*>(result.data());
    copy_into(d_device, counts, {{0, static_cast<unsigned>(peaks.size())}});
    copy_into(d_device, reinterpret_cast<code_peak*>(counts + 1), peaks);
}

/// Puts `wanted` of d and u into their buffers, with zeros outside the stream.
void window_search::lay_out(const held_input& input, const interval& wanted, std::size_t carrier,
                            const workspace& own)
{
    const nvtx_range profiled("demodulate");
    const interval present = wanted.within({0, input.held.end});
    for (const buffer<float>& stream : own.streams)
        for (const interval absent :
             {interval{wanted.begin, present.begin}, {present.end, wanted.end}})
            if (absent.size() > 0)
                d_device.zero(stream.data() + (absent.begin - wanted.begin),
                              absent.size() * sizeof(float), stream_id::compute);
    const std::array<float*, 2> to{own.streams[0].data() + (present.begin - wanted.begin),
                                   own.streams[1].data() + (present.begin - wanted.begin)};
    if (!d_demodulators.empty()) {
        const demod_task task{input.data[0], input.held, to[0], to[1], present, input.dc};
        return input.decoded ? d_demodulators[carrier].run_decoded(task)
                             : d_demodulators[carrier].run(task);
    }
    for (std::size_t i = 0; i < to.size(); ++i)
        d_kernels->copy_finite(static_cast<const float*>(input.data[i]) +
                                   (present.begin - input.held.begin),
                               present.size(), to[i]);
}

void window_search::run(const held_input& input, std::int64_t first_lag, std::size_t windows,
                        std::size_t carrier, float threshold, void* result)
{
    const nvtx_range profiled("search windows");
    if (d_segment_count == 0)
        return;
    if (windows == 0 || windows > d_most_windows)
        throw std::logic_error(
            text("gpudsp: a search of ", windows, " windows has room for ", d_most_windows));
    const interval wanted = extent(first_lag, windows);
    if (wanted.overlap({0, input.held.end}) <= 0)
        throw std::logic_error("gpudsp: a search's windows lie outside the stream");
    reserve(windows);
    const workspace& own = d_workspaces[d_runs++ % d_workspaces.size()];
    own.unused->make_wait(stream_id::compute);
    lay_out(input, wanted, carrier, own);

    search_view view{};
    view.geometry = d_plan.geometry;
    view.geometry.threshold = threshold;
    view.geometry.bank.templates = d_chosen.count;
    d_book.show(view);
    view.segments = d_segments.data();
    view.segment_count = static_cast<int>(d_segment_count);
    view.segment_stride = static_cast<int>(d_chosen.stride);
    view.taps = d_taps.data();
    view.tap_count = static_cast<int>(d_taps.size());
    view.first_tap = d_plan.first_tap;
    view.d = own.streams[0].data();
    view.u = own.streams[1].data();
    view.origin = wanted.begin;
    view.windows = static_cast<int>(windows);
    view.coarse = d_coarse.data();
    view.within_cell = own.within_cell.data();
    view.before_cell = own.before_cell.data();
    view.cell_peaks = own.cell_peaks.data();
    view.candidates = d_candidates.data();
    view.counts = static_cast<peak_counts*>(result);
    view.peaks = reinterpret_cast<code_peak*>(view.counts + 1);
    view.carrier = d_plan.carriers[carrier];

    d_kernels->decimate(view);
    d_bank->correlate(view.coarse, windows, d_chosen, view.cell_peaks);
    if (d_aside != nullptr)
        d_aside->follow();
    d_finding.zero(&view.counts->candidates, sizeof view.counts->candidates, stream_id::compute);
    d_finder->find_peaks(view);
    own.unused->record(stream_id::compute);
}

} // namespace gr::gpudsp
