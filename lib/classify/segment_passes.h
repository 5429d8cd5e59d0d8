// SPDX-License-Identifier: GPL-3.0-or-later
// What is done to every sample of a segment, on either back end.
#pragma once

#include "classify/tasks.h"
#include "core/stored_sample.h"

#include <cstring>

namespace gr::gpudsp::classify {

/// A row is one of the equal parts, and a column a run of it. Doubles hold any float's square.
struct sum_samples {
    const void* stored;
    sample_format format;
    std::int64_t count;
    int parts, runs;
    terms<double, 3>* sums; ///< Of I, of Q and of the power.

    GPUDSP_INLINE void operator()(int part, int run) const
    {
        const std::int64_t first = count * part / parts, size = count * (part + 1) / parts - first;
        const std::int64_t end = first + size * (run + 1) / runs;
        with_stored_type(format, [&](auto type) {
            const auto* in = static_cast<const decltype(type)*>(stored);
            double real = 0, imaginary = 0, power = 0;
            for (std::int64_t i = first + size * run / runs; i < end; ++i) {
                const double x = in[i].real(), y = in[i].imag();
                real += x;
                imaginary += y;
                power += x * x + y * y;
            }
            sums[part * runs + run] = {{real, imaginary, power}};
        });
    }
};

/// A column is a block of the power's trace.
struct load_samples {
    const void* stored;
    sample_format format;
    int count;
    double gain;
    kernel_complex offset;
    kernel_complex* samples;
    float* powers;

    GPUDSP_INLINE void operator()(int, int block) const
    {
        const int first = block * trace_block, end = std::min(first + trace_block, count);
        with_stored_type(format, [&](auto type) {
            const auto* in = static_cast<const decltype(type)*>(stored);
            for (int i = first; i < end; ++i)
                samples[i] = {static_cast<float>(in[i].real() * gain) - offset.x,
                              static_cast<float>(in[i].imag() * gain) - offset.y};
        });
        float power = 0;
        for (int i = first; i < end; ++i)
            power += norm_of(samples[i]);
        powers[block] = power / trace_block;
    }
};

struct copy_samples_apart {
    const kernel_complex* in;
    kernel_complex* out;
    int step;

    GPUDSP_INLINE void operator()(int, int i) const { out[i] = in[i * step]; }
};

/// A task is a run of frames, which overlap by half. It writes their density from the lowest
/// frequency up, each bin's mean, and the highest cell.
struct take_frames {
    const kernel_complex* samples;
    const float* window;
    int size, bins, frames;
    float *cells, *means, *tops;

    std::size_t bytes() const { return 24 * size + 512; }

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int run) const
    {
        const int half = size / 2, first = run * frames_in_run, negative = bins - half;
        const int length = std::min(+frames_in_run, frames - first);
        const complex_view in = work.template make<kernel_complex>(size);
        const complex_view out = work.template make<kernel_complex>(size);
        const real_view sums = work.generated(bins, [](int) { return 0.0F; });
        const real_view highest = work.generated(bins, [](int) { return 0.0F; });
        for (int frame = first; frame < first + length; ++frame) {
            const kernel_complex* x = samples + frame * half;
            float* row = cells + frame * bins;
            work.each(size, [=, taps = window](int i) { in[i] = scaled(x[i], taps[i]); });
            work.transform(in, out);
            work.each(negative, [=](int k) { row[k] = norm_of(out[half + k]); });
            work.each(half, [=](int k) { row[negative + k] = norm_of(out[k]); });
            work.each(bins, [=](int f) {
                const float cell = row[f], old = highest[f];
                sums[f] += cell;
                highest[f] = cell > old ? cell : old;
            });
        }
        work.each(bins, [=, row = means + run * bins](int f) { row[f] = sums[f] / length; });
        work.each(1, [top = highest[work.argmax(highest)], to = tops + run](int) { *to = top; });
    }
};

