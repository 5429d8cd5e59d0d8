// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cellular/cell_finder.h"
#include "cellular/lte_passes.h"

namespace gr::gpudsp::lte {

/// Where a duplex mode and a prefix put the two synchronisation signals, in samples.
struct frame_layout {
    bool tdd, extended;
    int primary; ///< From the half frame's start to the primary signal, after its prefix.
    int gap;     ///< From the secondary signal to the primary one.

    int prefix() const { return extended ? 32 : 9; }
};

/// The secondary signal that fits a candidate best.
struct identity {
    pss_candidate seen;
    frame_layout layout{};
    int id = 0;
    int first_half = 0; ///< Which half of a frame the first primary signal lies in.
    double excess = 0;  ///< In noise, each identity's is exponential with a mean of 1.
};

/// What a cell's secondary signals held, for each subcarrier and symbol.
struct sync_power {
    double own = 0, all = 0;
};

/// The channels whose delays lie in a span.
class delay_span
{
public:
    delay_span(double earliest, int delays);

    double share() const { return static_cast<double>(d_basis.size()) / cell_codes::sync_carriers; }

    const std::vector<cell_codes::sync_values>& basis() const { return d_basis; }

    /// The nearest of them to `gains`.
    cell_codes::sync_values nearest(const cell_codes::sync_values& gains) const;

private:
    std::vector<cell_codes::sync_values> d_basis;
};

/// Reads and removes the synchronisation signals in a dwell at 1.92 MS/s. The back end tries
/// the identities, and the CPU times and removes a cell.
class sync_reader
{
public:
    sync_reader(device& on, std::size_t longest_dwell, std::size_t most_candidates);

    void assign(const std::vector<cfloat>& x);

    /// The dwell without the cells that were removed.
    const std::vector<cfloat>& rest() const { return d_rest; }

    /// For each candidate, the best of all identities, duplex modes and prefixes.
    std::vector<identity> identify(const std::vector<pss_candidate>& seen);

    /// With the frequency, lag and drift that fit the cell's own signals best.
    identity refined(identity cell);

    sync_power remove(const identity& cell);

private:
    using sync_values = cell_codes::sync_values;

    /// Half frames whose two signals both lie within the dwell, from the first up to the second.
    std::pair<int, int> halves_of(const pss_candidate& seen, int gap) const;

    void subtract(const sync_values& values, double place, double frequency, int prefix);

    /// Queues the passes up to sum_halves.
    sync_arrays equalise(const std::vector<pss_candidate>& seen);
    void send_rest();

    /// The channel as the cell's secondary signal shows it in one half frame.
    sync_values secondary_gains(const identity& cell, int index);

    cdouble correlation(const identity& cell);
    void refine_frequency(identity& cell);
    void refine_timing(identity& cell);

    device& d_device;
    std::array<sync_values, 3> d_primary;
    delay_span d_all_paths;
    host_fft d_inverse;
    std::vector<cfloat> d_original, d_rest;

    // As in sync_arrays.
    buffer<cfloat> d_x;
    buffer<int> d_gaps;
    buffer<sync_values> d_primaries, d_basis;
    buffer<float> d_signs;
    buffer<pss_candidate> d_candidates;
    buffer<kernel_complex> d_symbols;
    buffer<sync_values> d_sums;
    buffer<group_fit> d_run_fits;
    buffer<layout_fit> d_fits;
};

/// A primary signal without its prefix.
std::vector<cfloat> primary_waveform(int sector);

} // namespace gr::gpudsp::lte
