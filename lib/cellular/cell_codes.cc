// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/cell_codes.h"

namespace gr::gpudsp::cell_codes {

namespace {

using bits = std::vector<std::uint8_t>;

/// Goes on from `start`, each new bit the parity of those `taps` places into the last few.
bits shift_register(bits start, std::initializer_list<std::size_t> taps, std::size_t length)
{
    for (std::size_t i = 0; start.size() < length; ++i) {
        std::uint8_t parity = 0;
        for (const std::size_t tap : taps)
            parity ^= start[i + tap];
        start.push_back(parity);
    }
    return start;
}

float level_of(int bit) { return bit == 0 ? 1 : -1; }

std::array<float, sync_carriers> secondary(int id, int half)
{
    static const bits s = shift_register({0, 0, 0, 0, 1}, {0, 2}, 31);
    static const bits c = shift_register({0, 0, 0, 0, 1}, {0, 3}, 31);
    static const bits z = shift_register({0, 0, 0, 0, 1}, {0, 1, 2, 4}, 31);
    const int group = id / 3;
    const int sector = id % 3;
    const int first_q = group / 30;
    const int q = (group + first_q * (first_q + 1) / 2) / 30;
    const int m = group + q * (q + 1) / 2;
    int even_shift = m % 31;
    int odd_shift = (even_shift + m / 31 + 1) % 31;
    if (half == 1)
        std::swap(even_shift, odd_shift);

    std::array<float, sync_carriers> values{};
    for (std::size_t n = 0; n < 31; ++n) {
        values[2 * n] = level_of(s[(n + even_shift) % 31] ^ c[(n + sector) % 31]);
        values[2 * n + 1] = level_of(s[(n + odd_shift) % 31] ^ c[(n + sector + 3) % 31] ^
                                     z[(n + even_shift % 8) % 31]);
    }
    return values;
}

} // namespace

std::vector<cfloat> gps(int prn)
{
    constexpr int chips = 1023;
    constexpr std::array<int, 32> delays{5,   6,   7,   8,   17,  18,  139, 140, 141, 251, 252,
                                         254, 255, 256, 257, 258, 469, 470, 471, 472, 473, 474,
                                         509, 512, 513, 514, 515, 516, 859, 860, 861, 862};
    // G1 feeds back stages 3 and 10, and G2 stages 2, 3, 6, 8, 9 and 10.
    static const bits g1 = shift_register(bits(10, 1), {0, 7}, chips);
    static const bits g2 = shift_register(bits(10, 1), {0, 1, 2, 4, 7, 8}, chips);
    std::vector<cfloat> code(chips);
    for (int i = 0; i < chips; ++i)
        code[i] = level_of(g1[i] ^ g2[(i + chips - delays.at(prn - 1)) % chips]);
    return code;
}

const bits& umts_sequences()
{
    static const bits both = [] {
        constexpr std::size_t length = umts_quadrature + 38400 + 8192;
        bits x =
            shift_register({1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, {0, 7}, length);
        const bits y = shift_register(bits(18, 1), {0, 5, 7, 10}, length);
        for (std::size_t i = 0; i < length; ++i)
            x[i] |= y[i] << 1;
        return x;
    }();
    return both;
}

std::vector<cfloat> umts(int primary)
{
    constexpr int chips = 38400;
    const std::uint8_t* sequences = umts_sequences().data();
    std::vector<cfloat> code(chips);
    for (int i = 0; i < chips; ++i) {
        const kernel_complex chip = umts_chip(sequences, primary, i);
        code[i] = {chip.x, chip.y};
    }
    return code;
}

sync_values lte_primary(int sector)
{
    constexpr std::array<int, 3> roots{25, 29, 34};
    sync_values values;
    for (int place = 0; place < sync_carriers; ++place) {
        const int n = subcarrier_of(place) + 31;
        values[place] = cfloat(std::polar(1.0, -pi * roots.at(sector) * n * (n + 1) / 63));
    }
    return values;
}

const std::array<float, sync_carriers>& lte_secondary(int id, int half)
{
    static const auto all = [] {
        std::vector<std::array<float, sync_carriers>> made(std::size_t{2} * 504);
        for (std::size_t i = 0; i < made.size(); ++i)
            made[i] = secondary(static_cast<int>(i / 2), static_cast<int>(i % 2));
        return made;
    }();
    return all[2 * id + half];
}

} // namespace gr::gpudsp::cell_codes
