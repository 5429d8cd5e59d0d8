// SPDX-License-Identifier: GPL-3.0-or-later
// The passes that read the synchronisation signals of many candidates at once.
#pragma once

#include "cellular/cell_codes.h"
#include "dsp/phasor.h"
#include "dsp/register_fft.h"

namespace gr::gpudsp::lte {

using cell_codes::sync_carriers;

constexpr double rate = 1.92e6;
constexpr int symbol = 128;
constexpr int half_frame = 9600;
constexpr int groups = 168;
constexpr int layout_count = 4;

/// Samples by which a transform begins within the prefix, to take in early paths.
constexpr int head_start = 3;

/// Directions that span the channels of the main paths.
constexpr int main_paths = 6;

/// A primary signal that recurs every half frame.
struct pss_candidate {
    int sector;
    double lag;       ///< Samples to the first one, after its prefix.
    double drift;     ///< By which half frames are too long, as a fraction.
    double frequency; ///< Hz

    GPUDSP_INLINE double place(int index) const { return lag + index * half_frame * (1 + drift); }

    /// Whether a half frame's primary signal, and what lies `gap` before it, are within a dwell.
    GPUDSP_INLINE bool fits(int index, int gap, std::size_t dwell) const
    {
        return (index > 0 || lag - gap >= head_start) &&
               place(index) + symbol <= static_cast<double>(dwell);
    }
};

/// A symbol's subcarriers are read in so many parts, each of which gives every eighth.
constexpr int symbol_parts = 8;

/// Writes one part of the subcarriers of the symbol at `place` in `x`, with `frequency` taken off.
GPUDSP_INLINE void read_part(const kernel_complex* x, double place, double frequency, int part,
                             kernel_complex* values)
{
    constexpr int points = symbol / symbol_parts;
    const auto start = static_cast<int>(llround(place)) - head_start;
    const double turns = -frequency / rate - static_cast<double>(part) / symbol;
    // Folding by Horner's rule leaves the bins part, part + 8, ... to a short transform.
    kernel_complex folded[points] = {};
    const kernel_complex leap = phasor(turns * points);
    for (int first = symbol - points; first >= 0; first -= points)
        for (int n = 0; n < points; ++n)
            folded[n] = plus(product(folded[n], leap), x[start + first + n]);
    const kernel_complex step = phasor(turns);
    kernel_complex turn{1.0F / symbol, 0};
    for (int n = 0; n < points; ++n, turn = product(turn, step))
        folded[n] = product(folded[n], turn);
    kernel_complex bins[points];
    register_fft::forward<points>(folded, bins);

    const double delay = (place - start) / symbol;
    const kernel_complex slope = phasor(delay * symbol_parts);
    turn = phasor(delay * (part - 32) - frequency / rate * start);
    for (int m = -4; m < 4; ++m, turn = product(turn, slope))
        if (const int carrier = part + symbol_parts * m; carrier != 0 && carrier != -32)
            values[carrier + (carrier < 0 ? 31 : 30)] = product(bins[m & (points - 1)], turn);
}

/// The group whose secondary signal correlates best with a candidate's sums.
struct group_fit {
    float power;
    int first_half, group;
};

struct layout_fit {
    group_fit best;
    float energies[2]; ///< Of the sums over the even half frames and the odd ones.
};

/// All arrays, in the back end's memory.
struct sync_arrays {
    /// A half frame has its primary signal, and then a secondary one for each layout.
    static constexpr int kinds = 1 + layout_count;
    /// Groups that are correlated together, and the runs of them for both halves of a frame.
    static constexpr int run = 8, runs = 2 * groups / run;

    const kernel_complex* x;
    std::size_t dwell;
    int halves;
    const int* gaps;                 ///< [kind]
    const kernel_complex* primaries; ///< [sector][subcarrier]
    const kernel_complex* basis;     ///< [main path][subcarrier]
    const float* signs;              ///< [sector][half][subcarrier][group]
    const pss_candidate* candidates;
    kernel_complex* symbols; ///< [candidate][half frame][kind][subcarrier]
    kernel_complex* sums;    ///< [candidate][layout][even, odd][subcarrier]
    group_fit* run_fits;     ///< [candidate][layout][run]
    layout_fit* fits;        ///< [candidate][layout]

