// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/constellation.h"
#include "classify/features/network.h"
#include "classify/features/repetition.h"
#include "classify/features/shape.h"
#include "classify/features/tones.h"

namespace gr::gpudsp::classify {

GPUDSP_COLLECTIVE inline bool is_gaussian(const cycles& seen, float block_strength)
{
    constexpr float beyond_chance = 19, block_beyond_chance = 7;
    float strongest = 0;
    for (int i = 0; i < cycles::first_detectors; ++i)
        strongest = std::max(strongest, seen.detected[i][0].strength);
    for (const auto& lines : seen.power_lines)
        strongest = std::max(strongest, lines[0].strength);
    return block_strength < block_beyond_chance && strongest <= beyond_chance &&
           fabsf(seen.fourth_moment - 2) <
               0.02 + 6 / sqrt(seen.signal.samples.size * seen.signal.width);
}

GPUDSP_COLLECTIVE inline void add_detectors(feature_list& features, const cycles& seen, double rate,
                                            int first, int end)
{
    for (int i = first; i < end; ++i) {
        features.add(log_strength(seen.detectors[i].strength_at(rate)));
        features.add(log_strength(seen.detected[i][0].strength));
    }
}

/// Picks the symbol rate, takes the features, and gives the labels' odds.
template <class Work>
GPUDSP_COLLECTIVE void measure(Work& work, const signal_view& signal, const model_view& model,
                               measurement& out)
{
    const cycles seen(work, signal);
    const int used = model.version == 1 ? cycles::first_detectors : cycles::detector_count;
    const rate_guesses guesses = seen.guesses(work, used);
    const real_view pairs = model.ranker.probabilities(work, guesses.features.data,
                                                       guesses.rates.size, guess_feature_count);
    const real_view rate_odds =
        work.generated(guesses.rates.size, [=](int i) { return pairs[2 * i + 1]; });
    const int best = work.argmax(rate_odds);
    const double rate = seen.refined(work, guesses.rates[best], used);

    feature_list features{out.features};
    features.add(rate_odds[best]);
    features.add(log(rate / signal.width));
    features.add(logf(static_cast<float>(signal.samples.size)));
    features.add(logf(signal.snr + 0.1F));
    features.add(signal.is_burst ? 1 : 0);
    add_detectors(features, seen, rate, 0, cycles::first_detectors);
    add_envelope(work, features, seen);
    add_spectrum(work, features, seen);
    add_lines(features, seen, rate);
    add_carrier(work, features, seen);
    const float block_strength = add_repetition(work, features, seen);
    const symbol_run symbols = matched_symbols(work, signal.samples, rate);
    add_constellation(work, features, signal, symbols, rate);
    const tone_meter tones(work, signal, rate);
    tones.add_spread(work, features);

    // Version 2 goes on from here.
    add_detectors(features, seen, rate, cycles::first_detectors, cycles::detector_count);
    add_scales(work, features, seen);
    add_messages(work, features, seen, rate);
    const cyclic_prefix own = find_prefix(work, signal.samples, signal.width);
    const cyclic_prefix in_strip =
        own.evidence() < 12 ? find_prefix(work, signal.strip, 0.5) : cyclic_prefix();
    const cyclic_prefix prefix = in_strip.evidence() > own.evidence() ? in_strip : own;
    add_prefix(features, prefix);
    add_code(work, features, seen, rate);
    const double chirp_rate = add_chirp(work, features, seen);
    add_points(work, features, seen, symbols.symbols, rate);
    tones.add_levels(work, features);
    Work::require(features.next == out.features + feature_count);

    const real_view odds = model.labeller.probabilities(work, out.features, 1, 0);
    work.each(odds.size, [&](int i) { out.odds[i] = odds[i]; });
    out.symbol_rate = rate;
    out.block_rate = prefix.evidence() > 4 ? prefix.rate : 0;
    out.chirp_rate = chirp_rate;
    out.rate_odds = rate_odds[best];
    out.line_share = seen.power_lines[0][0].power;
    const auto density = [&](double from) {
        return seen.powers[0].share(from * signal.width, (from + 0.1) * signal.width);
    };
    // One side may be a transmitter's roll-off, where the band's edge has cut off the other.
    const float low = density(-0.45) / density(-0.05), high = density(0.35) / density(-0.05);
    out.flat = std::min(low, high) > (std::max(low, high) > 0.85F ? 0.3F : 0.7F);
    out.in_strip = in_strip.evidence() > own.evidence();
    out.gaussian = is_gaussian(seen, block_strength) && prefix.evidence() < 12;
}

} // namespace gr::gpudsp::classify
