// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/fit_job.h"
#include "codes/fit/normal_equations.h"

namespace gr::gpudsp {

/// Phases are in turns.
struct phase_room {
    static constexpr int most_windows = 8;

    kernel_complex gain[most_chunks]; ///< Given: of each chunk.
    float swing[most_chunks];         ///< Given: what a deviation error of 1 adds to each phase.

    float slope, deviation;    ///< Found: the phase is slope * time + deviation * swing ...
    float wander[most_chunks]; ///< ... and this, ...
    bool wanders;              ///< ... if that is more than noise.

    kernel_complex level[most_chunks]; ///< The gains with the line taken out.
    kernel_complex running[most_chunks + 1];
    float scores[most_windows][lag_tile];
    float phase[most_chunks];
    int window;
    float window_score;
};

/// Explains the phases of a packet's chunks by its carrier, its deviation, and what wanders beyond.
template <class Group>
class phase_fit
{
public:
    /// `deviation_sigma` is how far the deviation is likely to be from the room's present one.
    GPUDSP_COLLECTIVE phase_fit(phase_room& room, const chunking& chunks, int bits,
                                float deviation_sigma)
        : d_room(room), d_chunks(chunks), d_count(chunks.count), d_deviation_sigma(deviation_sigma),
          d_narrowest(ceil_div(fewest_bits * d_count, bits))
    {
    }

    /// The phase of a chunk, as it has been found.
    GPUDSP_COLLECTIVE float phase_of(int chunk) const
    {
        return line_at(chunk) + (d_room.wanders ? d_room.wander[chunk] : 0);
    }

    /// Improves the room's slope and deviation, and finds its wander.
    GPUDSP_COLLECTIVE_CALL void run()
    {
        const float slope = d_room.slope, deviation = d_room.deviation;
        add_up();
        measure_noise();
        follow();
        const float followed = d_room.window_score;

        // A line through the followed phase is right unless that has slipped by a turn.
        polish();
        const float near_slope = d_room.slope, near_deviation = d_room.deviation;
        const float near = steady_score();
        Group::once([&] {
            d_room.slope = slope;
            d_room.deviation = deviation;
        });
        regress([&](int k) { return d_room.wander[k]; });
        polish();
        const float far = steady_score();

        const bool wanders =
            4 * d_narrowest <= d_count && evidence(followed, fmaxf(near, far)) > wander_evidence;
        const bool is_near = evidence(far, near) < slip_evidence;
        Group::once([&] {
            d_room.wanders = wanders;
            if (wanders) {
                // Wander and a deviation error are both random walks, so no line tells them apart.
                const float drift = d_room.wander[d_count - 1] - d_room.wander[0];
                for (int k = 0; k < d_count; ++k)
                    d_room.wander[k] -= drift * d_chunks.time(k);
                d_room.slope = slope + drift;
                d_room.deviation = deviation;
            } else if (is_near) {
                d_room.slope = near_slope;
                d_room.deviation = near_deviation;
            }
        });
    }

    /// Whether run() found a steady phase, in gains far above their noise.
    GPUDSP_COLLECTIVE bool is_clear() const { return !d_room.wanders && d_power > 8 * d_noise; }

    /// Finds the wander anew, from gains that have no line in their phases.
    GPUDSP_COLLECTIVE void follow_again()
    {
        add_up();
        follow();
    }

private:
    /// A phase that is followed over fewer bits than twice this takes up a part of the delay.
    static constexpr int fewest_bits = 16;
    static constexpr float wander_evidence = 6, slip_evidence = 3;

    GPUDSP_COLLECTIVE float line_at(int chunk) const
    {
        return d_room.slope * d_chunks.time(chunk) + d_room.deviation * d_room.swing[chunk];
    }

    GPUDSP_COLLECTIVE kernel_complex level(int chunk) const { return d_room.level[chunk]; }

    GPUDSP_COLLECTIVE_CALL void add_up()
    {
        Group::each(d_count,
                    [&](int k) { d_room.level[k] = product(d_room.gain[k], turned(-line_at(k))); });
        const auto sum = Group::sum(d_count, [&](int k) {
            return terms<float, 2>{{level(k).x, level(k).y}};
        });
        d_total = {sum.of[0], sum.of[1]};
    }

    GPUDSP_COLLECTIVE void measure_noise()
    {
        const auto sum = Group::sum(d_count, [&](int k) {
            return terms<float, 2>{
                {k > 0 ? squared(minus(level(k), level(k - 1))) : 0, squared(level(k))}};
        });
        d_noise = sum.of[0] / (2 * (d_count - 1)) + 1e-30F;
        d_power = fmaxf(sum.of[1] / d_count - d_noise, 0);
    }

