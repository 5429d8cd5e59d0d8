// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/series.h"

#include <cstdint>
#include <string>

namespace gr::gpudsp::classify {

/// Random numbers that are the same with every standard library.
class random_source
{
public:
    explicit random_source(std::uint64_t seed) : d_state(seed) { d_state = next(); }

    double uniform(double low = 0, double high = 1)
    {
        return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
    }
    double log_uniform(double low, double high) { return low * std::pow(high / low, uniform()); }
    bool chance(double probability) { return uniform() < probability; }
    int below(int count) { return static_cast<int>(uniform() * count); }

    /// Complex Gaussian noise of power 1.
    cfloat noise();
    series noise(std::size_t count);

private:
    /// SplitMix64.
    std::uint64_t next()
    {
        std::uint64_t z = d_state += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    std::uint64_t d_state;
};

/// A clean signal around 0 Hz. Frequencies are in cycles a sample.
struct waveform {
    series samples;
    double width = 0;       ///< Roughly what it occupies.
    double symbol_rate = 0; ///< 0 for signals without symbols, and for OFDM.
};

/// A signal of the class `label`, with everything else left to chance. It is about `length`
/// symbols, or reciprocal bandwidths, long. A `packet` has a preamble and the habits of cheap
/// radios.
waveform modulate(const std::string& label, double length, bool packet, random_source& random);

series tone(std::size_t count, double frequency, random_source& random);

/// `x` through a low-pass whose edges at `cutoff` fall as steeply as a Butterworth's of `order`.
series low_passed(const series& x, double cutoff, int order);

} // namespace gr::gpudsp::classify
