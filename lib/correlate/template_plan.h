// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/templates.h>

#include "correlate/correlator_bank.h"

namespace gr::gpudsp {

/// Where windows lie in the stream. A *dwell* is the windows that make one run of scores: a single
/// window if nothing is accumulated.
struct template_layout {
    int size;     ///< Points in a window.
    int lags;     ///< Scores in a dwell, for each template and frequency.
    int windows;  ///< In a dwell.
    int coherent; ///< Copies of a template, one period apart.
    int spacing;
    int block;     ///< Samples that a circular correlation wraps around; 0 if it is linear.
    int reach;     ///< Samples under any template at any lag.
    double period; ///< Samples
    double hop;    ///< Samples from one window to the next.
    bool periodic; ///< Whether a dwell's lags are one period, and so form a ring.

    GPUDSP_INLINE int cells() const { return ceil_div<int>(lags, cell_peak::lags); }
    GPUDSP_INLINE int padded_lags() const { return cells() * static_cast<int>(cell_peak::lags); }
    GPUDSP_INLINE int samples_read() const { return block > 0 ? block : reach; }
    GPUDSP_INLINE int copy_start(int copy) const { return static_cast<int>(rint(copy * period)); }

    /// Samples from the first value of a template of `length` to its last, both included.
    GPUDSP_INLINE int extent(int length) const
    {
        return copy_start(coherent - 1) + (length - 1) * spacing + 1;
    }

    GPUDSP_INLINE std::int64_t start(std::int64_t dwell, int window = 0) const
    {
        return static_cast<std::int64_t>(rint(static_cast<double>(dwell * windows + window) * hop));
    }

    /// How many of a dwell's windows hold the whole template at `lag`, in a stream up to `end`.
    GPUDSP_INLINE int whole_windows(std::int64_t dwell, int lag, int length, std::int64_t end) const
    {
        const int needed = block > 0 ? block : lag + extent(length);
        int count = windows;
        while (count > 0 && start(dwell, count - 1) + needed > end)
            --count;
        return count;
    }
};

struct template_plan {
    template_scan scan;
    template_layout layout;
    std::vector<int> lengths; ///< Of each template.

    std::vector<double> frequencies; ///< Hz from the scan's offset.
    std::vector<grid_step> steps;    ///< For each of them.
    std::vector<double> fractions;   ///< Parts of a bin by which each variant is moved up.

    /// The spectra that the bank keeps.
    std::size_t spectra() const { return lengths.size() * fractions.size(); }

    /// The grid's frequency that is nearest to the centre of the stream, in Hz from there.
    double nearest_to_0_hz() const;
};

/// Validates `scan` for templates of `lengths`, and chooses the windows and the frequency grid.
template_plan plan_templates(const template_scan& scan, const std::vector<std::size_t>& lengths,
                             const std::string& owner);

/// What the bank keeps of a template for one of the plan's fractions: a window with its copies, at
/// the scale that makes the bank's lags correlation coefficients times the root of the energy.
std::vector<cfloat> window_of_template(const template_plan& plan, const std::vector<cfloat>& values,
                                       double fraction);

} // namespace gr::gpudsp
