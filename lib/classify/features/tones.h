// SPDX-License-Identifier: GPL-3.0-or-later
// Features of the frequencies that a signal's symbols have.
#pragma once

#include "classify/features/levels.h"
#include "classify/features/measurement.h"

namespace gr::gpudsp::classify {

/// A discriminator, integrated over most of a symbol.
class tone_meter
{
public:
    template <class Work>
    GPUDSP_COLLECTIVE tone_meter(Work& work, const signal_view& signal, double rate)
        : d_period(1 / rate), d_lag(static_cast<int>(std::clamp(d_period / 3, 1.0, 2.0))),
          d_turns(work.smoothed(work.lag_product(signal.samples, d_lag),
                                std::max(nearest(0.6 * d_period), 1)))
    {
    }

    /// At the timing that spreads the tones most.
    template <class Work>
    GPUDSP_COLLECTIVE void add_spread(Work& work, feature_list& features) const
    {
        constexpr int phases = 5;
        const typename Work::scope temporary(work);
        real_view widest_tones{};
        float widest = -1, narrowest = 1e9;
        for (int phase = 0; phase < phases; ++phase) {
            const real_view tones = tones_at(work, 1.0 * phase / phases, 1 << 30);
            work.each(tones.size, [=](int i) { tones[i] = fabsf(tones[i]); });
            const float spread = work.mean_of(tones);
            narrowest = std::min(narrowest, spread);
            if (spread > widest) {
                widest = spread;
                widest_tones = tones;
            }
        }
        const real_view tones =
            work.mapped(widest_tones, [=](float tone) { return tone / (widest + 1e-9F); });
        const auto index = static_cast<float>(widest * d_period / (pi * d_lag));
        features.add(logf(index + 0.02F));
        features.add(std::min(index, 1.0F));
        features.add(narrowest / (widest + 1e-9F));
        features.add(work.mean_of(tones, [](float tone) { return tone * tone; }));
        add_histogram(work, features, tones, 0.28F, 8);
    }

    /// At the timing that shows their levels best.
    template <class Work>
    GPUDSP_COLLECTIVE void add_levels(Work& work, feature_list& features) const
    {
        constexpr int phases = 8, most = 2048;
        const typename Work::scope temporary(work);
        real_view best_tones{};
        level_fits best_fits{};
        float best = -1, worst = 1e9;
        for (int phase = 0; phase < phases; ++phase) {
            const real_view tones = tones_at(work, 1.0 * phase / phases, most);
            const float rough = sqrtf(work.mean_of(tones, [](float tone) { return tone * tone; }));
            // Clicks and the gaps between time slots would shrink the rest.
            const float deviation = sqrtf(work.mean_of(
                tones, [=](float tone) { return std::min(tone * tone, 4 * rough * rough); }));
            work.each(tones.size, [=](int i) { tones[i] /= deviation + 1e-9F; });
            const level_fits fits = fit_levels(work, tones, 1);
            float clarity = 0;
            for (const float fit : fits)
                clarity += fit * fit;
            worst = std::min(worst, clarity);
            if (clarity > best) {
                best = clarity;
                best_fits = fits;
                best_tones = tones;
            }
        }
        for (const float fit : best_fits)
            features.add(fit);
        features.add(logf((best + 1e-3F) / (worst + 1e-3F)));
        for (const int lag : {1, 2})
            features.add(work.mean(best_tones.size - lag,
                                   [=](int i) { return best_tones[i] * best_tones[i + lag]; }));
        add_histogram(work, features,
                      work.mapped(best_tones, [](float tone) { return fabsf(tone); }), 0.16F, 13);
    }

private:
    /// Less their mean. `phase` is in symbols.
    template <class Work>
    GPUDSP_SHARED_STEP real_view tones_at(Work& work, double phase, int most) const
    {
        const real_view tones = work.mapped(work.sampled(d_turns, d_period * phase, d_period, most),
                                            [](kernel_complex z) { return angle_of(z); });
        const float mean = work.mean_of(tones);
        work.each(tones.size, [=](int i) { tones[i] -= mean; });
        return tones;
    }

    double d_period;
    int d_lag;
    complex_view d_turns;
};

} // namespace gr::gpudsp::classify
