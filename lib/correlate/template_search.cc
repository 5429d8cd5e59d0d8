// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/template_search.h"

#include "core/arguments.h"
#include "core/nvtx_range.h"
#include "core/pipeline.h"

#include <algorithm>
#include <map>

namespace gr::gpudsp {

namespace {

/// Longer segments would leave a GPU's threads too few, and too long a walk each.
constexpr int most_segment_cells = 64;

} // namespace

template_search::template_search(device& on, template_plan plan, const search_limits& limits,
                                 const source& values_of, const std::string& owner)
    : d_device(on), d_plan(std::move(plan)),
      d_segment_cells(std::clamp(limits.segment_lags / static_cast<int>(cell_peak::lags), 1,
                                 most_segment_cells)),
      d_runs((d_plan.layout.reach + d_plan.layout.spacing) / running_energy::run + 1)
{
    group_by_length();
    d_dwells = dwells_that_fit(limits.dwells, owner);
    allocate();
    std::size_t spectrum = 0;
    for (std::size_t index = 0; index < d_plan.lengths.size(); ++index) {
        const std::vector<cfloat> values = values_of(index);
        for (const double fraction : d_plan.fractions)
            d_bank->set_template(spectrum++, window_of_template(d_plan, values, fraction));
    }
}

void template_search::group_by_length()
{
    std::map<int, std::uint32_t> rows;
    std::vector<int> lengths;
    std::vector<std::uint32_t> row_of;
    for (const int length : d_plan.lengths) {
        const auto [known, is_new] = rows.emplace(length, lengths.size());
        if (is_new)
            lengths.push_back(length);
        row_of.push_back(known->second);
    }
    d_lengths = d_device.upload(lengths);
    d_weight_row = d_device.upload(row_of);
}

int template_search::dwells_that_fit(int wanted, const std::string& owner) const
{
    const template_layout& layout = d_plan.layout;
    const std::size_t size = layout.size;
    // Windows, their spectra, products, energies and the pipeline's stages; then the weights.
    const std::size_t window =
        size * 9 * sizeof(kernel_complex) + d_lengths.size() * layout.padded_lags() * sizeof(float);
    const std::size_t dwell = layout.windows * window +
                              d_plan.lengths.size() * layout.cells() * sizeof(std::uint64_t) +
                              pipeline::slots * dwell_peaks() * sizeof(segment_peak);
    const std::size_t needed = 256 * mebibyte + d_plan.spectra() * size * sizeof(cfloat) + dwell;
    const std::size_t available = d_device.free_memory();
    argument_check(owner).that(
        needed <= available, "the memory needed", text(needed / mebibyte, " MiB"),
        text("within the ", available / mebibyte, " MiB available on ", d_device.name(),
             ": take fewer templates, or a grid from max_offset, or accumulate less"));
    const std::size_t spare = std::min(available - needed, 256 * mebibyte);
    return static_cast<int>(std::clamp<std::size_t>(spare / dwell, 1, std::max(wanted, 1)));
}

void template_search::allocate()
{
    const template_layout& layout = d_plan.layout;
    const std::size_t size = layout.size;
    const std::size_t windows = static_cast<std::size_t>(d_dwells) * layout.windows;
    d_bank = make_for_backend<correlator_bank>(
        d_device, bank_shape{size, static_cast<std::size_t>(layout.cells()), d_plan.spectra(),
                             windows, d_plan.lengths.size() * d_plan.steps.size()});
    d_steps = d_device.upload(d_plan.steps);
    d_windows = d_device.allocate<kernel_complex>(windows * size);
    d_within = d_device.allocate<double>(windows * d_runs * running_energy::run);
    d_totals = d_device.allocate<double>(windows * d_runs * layout.spacing);
    d_before = d_device.allocate<double>(d_totals.size());
    d_weights = d_device.allocate<float>(windows * d_lengths.size() * layout.padded_lags());
    d_cells = d_device.allocate<std::uint64_t>(d_dwells * d_plan.lengths.size() * layout.cells());
}

void template_search::check_room(const search_request& request) const
{
    if (request.dwells < 1 || request.dwells > d_dwells)
        throw std::logic_error(
            text("gpudsp: a search of ", request.dwells, " dwells has room for ", d_dwells));
    const auto grid = static_cast<std::int64_t>(d_plan.steps.size());
    const std::int64_t steps = request.steps != 0 ? request.steps : grid;
    const std::int64_t last = request.first_step + (steps - 1) * request.step_stride;
    if (steps < 1 || request.step_stride < 1 || request.first_step < 0 || last >= grid)
        throw std::logic_error(text("gpudsp: steps ", request.first_step, " to ", last,
                                    " are not on a grid of ", grid, " frequencies"));
}

score_task template_search::prepare(const search_request& request)
{
    check_room(request);
    const template_layout& layout = d_plan.layout;
    const int windows = request.dwells * layout.windows;
    const auto lengths = static_cast<int>(d_lengths.size());
    const running_energy energy{d_runs, layout.spacing, d_within.data(), d_totals.data(),
                                d_before.data()};
    run_pass(d_device,
             gather_pass{layout, request.input, request.dc, request.first_dwell, d_windows.data()},
             windows, layout.size);
    run_pass(d_device, run_energy_pass{layout, d_windows.data(), energy}, windows,
             d_runs * layout.spacing);
    run_pass(d_device, total_energy_pass{energy}, windows, layout.spacing);
    run_pass(d_device,
             weight_pass{layout, energy, d_lengths.data(), lengths, request.first_dwell,
                         request.input.held.end, d_weights.data()},
             windows * lengths, layout.padded_lags());

    score_task task{};
    task.windows = reinterpret_cast<const cfloat*>(d_windows.data());
    task.dwells = request.dwells;
    task.dwell_windows = layout.windows;
    task.templates = d_plan.lengths.size();
    task.variants = d_plan.fractions.size();
    task.steps = d_steps.data() + request.first_step;
    task.step_count = request.steps > 0 ? request.steps : d_plan.steps.size();
    task.step_stride = request.step_stride;
    task.weights = d_weights.data();
    task.weight_row = d_weight_row.data();
    task.weight_rows = lengths;
    task.lags = layout.lags;
    return task;
}

void template_search::find_peaks(const search_request& request, segment_peak* peaks)
{
    const nvtx_range profiled("template peaks");
    score_task task = prepare(request);
    task.peaks = d_cells.data();
    const std::size_t rows = request.dwells * task.templates;
    const int cells = d_plan.layout.cells();
    d_device.zero(task.peaks, rows * cells * sizeof(std::uint64_t), stream_id::compute);
    d_bank->score(task);
    run_pass(d_device, segment_pass{task.peaks, cells, d_segment_cells, peaks},
             static_cast<int>(rows), segments());
}

void template_search::write_scores(const search_request& request, float* scores)
{
    const nvtx_range profiled("template scores");
    score_task task = prepare(request);
    task.scores = scores;
    d_bank->score(task);
}

} // namespace gr::gpudsp
