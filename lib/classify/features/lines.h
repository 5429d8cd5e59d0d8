// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/workspace.h"

#include <array>

namespace gr::gpudsp::classify {

struct line {
    float frequency = 0; ///< Cycles a sample.
    float strength = 1;  ///< Over the continuum around it.
    float power = 0;     ///< As a share of the series' power.
};

/// The scale on which the model sees a line's strength.
GPUDSP_INLINE float log_strength(float strength) { return logf(strength + 2); }

/// The spectral lines of a series. Those of a product of a signal's samples are the signal's
/// cyclic moments: of x[n + lag] conj(x[n]) its spectral correlation, summed over frequency.
class line_spectrum
{
public:
    /// With `folded` the mean is dropped, and each frequency is joined with its negative.
    template <class Work>
    GPUDSP_SHARED_STEP static line_spectrum of(Work& work, complex_view x, bool folded, int padding)
    {
        line_spectrum made;
        const auto size = static_cast<int>(transform_size(std::max(x.size * padding, 64)));
        made.d_padding = padding;
        made.d_block = std::min(std::max(24 * padding, size / 128), size / 2);
        made.d_power = work.template make<float>(size);
        made.d_below = work.template make<float>(size / made.d_block + 1);
        made.d_gains = work.template make<float>(ceil_div(size, made.d_block));
        const typename Work::scope temporary(work);
        const complex_view bins =
            work.transformed(x, size, folded ? work.mean_of(x) : kernel_complex{0, 0});
        const real_view power = made.d_power;
        work.each(size, [=](int k) { power[k] = norm_of(bins[k]); });
        if (folded)
            work.each(size / 2 - 1, [=](int k) {
                power[k + 1] = power[size - 1 - k] = power[k + 1] + power[size - 1 - k];
            });
        const float gain = 1 / (work.mean_of(power) * size + 1e-30F);
        work.each(size, [=](int k) { power[k] *= gain; });
        made.follow_continuum(work);
        return made;
    }

    /// As shares of the whole, in the order of a transform.
    GPUDSP_INLINE real_view power() const { return d_power; }

    /// The best strength within a bin of `frequency`.
    GPUDSP_SHARED_STEP float strength_at(double frequency) const
    {
        const int bin = nearest(frequency * d_power.size);
        return std::max(strength_of(bin), std::max(strength_of(bin - 1), strength_of(bin + 1)));
    }

    /// The share of the power in a line at `frequency`.
    GPUDSP_SHARED_STEP float power_at(double frequency) const
    {
        return line_at(nearest(frequency * d_power.size)).power;
    }

    /// The strongest lines from `low` to `high`, which lie from 0 to 1 cycles a sample. Spare ones
    /// are empty.
    template <std::size_t Count, class Work>
    GPUDSP_SHARED_STEP std::array<line, Count> strongest(Work& work, double low = 0,
                                                         double high = 1) const
    {
        const int size = d_power.size, first = nearest(low * size), block = d_block;
        const int end = std::clamp(nearest(high * size), first, size);
        const typename Work::scope temporary(work);
        const real_view strengths = work.template make<float>(end - first), power = d_power,
                        gains = d_gains;
        work.runs(strengths.size, [=](int begin, int stop) {
            while (begin < stop) {
                const int index = (first + begin) / block;
                const float gain = gains[index];
                for (const int next = std::min((index + 1) * block - first, stop); begin < next;
                     ++begin)
                    strengths[begin] = power[first + begin] * gain;
            }
        });
        const auto signed_bin = [=](int i) {
            return first + i - (2 * (first + i) >= size ? size : 0);
        };
        const float apart = 3.5F * d_padding + size / 1000.0F;
        std::array<line, Count> lines{};
        for (std::size_t found = 0; found < Count; ++found) {
            const int best = work.highest(strengths, 2.5F, [&](int i) {
                for (std::size_t other = 0; other < found; ++other)
                    if (fabsf(lines[other].frequency * size - signed_bin(i)) < apart)
                        return false;
                return true;
            });
            if (best < 0)
                break;
            lines[found] = line_at(signed_bin(best));
        }
        return lines;
    }

