// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cellular/cell_finder.h"
#include "cellular/lte_survey_passes.h"

namespace gr::gpudsp::lte {

/// Finds where primary signals may recur in a dwell. A clock error only changes which scores are
/// averaged, so the dwell is correlated once for all of them.
class primary_survey
{
public:
    static constexpr std::size_t most_candidates = 200;

    primary_survey(device& on, const cell_settings& settings);

    /// Values in a whole dwell.
    std::size_t capacity() const { return d_capacity; }
    baseband_search& baseband() { return d_baseband; }

    /// The clock errors that a dwell of `count` values tells apart.
    static std::vector<double> drifts_for(std::size_t count);

    /// The highest of the peaks that stand above their neighbours in frequency, highest first.
    /// `drifts` are no more than a whole dwell has.
    std::vector<pss_candidate> candidates(const std::vector<cfloat>& x,
                                          const std::vector<double>& drifts);

private:
    int dwell_lags() const { return d_baseband.search().plan().layout.lags; }
    const std::vector<double>& frequencies() const
    {
        return d_baseband.search().plan().frequencies;
    }

    /// Fills d_host_best.
    void survey(const std::vector<cfloat>& x, const std::vector<double>& drifts);

    /// Fills d_squares for `steps` frequencies, and returns the lags that each trial has there.
    int correlate(std::size_t count, int first_step, int steps);

    device& d_device;
    std::size_t d_capacity;
    int d_halves;
    baseband_search d_baseband;
    std::size_t d_most_lags;
    int d_steps_at_once;
    buffer<float> d_scores, d_squares;
    buffer<int> d_starts;
    buffer<drifted_peak> d_peaks, d_best, d_host_best;
};

} // namespace gr::gpudsp::lte
