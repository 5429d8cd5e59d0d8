// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"
#include "classify/lines.h"

namespace gr::gpudsp::classify {

/// A cycle frequency that may be the symbol rate, and what speaks for it.
struct rate_guess {
    double rate; ///< Cycles a sample of the isolated signal.
    values features;
};

/// The cyclic features of an isolated signal.
struct cycles {
    static constexpr std::size_t guess_features = 58;

    explicit cycles(const isolated& isolated_signal);

    /// Never empty. A preamble or a wide index makes other lines stronger than the symbol rate's.
    std::vector<rate_guess> guesses() const;

    /// `guess`, made exact on the detector that shows it best.
    double refined(double guess) const;

    /// A number of reciprocal bandwidths, in samples.
    std::size_t lag(double widths) const;

    const isolated& signal;
    values frequency; ///< The smoothed discriminator, in bandwidths from its mean.

    /// Series with lines at the symbol rate: the power, three lag products, and the steps of the
    /// frequency, at two scales, and of the envelope.
    std::vector<series> products;
    std::vector<line_spectrum> detectors;
    std::vector<std::vector<line>> detected;

    /// Of the signal, its square (conjugate spectral correlation) and its fourth power.
    std::vector<line_spectrum> powers;
    std::vector<std::vector<line>> power_lines;

private:
    values features_of(double rate) const;

    double d_slowest, d_fastest;
    values d_context;
};

/// The scale on which the model sees a line's strength.
inline float log_strength(float strength) { return std::log(strength + 2); }

} // namespace gr::gpudsp::classify
