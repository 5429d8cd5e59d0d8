// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "correlate/template_passes.h"

#include <functional>

namespace gr::gpudsp {

/// What a search is asked to give.
struct search_limits {
    int dwells = 1;          ///< The most in one call. Memory may allow fewer.
    int segment_lags = 2048; ///< One peak is kept among at most this many lags, but 32 or more.
};

/// Some dwells of a stream, and the part of the grid to try on them.
struct search_request {
    stream_view input; ///< The stream is taken to end where this does.
    std::int64_t first_dwell = 0;
    int dwells = 1;
    int first_step = 0, step_stride = 1;
    int steps = 0; ///< 0 for the whole grid.
    dc_view dc{};  ///< Is subtracted from the input.
};

/// Scores templates on samples that lie in the back end's memory, and queues all of its work on
/// the compute stream. Engines add the stream around it. A request for more than most_dwells(), or
/// for steps off the grid, throws std::logic_error before anything is queued.
class template_search
{
public:
    /// Gives a template's values, so that they need never be held all at once.
    using source = std::function<std::vector<cfloat>(std::size_t index)>;

    template_search(device& on, template_plan plan, const search_limits& limits,
                    const source& values_of, const std::string& owner);

    const template_plan& plan() const { return d_plan; }
    int most_dwells() const { return d_dwells; }
    int segment_lags() const { return d_segment_cells * static_cast<int>(cell_peak::lags); }
    int segments() const { return ceil_div(d_plan.layout.cells(), d_segment_cells); }

    /// Peaks that a dwell gives.
    std::size_t dwell_peaks() const { return d_plan.lengths.size() * segments(); }

    /// Writes [dwell][template][segment].
    void find_peaks(const search_request& request, segment_peak* peaks);

    /// Writes [dwell][lag][template][frequency].
    void write_scores(const search_request& request, float* scores);

private:
    void group_by_length();
    int dwells_that_fit(int wanted, const std::string& owner) const;
    void allocate();
    void check_room(const search_request& request) const;
    score_task prepare(const search_request& request);

    device& d_device;
    template_plan d_plan;
    int d_segment_cells, d_runs;
    int d_dwells = 1;
    std::unique_ptr<correlator_bank> d_bank;

    buffer<int> d_lengths;              ///< Each length once.
    buffer<std::uint32_t> d_weight_row; ///< Each template's place among them.
    buffer<grid_step> d_steps;
    buffer<kernel_complex> d_windows;
    buffer<double> d_within, d_totals, d_before;
    buffer<float> d_weights;
    buffer<std::uint64_t> d_cells;
};

} // namespace gr::gpudsp
