// SPDX-License-Identifier: GPL-3.0-or-later
// Features of a signal's envelope, spectrum and instantaneous frequency, which need no symbols.
#pragma once

#include "classify/features/cycles.h"

namespace gr::gpudsp::classify {

template <class Work>
GPUDSP_COLLECTIVE void add_envelope(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    const float noise_gain = 1 + 1 / std::max(seen.signal.snr, 0.3F);
    features.add(seen.fourth_moment);
    features.add((seen.fourth_moment - 2) * noise_gain * noise_gain);
    const auto root = [](kernel_complex z) { return sqrtf(std::max(z.x, 0.0F)); };
    add_histogram(work, features, work.mapped(seen.products[0], root), 0.25F, 8);
    add_histogram(work, features, work.mapped(work.smoothed(seen.products[0], seen.lag(4)), root),
                  0.3F, 6);
    for (const int detector : {0, 1})
        for (const double widths : {0.03, 0.1, 0.25, 0.5})
            features.add(2 * seen.detectors[detector].share(0, widths * seen.signal.width));
}

template <class Work>
GPUDSP_COLLECTIVE void add_spectrum(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    const double step = 0.085 * seen.signal.width;
    float imbalance = 0;
    for (int i = 0; i < 8; ++i) {
        const float above = seen.powers[0].share(i * step, (i + 1) * step);
        const float below = seen.powers[0].share(-(i + 1) * step, -i * step);
        features.add(sqrtf(above + below));
        imbalance += fabsf(above - below);
    }
    features.add(imbalance);
    add_histogram(work, features, work.mapped(seen.frequency, [](float f) { return fabsf(f); }),
                  0.08F, 8);
}

GPUDSP_COLLECTIVE inline void add_lines(feature_list& features, const cycles& seen, double rate)
{
    for (const auto& lines : seen.power_lines) {
        for (const line& each : lines) {
            features.add(log_strength(each.strength));
            features.add(sqrtf(each.power));
        }
        const float spacing = fabsf(lines[0].frequency - lines[1].frequency);
        features.add(fabsf(lines[0].frequency) / seen.signal.width);
        features.add(spacing / seen.signal.width);
        features.add(expf(-50 * fabsf(spacing / static_cast<float>(rate) - 1)));
    }
}

/// AM moves along its carrier, and narrow FM across it.
template <class Work>
GPUDSP_COLLECTIVE void add_carrier(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    const complex_view x = work.shifted(seen.signal.samples, -seen.power_lines[0][0].frequency);
    const complex_view carrier = work.smoothed(x, std::max(x.size / 12, seen.lag(16)));
    const kernel_complex moves = work.mean(x.size, [=](int i) {
        const kernel_complex part = conjugate_product(minus(x[i], carrier[i]), carrier[i]);
        return kernel_complex{part.x * part.x, part.y * part.y};
    });
    features.add((moves.x - moves.y) / (moves.x + moves.y + 1e-24F));
    features.add(work.mean_power(carrier));
}

/// How the power and the frequency move over 2, 8, 32 and 128 reciprocal bandwidths. Speech,
/// pulses, time slots and slow tones each show at their own scale.
template <class Work>
GPUDSP_COLLECTIVE void add_scales(Work& work, feature_list& features, const cycles& seen)
{
    const typename Work::scope temporary(work);
    complex_view power = seen.products[0], near = seen.products[1], far = seen.products[3];
    const kernel_complex back = phasor(-seen.middle * seen.lag(0.6));
    for (int scale = 0; scale < 4; ++scale) {
        const int length = std::min(scale == 0 ? seen.lag(2) : 4, power.size);
        power = work.block_means(power, length);
        near = work.block_means(near, length);
        far = work.block_means(far, length);
        const auto sums = work.sum(power.size, [=](int i) {
            const float level = power[i].x, excess = level - 1;
            const float turn = angle_of(product(near[i], back)), moment = level * turn * turn;
            return terms<float, 8>{{excess * excess, excess * excess * excess,
                                    level < 0.3F ? 1.0F : 0.0F, length_of(near[i]),
                                    length_of(far[i]), moment, moment * turn,
                                    moment * turn * turn}};
        });
        const auto mean = [&](int which) { return sums.of[which] / power.size; };
        const float variance = mean(0) + 1e-5F, swing = mean(5) + 1e-5F;
        features.add(logf(variance));
        features.add(asinhf(mean(1) / (variance * sqrtf(variance))));
        features.add(sqrtf(mean(2)));
        features.add(mean(3));
        features.add(mean(4));
        features.add(logf(swing));
        features.add(asinhf(fabsf(mean(6)) / (swing * sqrtf(swing))));
        features.add(logf(mean(7) / (swing * swing) + 0.5F));
    }
}

/// The spectra of what an AM and an FM receiver would put out.
template <class Work>
GPUDSP_COLLECTIVE void add_messages(Work& work, feature_list& features, const cycles& seen,
                                    double rate)
{
    const double width = seen.signal.width;
    for (const line_spectrum* spectrum : {seen.detectors.data(), &seen.message}) {
        for (int octave = 0; octave < 8; ++octave) {
            const double high = std::min(width / (1 << octave), 0.5);
            features.add(logf(spectrum->share(octave < 7 ? high / 2 : 0, high) + 1e-3F));
        }
        const line tone = spectrum->strongest<1>(work, 0, 0.5)[0];
        features.add(log_strength(tone.strength));
        features.add(sqrtf(tone.power));
        features.add(logf(static_cast<float>(tone.frequency / rate) + 0.01F));
    }
    for (int i = 0; i < 6; ++i)
        features.add(sqrtf(seen.message.share(std::min(0.15 * i * rate, 0.5),
                                              std::min(0.15 * (i + 1) * rate, 0.5))));
    features.add(fabsf(seen.middle) / width);
    features.add(fabsf(seen.power_lines[0][0].frequency - seen.middle) / width);
}

} // namespace gr::gpudsp::classify
