// SPDX-License-Identifier: GPL-3.0-or-later
// Features of the symbols that a matched filter gives at the symbol rate.
#pragma once

#include "classify/features/cycles.h"
#include "classify/features/levels.h"

namespace gr::gpudsp::classify {

struct symbol_run {
    complex_view symbols; ///< With a power of 1.
    float timing;         ///< The size of the power's line at the symbol rate.
};

/// The filter is not known, so a middling root raised cosine stands in for it.
template <class Work>
GPUDSP_COLLECTIVE symbol_run matched_symbols(Work& work, complex_view x, double rate)
{
    constexpr float roll_off = 0.35F;
    const auto size = static_cast<int>(transform_size(x.size));
    const complex_view bins = work.transformed(x, size);
    const auto in_rates = static_cast<float>(1 / (rate * size));
    const complex_view filtered =
        work.synthesised(
                size,
                [=](int k) {
                    const float place = (std::min(k, size - k) * in_rates - 0.5F) / roll_off + 0.5F;
                    return scaled(bins[k], (place <= 0  ? 1
                                            : place < 1 ? cosf(static_cast<float>(pi / 2) * place)
                                                        : 0) /
                                               size);
                })
            .part(0, x.size);
    work.scale_to_unit_power(filtered);
    const complex_view power = work.mapped(filtered, [](kernel_complex z) {
        return kernel_complex{norm_of(z) - 1, 0};
    });
    work.rotate(power, -rate);
    const kernel_complex timing = work.mean_of(power);
    const complex_view symbols =
        work.sampled(filtered, -atan2f(timing.y, timing.x) / (2 * pi * rate), 1 / rate);
    work.scale_to_unit_power(symbols);
    return {symbols, length_of(timing)};
}

/// A line's size, less what noise gives, and how much of it shows between near symbols, which a
/// drifting carrier does not spoil.
template <class Work>
GPUDSP_SHARED_STEP void add_cyclic_moment(Work& work, feature_list& features, complex_view raised,
                                          float noise_gain)
{
    const line best = strongest_line(work, raised, false);
    const float power = work.mean_power(raised);
    features.add(log_strength(best.strength));
    features.add(sqrtf(best.power));
    features.add(std::min(sqrtf(best.power * power) * noise_gain, 3.0F));
    float near = 0;
    for (const int lag : {2, 3, 5, 8})
        near += length_of(work.autocorrelation(raised, lag));
    features.add(sqrtf(near / (4 * power + 1e-20F)));
}

/// Twice the phase, at the same size.
GPUDSP_INLINE kernel_complex phase_doubled(kernel_complex z)
{
    return scaled(square_of(z), 1 / (length_of(z) + 1e-9F));
}

/// The symbols' moments, and their cyclic cumulants of orders 2, 4 and 8.
template <class Work>
GPUDSP_COLLECTIVE void add_constellation(Work& work, feature_list& features,
                                         const signal_view& signal, const symbol_run& run,
                                         double rate)
{
    const typename Work::scope temporary(work);
    const complex_view symbols = run.symbols;
    const float gain =
        1 + 1 / std::max(static_cast<float>(signal.snr * 1.34 * signal.width / rate), 0.5F);
    const float fourth = work.fourth_moment(symbols);
    const float sixth = work.mean_of(
        symbols, [](kernel_complex z) { return norm_of(z) * norm_of(z) * norm_of(z); });
    features.add(run.timing);
    features.add(fourth);
    features.add(std::clamp((fourth - 2) * gain * gain, -2.0F, 2.0F));
    features.add(std::clamp((sixth - 9 * fourth + 12) * gain * gain * gain, -8.0F, 8.0F));
    add_histogram(work, features,
                  work.mapped(symbols, [](kernel_complex z) { return length_of(z); }), 0.22F, 8);

    const auto square = [](kernel_complex z) { return square_of(z); };
    const complex_view second = work.mapped(symbols, square), fourths = work.mapped(second, square);
    add_cyclic_moment(work, features, second, gain);
    add_cyclic_moment(work, features, fourths, gain * gain);
    // The phase alone, weighted by the power: the outer symbols would drown the rest.
    const complex_view phases = work.mapped(
        fourths, [](kernel_complex z) { return scaled(z, 1 / sqrtf(length_of(z) + 1e-9F)); });
    add_cyclic_moment(work, features, phases, gain);
    add_cyclic_moment(work, features,
                      work.mapped(phases, [](kernel_complex z) { return phase_doubled(z); }), 1);
}

/// Takes out fading, and by the constant-modulus algorithm echoes and the filter's mismatch.
template <class Work>
GPUDSP_COLLECTIVE complex_view equalised(Work& work, complex_view symbols)
{
    constexpr int taps = 5, most = 4096, fewest = 300, fade = 401;
    const complex_view some = symbols.part(0, std::min(symbols.size, +most));
    if (some.size < fewest)
        return some;
    const complex_view level = work.smoothed(work.mapped(some,
                                                         [](kernel_complex z) {
                                                             return kernel_complex{norm_of(z), 1};
                                                         }),
                                             fade);
    const complex_view x = work.generated(some.size, [=](int i) {
        return scaled(some[i], sqrtf(level[i].y / (level[i].x + 1e-3F)));
    });
    const complex_view y = work.padded(x.part(taps / 2, x.size - taps / 2), x.size - taps + 1);
    using tap_terms = terms<float, 2 * taps>;
    for (int round = 0; round < 4; ++round) {
        const float modulus = work.fourth_moment(y);
        const auto slope = work.sum(y.size, [=](int i) {
            const kernel_complex error = scaled(y[i], std::min(norm_of(y[i]), 4.0F) - modulus);
            tap_terms parts{};
            for (int k = 0; k < taps; ++k) {
                const kernel_complex part = conjugate_product(error, x[i + k]);
                parts.of[2 * k] = part.x;
                parts.of[2 * k + 1] = part.y;
            }
            return parts;
        });
        const float step = -0.75F / y.size;
        work.each(y.size, [=](int i) {
            for (int k = 0; k < taps; ++k)
                if (k != taps / 2)
                    y[i] = plus(y[i], product({step * slope.of[2 * k], step * slope.of[2 * k + 1]},
                                              x[i + k]));
        });
        work.scale_to_unit_power(y);
    }
    return y;
}

/// The symbols' sizes along the axes that the line of `raised`, their power `order`, shows.
template <class Work>
GPUDSP_COLLECTIVE complex_view on_axes(Work& work, complex_view symbols, complex_view raised,
                                       int order, int memory)
{
    const double frequency = strongest_line(work, raised, false).frequency;
    const complex_view phase = work.smoothed(work.shifted(raised, -frequency), memory);
    const complex_view turned = work.shifted(symbols, -frequency / order);
    work.each(turned.size, [=](int i) {
        // A square constellation's fourth power is negative.
        const kernel_complex own = scaled(phase[i], order == 4 ? -1 : 1);
        turned[i] = product(turned[i], phasor(-angle_of(own) / (2 * pi * order)));
    });
    return turned;
}

/// What tells constellations of many points apart, and follows a carrier that wanders.
template <class Work>
GPUDSP_COLLECTIVE void add_points(Work& work, feature_list& features, const cycles& seen,
                                  complex_view matched, double rate)
{
    const typename Work::scope temporary(work);
    const complex_view symbols = equalised(work, matched);
    features.add(logf(std::max(work.fourth_moment(symbols) - 1, 0.0F) + 3e-3F));
    features.add(logf(symbols.size + 1.0F));
    add_histogram(work, features,
                  work.mapped(symbols, [](kernel_complex z) { return length_of(z); }), 0.125F, 14);

    complex_view raised = symbols;
    for (int order = 1; order <= 16; order *= 2) {
        const float power = work.mean_power(raised) + 1e-20F;
        const complex_view steps = work.lag_product(raised, 1);
        // The sign tells pi/4-DQPSK from QPSK, once the band's centre is taken off.
        features.add(product(work.mean_of(steps), phasor(-order * seen.middle / rate)).x / power);
        const complex_view local = work.block_means(steps, std::clamp(steps.size, 1, 100));
        features.add(sqrtf(sqrtf(work.mean_power(local)) / power));
        const line carrier = strongest_line(work, raised, false);
        features.add(sqrtf(carrier.power));
        const float shown = std::clamp(carrier.strength / 10 - 1, 0.0F, 1.0F);
        for (const double centre : {0.0, seen.middle / rate})
            features.add(shown * phasor(carrier.frequency - order * centre).x);
        raised = work.mapped(raised, [](kernel_complex z) { return phase_doubled(z); });
    }

    const auto square = [](kernel_complex z) { return square_of(z); };
    const complex_view second = work.mapped(symbols, square);
    const complex_view axis = on_axes(work, symbols, second, 2, 31);
    features.add(logf(work.mean_of(axis, [](kernel_complex z) { return z.y * z.y; }) + 1e-3F));
    add_histogram(work, features, work.mapped(axis, [](kernel_complex z) { return fabsf(z.x); }),
                  0.2F, 9);

    const complex_view grid = on_axes(work, symbols, work.mapped(second, square), 4, 301);
    const real_view parts = work.generated(
        2 * grid.size, [=](int i) { return i % 2 == 0 ? grid[i / 2].x : grid[i / 2].y; });
    for (const float fit : fit_levels(work, parts, 0.7071F))
        features.add(fit);
    // A cross or a ring leaves the corners of the square empty.
    add_histogram(
        work, features,
        work.mapped(grid, [](kernel_complex z) { return std::min(fabsf(z.x), fabsf(z.y)); }), 0.18F,
        7);
}

} // namespace gr::gpudsp::classify
