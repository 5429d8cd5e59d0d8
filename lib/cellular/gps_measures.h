// SPDX-License-Identifier: GPL-3.0-or-later
// What the CPU measures of one satellite in a dwell. A replica is one period of its code.
#pragma once

#include "cellular/cell_finder.h"

#include <map>

namespace gr::gpudsp::gps {

constexpr int period = 4096; ///< Values in a millisecond.
constexpr double rate = period * 1e3;

/// The squared score of one code at one Doppler shift, at every code phase.
class phase_profile
{
public:
    void measure(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, double doppler);

    int periods() const { return static_cast<int>(d_cross.size() / period); }
    double at(int lag) const { return d_scores[lag]; }
    double between(double lag) const;

    static constexpr int main_lobe = 8; ///< Phases on each side: two chips.

    struct background {
        double mean, variance, highest;
    };

    /// Of the phases beyond the main lobe at `lag`.
    background around(int lag) const;

private:
    void add_period(const cfloat* x, const std::vector<cfloat>& spectrum, double doppler,
                    double norm);

    host_fft d_forward{fft_kind::forward, period}, d_inverse{fft_kind::inverse, period};
    std::vector<cfloat> d_cross; ///< [period][bin]
    std::vector<float> d_scores;
};

/// Gives a profile's score at one phase and its mean over all, for far less than the profile costs:
/// by Parseval's theorem, that mean needs only the powers of the spectra, which all codes share.
class profile_outline
{
public:
    explicit profile_outline(const std::vector<std::vector<cfloat>>& replicas);

    /// `x` must not change until the next call.
    void assign(const std::vector<cfloat>& x);

    int periods() const { return static_cast<int>(d_periods.size()); }
    double at(std::size_t replica, double doppler, int lag) const;
    double mean(std::size_t replica, double doppler);

private:
    struct heard_period {
        const cfloat* values;
        double energy;
    };

    /// The mean of the periods' power spectra over their energies, moved down by part of a bin.
    const std::vector<float>& powers(double fraction);

    std::vector<std::vector<cfloat>> d_replicas; ///< With an energy of 1.
    std::vector<std::vector<float>> d_replica_powers;
    host_fft d_forward{fft_kind::forward, period};
    std::vector<heard_period> d_periods;
    std::map<double, std::vector<float>> d_powers;
};

/// `doppler` is that of a peak on the search's grid. If the satellite lies beyond the grid, the
/// peak is a sidelobe, and this goes to the main one.
double refined_doppler(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, int lag,
                       double doppler);

/// Fits a gain to each code period, since a data bit may change between any two.
void subtract(std::vector<cfloat>& x, const std::vector<cfloat>& replica, double phase,
              double doppler);

} // namespace gr::gpudsp::gps
