// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"
#include "core/thread_pool.h"
#include "cyclo/line_finder.h"

namespace gr::gpudsp {

/// What is taken of a band's samples, to show their cycle frequencies as lines.
enum class band_series {
    power,
    steps,           ///< The power of the change from sample to sample.
    envelope_steps,  ///< Likewise of the envelope.
    rises,           ///< Its upward steps alone, which keep time though pulses run short.
    frequency_steps, ///< Likewise of the frequency.
    doubled_turns,   ///< The square of a lag product, which suits MSK.
    sweep,           ///< The breaks in a chirp, if the band holds one.
    echo ///< A lag product at a peak of the autocorrelation, such as OFDM's prefix makes.
};

/// The other series also have the harmonics of a cycle, and their aliases.
inline bool is_quadratic(band_series series)
{
    return series == band_series::power || series == band_series::steps ||
           series == band_series::echo;
}

/// A line of one series of one band. Frequencies are in cycles an input sample.
struct band_line : series_line {
    band_series series;
    double lag = 0;   ///< Input samples: of an echo, or in which a chirp would cross the band.
    double width = 0; ///< Of the band.
    double share = 0; ///< The most that a band of twice the frequency holds of the signal's power.
    double beat = 1;  ///< The contrast that noise with the band's spectrum would have here.
    bool foreseen = false; ///< Such noise could have made the line.
    double kurtosis = 2;   ///< Of the band over short times: 2 if it is Gaussian, 1 for FSK.
};

/// The lines of the strongest band of `x` of each width, in octaves from the sample rate down.
/// Noise gives `false_alarms` of them at most, on average. The samples are finite.
std::vector<band_line> zoom_in(std::vector<cfloat> x, bool real, double false_alarms,
                               thread_pool& pool);

} // namespace gr::gpudsp