    GPUDSP_COLLECTIVE kernel_complex around(int chunk, int window) const
    {
        return minus(d_room.running[limited(chunk + window + 1, 0, d_count)],
                     d_room.running[limited(chunk - window, 0, d_count)]);
    }

    /// The part of a chunk's gain that has the phase of its neighbours.
    GPUDSP_COLLECTIVE float foreseen(int chunk, int window) const
    {
        const kernel_complex others = minus(around(chunk, window), level(chunk));
        return conjugate_product(level(chunk), others).x / sqrtf(squared(others) + 1e-30F);
    }

    /// What foreseen() adds up to if all chunks are neighbours.
    GPUDSP_COLLECTIVE float steady_score() const
    {
        const float size = sqrtf(squared(d_total) + 1e-30F);
        return size - d_noise * d_count / (2 * size);
    }

    /// The logarithm of the ratio of likelihoods.
    GPUDSP_COLLECTIVE float evidence(float score, float other) const
    {
        return (score - other) * fabsf(score + other) / (d_count * d_noise);
    }

    /// Sets the wander to the unwrapped phase, in the window that foresees each chunk best.
    GPUDSP_COLLECTIVE_CALL void follow()
    {
        const int narrowest = limited(d_narrowest, 1, ceil_div(d_count, 4));
        Group::once([&] {
            kernel_complex sum = d_room.running[0] = {0, 0};
            for (int k = 0; k < d_count; ++k)
                d_room.running[k + 1] = sum = plus(sum, level(k));
        });
        int windows = 1;
        while (windows < phase_room::most_windows && (4 * narrowest << windows) <= d_count)
            ++windows;
        Group::each(windows * lag_tile, [&](int i) {
            float sum = 0;
            for (int k = i % lag_tile; k < d_count; k += lag_tile)
                sum += foreseen(k, narrowest << (i / lag_tile));
            d_room.scores[i / lag_tile][i % lag_tile] = sum;
        });
        Group::once([&] {
            for (int w = 0; w < windows; ++w) {
                float sum = 0;
                for (const float part : d_room.scores[w])
                    sum += part;
                if (w == 0 || sum > d_room.window_score) {
                    d_room.window_score = sum;
                    d_room.window = narrowest << w;
                }
            }
        });
        Group::each(d_count, [&](int k) {
            // The chunks at the window's ends count half, so that the narrowest one is sharp.
            d_room.phase[k] =
                turns_of(plus(around(k, d_room.window), around(k, d_room.window - 1)));
        });
        Group::once([&] {
            float unwrapped = d_room.phase[0];
            for (int k = 0; k < d_count; ++k)
                d_room.wander[k] = unwrapped = d_room.phase[k] + rintf(unwrapped - d_room.phase[k]);
        });
    }

    /// Adds the line that fits these phases to the room's.
    template <class Phase>
    GPUDSP_COLLECTIVE void regress(Phase phase)
    {
        const auto sum = Group::sum(d_count, [&](int k) {
            const float t = d_chunks.time(k), s = d_room.swing[k] - d_room.swing[d_count / 2];
            const float p = phase(k);
            return terms<float, 7>{{t * t, s, s * t, s * s, p, p * t, p * s}};
        });
        Group::once([&] {
            const auto [t2, s1, st, s2, p1, pt, ps] = sum.of;
            const double variance = 1 / (8 * pi * pi * fmaxf(d_power / d_noise, 0.1F));
            const double prior = variance / (d_deviation_sigma * d_deviation_sigma + 1e-12);
            normal_equations<3> line{
                3, {{1.0 * d_count}, {0, t2}, {s1, st, s2 + prior}}, {p1, pt, ps}, {}};
            line.solve();
            d_room.slope += static_cast<float>(line.solution[1]);
            d_room.deviation += static_cast<float>(line.solution[2]);
        });
    }

    /// Climbs to the line that gives the largest sum, from near it.
    GPUDSP_COLLECTIVE_CALL void polish()
    {
        for (int step = 0; step < 3; ++step) {
            add_up();
            // Far from the top, the sum is too small a measure of the gains' size.
            const float size = sqrtf(squared(d_total) + 1e-30F);
            const float each = fmaxf(size / d_count, 0.8F * sqrtf(d_power));
            const float scale = static_cast<float>(0.5 / pi) / (size * each);
            regress([&](int k) { return conjugate_product(level(k), d_total).y * scale; });
        }
        add_up();
    }

    phase_room& d_room;
    chunking d_chunks;
    int d_count;
    float d_deviation_sigma;
    int d_narrowest;                ///< Chunks on either side.
    kernel_complex d_total{};       ///< Of the levels.
    float d_power = 0, d_noise = 0; ///< In a gain.
};

} // namespace gr::gpudsp
