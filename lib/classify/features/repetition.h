// SPDX-License-Identifier: GPL-3.0-or-later
// Features of what a signal repeats: cyclic prefixes, spreading codes and chirps.
#pragma once

#include "classify/features/cycles.h"

namespace gr::gpudsp::classify {

/// The strongest peak of the autocorrelation. Returns the strength that it has as a cyclic prefix.
template <class Work>
GPUDSP_COLLECTIVE float add_repetition(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    const complex_view x = seen.signal.samples;
    const int shortest = std::min(seen.lag(10), x.size / 4), longest = x.size / 3;
    const complex_view bins =
        work.transformed(x, static_cast<int>(transform_size(x.size + longest)));
    const float gain = 1.0F / bins.size / x.size;
    const complex_view lags = work.synthesised(bins.size, [=](int k) {
        return kernel_complex{norm_of(bins[k]) * gain, 0};
    });
    const real_view match =
        work.mapped(lags.part(shortest, longest + 1), [](kernel_complex z) { return norm_of(z); });
    const int best = work.argmax(match), lag = shortest + best;
    const float peak = match[best] + 1e-30F;
    const real_view near =
        match.part(std::max(best - seen.lag(30), 0), std::min(best + seen.lag(30), match.size));
    features.add(log_strength(peak / (work.mean_of(match) + 1e-30F)));
    features.add(log_strength(peak / (work.mean_of(near) + 1e-30F)));
    features.add(sqrtf(peak / (norm_of(lags[0]) + 1e-30F)));
    features.add(logf(static_cast<float>(lag * seen.signal.width)));

    const line block = strongest_line(work, work.lag_product(x, lag), true, 0.62 / lag, 0.99 / lag);
    features.add(log_strength(block.strength));
    return block.strength;
}

struct cyclic_prefix {
    double rate = 0;       ///< Blocks a sample.
    float lag = 1;         ///< In reciprocal bandwidths.
    float share = 0;       ///< Of a block that it fills.
    float strength = 0;    ///< Of the blocks' line.
    float sharpness = 0;   ///< That line's size over the mean product's.
    float correlation = 0; ///< That mean.

