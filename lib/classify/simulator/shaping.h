// SPDX-License-Identifier: GPL-3.0-or-later
// What the simulator's modulators are made of. Frequencies are in cycles a sample.
#pragma once

#include "classify/series.h"

#include <cstdint>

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

    template <class T>
    T one_of(std::initializer_list<T> choices)
    {
        return choices.begin()[below(static_cast<int>(choices.size()))];
    }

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

/// A longer signal takes more time to learn from, and teaches no more.
constexpr double most_samples = 50000;

inline std::size_t symbols_in(double length, double period)
{
    return static_cast<std::size_t>(std::min(length, most_samples / period));
}

inline cfloat turned_by(double cycles)
{
    return std::polar(1.0F, static_cast<float>(2 * pi * cycles));
}

series tone(std::size_t count, double frequency, random_source& random);

/// `x` through a low-pass whose edges at `cutoff` fall as steeply as a Butterworth's of `order`.
series low_passed(const series& x, double cutoff, int order);

/// Real noise of power 1 that changes over about `scale` samples.
values slow_noise(std::size_t count, double scale, random_source& random);

// Symbols of `period` samples, each with a pulse.
series root_raised_cosine(const series& symbols, double period, double roll_off);
series raised_cosine(const series& symbols, double period, double roll_off);
/// Rectangles through a Gaussian filter of bandwidth `bt` symbol rates.
series rounded(const series& symbols, double period, double bt);
/// Half a cosine that lasts `length` symbols.
series half_cosine(const series& symbols, double period, double length);

/// The real part of `message` is the frequency, in units of `deviation`.
series frequency_modulated(const series& message, double deviation);

/// Symbols from 0 to `order` - 1, as protocols send them: with preambles, line codes, sync words,
/// idle patterns, frames that repeat, or lopsided data.
std::vector<int> data(std::size_t count, int order, bool packet, random_source& random);

} // namespace gr::gpudsp::classify
