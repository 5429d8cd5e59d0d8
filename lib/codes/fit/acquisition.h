// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/packet_arrays.h"
#include "codes/fit/phase_fit.h"

namespace gr::gpudsp {

struct acquisition_room {
    static constexpr int slices = 16, most_drift = 28, deviations = 129;

    /// So many members of a group share the centres of one drift.
    static constexpr int sharers = 4, most_scores = sharers * (4 * most_drift + 1);

    terms<float, 2> sums[lag_tile];
    float power[slices][coarse_lags];
    float scores[most_scores], centres[most_scores];
    kernel_complex steps[most_chunks], response[coarse_lags];
    float drift, centre; ///< Coarse lags.
    int strongest;
};

/// Finds a packet's carrier, bit rate, deviation, phase and strongest path, from the correlations
/// of its chunks on the coarse grid. It takes the channel as it comes, with any number of paths.
template <class Group>
class acquisition
{
public:
    GPUDSP_COLLECTIVE acquisition(const packet_arrays<Group>& arrays, acquisition_room& room,
                                  phase_room& phases, packet_state& state, int chunks)
        : d_arrays(arrays), d_room(room), d_phases(phases), d_state(state), d_chunks(chunks),
          d_step(arrays.coarse_step())
    {
    }

    /// Starts from the state's values. If they are `known`, they are nearly right.
    GPUDSP_COLLECTIVE void run(bool known, float deviation_sigma)
    {
        const kernel_complex* fine = d_arrays.fine;
        const int pad = d_arrays.plan.pad, end = d_arrays.points(d_arrays.plan.fine_step) + pad;
        const int coarse_pad = pad / d_arrays.plan.coarse_step + coarse_lags;
        const int margin = coarse_pad < pad ? coarse_pad : pad;
        d_arrays.decimate(d_arrays.other, -margin, d_arrays.points(d_step) + 2 * margin,
                          d_arrays.plan.coarse_step, false, 0, [=](int n) {
                              return n >= -pad && n < end ? fine[n] : kernel_complex{0, 0};
                          });
        const replica first = d_arrays.replica_of(d_state);
        d_cut = d_arrays.model_coarsely(first, d_chunks);
        Group::each(d_chunks, [&](int k) {
            d_phases.swing[k] = first.mean_turns(d_arrays.plan.index, k, d_chunks);
        });
        Group::once(
            [&] { d_phases.slope = d_phases.deviation = d_room.drift = d_room.centre = 0; });
        if (!known)
            find_carrier();
        correlate();
        if (!known) {
            find_drift();
            find_steps();
            if (d_room.drift != 0 || fabsf(d_phases.deviation) > 0.02F) {
                update(d_room.centre, d_room.drift);
                d_cut = d_arrays.model_coarsely(d_arrays.replica_of(d_state), d_chunks);
                correlate();
                find_steps();
            }
        }
        find_phases(deviation_sigma);
        update(peak_of_response(), known ? 0 : drift_left());
    }

private:
    static constexpr int zero_lag = coarse_lags / 2;

    GPUDSP_COLLECTIVE kernel_complex cell(int chunk, int lag) const
    {
        return d_arrays.work[chunk * coarse_lags + lag];
    }

    GPUDSP_COLLECTIVE void correlate()
    {
        Group::correlate(d_arrays.other - zero_lag, d_arrays.model, d_cut, coarse_lags,
                         d_arrays.work);
    }

    /// Moves what has been found into the state.
    GPUDSP_COLLECTIVE void update(float centre, float drift)
    {
        Group::once([&] {
            d_state.shift += centre * d_step;
            d_state.rate -= drift * d_step / d_arrays.length;
            d_state.frequency += d_phases.slope / (d_cut.length * d_step);
            d_state.deviation += d_phases.deviation;
            d_arrays.keep_within_arrays(d_state);
            d_phases.slope = d_phases.deviation = d_room.drift = d_room.centre = 0;
        });
    }