    GPUDSP_INLINE float evidence() const
    {
        return strength / (1 + strength / 30) * sharpness * sharpness * sharpness * sharpness;
    }
};

/// The means of each `length` lag products. Where the signal repeats for much of a lag, as in a
/// preamble, they are left out.
template <class Work>
GPUDSP_COLLECTIVE complex_view prefix_pulses(Work& work, complex_view x, int lag, int length)
{
    const complex_view means = work.template make<kernel_complex>((x.size - lag) / length);
    const complex_view powers = work.template make<kernel_complex>(means.size);
    work.tabulate(
        means.size, length,
        [=](int row, int i) {
            const kernel_complex early = x[row * length + i], late = x[row * length + i + lag];
            const kernel_complex both = conjugate_product(late, early);
            return terms<float, 3>{{both.x, both.y, norm_of(early) + norm_of(late)}};
        },
        [=](int row, terms<float, 3> total) {
            means[row] = {total.of[0] / length, total.of[1] / length};
            powers[row] = {total.of[2] / (2 * length), 0};
        });
    const complex_view repeated = work.smoothed(means, 7), whole = work.smoothed(powers, 7);
    work.each(means.size, [=](int i) {
        if (length_of(repeated[i]) > 0.5F * whole[i].x)
            means[i] = {0, 0};
    });
    return means;
}

/// A prefix makes the product at its lag a train of short pulses, whose line is as large as their
/// mean under any load. Pilots and preambles repeat too, but for longer.
template <class Work>
GPUDSP_COLLECTIVE cyclic_prefix prefix_at(Work& work, complex_view x, int lag)
{
    const typename Work::scope temporary(work);
    // The lag over a block's length, for prefixes from half of the lag down. Those beyond a third
    // are rare, and a lightly loaded cell has a line there too.
    constexpr double slowest_blocks = 0.66, rare_blocks = 0.74, fastest_blocks = 0.99;
    const int length = std::max(lag / 6, 1);
    const complex_view pulses = prefix_pulses(work, x, lag, length);
    const kernel_complex mean = work.mean_of(pulses);
    const complex_view bins =
        work.transformed(pulses, static_cast<int>(transform_size(4 * pulses.size)), mean);
    const double bins_a_lag = 1.0 * bins.size * length / lag;
    const int first = nearest(slowest_blocks * bins_a_lag),
              end = std::min(nearest(fastest_blocks * bins_a_lag) + 1, bins.size / 2);
    if (end <= first || first == 0)
        return {};
    // Pulses of one phase put the same line on both sides, and noise does not.
    const kernel_complex back = scaled({mean.x, -mean.y}, 0.5F / (length_of(mean) + 1e-20F));
    const real_view lines = work.generated(end - first, [=](int i) {
        const kernel_complex above = product(bins[first + i], back),
                             below = product(bins[bins.size - first - i], back);
        return norm_of({above.x + below.x, above.y - below.y});
    });
    const int best = work.argmax(work.generated(lines.size, [=](int i) {
        return lines[i] * (first + i < rare_blocks * bins_a_lag ? 0.4F : 1);
    }));
    const float noise = work.mean_of(pulses, [=](kernel_complex z) {
        const float across = 2 * product(z, back).y;
        return across * across;
    });
    cyclic_prefix found;
    found.rate = (first + best) / (1.0 * bins.size * length);
    found.share = static_cast<float>(1 - found.rate * lag);
    found.correlation = length_of(mean);
    const float half_turn = static_cast<float>(pi) * std::max(found.share, 0.01F);
    const float size = sqrtf(lines[best]) / pulses.size * half_turn / sinf(half_turn);
    found.sharpness = std::min(size / (found.correlation + 1e-20F), 1.0F);
    found.strength = std::min(size, found.correlation) * std::min(size, found.correlation) /
                     (noise / pulses.size + 1e-3F * found.correlation * found.correlation + 1e-20F);
    if (best > 0 && best + 1 < lines.size &&
        lines[best] > std::max(lines[best - 1], lines[best + 1]))
        found.rate += (lines[best + 1] - lines[best - 1]) /
                      (2 * (2 * lines[best] - lines[best - 1] - lines[best + 1]) + 1e-30) /
                      (1.0 * bins.size * length);
    return found;
}

/// The likeliest among the peaks of the autocorrelation. `width` is in cycles a sample.
template <class Work>
GPUDSP_SHARED_STEP cyclic_prefix find_prefix(Work& work, complex_view x, double width)
{
    constexpr int tries = 8;
    const int shortest = nearest(10 / width), longest = x.size / 3;
    if (longest <= shortest)
        return {};
    const typename Work::scope temporary(work);
    const complex_view bins =
        work.transformed(x, static_cast<int>(transform_size(x.size + longest)));
    // With the root of the power, a spur or an echo does not drown the rest.
    const float gain = 1.0F / bins.size;
    const complex_view lags = work.synthesised(bins.size, [=](int k) {
        return kernel_complex{length_of(bins[k]) * gain, 0};
    });
    const complex_view powers = work.mapped(lags.part(shortest, longest), [](kernel_complex z) {
        return kernel_complex{norm_of(z), 1};
    });
    const complex_view around = work.smoothed(powers, nearest(40 / width));
    const real_view match = work.generated(
        powers.size, [=](int i) { return powers[i].x * around[i].y / (around[i].x + 1e-30F); });
    std::array<int, tries> tried{};
    std::array<cyclic_prefix, tries> found{};
    cyclic_prefix best;
    for (int turn = 0; turn < tries; ++turn) {
        tried[turn] = work.highest(match, 0, [&](int i) {
            for (int other = 0; other < turn; ++other)
                if (abs(i - tried[other]) < 3 / width + i / 32.0)
                    return false;
            return true;
        });
        if (tried[turn] < 0)
            break;
        cyclic_prefix& next = found[turn] = prefix_at(work, x, shortest + tried[turn]);
        next.lag = static_cast<float>((shortest + tried[turn]) * width);
        best = next.evidence() > best.evidence() ? next : best;
    }
    // Pilots on every few subcarriers repeat after a simple fraction of the prefix's lag. In an
    // idle cell they are the clearer.
    const cyclic_prefix pilots = best;
    for (int turn = 0; turn < tries && tried[turn] >= 0; ++turn) {
        const float sixths = 6 * pilots.lag / found[turn].lag;
        if (sixths < 5.1F && fabsf(sixths / rintf(sixths) - 1) < 0.012F && match[tried[turn]] > 8 &&
            found[turn].strength > 4 &&
            found[turn].sharpness > (pilots.sharpness < 0.8F ? 0.35F : 0.7F) &&
            (best.lag == pilots.lag || found[turn].lag > best.lag)) {
            best = found[turn];
            best.strength = std::max(best.strength, pilots.strength);
            best.sharpness = std::max(best.sharpness, 0.8F);
        }
    }
    return best;
}

GPUDSP_COLLECTIVE inline void add_prefix(feature_list& features, const cyclic_prefix& prefix)
{
    features.add(log_strength(prefix.evidence()));
    features.add(log_strength(prefix.strength));
    features.add(prefix.sharpness);
    features.add(prefix.share);
    features.add(sqrtf(prefix.correlation));
    features.add(logf(prefix.lag));
}

/// A lag product drops the data from a spreading code, and so repeats with the code.
template <class Work>
GPUDSP_COLLECTIVE void add_code(Work& work, feature_list& features, const cycles& seen, double rate)
{
    const typename Work::scope temporary(work);
    const real_view power = seen.detectors[2].power();
    const complex_view lags = work.synthesised(power.size, [=](int k) {
        return kernel_complex{power[k], 0};
    });
    const int longest = seen.signal.samples.size / 3, shortest = std::min(seen.lag(5), longest - 1);
    const real_view match =
        work.mapped(lags.part(shortest, longest), [](kernel_complex z) { return z.x; });
    const int best = work.argmax(match), lag = shortest + best;
    const float spread = sqrtf(work.mean_of(match, [](float value) { return value * value; }));
    features.add(match[best]);
    features.add(log_strength(fabsf(match[best]) / (spread + 1e-9F)));
    features.add(logf(static_cast<float>(lag * rate)));
    features.add(length_of(work.autocorrelation(seen.signal.samples, lag)));
}

/// A chirp's lag product is a tone, at its slope times the lag. Returns the chirps a sample.
template <class Work>
GPUDSP_COLLECTIVE double add_chirp(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    const complex_view x = seen.signal.samples;
    const int length = seen.lag(1);
    double slopes[2], best_slope = 0;
    float most = 0;
    for (int i = 0; i < 2; ++i) {
        const int lag = std::min(seen.lag(i == 0 ? 4 : 17), x.size / (4 - i));
        const complex_view tone = work.block_means(work.lag_product(x, lag), length);
        const line_spectrum spectrum = line_spectrum::of(work, tone, false, 1);
        const real_view power = spectrum.power();
        const int peak =
            work.highest(power, -1, [=](int k) { return k > 1 && k < power.size - 1; });
        const double frequency =
            (peak - (2 * peak >= power.size ? power.size : 0)) / (1.0 * power.size);
        const double reach =
            std::min(0.05 * fabs(frequency) + 1.5 / power.size, 0.9 * fabs(frequency));
        const float own = spectrum.share(frequency - reach, frequency + reach + 1.0 / power.size);
        features.add(sqrtf(own));
        features.add(
            sqrtf(spectrum.share(-frequency - reach, -frequency + reach + 1.0 / power.size)));
        features.add(sqrtf(power[0]));
        slopes[i] = frequency / length / lag;
        // The longer lag gives the finer slope.
        if (own * (i == 0 ? 1 : 3) > most) {
            most = own;
            best_slope = slopes[i];
        }
    }
    features.add(expf(-8 * fabsf(static_cast<float>(fabs(slopes[0] / (slopes[1] + 1e-30)) - 1))));
    // The band holds 96% of the sweep.
    const double guess = std::clamp(0.96 * fabs(best_slope) / seen.signal.width, 1e-7, 0.1);
    features.add(logf(static_cast<float>(guess / seen.signal.width)));

    // Within a third of a chirp after each begins, the product leaves its tone.
    const int lag = nearest(0.3 / guess), run = std::max(lag / 6, 1);
    if (guess * x.size < 3.5)
        return guess;
    const complex_view tone = work.lag_product(x, lag).part(0, x.size - lag);
    work.rotate(tone, -best_slope * lag);
    const complex_view kept = work.mapped(work.block_means(tone, 2 * run), [](kernel_complex z) {
        return kernel_complex{length_of(z), 0};
    });
    const line starts =
        strongest_line(work, kept, true, 0.8 * guess * 2 * run, 1.2 * guess * 2 * run);
    return starts.strength > 4 ? refined_frequency(work, kept, starts.frequency) / (2 * run)
                               : guess;
}

} // namespace gr::gpudsp::classify