/// The level of a bin while no burst adds to it, from its `means` over runs of frames. In noise the
/// lowest sixth of them ends at 0.65 of the level, and 97% lie below 1.8.
template <class Group>
GPUDSP_COLLECTIVE float level_of_runs(real_view means)
{
    // The bits of positive floats are in their order, so the sixth is found bit by bit.
    const auto rank = static_cast<int>(1.0 / 6 * (means.size - 1));
    std::int32_t bits = 0;
    float sixth = 0;
    for (int bit = 30; bit >= 0; --bit) {
        const std::int32_t tried = bits | 1 << bit;
        float limit = 0;
        memcpy(&limit, &tried, sizeof limit);
        const auto below = Group::sum(
            means.size, [=](int i) { return terms<float, 1>{{means[i] < limit ? 1.0F : 0.0F}}; });
        if (below.of[0] <= rank) {
            bits = tried;
            sixth = limit;
        }
    }
    const auto usual = Group::sum(means.size, [=](int i) {
        const float counts = means[i] <= sixth * 2.8F ? 1.0F : 0.0F;
        return terms<float, 2>{{counts * means[i], counts}};
    });
    return 1.05F * usual.of[0] / usual.of[1];
}

/// A task is a bin.
struct find_levels {
    const float* means;
    int bins, runs;
    float* levels;

    std::size_t bytes() const { return 4 * runs + 128; }

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int bin) const
    {
        const float level = level_of_runs<Work>(
            work.generated(runs, [&](int run) { return means[run * bins + bin]; }));
        work.each(1, [&](int) { levels[bin] = level; });
    }
};

/// A column is a frame.
struct sum_cells {
    const float* first;
    int bins, count;
    float weight;
    float* sums;

    GPUDSP_INLINE void operator()(int, int frame) const
    {
        float sum = 0;
        for (int f = 0; f < count; ++f)
            sum += first[frame * bins + f];
        sums[frame] = sum * weight;
    }
};

/// Writes the density of each cell that stands out at one of three scales, and 0 for the rest.
/// The coarse scales see clipped cells and need the finer to agree, or they would smear. Beyond the
/// edges there is background. A task is a tile of frames.
struct mark_cells {
    static constexpr int tile = 128, margin = 4;

    const float *cells, *background;
    int bins, frames;
    float* marks;
    float ceiling = 8; ///< Of a clipped cell, over the background.

    std::size_t bytes() const { return 20 * bins + 1024; }

    template <class Work>
    GPUDSP_COLLECTIVE void operator()(Work& work, int task) const
    {
        const int first = task * tile, end = std::min(first + tile, frames);
        const float* usual = work.generated(bins, [&](int f) { return background[f]; }).data;
        const float* gain = work.generated(bins, [=](int f) { return 1 / usual[f]; }).data;
        const auto row = [&](int t) { return t >= 0 && t < frames ? cells + t * bins : usual; };
        const auto zeros = [&] {
            return work.generated(bins + 2 * margin, [](int) { return 0.0F; }).data + margin;
        };
        // Each bin's excess over the background, summed over 1, 8 and 32 frames to each side.
        float *fine = zeros(), *middle = zeros(), *coarse = zeros();
        const auto slide = [&](float* sums, int t, int reach) {
            if (t + reach < first - reach)
                return;
            const float *comes = row(t + reach), *goes = t > first ? row(t - reach - 1) : usual;
            work.each(bins, [=, most = ceiling](int f) {
                sums[f] += std::min(comes[f] * gain[f], most) - std::min(goes[f] * gain[f], most);
            });
        };
        for (int t = first - 64; t < end; ++t) {
            slide(middle, t, 8);
            slide(coarse, t, 32);
            if (t < first)
                continue;
            work.each(bins, [=, a = row(t - 1), b = row(t), c = row(t + 1)](int f) {
                fine[f] = (a[f] + b[f] + c[f]) * gain[f] - 3;
            });
            work.each(bins, [=, out = marks + t * bins](int f) {
                const float own = mean<1, 1>(fine + f), near = mean<8, 2>(middle + f);
                const int on = above(own, 7) | (above(near, 2.3F) & above(own, 1.5F)) |
                               (above(mean<32, margin>(coarse + f), 1.5F) & above(near, 1.35F) &
                                above(own, 1));
                out[f] = static_cast<float>(on) * own * usual[f];
            });
        }
    }

private:
    // It has no branch, so the CPU's loop vectorises.
    GPUDSP_INLINE static int above(float value, float limit) { return value > limit ? 1 : 0; }

    template <int Frames, int Bins>
    GPUDSP_INLINE static float mean(const float* sums)
    {
        float total = 0;
        for (int f = -Bins; f <= Bins; ++f)
            total += sums[f];
        return 1 + total * (1.0F / ((2 * Frames + 1) * (2 * Bins + 1)));
    }
};

} // namespace gr::gpudsp::classify
