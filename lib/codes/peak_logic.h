// SPDX-License-Identifier: GPL-3.0-or-later
// From coarse correlations to measured peaks, written once for both back ends.
//
// The test for a packet filters d around each bit's centre, which gives one value m a bit, and
// takes z = sum(b m) / sqrt(sum(m m)) over the code's levels b = +-1, means removed. For a code
// that has nothing to do with the signal, the signs of the terms are coin tosses, so z is a unit
// normal variable whatever made d: noise at any gain, a carrier, or another tag.
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "correlate/correlator_bank.h"
#include "dsp/thread_group.h"

#include <cmath>

namespace gr::gpudsp {

/// Half the base of the triangular filter that gives m, in bits. This width finds the weakest
/// packets.
constexpr double bit_filter_reach = 0.75;

/// A variance of m below this is rounding.
constexpr double least_variance = 1e-8;

/// Sums of the coarse signal and of its square.
template <class T>
struct moments {
    T sum, squares;
};

struct code_entry {
    std::size_t replica; ///< Where it begins among all replicas. A 0 lies on either side.
    std::size_t levels;  ///< Where it begins among all levels.
    int length;          ///< Samples in the replica.
    int bits;
    int coarse_length;
    float energy;       ///< Sum of r r.
    float replica_mean; ///< 0 when the threshold is a correlation coefficient.
    float level_mean;
    float level_norm;  ///< What sum(b m) would scatter by, for m of variance 1.
    float coarse_gate; ///< A lag is refined at this times the threshold, in local RMS values.
};

/// Cells of one code that are too few to hold two of its packets.
struct segment {
    /// Its best lag may be the ghost of another code's packet, so the next best is refined too.
    static constexpr int candidates = 2;

    int code, first_cell, cells;
    int row; ///< Of the code, among its window's rows of cell peaks.
};

struct candidate {
    int code;
    int lag; ///< Index into d.
};

/// Counts that precede the peaks in a step's result.
struct peak_counts {
    unsigned candidates, peaks;
};

struct search_geometry {
    double samples_per_bit;
    double bit_centre; ///< Samples from a bit's beginning to its centre in d.
    int decimation;    ///< Samples to a coarse lag.
    int margin;        ///< Samples of d that are kept on either side of a window.
    int hop;           ///< Samples from one window to the next.
    bank_shape bank;
    bool by_score; ///< The threshold is on the correlation coefficient, not on z.
    float threshold;

    GPUDSP_INLINE int window_begin(int window) const { return margin + window * hop; }
    GPUDSP_INLINE std::size_t window_cells() const { return bank.size / cell_peak::lags; }

    /// How far refinement may move from a coarse lag.
    GPUDSP_INLINE int reach() const { return 2 * decimation + 2; }
};

/// What a step works on, all in the back end's memory.
struct search_view {
    search_geometry geometry;
    const code_entry* codes;
    const float* replicas;
    const std::int8_t* levels;
    const segment* segments;
    int segment_count;  ///< In a window.
    int segment_stride; ///< From one window's segments to the next's; 0 if they share them.
    const float* taps;  ///< The bit filter, padded with zeros.
    int tap_count, first_tap;

    const float* d;
    const float* u;
    std::int64_t origin; ///< Position of d[0] in the stream.
    int windows;
    cfloat* coarse;               ///< [window][lag]: m of a bit that begins at that lag.
    moments<float>* within_cell;  ///< [window][lag]: over the cell's earlier lags.
    moments<double>* before_cell; ///< [window][cell]: over the window's earlier cells.
    std::uint32_t* cell_peaks;
    candidate* candidates; ///< Room for those of each segment of each window.
    peak_counts* counts;
    code_peak* peaks;
    double carrier; ///< Of d, for the peaks.

    GPUDSP_INLINE segment segment_of(int window, int index) const
    {
        return segments[window * segment_stride + index];
    }
};

GPUDSP_INLINE moments<double> moments_before(const search_view& view, int window, int lag)
{
    const std::size_t index = window * view.geometry.bank.size + lag;
    const moments<double> cells = view.before_cell[index / cell_peak::lags];
    const moments<float> rest = view.within_cell[index];
    return {cells.sum + rest.sum, cells.squares + rest.squares};
}

struct rated_lag {
    float rating; ///< 1 or more is worth refining.
    int lag;      ///< Index into d.

    GPUDSP_INLINE bool beats(const rated_lag& other) const
    {
        return rating > other.rating || (rating == other.rating && lag < other.lag);
    }
};

/// What a segment has taken before its first candidate.
constexpr int no_lag = -(1 << 30);

/// Whether `rated` beats `best`, and is another peak than the one that was taken.
GPUDSP_INLINE bool is_next_best(const search_view& view, const rated_lag& rated,
                                const rated_lag& best, int taken)
{
    return rated.beats(best) && abs(rated.lag - taken) > 4 * view.geometry.reach();
}

/// A cell's peak against the level of the signal under the code at that lag.
GPUDSP_INLINE rated_lag rate_cell(const search_view& view, int window, const segment& own, int cell)
{
    const search_geometry& geometry = view.geometry;
    const code_entry& entry = view.codes[own.code];
    const cell_peak peak{
        view.cell_peaks[(window * 2 * geometry.bank.templates + own.row) * geometry.bank.cells +
                        cell]};
    const int lag = cell * cell_peak::lags + peak.place();
    const moments<double> begin = moments_before(view, window, lag);
    const moments<double> end = moments_before(view, window, lag + entry.coarse_length);
    const float share = 1.0F / static_cast<float>(entry.coarse_length);
    const float mean = geometry.by_score ? 0.0F : static_cast<float>(end.sum - begin.sum) * share;
    const float power = static_cast<float>(end.squares - begin.squares) * share;
    // What is left of a strong carrier's mean is uncertain by rounding: err towards refining.
    const float variance = fmaxf(power * (1 - 4e-7F) - mean * mean, float{least_variance});
    return {peak.height() / (entry.coarse_gate * geometry.threshold * sqrtf(variance)),
            geometry.window_begin(window) + lag * geometry.decimation};
}

/// The arithmetic around the correlator bank.
class search_kernels
{
public:
    virtual ~search_kernels() = default;

    /// Copies d or u that came from elsewhere. Values that are not finite become 0.
    virtual void copy_finite(const float* from, std::size_t count, float* to) = 0;

    /// Fills `coarse` and the moments from d.
    virtual void decimate(const search_view& view) = 0;

    /// Refines each segment's best cells, and appends those that pass to `peaks`, in any order.
    virtual void find_peaks(const search_view& view) = 0;

    static std::unique_ptr<search_kernels> make(cpu_device& cpu);
    static std::unique_ptr<search_kernels> make(cuda_device& gpu);
};

} // namespace gr::gpudsp