    GPUDSP_INLINE kernel_complex* symbol_of(int candidate, int index) const
    {
        return symbols + (candidate * halves * kinds + index) * sync_carriers;
    }
};

/// Row: a candidate. Column: a part of one of its symbols. Those beyond the dwell are 0.
struct read_symbols {
    sync_arrays at;
    GPUDSP_INLINE void operator()(int candidate, int column) const
    {
        const pss_candidate seen = at.candidates[candidate];
        const int index = column / symbol_parts;
        const int part = column % symbol_parts;
        const int half = index / sync_arrays::kinds;
        const int gap = at.gaps[index % sync_arrays::kinds];
        kernel_complex* values = at.symbol_of(candidate, index);
        if (seen.fits(half, gap, at.dwell))
            read_part(at.x, seen.place(half) - gap, seen.frequency, part, values);
        else
            for (int i = part; i < sync_carriers; i += symbol_parts)
                values[i] = {0, 0};
    }
};

/// Row: a candidate. Column: a symbol. Each is divided by the root of its energy, so that a burst
/// counts no more than a quiet half frame. A primary one then becomes the channel that it shows.
struct weigh_symbols {
    sync_arrays at;
    GPUDSP_INLINE void operator()(int candidate, int index) const
    {
        kernel_complex* values = at.symbol_of(candidate, index);
        float energy = 1e-15F;
        for (int i = 0; i < sync_carriers; ++i)
            energy += values[i].x * values[i].x + values[i].y * values[i].y;
        const float gain = 1 / sqrtf(energy);
        if (index % sync_arrays::kinds != 0) {
            for (int i = 0; i < sync_carriers; ++i)
                values[i] = scaled(values[i], gain);
            return;
        }
        const kernel_complex* sent = at.primaries + at.candidates[candidate].sector * sync_carriers;
        kernel_complex weights[main_paths] = {};
        for (int i = 0; i < sync_carriers; ++i) {
            const kernel_complex channel = conjugate_product(values[i], sent[i]);
            for (int path = 0; path < main_paths; ++path)
                weights[path] = plus(
                    weights[path], conjugate_product(channel, at.basis[path * sync_carriers + i]));
        }
        for (int i = 0; i < sync_carriers; ++i) {
            kernel_complex channel{0, 0};
            for (int path = 0; path < main_paths; ++path)
                channel = plus(channel, product(weights[path], at.basis[path * sync_carriers + i]));
            values[i] = scaled(channel, gain);
        }
    }
};

/// Row: a candidate's layout. Column: a subcarrier of the even half frames, or of the odd ones.
/// Sums the secondary signal times the conjugate of the primary's channel.
struct sum_halves {
    sync_arrays at;
    GPUDSP_INLINE void operator()(int row, int column) const
    {
        const int secondary = (1 + row % layout_count) * sync_carriers;
        kernel_complex sum{0, 0};
        for (int half = column / sync_carriers; half < at.halves; half += 2) {
            const kernel_complex* channel =
                at.symbol_of(row / layout_count, half * sync_arrays::kinds) +
                column % sync_carriers;
            sum = plus(sum, conjugate_product(channel[secondary], *channel));
        }
        at.sums[row * 2 * sync_carriers + column] = sum;
    }
};

/// Row: a candidate's layout. Column: a run of groups.
struct correlate_groups {
    sync_arrays at;
    GPUDSP_INLINE void operator()(int row, int column) const
    {
        constexpr int run = sync_arrays::run;
        const int first_half = column * run / groups;
        const int first = column * run % groups;
        const int sector = at.candidates[row / layout_count].sector;
        float real[run] = {}, imaginary[run] = {};
        for (int half = 0; half < 2; ++half) {
            const kernel_complex* sums = at.sums + (2 * row + (half ^ first_half)) * sync_carriers;
            const float* signs = at.signs + (2 * sector + half) * sync_carriers * groups + first;
            for (int i = 0; i < sync_carriers; ++i)
                for (int k = 0; k < run; ++k) {
                    real[k] += sums[i].x * signs[i * groups + k];
                    imaginary[k] += sums[i].y * signs[i * groups + k];
                }
        }
        group_fit best{0, first_half, first};
        for (int k = 0; k < run; ++k)
            if (const float power = real[k] * real[k] + imaginary[k] * imaginary[k];
                power > best.power)
                best = {power, first_half, first + k};
        at.run_fits[row * sync_arrays::runs + column] = best;
    }
};

/// Column: a candidate's layout.
struct choose_group {
    sync_arrays at;
    GPUDSP_INLINE void operator()(int, int row) const
    {
        layout_fit fit{};
        for (int run = 0; run < sync_arrays::runs; ++run)
            if (const group_fit each = at.run_fits[row * sync_arrays::runs + run];
                each.power > fit.best.power)
                fit.best = each;
        for (int half = 0; half < 2; ++half)
            for (int i = 0; i < sync_carriers; ++i) {
                const kernel_complex sum = at.sums[(2 * row + half) * sync_carriers + i];
                fit.energies[half] += sum.x * sum.x + sum.y * sum.y;
            }
        at.fits[row] = fit;
    }
};

} // namespace gr::gpudsp::lte