    /// The carrier turns short runs of the products with the replica against each other. Runs
    /// further and further apart measure it, until it is known well enough for whole chunks.
    GPUDSP_COLLECTIVE void find_carrier()
    {
        const int chunk = d_cut.length / d_chunks;
        const int run = limited(static_cast<int>(0.3F / (d_arrays.plan.max_carrier * d_step)), 1,
                                chunk > 1 ? chunk : 1);
        const int runs = d_cut.length / run, first = d_cut.first;
        const kernel_complex* samples = d_arrays.other;
        kernel_complex* model = d_arrays.model;
        kernel_complex* sums = d_arrays.work;
        Group::each(3 * runs, [=](int i) {
            kernel_complex sum{0, 0};
            for (int t = 0, n = first + i / 3 * run; t < run; ++t, ++n)
                sum = plus(sum, conjugate_product(samples[n + i % 3 - 1], model[n]));
            sums[i] = sum;
        });
        float turns = 0; // In a run.
        for (int apart = 1; apart == 1 || apart * run <= chunk; apart *= 3) {
            Group::sums(
                {0, 3 * (runs - apart), lag_tile},
                [=](int i) {
                    const kernel_complex step = conjugate_product(sums[i + 3 * apart], sums[i]);
                    return terms<float, 2>{{step.x, step.y}};
                },
                d_room.sums);
            kernel_complex step{0, 0};
            for (const terms<float, 2>& part : d_room.sums)
                step = plus(step, {part.of[0], part.of[1]});
            turns += turns_of(product(step, turned(-turns * apart))) / apart;
        }
        const double frequency = double{turns} / run;
        Group::each(d_cut.length, [=](int i) {
            model[first + i] = product(model[first + i], turned_far(frequency * (first + i)));
        });
        Group::once([&] { d_state.frequency += frequency / d_step; });
    }

    GPUDSP_COLLECTIVE float power_along(int slices, float centre, float drift) const
    {
        const float step = drift / slices, first = zero_lag + centre + (step - drift) / 2;
        float sum = 0;
        for (int slice = 0; slice < slices; ++slice) {
            const float lag = first + slice * step;
            const int whole = static_cast<int>(lag);
            const float* power = d_room.power[slice] + whole;
            sum += power[0] + (lag - whole) * (power[1] - power[0]);
        }
        return sum;
    }

    /// A wrong bit rate moves the peak along a line through the chunks, which passes the plain lag.
    GPUDSP_COLLECTIVE void find_drift()
    {
        constexpr float largest_rate_error = 0.004F;
        const int slices = limited(d_chunks, 1, acquisition_room::slices);
        Group::each(slices * coarse_lags, [&](int i) {
            const chunking sliced{0, d_chunks, slices};
            const int slice = i / coarse_lags, end = sliced.begin(slice + 1);
            float sum = 0;
            for (int k = sliced.begin(slice); k < end; ++k)
                sum += squared(cell(k, i % coarse_lags));
            d_room.power[slice][i % coarse_lags] = sum;
        });
        const int most = limited(static_cast<int>(2 * largest_rate_error * d_cut.length), 0,
                                 2 * acquisition_room::most_drift);
        constexpr int sharers = acquisition_room::sharers;
        const auto drift_of = [=](int place) {
            const int halves = place / sharers - most;
            return static_cast<float>(halves) / 2;
        };
        const int count = (2 * most + 1) * sharers;
        Group::each(count, [&](int i) {
            const int reach = 4 + static_cast<int>(fabsf(drift_of(i)));
            d_room.scores[i] = -1;
            d_room.centres[i] = 0;
            for (int half = i % sharers - reach; half <= reach; half += sharers)
                if (const float score = power_along(slices, half / 2.0F, drift_of(i));
                    score > d_room.scores[i]) {
                    d_room.scores[i] = score;
                    d_room.centres[i] = half / 2.0F;
                }
        });
        Group::once([&] {
            const float* scores = d_room.scores;
            const int steady =
                place_of_largest(scores, most * sharers, (most + 1) * sharers, most * sharers);
            const int top = place_of_largest(scores, 0, count, steady);
            const float noise =
                (power_along(slices, 2 - zero_lag, 0) + power_along(slices, zero_lag - 3, 0)) /
                (2 * sqrtf(d_chunks));
            const int best = scores[top] > scores[steady] + 2 * noise ? top : steady;
            d_room.drift = drift_of(best);
            d_room.centre = d_room.centres[best];
        });
    }

    /// The steps of the phase from chunk to chunk give a first slope and deviation, however it
    /// wanders.
    GPUDSP_COLLECTIVE_CALL void find_steps()
    {
        Group::each(d_chunks - 1, [&](int k) {
            const int lag =
                zero_lag + static_cast<int>(rintf(d_room.centre + d_room.drift * d_cut.time(k)));
            kernel_complex sum{0, 0};
            for (int l = lag - 1; l <= lag + 1; ++l)
                sum = plus(sum, scaled(conjugate_product(cell(k + 1, l), cell(k, l)),
                                       l == lag ? 1 : 0.4F));
            d_room.steps[k] = sum;
        });
        constexpr int middle = acquisition_room::deviations / 2;
        constexpr float spacing = 0.004F;
        Group::each(acquisition_room::deviations, [&](int i) {
            kernel_complex sum{0, 0};
            for (int k = 0; k + 1 < d_chunks; ++k) {
                const float swing = d_phases.swing[k + 1] - d_phases.swing[k];
                sum = plus(sum, product(d_room.steps[k], turned((middle - i) * spacing * swing)));
            }
            d_room.scores[i] = squared(sum);
            d_room.centres[i] = turns_of(sum);
        });
        Group::once([&] {
            // Few chunks fit a wrong deviation by chance, and need no first guess of it.
            const int best =
                d_chunks < 64 ? middle : place_of_largest(d_room.scores, 1, 2 * middle, middle);
            d_phases.deviation = (best - middle) * spacing;
            d_phases.slope = d_room.centres[best] * d_chunks;
        });
    }

