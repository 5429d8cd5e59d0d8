// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/shaping.h"

namespace gr::gpudsp::classify {

namespace {

/// Adds up symbols, each shaped by `pulse(t)`, which is 0 beyond `reach` symbols.
template <class Pulse>
series shaped(const series& symbols, double period, double reach, Pulse&& pulse)
{
    constexpr int phases = 32;
    const auto taps = static_cast<std::size_t>(2 * reach * period) + 2;
    values bank(phases * taps);
    for (std::size_t i = 0; i < bank.size(); ++i) {
        const std::size_t phase = i / taps;
        bank[i] = pulse((i % taps - (phase + 0.5) / phases) / period - reach);
    }
    const auto count = static_cast<std::size_t>(symbols.size() * period);
    series x(count + taps + 1);
    for (std::size_t k = 0; k < symbols.size(); ++k) {
        const auto first = static_cast<std::size_t>(k * period);
        const float* tap = &bank[static_cast<std::size_t>((k * period - first) * phases) * taps];
        const cfloat symbol = symbols[k];
        for (std::size_t i = 0; i < taps; ++i)
            x[first + i] += symbol * tap[i];
    }
    const auto delay = static_cast<std::ptrdiff_t>((reach - 0.5) * period);
    return {x.begin() + delay, x.begin() + delay + count};
}

/// Frames with a sync word, of which a part may never change.
void frame(std::vector<int>& symbols, int order, random_source& random)
{
    const auto length = static_cast<std::size_t>(random.log_uniform(64, 900));
    const auto sync = static_cast<std::size_t>(random.uniform(8, 24));
    const double fixed = random.chance(0.55) ? random.uniform(0, 0.85) * length : 0;
    for (std::size_t i = 0; i < symbols.size(); ++i)
        if (i >= length && i % length < std::max<double>(sync, fixed))
            symbols[i] = symbols[i - length];
        else if (i < sync)
            symbols[i] = (order - 1) * random.below(2);
}

/// Stretches of a short pattern, such as HDLC's flags.
void idle(std::vector<int>& symbols, int order, random_source& random)
{
    const auto period = random.one_of<std::size_t>({2, 4, 8, 8, 16});
    std::vector<int> pattern(period);
    for (int& symbol : pattern)
        symbol = random.below(order);
    pattern[0] = order - 1 - pattern[period / 2];
    const int stretches = 1 + random.below(4);
    const auto length =
        static_cast<std::size_t>(random.uniform(0.1, 0.6) * symbols.size() / stretches);
    for (int left = stretches; left > 0; --left) {
        const auto first = static_cast<std::size_t>(random.uniform() * (symbols.size() - length));
        for (std::size_t i = first; i < first + length; ++i)
            symbols[i] = pattern[i % period];
    }
}

} // namespace

cfloat random_source::noise()
{
    for (;;) {
        const std::uint64_t bits = next();
        const cfloat point(static_cast<std::int32_t>(bits) * 0x1p-31F,
                           static_cast<std::int32_t>(bits >> 32) * 0x1p-31F);
        const float square = power_of(point);
        if (square < 1 && square > 0)
            return point * std::sqrt(-std::log(square) / square);
    }
}

series random_source::noise(std::size_t count)
{
    series x(count);
    for (cfloat& value : x)
        value = noise();
    return x;
}

series tone(std::size_t count, double frequency, random_source& random)
{
    series x(count, cfloat(std::polar(1.0, random.uniform(0, 2 * pi))));
    shift(x, frequency);
    return x;
}

series low_passed(const series& x, double cutoff, int order)
{
    const std::size_t size = transform_size(x.size());
    series bins = transformed(x, size);
    for (std::size_t k = 0; k < size; ++k) {
        const double place = std::min(k, size - k) / (cutoff * size);
        double loss = 1;
        for (int i = 0; i < order; ++i)
            loss *= place * place;
        bins[k] *= static_cast<float>(1 / (size * std::sqrt(1 + std::min(loss, 1e12))));
    }
    series filtered = inverse_transformed(std::move(bins));
    filtered.resize(x.size());
    return filtered;
}

values slow_noise(std::size_t count, double scale, random_source& random)
{
    const series knots = random.noise(static_cast<std::size_t>(count / scale) + 3);
    const double start = random.uniform();
    values x(count);
    for (std::size_t i = 0; i < count; ++i) {
        const double place = start + i / scale;
        const auto knot = static_cast<std::size_t>(place);
        const auto t = static_cast<float>(place - knot), weight = t * t * (3 - 2 * t);
        x[i] = 1.64F * ((1 - weight) * knots[knot].real() + weight * knots[knot + 1].real());
    }
    return x;
}

series root_raised_cosine(const series& symbols, double period, double roll_off)
{
    return shaped(symbols, period, 5.5, [&](double t) {
        const double edge = 4 * roll_off * t;
        return (std::sin(pi * t * (1 - roll_off)) + edge * std::cos(pi * t * (1 + roll_off))) /
               (pi * t * (1 - edge * edge));
    });
}

series raised_cosine(const series& symbols, double period, double roll_off)
{
    return shaped(symbols, period, 5.5, [&](double t) {
        const double edge = 2 * roll_off * t;
        return std::sin(pi * t) * std::cos(pi * roll_off * t) / (pi * t * (1 - edge * edge));
    });
}

series rounded(const series& symbols, double period, double bt)
{
    const double scale = pi * bt * std::sqrt(2 / std::log(2.0));
    return shaped(symbols, period, 0.6 + 0.45 / bt, [&](double t) {
        return (std::erf(scale * (t + 0.5)) - std::erf(scale * (t - 0.5))) / 2;
    });
}

series half_cosine(const series& symbols, double period, double length)
{
    return shaped(symbols, period, 0.1 + length / 2, [&](double t) {
        return std::abs(t) < length / 2 ? std::cos(pi * t / length) : 0;
    });
}

series frequency_modulated(const series& message, double deviation)
{
    double cycles = 0;
    return mapped(message, [&](cfloat value) {
        cycles += deviation * value.real();
        cycles -= static_cast<int>(cycles);
        return turned_by(cycles);
    });
}

std::vector<int> data(std::size_t count, int order, bool packet, random_source& random)
{
    const double share = !packet || random.chance(0.3)      ? 0
                         : order == 2 && random.chance(0.3) ? random.uniform(0.4, 0.97)
                                                            : random.uniform(0, 0.4);
    const bool manchester = order == 2 && random.chance(packet ? 0.35 : 0.05);
    const double structured = packet ? 0.35 : 0.1;
    const double repeats = random.chance(structured) ? random.uniform(0, 0.45) : 0;
    const double usual = random.chance(structured) ? random.uniform(0, order == 2 ? 0.5 : 0.3) : 0;
    const int favourite = random.below(order);
    std::vector<int> symbols(count);
    for (std::size_t i = 0; i < count; ++i)
        symbols[i] = i > 0 && random.chance(repeats) ? symbols[i - 1]
                     : random.chance(usual)          ? favourite
                                                     : random.below(order);
    if (random.chance(0.3))
        frame(symbols, order, random);
    if (order <= 4 && random.chance(0.12))
        idle(symbols, order, random);
    const bool twice = manchester && random.chance(0.4); // Each bit is followed by its inverse.
    const bool slow_preamble = twice || (manchester && random.chance(0.5));
    for (std::size_t i = 0; i < count; ++i) {
        if (twice && i % 4 == 2)
            symbols[i] = symbols[i - 1];
        if (i < (slow_preamble ? share / 2 : share) * count)
            symbols[i] = (slow_preamble ? i / 2 : i) % 2 == 0 ? order - 1 : 0;
        if (manchester && i % 2 == 1)
            symbols[i] = 1 - symbols[i - 1];
    }
    return symbols;
}

} // namespace gr::gpudsp::classify
