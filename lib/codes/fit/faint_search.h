// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/packet_arrays.h"

namespace gr::gpudsp {

struct faint_room {
    static constexpr int lags = 256, groups = 4;

    terms<float, 1> sums[faint_look::chunks];
    kernel_complex turns[2 * faint_look::chunks];
    float weights[faint_look::chunks];
    struct cell {
        float power; ///< 0 unless it passes a threshold.
        int lag, frequency;
    } cells[groups * lags], best;
};

/// Looks for a packet of a known transmitter that is too weak for the demodulator: at every coarse
/// lag within the look's reach, and at carriers half a turn in a packet apart.
///
/// Each chunk is divided by its own level across the lags, so that a threshold holds beside other
/// signals. A phase that wanders is met by the splits with more segments.
template <class Group>
class faint_search
{
public:
    GPUDSP_COLLECTIVE faint_search(const packet_arrays<Group>& arrays, faint_room& room)
        : d_arrays(arrays), d_room(room)
    {
    }

    /// Whether it is there. If so, `state` gets its shift and frequency.
    GPUDSP_COLLECTIVE bool run(const faint_look& look, packet_state& state)
    {
        const int step = d_arrays.coarse_step(), pad = d_arrays.plan.pad;
        const int most = look.reach / step;
        const int lags = round_up(2 * most + 1, faint_room::lags);
        const chunking cut = d_arrays.model_coarsely(d_arrays.replica_of(state), chunks);
        kernel_complex* samples = d_arrays.fine - pad + lags / 2 - cut.first;
        d_arrays.read(samples, cut.first - lags / 2, cut.length + lags + 2 * lag_tile, step,
                      look.reach + d_arrays.plan.guard, false, d_arrays.find_level().scale);
        Group::each(2 * chunks, [&](int i) {
            d_room.turns[i] = turned(-0.5F * i / chunks);
            if (i == 0)
                d_room.best = {0, 0, 0};
        });
        for (int first = -lags / 2; first < lags / 2; first += faint_room::lags) {
            Group::correlate(samples + first, d_arrays.model, cut, faint_room::lags, d_arrays.work);
            search_tile(look, first, most);
        }
        const faint_room::cell best = d_room.best;
        Group::once([&] {
            state.shift = best.lag * step;
            state.frequency += 0.5 * best.frequency / (cut.length * step);
        });
        return best.power > 0;
    }

private:
    static constexpr int chunks = faint_look::chunks, widest = faint_look::frequencies / 2;

    GPUDSP_COLLECTIVE void search_tile(const faint_look& look, int first, int most)
    {
        constexpr int lags = faint_room::lags;
        const kernel_complex* cells = d_arrays.work;
        Group::sums(
            {0, chunks * lags, chunks}, [=](int i) { return terms<float, 1>{{squared(cells[i])}}; },
            d_room.sums);
        Group::each(chunks, [&](int k) {
            d_room.weights[k] = sqrtf(lags / (d_room.sums[k].of[0] + 1e-30F));
        });
        Group::each(faint_room::groups * lags, [&](int i) {
            faint_room::cell best{0, first + i % lags, 0};
            if (abs(best.lag) <= most)
                for (int frequency = i / lags - widest; frequency <= widest;
                     frequency += faint_room::groups)
                    if (const float power = power_at(look, cells + i % lags, frequency);
                        power > best.power)
                        best = {power, best.lag, frequency};
            d_room.cells[i] = best;
        });
        Group::each(lag_tile, [&](int part) {
            for (int i = part; i < faint_room::groups * lags; i += lag_tile)
                if (d_room.cells[i].power > d_room.cells[part].power)
                    d_room.cells[part] = d_room.cells[i];
        });
        Group::once([&] {
            for (int part = 0; part < lag_tile; ++part)
                if (d_room.cells[part].power > d_room.best.power)
                    d_room.best = d_room.cells[part];
        });
    }

    /// The splits' powers add up, so that those which know the carrier decide it.
    GPUDSP_COLLECTIVE float power_at(const faint_look& look, const kernel_complex* cells,
                                     int frequency) const
    {
        constexpr int segments = faint_look::segments(1), each = chunks / segments;
        kernel_complex whole{0, 0};
        float powers[faint_look::splits] = {};
        for (int segment = 0; segment < segments; ++segment) {
            kernel_complex sum{0, 0};
            for (int k = segment * each; k < (segment + 1) * each; ++k) {
                const kernel_complex cell = scaled(cells[k * faint_room::lags], d_room.weights[k]);
                sum = plus(sum, product(cell, d_room.turns[(k * frequency) & (2 * chunks - 1)]));
                powers[2] += squared(cell);
            }
            whole = plus(whole, sum);
            powers[1] += squared(sum) / each;
        }
        powers[0] = squared(whole) / chunks;
        bool passes = false;
        for (int split = 0; split < faint_look::splits; ++split)
            passes |= powers[split] > look.thresholds[split];
        return passes ? powers[0] + powers[1] + powers[2] : 0;
    }

    const packet_arrays<Group>& d_arrays;
    faint_room& d_room;
};

} // namespace gr::gpudsp