    /// First at one lag, and if that leaves doubt, at all that hold a good part of the packet.
    GPUDSP_COLLECTIVE void find_phases(float deviation_sigma)
    {
        phase_fit<Group> phases(d_phases, d_cut, d_arrays.code.bits, deviation_sigma);
        const int near = zero_lag + static_cast<int>(rintf(d_room.centre));
        const float slope = d_phases.slope, deviation = d_phases.deviation;
        for (int round = 0; round < 2; ++round) {
            Group::each(d_chunks, [&](int k) {
                d_phases.gain[k] = round == 0 ? cell(k, near) : combined(k, false);
                if (k == 0) {
                    d_phases.slope = slope;
                    d_phases.deviation = deviation;
                }
            });
            phases.run();
            Group::each(d_chunks, [&](int k) { d_room.steps[k] = turned(-phases.phase_of(k)); });
            Group::each(coarse_lags, [&](int lag) {
                kernel_complex sum{0, 0};
                for (int k = 0; k < d_chunks; ++k)
                    sum = plus(sum, product(cell(k, lag), d_room.steps[k]));
                d_room.response[lag] = scaled(sum, 1.0F / d_cut.length);
            });
            Group::once([&] {
                int best = near;
                for (int lag = near - 2; lag <= near + 2; ++lag)
                    best = power_at(lag) > power_at(best) ? lag : best;
                d_room.strongest = best;
            });
            if (phases.is_clear() && abs(d_room.strongest - near) <= 1)
                break;
        }
    }

    GPUDSP_COLLECTIVE float power_at(int lag) const { return squared(d_room.response[lag]); }

    GPUDSP_COLLECTIVE kernel_complex slope_at(int lag) const
    {
        const kernel_complex* h = d_room.response + lag;
        return minus(scaled(minus(h[1], h[-1]), 0.8F), scaled(minus(h[2], h[-2]), 0.15F));
    }

    /// A chunk's lags around the strongest, weighted by the response or by its slope.
    GPUDSP_COLLECTIVE kernel_complex combined(int chunk, bool by_slope) const
    {
        kernel_complex sum{0, 0};
        for (int lag = d_room.strongest - 2; lag <= d_room.strongest + 2; ++lag)
            sum = plus(sum, conjugate_product(cell(chunk, lag),
                                              by_slope ? slope_at(lag) : d_room.response[lag]));
        return sum;
    }

    /// In lags from 0, by interpolation.
    GPUDSP_COLLECTIVE float peak_of_response()
    {
        constexpr int steps = 64, reach = 4;
        Group::each(2 * steps + 1, [&](int i) {
            const float place = static_cast<float>(i - steps) / steps;
            kernel_complex sum{0, 0};
            for (int l = -reach; l <= reach; ++l) {
                const float t = l - place;
                const float weight = t == 0 ? 1 : turned(t / 2).y / static_cast<float>(pi * t);
                const float taper = turned(t / (4 * (reach + 1))).x;
                sum = plus(sum, scaled(d_room.response[d_room.strongest + l], weight * taper));
            }
            d_room.scores[i] = squared(sum);
        });
        const int best = place_of_largest(d_room.scores, 0, 2 * steps + 1, steps);
        return d_room.strongest - zero_lag + static_cast<float>(best - steps) / steps;
    }

    /// The drift that is left moves the response along its slope.
    GPUDSP_COLLECTIVE float drift_left()
    {
        const float moment =
            Group::sum(d_chunks, [&](int k) {
                return terms<float, 1>{
                    {product(combined(k, true), d_room.steps[k]).x * d_cut.time(k)}};
            }).of[0];
        float steepness = 1e-30F;
        for (int lag = d_room.strongest - 2; lag <= d_room.strongest + 2; ++lag)
            steepness += squared(slope_at(lag));
        return limited(-12 * moment / (steepness * d_cut.length), -1.5F, 1.5F);
    }

    const packet_arrays<Group>& d_arrays;
    acquisition_room& d_room;
    phase_room& d_phases;
    packet_state& d_state;
    int d_chunks;
    int d_step; ///< Samples
    chunking d_cut{};
};

} // namespace gr::gpudsp
