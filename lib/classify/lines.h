// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/series.h"

namespace gr::gpudsp::classify {

struct line {
    double frequency = 0; ///< Cycles a sample.
    float strength = 1;   ///< Over the continuum around it.
    float power = 0;      ///< As a share of the series' power.
};

/// The spectral lines of a series. Those of a product of a signal's samples are the signal's
/// cyclic moments: of x[n + lag] conj(x[n]) its spectral correlation, summed over frequency.
class line_spectrum
{
public:
    /// With `folded` the mean is dropped, and each frequency is joined with its negative.
    line_spectrum(series x, bool folded, std::size_t padding = 1);

    /// The best strength within a bin of `frequency`.
    float strength_at(double frequency) const;

    /// Exactly `count` lines between two frequencies, the strongest first; spare ones are empty.
    std::vector<line> strongest(std::size_t count, double low = -0.5, double high = 0.5) const;

    /// The share of the power between two frequencies.
    double share(double low, double high) const;

private:
    line line_at(std::ptrdiff_t bin) const;

    std::size_t d_padding;
    values d_power, d_strength;
};

/// The frequency near `guess` at which `x` has its line, to a small part of a bin.
double refined_frequency(series x, double guess);

} // namespace gr::gpudsp::classify
