// SPDX-License-Identifier: GPL-3.0-or-later
// What the CPU measures of one satellite in a dwell. A replica is one period of its code.
#pragma once

#include "cellular/cell_finder.h"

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

    struct background {
        double mean, variance, highest;
    };

    /// Of the phases more than two chips from `lag`.
    background around(int lag) const;

private:
    void add_period(const cfloat* x, const std::vector<cfloat>& spectrum, double doppler,
                    double norm);

    host_fft d_forward{fft_kind::forward, period}, d_inverse{fft_kind::inverse, period};
    std::vector<cfloat> d_cross; ///< [period][bin]
    std::vector<float> d_scores;
};

/// `doppler` is that of a peak on the search's grid. If the satellite lies beyond the grid, the
/// peak is a sidelobe, and this goes to the main one.
double refined_doppler(const std::vector<cfloat>& x, const std::vector<cfloat>& replica, int lag,
                       double doppler);

/// Fits a gain to each code period, since a data bit may change between any two.
void subtract(std::vector<cfloat>& x, const std::vector<cfloat>& replica, double phase,
              double doppler);

} // namespace gr::gpudsp::gps
