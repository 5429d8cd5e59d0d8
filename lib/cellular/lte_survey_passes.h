// SPDX-License-Identifier: GPL-3.0-or-later
// The passes that average the primary signals' scores over the half frames, for each clock error.
// A *trial* is a sector at one of the frequencies in hand, and frequencies count fastest.
#pragma once

#include "cellular/lte_passes.h"

namespace gr::gpudsp::lte {

/// One peak is kept among so many lags.
constexpr int segment_lags = 32;
constexpr int segments = half_frame / segment_lags;

struct drifted_peak {
    float squared_score;
    std::uint16_t lag;   ///< From the start of the segment.
    std::uint16_t drift; ///< Among those that were tried.
};

/// Turns scores as [lag][trial] into their squares as [trial][lag]. Row: a segment's worth of
/// lags. Column: a trial.
struct square_scores {
    const float* scores;
    int trials, lags;
    float* squares;

    GPUDSP_INLINE void operator()(int row, int trial) const
    {
        for (int lag = row * segment_lags; lag < (row + 1) * segment_lags; ++lag)
            squares[trial * lags + lag] =
                scores[lag * trials + trial] * scores[lag * trials + trial];
    }
};

/// Row: a trial. Column: a segment and a drift. The mean is over the half frames that hold the
/// whole symbol, since the others score 0.
struct average_halves {
    const float* squares;
    int lags;
    int last_lag;      ///< At which a whole symbol lies in the dwell.
    const int* starts; ///< [drift][half frame]
    int drifts, halves;
    drifted_peak* peaks;

    GPUDSP_INLINE void operator()(int trial, int column) const
    {
        const int drift = column % drifts;
        const int first = column / drifts * segment_lags;
        const int* start = starts + drift * halves;
        float sums[segment_lags] = {};
        int count = 0;
        for (; count < halves && start[count] + first <= last_lag; ++count) {
            const float* own = squares + trial * lags + start[count] + first;
            for (int i = 0; i < segment_lags; ++i)
                sums[i] += own[i];
        }
        const int last_whole = count > 0 ? last_lag - start[count - 1] - first : 0;
        drifted_peak best{0, 0, static_cast<std::uint16_t>(drift)};
        for (int i = 0; i < segment_lags; ++i) {
            const int whole = count - (i > last_whole ? 1 : 0);
            const float mean = sums[i] / static_cast<float>(whole > 1 ? whole : 1);
            best.lag = mean > best.squared_score ? i : best.lag;
            best.squared_score = mean > best.squared_score ? mean : best.squared_score;
        }
        peaks[trial * segments * drifts + column] = best;
    }
};

/// Row: a trial. Column: a segment. Writes [sector][frequency of the whole grid][segment].
struct keep_best_drift {
    const drifted_peak* peaks;
    int drifts;
    int first_step, steps, all_steps;
    drifted_peak* best;

    GPUDSP_INLINE void operator()(int trial, int segment) const
    {
        const drifted_peak* own = peaks + (trial * segments + segment) * drifts;
        drifted_peak highest = own[0];
        for (int drift = 1; drift < drifts; ++drift)
            highest = own[drift].squared_score > highest.squared_score ? own[drift] : highest;
        best[(trial / steps * all_steps + first_step + trial % steps) * segments + segment] =
            highest;
    }
};

} // namespace gr::gpudsp::lte
