// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/pulse_timing.h"

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t fewest_edges = 24, most_edges = 512;

/// The times at which the envelope crosses half its height. Rises and falls take turns.
values edges_of(const isolated& signal)
{
    const values size = mapped(signal.samples, size_of);
    const float off = quantile(size, 0.05), on = quantile(size, 0.97);
    const float middle = (off + on) / 2, hysteresis = (on - off) / 5;
    values edges;
    bool high = size[0] > middle;
    float crossing = 0;
    for (std::size_t i = 1; i < size.size() && edges.size() < most_edges; ++i) {
        if ((size[i] > middle) != (size[i - 1] > middle))
            crossing = i - (size[i] - middle) / (size[i] - size[i - 1]);
        if (high ? size[i] < middle - hysteresis : size[i] > middle + hysteresis) {
            high = !high;
            edges.push_back(crossing);
        }
    }
    return edges;
}

values differences(const values& edges, std::size_t apart)
{
    values steps;
    for (std::size_t i = apart; i < edges.size(); ++i)
        steps.push_back(edges[i] - edges[i - apart]);
    return steps;
}

/// 1 if all `lengths` are whole numbers of symbols, and -1 if all lie midway.
double agreement(const values& lengths, double rate)
{
    return mean_of(lengths, [&](float length) { return std::cos(2 * pi * rate * length); });
}

/// Whether nearly all `lengths` are whole numbers of symbols.
bool fits(const values& lengths, double rate)
{
    return mean_of(lengths, [&](float length) {
               return std::abs(std::remainder(rate * length, 1.0)) < 0.23;
           }) > 0.92;
}

} // namespace

double pulse_rate(const isolated& signal, double guess)
{
    const values edges = edges_of(signal);
    if (edges.size() < fewest_edges)
        return guess;
    // From rise to rise and from fall to fall, it does not matter that pulses run long or short.
    values periods = differences(edges, 2);
    const values widths = differences(edges, 1);
    const float usual = quantile(periods, 0.5), shortest = quantile(widths, 0.1);
    erase_if(periods, [&](float period) { return period > 2.5F * usual; });

    // The slowest rate that the periods keep to about as well as to any.
    double rate = 0, best = 0;
    const double step = 0.02 / usual, slowest = std::max(0.4 / shortest, 1.5 / usual);
    const auto steps = static_cast<int>((1.7 / shortest - slowest) / step);
    for (int i = 0; i < std::min(steps, 2000); ++i) {
        const double tried = slowest + i * step, score = agreement(periods, tried);
        if (score > best + (tried - rate < 10 * step ? 0 : 0.1) && fits(periods, tried)) {
            rate = tried;
            best = score;
        }
    }
    if (rate == 0)
        return guess;
    erase_if(periods, [&](float period) { return std::cos(2 * pi * rate * period) < 0; });
    rate = mean_of(periods, [&](float period) { return std::round(rate * period); }) /
           mean_of(periods);
    // Widths of 1 and 3 units, as Morse has, make periods that are all even.
    if (agreement(widths, rate) < (are_near(guess, 2 * rate, 1.02) ? -0.4 : -0.75))
        rate *= 2;
    const bool harmonic = std::abs(std::remainder(guess / rate, 1.0)) < 0.03;
    return guess > rate && !harmonic && fits(periods, guess) ? guess : rate;
}

} // namespace gr::gpudsp::classify
