// SPDX-License-Identifier: GPL-3.0-or-later
// The passes that measure a pilot in a whole frame, behind the chips' matched filter.
#pragma once

#include "cellular/cell_codes.h"
#include "dsp/phasor.h"

namespace gr::gpudsp::umts {

constexpr int chips = 38400;
constexpr double chip_rate = 3.84e6;
constexpr int phases = 4; ///< Values to a chip.
constexpr int symbol = 256;
constexpr int symbols = chips / symbol;

/// Where a pilot may be.
struct trial {
    int id;
    int start;        ///< The value at which its frame begins, give or take a frame.
    double frequency; ///< Hz
};

/// Row: a trial. Column: a symbol, in the order of the stream.
struct despread {
    const kernel_complex* values;
    const std::uint8_t* sequences;
    const trial* trials;
    kernel_complex* sums;

    GPUDSP_INLINE void operator()(int row, int index) const
    {
        constexpr int run = 8;
        const trial tried = trials[row];
        const int start = (tried.start + phases * chips) % (phases * chips);
        const double turns = -tried.frequency / chip_rate;
        const auto term = [&](int n) {
            const int chip = n - start / phases + (n < start / phases ? chips : 0);
            return conjugate_product(values[n * phases + start % phases],
                                     cell_codes::umts_chip(sequences, tried.id, chip));
        };
        // Horner's rule, in `run` interleaved sums.
        kernel_complex parts[run] = {};
        const kernel_complex leap = phasor(turns * run);
        for (int first = (index + 1) * symbol - run; first >= index * symbol; first -= run)
            for (int i = 0; i < run; ++i)
                parts[i] = plus(product(parts[i], leap), term(first + i));
        kernel_complex sum{0, 0};
        const kernel_complex step = phasor(turns);
        for (int i = run - 1; i >= 0; --i)
            sum = plus(product(sum, step), parts[i]);
        sums[row * symbols + index] = product(sum, phasor(turns * symbol * index));
    }
};

/// Row: a trial. Column: a further frequency, from -`steps` to `steps` times `step`.
struct sum_symbols {
    static constexpr double step = 25; ///< Hz

    const kernel_complex* sums;
    int steps;
    double* heights;

    GPUDSP_INLINE void operator()(int row, int column) const
    {
        const double angle = 2 * pi * (steps - column) * step * symbol / chip_rate;
        const double cosine = cos(angle), sine = sin(angle);
        double real = 0, imaginary = 0;
        for (int index = symbols - 1; index >= 0; --index) {
            const kernel_complex value = sums[row * symbols + index];
            const double turned = real * cosine - imaginary * sine;
            imaginary = real * sine + imaginary * cosine + value.y;
            real = turned + value.x;
        }
        heights[row * (2 * steps + 1) + column] = sqrt(real * real + imaginary * imaginary);
    }
};

} // namespace gr::gpudsp::umts
