// SPDX-License-Identifier: GPL-3.0-or-later
// The light passes around the bank.
#pragma once

#include "correlate/template_plan.h"
#include "dsp/passes.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

/// Row: a window. Column: a point.
struct gather_pass {
    template_layout layout;
    stream_view input;
    dc_view dc;
    std::int64_t first_dwell;
    kernel_complex* windows;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        const std::int64_t position = layout.start(first_dwell, row) + column;
        windows[std::int64_t{row} * layout.size + column] =
            column >= layout.samples_read() ? kernel_complex{0, 0}
                                            : with_stored_type(input.format, [&](auto type) {
                                                  return input.at<decltype(type)>(position, dc);
                                              });
    }
};

/// Sums of power over every `spacing`th sample of each window, in two levels. They are doubles,
/// since the energy under a template is the difference of two.
struct running_energy {
    static constexpr int run = 128;

    int runs, spacing;
    double* within; ///< [window][sample]: from the start of the sample's run up to it.
    double* totals; ///< [window][run][phase]
    double* before; ///< [window][run][phase]: of all earlier runs.

    GPUDSP_INLINE std::int64_t slot(int window, int index, int phase) const
    {
        return (std::int64_t{window} * runs + index) * spacing + phase;
    }

    GPUDSP_INLINE double up_to(int window, int sample) const
    {
        return before[slot(window, sample / run, sample & (spacing - 1))] +
               within[std::int64_t{window} * runs * run + sample];
    }
};

/// Row: a window. Column: a run and a phase.
struct run_energy_pass {
    template_layout layout;
    const kernel_complex* windows;
    running_energy energy;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        constexpr int run = running_energy::run;
        const kernel_complex* __restrict__ window = windows + std::int64_t{row} * layout.size;
        double* __restrict__ within = energy.within + std::int64_t{row} * energy.runs * run;
        const int index = column / layout.spacing;
        const int phase = column % layout.spacing;
        const int wrap = layout.block > 0 ? layout.block : layout.reach;
        int source = (index * run + phase) % wrap;
        double sum = 0;
        for (int i = index * run + phase; i < (index + 1) * run; i += layout.spacing) {
            within[i] = sum;
            const kernel_complex value = window[source];
            sum += double{value.x} * value.x + double{value.y} * value.y;
            source += layout.spacing;
            source -= source >= wrap ? wrap : 0;
        }
        energy.totals[energy.slot(row, index, phase)] = sum;
    }
};

/// Row: a window. Column: a phase.
struct total_energy_pass {
    running_energy energy;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        const double* __restrict__ totals = energy.totals + energy.slot(row, 0, column);
        double* __restrict__ before = energy.before + energy.slot(row, 0, column);
        double sum = 0;
        for (int i = 0; i < energy.runs * energy.spacing; i += energy.spacing) {
            before[i] = sum;
            sum += totals[i];
        }
    }
};

/// Row: a window and a template length. Column: a lag.
struct weight_pass {
    /// Under this share of its window's energy, a correlation is the transform's rounding error.
    static constexpr double faintest = 1e-11;

    template_layout layout;
    running_energy energy;
    const int* lengths;
    int length_count;
    std::int64_t first_dwell, stream_end;
    float* weights;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        weights[std::int64_t{row} * layout.padded_lags() + column] =
            column < layout.lags ? weight(row / length_count, lengths[row % length_count], column)
                                 : 0;
    }

    GPUDSP_INLINE float weight(int window, int length, int lag) const
    {
        const int whole =
            layout.whole_windows(first_dwell + window / layout.windows, lag, length, stream_end);
        if (window % layout.windows >= whole)
            return 0;
        double sum = 0;
        for (int copy = 0; copy < layout.coherent; ++copy) {
            const int first = lag + layout.copy_start(copy);
            sum +=
                energy.up_to(window, first + length * layout.spacing) - energy.up_to(window, first);
        }
        const double all = energy.up_to(window, layout.reach);
        // The lower bound keeps the weight a float.
        return sum > faintest * all && sum > 1e-70 ? static_cast<float>(1 / sqrt(sum * whole)) : 0;
    }
};

/// The best score among some cells of lags.
struct segment_peak {
    float squared_score;
    std::uint16_t lag;  ///< From the start of the segment.
    std::uint16_t step; ///< Among the frequencies that were searched.
};

/// Row: one run of cells. Column: a segment.
struct segment_pass {
    const std::uint64_t* cells;
    int cell_count, segment_cells;
    segment_peak* peaks;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        const int first = column * segment_cells;
        const int count = cell_count - first < segment_cells ? cell_count - first : segment_cells;
        const std::uint64_t* own = cells + std::int64_t{row} * cell_count + first;
        std::uint64_t best = 0;
        int best_cell = 0;
        for (int cell = 0; cell < count; ++cell) {
            const std::uint64_t key = own[cell];
            best_cell = key > best ? cell : best_cell;
            best = key > best ? key : best;
        }
        const cell_peak peak{static_cast<std::uint32_t>(best >> 32)};
        peaks[std::int64_t{row} * ceil_div(cell_count, segment_cells) + column] = {
            peak.height(), static_cast<std::uint16_t>(best_cell * cell_peak::lags + peak.place()),
            static_cast<std::uint16_t>(best)};
    }
};

} // namespace gr::gpudsp