    /// The share of the power between two frequencies, each from -1 to 1.
    GPUDSP_SHARED_STEP float share(double low, double high) const
    {
        return std::max(below(nearest(high * d_power.size)) - below(nearest(low * d_power.size)),
                        0.0F);
    }

private:
    /// The mean of each block without its lines, and not much less than its neighbours'.
    template <class Work>
    GPUDSP_COLLECTIVE void follow_continuum(Work& work) const
    {
        const real_view power = d_power, gains = d_gains, below = d_below;
        const int block = d_block, blocks = gains.size;
        const real_view limits = work.generated(blocks, [](int) { return 1.0F; });
        for (int round = 0; round < 4; ++round) {
            work.tabulate(
                blocks, block,
                [=](int row, int i) {
                    const int first = std::min(row * block, power.size - block);
                    return terms<float, 1>{{std::min(power[first + i], limits[row])}};
                },
                [=](int row, terms<float, 1> total) { limits[row] = 4 * total.of[0] / block; });
            if (round == 0)
                work.each(1, [=](int) {
                    below[0] = 0;
                    for (int row = 1; row < below.size; ++row)
                        below[row] = below[row - 1] + limits[row - 1] * block / 4;
                });
        }
        work.each(blocks, [=](int row) {
            const auto level = [=](int i) { return limits[i % blocks] / 4 + 2e-4F / power.size; };
            gains[row] = 1 / std::max(level(row),
                                      (level(row) + level(row + 1) + level(row + blocks - 1)) / 3);
        });
    }

    GPUDSP_INLINE int wrapped(int bin) const
    {
        return (bin % d_power.size + d_power.size) % d_power.size;
    }
    GPUDSP_INLINE float strength_of(int bin) const
    {
        return d_power[wrapped(bin)] * d_gains[wrapped(bin) / d_block];
    }

    GPUDSP_COLLECTIVE float below(int bin) const
    {
        const int end = bin < 0 ? bin + d_power.size : bin;
        float sum = d_below[end / d_block] - (bin < 0 ? 1 : 0);
        for (int k = end / d_block * d_block; k < end; ++k)
            sum += d_power[k];
        return sum;
    }

    GPUDSP_COLLECTIVE line line_at(int bin) const
    {
        const auto power = [&](int offset) { return d_power[wrapped(bin + offset)]; };
        line found;
        for (int offset = -d_padding; offset <= d_padding; ++offset)
            found.power += power(offset);
        const float pull = (power(1) - power(-1)) / (power(-1) + power(0) + power(1) + 1e-30F);
        found.frequency = (bin + pull) / d_power.size;
        found.strength = strength_of(bin);
        return found;
    }

    int d_padding = 1, d_block = 1;
    real_view d_power{};
    real_view d_below{},
        d_gains{}; ///< For each block: the power below it, and 1 over its continuum.
};

/// The strongest line of a series, which is not kept.
template <class Work>
GPUDSP_COLLECTIVE line strongest_line(Work& work, complex_view x, bool folded, double low = 0,
                                      double high = 1)
{
    const typename Work::scope temporary(work);
    return line_spectrum::of(work, x, folded, 2).template strongest<1>(work, low, high)[0];
}

/// The frequency near `guess` at which `x` has its line, to a small part of a bin.
template <class Work>
GPUDSP_SHARED_STEP double refined_frequency(Work& work, complex_view x, double guess)
{
    constexpr int runs = 16, padded = 512, reach = padded / runs;
    const int length = x.size / runs;
    if (length == 0)
        return guess;
    const typename Work::scope temporary(work);
    const complex_view turned = work.padded(x, x.size, work.mean_of(x));
    work.rotate(turned, -guess);
    const complex_view fine =
        work.transformed(work.block_means(turned.part(0, runs * length), length), padded);
    const int best = work.argmax(work.generated(
        2 * reach + 1, [=](int k) { return norm_of(fine[(k - reach + padded) % padded]); }));
    return guess + 1.0 * (best - reach) / (padded * length);
}

} // namespace gr::gpudsp::classify
