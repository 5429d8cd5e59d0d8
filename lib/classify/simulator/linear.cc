// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/modulators.h"

namespace gr::gpudsp::classify {

namespace {

double period_of(random_source& random)
{
    return random.chance(0.2) ? random.uniform(1.5, 4) : random.log_uniform(4, 12);
}

/// Symbols with any of the pulses that transmitters use. `dipping` is the chance of one so short
/// that the envelope dips between all symbols.
waveform pulsed(const series& symbols, double period, random_source& random, double dipping = 0.04)
{
    if (period > 3 && random.chance(dipping))
        return {half_cosine(symbols, period, random.uniform(1, 1.7)), 1.9 / period, 1 / period};
    if (period > 4 && random.chance(0.3))
        return {rounded(symbols, period, random.log_uniform(0.4, 16)), 2 / period, 1 / period};
    const double roll_off =
        random.chance(0.85) ? random.uniform(0.15, 0.55) : random.uniform(0.5, 1);
    const auto pulse = random.chance(0.15) ? raised_cosine : root_raised_cosine;
    return {pulse(symbols, period, roll_off), (1 + roll_off) / period, 1 / period};
}

series drawn_from(const series& points, std::size_t count, bool packet, random_source& random)
{
    const auto size = static_cast<int>(points.size());
    if (size <= 4)
        return mapped(data(count, size, packet && random.chance(0.5), random),
                      [&](int i) { return points[i]; });
    series symbols(count);
    for (cfloat& symbol : symbols)
        symbol = points[random.below(size)];
    return symbols;
}

waveform sent(const series& points, const order& wanted, double margin)
{
    const double period = period_of(wanted.random);
    series symbols =
        drawn_from(points, symbols_in(wanted.length, period), wanted.packet, wanted.random);
    if (wanted.random.chance(0.1)) { // The mixer leaks.
        const cfloat leak = wanted.random.noise() * size_of(points[0]) * 0.06F;
        for (cfloat& symbol : symbols)
            symbol += leak;
    }
    waveform made = pulsed(symbols, period, wanted.random);
    made.margin = margin;
    return made;
}

void add_ring(series& points, int count, double radius, double phase = 0)
{
    for (int i = 0; i < count; ++i)
        points.push_back(turned_by((i + phase) / count) * static_cast<float>(radius));
}

/// `corner` rows and columns are left out of each corner.
series grid(int columns, int rows, int corner = 0)
{
    series points;
    for (int i = 0; i < columns; ++i)
        for (int j = 0; j < rows; ++j)
            if (std::min(i, columns - 1 - i) >= corner || std::min(j, rows - 1 - j) >= corner)
                points.emplace_back(2 * i + 1 - columns, 2 * j + 1 - rows);
    return points;
}

waveform offset_qpsk(const order& wanted)
{
    random_source& random = wanted.random;
    const std::size_t delay = 2 + random.below(4);
    const double period = 2.0 * delay, roll_off = random.uniform(0.2, 0.7);
    series x = root_raised_cosine(
        drawn_from(grid(2, 2), symbols_in(wanted.length, period), false, random), period, roll_off);
    for (std::size_t i = 0; i + delay < x.size(); ++i)
        x[i].imag(x[i + delay].imag());
    return {x, (1 + roll_off) / period, 1 / period, 6};
}

} // namespace

waveform psk(const order& wanted, int phases)
{
    series points;
    add_ring(points, phases, 1);
    if (phases == 4)
        std::swap(points[2], points[3]); // So that a preamble alternates between opposite points.
    return sent(points, wanted, phases > 8 ? 9 : 0);
}

waveform pi4_dqpsk(const order& wanted)
{
    random_source& random = wanted.random;
    const double period = period_of(random);
    int eighths = 0;
    const series symbols = mapped(
        data(symbols_in(wanted.length, period), 4, wanted.packet && random.chance(0.3), random),
        [&](int step) {
            eighths = (eighths + 2 * step + 5) % 8;
            return turned_by(eighths / 8.0);
        });
    waveform made = pulsed(symbols, period, random, 0.3);
    made.margin = 2;
    return made;
}

waveform square_qam(const order& wanted, int side)
{
    return sent(grid(side, side), wanted, side == 4 ? 0 : side == 8 ? 10 : 20);
}

waveform spread_spectrum(const order& wanted)
{
    random_source& random = wanted.random;
    const double period = period_of(random);
    const std::size_t count = symbols_in(std::max(wanted.length, 400.0), period);
    series code = {1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1}; // Barker's, as 802.11b has it
    if (random.chance(0.7)) {
        const bool complex = random.chance(0.2);
        code.resize(
            static_cast<std::size_t>(random.log_uniform(13, std::min(count / 4.5, 2048.0))));
        for (cfloat& chip : code)
            chip = turned_by(complex ? random.below(4) / 4.0 : random.below(2) / 2.0);
    }
    const std::size_t repeats = code.size() > 60 && random.chance(0.3) ? 2 + random.below(19) : 1;
    const int phases = random.chance(0.7) ? 2 : 4;
    series chips(count);
    cfloat symbol;
    for (std::size_t i = 0; i < count; ++i) {
        if (i % (repeats * code.size()) == 0)
            symbol = turned_by(1.0 * random.below(phases) / phases);
        chips[i] = times(symbol, code[i % code.size()]);
    }
    return pulsed(chips, period, random);
}

waveform other_constellation(const order& wanted)
{
    random_source& random = wanted.random;
    series points;
    switch (random.below(14)) {
    case 0:
    case 1:
        return psk(wanted, random.one_of({16, 16, 32}));
    case 2:
        return offset_qpsk(wanted);
    case 3:
        return sent(grid(random.one_of({3, 4, 4, 8, 16}), 1), wanted, 7);
    case 4: { // Amplitudes of one sign
        const int levels = random.one_of({3, 4, 4, 8});
        const auto lowest = static_cast<float>(random.chance(0.6) ? 0 : random.uniform(0.3, 1));
        for (int i = 0; i < levels; ++i)
            points.emplace_back(lowest + i);
        return sent(points, wanted, 10);
    }
    case 5:
        return sent(random.chance(0.8) ? grid(6, 6, 1) : grid(4, 2), wanted, 10);
    case 6:
        return random.chance(0.4)   ? square_qam(wanted, 16)
               : random.chance(0.5) ? sent(grid(12, 12, 2), wanted, 14)
                                    : sent(grid(8, random.one_of({2, 3, 4, 4})), wanted, 9);
    case 7:
        add_ring(points, 4, 1, 0.5);
        add_ring(points, 12, random.uniform(2.5, 3.2), 0.5);
        if (random.chance(0.4))
            add_ring(points, 16, random.uniform(4.3, 5.3));
        return sent(points, wanted, 12);
    case 8:
        for (int ring = 1, rings = 2 + random.below(3); ring <= rings; ++ring)
            add_ring(points, random.one_of({3, 4, 6, 8, 8, 12}), ring + random.uniform(-0.3, 0.3),
                     random.below(2) / 2.0);
        return sent(points, wanted, 13);
    case 9:
        add_ring(points, random.one_of({3, 5, 7, 10}), 1);
        return sent(points, wanted, 10);
    case 10:
    case 11: // Oblong grids
        return sent(grid(random.one_of({3, 3, 5, 6}), random.one_of({2, 4, 7})), wanted, 6);
    default:
        points = random.noise(static_cast<std::size_t>(random.log_uniform(5, 40)));
        remove_mean(points);
        return sent(points, wanted, 12);
    }
}

} // namespace gr::gpudsp::classify
