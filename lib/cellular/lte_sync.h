// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cellular/cell_codes.h"
#include "cellular/cell_finder.h"

namespace gr::gpudsp::lte {

constexpr double rate = 1.92e6;
constexpr int symbol = 128;
constexpr int half_frame = 9600;

/// Where a duplex mode and a prefix put the two synchronisation signals, in samples.
struct frame_layout {
    bool tdd, extended;
    int primary; ///< From the half frame's start to the primary signal, after its prefix.
    int gap;     ///< From the secondary signal to the primary one.

    int prefix() const { return extended ? 32 : 9; }
};

/// A primary signal that recurs every half frame.
struct pss_candidate {
    int sector;
    double lag;       ///< Samples to the first one, after its prefix.
    double drift;     ///< By which half frames are too long, as a fraction.
    double frequency; ///< Hz

    double place(int index) const { return lag + index * half_frame * (1 + drift); }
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

    /// The nearest of them to `gains`.
    cell_codes::sync_values nearest(const cell_codes::sync_values& gains) const;

private:
    std::vector<cell_codes::sync_values> d_basis;
};

/// Reads and removes the synchronisation signals in a dwell at 1.92 MS/s, on the CPU.
class sync_reader
{
public:
    sync_reader();

    void assign(std::vector<cfloat> x) { d_original = d_rest = std::move(x); }

    /// The dwell without the cells that were removed.
    const std::vector<cfloat>& rest() const { return d_rest; }

    /// The best of all identities, duplex modes and prefixes.
    identity identify(const pss_candidate& seen);

    /// With the frequency, lag and drift that fit the cell's own signals best.
    identity refined(identity cell);

    sync_power remove(const identity& cell);

private:
    using sync_values = cell_codes::sync_values;
    using half_sums = std::array<sync_values, 2>;

    /// Half frames whose two signals both lie within the dwell, from the first up to the second.
    std::pair<int, int> halves_of(const pss_candidate& seen, int gap) const;

    sync_values subcarriers(const std::vector<cfloat>& x, double place, double frequency);
    void subtract(const sync_values& values, double place, double frequency, int prefix);

    /// For each half frame.
    std::vector<sync_values> primary_channels(const pss_candidate& seen);

    /// The secondary signal times the conjugate of the primary's channel, summed over the even
    /// half frames and over the odd ones.
    half_sums equalised(const pss_candidate& seen, int gap,
                        const std::vector<sync_values>& channels);

    /// The channel as the cell's secondary signal shows it in one half frame.
    sync_values secondary_gains(const identity& cell, int index);

    cdouble correlation(const identity& cell);
    void refine_frequency(identity& cell);
    void refine_timing(identity& cell);

    std::array<sync_values, 3> d_primary;
    delay_span d_main_paths, d_all_paths;
    host_fft d_forward, d_inverse;
    std::vector<cfloat> d_original, d_rest;
    std::optional<double> d_tuned; ///< Hz of d_carrier.
    std::array<cfloat, symbol> d_carrier;
};

/// A primary signal without its prefix.
std::vector<cfloat> primary_waveform(int sector);

} // namespace gr::gpudsp::lte
