// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/acquisition.h"
#include "codes/fit/faint_search.h"
#include "codes/fit/path_fit.h"

namespace gr::gpudsp {

/// What the samples leave when the fitted packet is taken away. Noise is the power in a fine point.
struct residual_summary {
    double energy;         ///< Of the fitted packet.
    double noise;          ///< As dense as under the packet's spectrum.
    double slope_noise;    ///< The same under its slope, which is what moves a delay.
    double worst_noise;    ///< The most that any path or filter meets.
    double misfit;         ///< The energy that `step` would explain.
    packet_state step;     ///< Towards a better fit.
    double coupling;       ///< By which the other unknowns raise the delay's variance.
    double shift_variance; ///< In fine points, if all paths move together.
    double rate_sigma, deviation_sigma;
};

struct fit_room {
    enum sum { gain_x, gain_y, slope_x, slope_y, bend_x, energy, slopes, turning, bends, sums };

    packet_state state;
    phase_room phases;
    residual_summary left;
    normal_equations<5> equations;
    terms<float, sums> chunks[most_chunks];
    union {
        faint_room faint;
        acquisition_room acquired;
        path_room paths;
    };
};

/// Measures one packet from its samples and its complex replica.
///
/// Acquisition gives a replica that follows the transmitter. Its correlation on the fine grid gives
/// the paths. What those leave of the samples gives the noise and a last step for the transmitter's
/// values, and if that step is large, the fine part is done again.
template <class Group>
class packet_fit
{
public:
    /// Sets the peak's `fit`. A look that finds its packet also sets the lag.
    GPUDSP_COLLECTIVE static void run(const fit_job& job, std::uint32_t index, fit_room& room,
                                      kernel_complex* scratch)
    {
        code_peak& peak = job.peaks[index];
        const fit_plan& plan = job.plan;
        const bool has_replica =
            peak.polarity > 0 || plan.modulation == keying::fsk ||
            (plan.modulation == keying::dpsk && job.codes[peak.code].recorded == nullptr);
        if (!has_replica)
            return;
        const bool known = job.looks != nullptr;
        const transmitter_prior prior =
            known ? job.looks[index].prior
                  : transmitter_prior{0, 0, unknown_deviation_sigma, 0, unknown_rate_sigma};
        const packet_arrays<Group> expected(job, peak, scratch);
        Group::once([&] {
            room.state = {0, prior.rate_error, prior.deviation_error,
                          prior.frequency / plan.sample_rate};
            expected.keep_within_arrays(room.state);
        });
        if (known && job.looks[index].reach > 0) {
            if (!faint_search<Group>(expected, room.faint).run(job.looks[index], room.state))
                return;
            Group::once([&] {
                peak.lag += static_cast<std::int64_t>(room.state.shift);
                room.state.shift = 0;
            });
        }
        const packet_arrays<Group> arrays(job, peak, scratch);
        packet_fit(arrays, room, prior).measure(peak, known);
    }

private:
    GPUDSP_COLLECTIVE packet_fit(const packet_arrays<Group>& arrays, fit_room& room,
                                 const transmitter_prior& prior)
        : d_arrays(arrays), d_plan(arrays.plan), d_room(room), d_prior(prior),
          d_chunks(chunks_for(arrays.code.bits))
    {
    }

    /// Signals in other channels leak into short chunks, but few chunks measure the noise poorly.
    GPUDSP_COLLECTIVE static int chunks_for(int bits)
    {
        return limited(bits / 8, limited(bits / 2, 4, 64), most_chunks);
    }

    GPUDSP_COLLECTIVE void measure(code_peak& peak, bool known)
    {
        constexpr int most_rounds = 4;
        const int step = d_plan.fine_step;
        const auto level = d_arrays.find_level();
        d_arrays.read(d_arrays.fine, -d_plan.pad, d_arrays.points(step) + 2 * d_plan.pad, step,
                      d_plan.guard, true, level.scale);
        acquisition<Group>(d_arrays, d_room.acquired, d_room.phases, d_room.state, d_chunks)
            .run(known, d_prior.deviation_sigma);
        const residual_summary& left = d_room.left;
        const channel_model& channel = d_room.paths.best;
        bool wide = false;
        for (int round = 1;; ++round) {
            correlate(wide);
            path_fit<Group> paths(d_room.paths, d_plan, d_arrays.work, d_chunks, level.clipped,
                                  wide);
            paths.start(carrier());
            subtract(paths);
            if (!known && !stands_out(peak, 4))
                return;
            // Echoes count as noise until they are fitted, and may hide weaker ones.
            for (int tries = 0; tries < 3; ++tries) {
                const double noise = left.worst_noise;
                if (!paths.grow(noise) || paths.needs_more_lags())
                    break;
                subtract(paths);
                if (left.worst_noise > 0.8 * noise)
                    break;
            }
            if (paths.needs_more_lags()) {
                wide = true;
                --round;
                continue;
            }
            const float strongest = channel.delay[channel.strongest()];
            const double variance = delay_variance(paths);
            // A packet that was sampled without a filter is a shifted replica only near the grid.
            const bool off_grid =
                variance < 0.015 * 0.015 && fabsf(strongest - rintf(strongest)) > 0.06F;
            const bool unsettled =
                left.misfit > 12 * left.noise &&
                left.misfit >
                    fmin(1e-3 * left.energy, (left.noise + 3e-6 * left.energy) * d_chunks / 2);
            // Acquisition's wander holds a little of each path's delay.
            const bool rough = d_room.phases.wanders && round < (channel.paths > 1 ? 3 : 2);
            if (round == most_rounds || !(unsettled || rough || (off_grid && round == 1))) {
                // A PSK search scores a packet, and tells it from a ghost, by the replica alone.
                const double gain = d_plan.modulation == keying::psk
                                        ? paths.spectrum.matched_power(strongest)
                                        : left.energy / d_room.paths.correlation.energy();
                return Group::once([&] { report(peak, known, variance, gain, level.scale); });
            }
            Group::once([&] { take_step(strongest); });
            if (d_room.phases.wanders)
                follow_wander();
        }
    }

    GPUDSP_COLLECTIVE void take_step(double delay)
    {
        packet_state& state = d_room.state;
        const packet_state& step = d_room.left.step;
        state = {state.shift + step.shift + delay * d_plan.fine_step, state.rate + step.rate,
                 state.deviation + step.deviation, state.frequency + step.frequency};
        d_arrays.keep_within_arrays(state);
    }

    GPUDSP_COLLECTIVE void follow_wander()
    {
        phase_room& phases = d_room.phases;
        Group::each(d_chunks, [&](int k) {
            const float* of = d_room.chunks[k].of;
            phases.gain[k] =
                product({of[fit_room::energy] + of[fit_room::gain_x], of[fit_room::gain_y]},
                        turned(phases.wander[k]));
        });
        phase_fit<Group>(phases, d_cut, d_arrays.code.bits, 0).follow_again();
    }

    GPUDSP_COLLECTIVE void correlate(bool wide)
    {
        const phase_room& phases = d_room.phases;
        d_cut = d_arrays.model_finely(
            d_arrays.replica_of(d_room.state, phases.wanders ? phases.wander : nullptr, d_chunks),
            d_chunks);
        const int lags = d_plan.fine_lags;
        correlation_room& given = d_room.paths.correlation;
        const kernel_complex *model = d_arrays.model,
                             *earliest = d_arrays.fine - (wide ? lags : lags / 2);
        correlate(earliest, model, d_cut.length, lags, given.cross);
        if (wide)
            correlate(earliest + lags, model, d_cut.length, lags, given.cross + lags);
        correlate(model, model, d_cut.length, lags, given.own);
    }

    /// Over the packet's first `length` points.
    GPUDSP_COLLECTIVE_CALL void correlate(const kernel_complex* a, const kernel_complex* b,
                                          int length, int lags, kernel_complex* to) const
    {
        // Many short sums keep a float's precision, and give a GPU's threads work.
        const chunking parts{d_cut.first, length, 2 * limited(length / 1024, 2, 64)};
        Group::correlate(a, b, parts, lags, d_arrays.work);
        const float* sums = &d_arrays.work->x;
        Group::tabulate(
            2 * lags, parts.count,
            [=](int row) { return [=](int k) { return sums[2 * k * lags + row]; }; },
            [=](int row, double sum) {
                (row % 2 == 0 ? to[row / 2].x : to[row / 2].y) = static_cast<float>(sum);
            });
    }

    /// The variance of the first path's delay. This overwrites the fitted packet.
    GPUDSP_COLLECTIVE double delay_variance(path_fit<Group>& paths) const
    {
        const residual_summary& left = d_room.left;
        spectral_droop droop{};
        if (paths.may_hide_an_echo()) {
            kernel_complex* rest = d_arrays.other + d_cut.first;
            const kernel_complex* samples = d_arrays.fine + d_cut.first;
            const int length = d_cut.length;
            Group::each(length + lag_tile, [=](int n) {
                rest[n] = n < length ? minus(samples[n], rest[n]) : kernel_complex{0, 0};
            });
            correlate(d_arrays.other, d_arrays.other, length, lag_tile,
                      d_room.paths.correlation.noise);
            droop = paths.spectrum.droop_of(d_room.paths.best, carrier(), d_plan.fine_step > 1);
            // What the model leaves of a strong packet counts as noise.
            droop.sigma = sqrtf(d_plan.lobe / length) +
                          static_cast<float>(2e-4 * left.energy / (left.noise * length));
        }
        return left.coupling * paths.variance(left.slope_noise, droop);
    }

    /// Cycles a fine point.
    GPUDSP_COLLECTIVE float carrier() const
    {
        return static_cast<float>(d_room.state.frequency * d_plan.fine_step);
    }

    /// Projects what the fitted packet leaves on it, its slope and its bend, chunk by chunk.
    GPUDSP_COLLECTIVE_CALL void subtract(const path_fit<Group>& paths)
    {
        const auto [last, count] = paths.spectrum.write_taps(d_room.paths.best, d_arrays.work);
        const int first = d_cut.first - 2;
        Group::correlate(d_arrays.model + first - last, d_arrays.work, {0, count, 1},
                         round_up(d_cut.length + 4, lag_tile), d_arrays.other + first);
        const kernel_complex *samples = d_arrays.fine, *fitted = d_arrays.other;
        const float radians = static_cast<float>(2 * pi) * carrier();
        Group::sums(
            d_cut,
            [=](int n) {
                const kernel_complex* m = fitted + n;
                const kernel_complex rest = minus(samples[n], m[0]);
                kernel_complex slope =
                    minus(scaled(minus(m[1], m[-1]), 0.75F), scaled(minus(m[2], m[-2]), 0.125F));
                slope = plus(slope, scaled({m[0].y, -m[0].x}, radians));
                const kernel_complex bend = minus(plus(m[1], m[-1]), scaled(m[0], 2));
                const kernel_complex u = conjugate_product(rest, m[0]);
                const kernel_complex v = conjugate_product(rest, slope);
                return terms<float, fit_room::sums>{
                    {u.x, u.y, v.x, v.y, conjugate_product(rest, bend).x, squared(m[0]),
                     squared(slope), conjugate_product(slope, m[0]).y, squared(bend)}};
            },
            d_room.chunks);
        find_step();
        measure_noise();
    }

    /// A chunk is turned by a phase, a slope and a deviation, and delayed by a shift and a drift.
    enum unknown { phase, shift, slope, deviation, drift, unknowns };

    GPUDSP_COLLECTIVE float swing(int chunk) const
    {
        return d_room.phases.swing[chunk] - d_room.phases.swing[d_chunks / 2];
    }

    /// One step of Gauss and Newton's method for those, from the chunks' sums.
    GPUDSP_COLLECTIVE void find_step()
    {
        constexpr int triangle = unknowns * (unknowns + 1) / 2;
        const auto sum = Group::sum(d_chunks, [&](int k) {
            const float* of = d_room.chunks[k].of;
            const float t = d_cut.time(k), factors[unknowns] = {1, 1, t, swing(k), t};
            terms<float, triangle + unknowns + 1> one;
            for (int i = 0; i < unknowns; ++i) {
                const bool delays = i == shift || i == drift;
                one.of[triangle + i] =
                    factors[i] * (delays ? -of[fit_room::slope_x] : of[fit_room::gain_y]);
                for (int j = 0; j <= i; ++j)
                    one.of[i * (i + 1) / 2 + j] =
                        factors[i] * factors[j] *
                        (delays != (j == shift || j == drift) ? -of[fit_room::turning]
                         : delays                             ? of[fit_room::slopes]
                                                              : of[fit_room::energy]);
            }
            one.of[triangle + unknowns] = of[fit_room::gain_x] * of[fit_room::gain_x];
            return one;
        });
        Group::once([&] {
            auto& equations = d_room.equations;
            equations.size = unknowns;
            for (int i = 0; i < unknowns; ++i) {
                equations.right[i] =
                    i > shift ? sum.of[triangle + i] : 0; // The paths have those two.
                for (int j = 0; j <= i; ++j)
                    equations.matrix[i][j] = sum.of[i * (i + 1) / 2 + j];
            }
            residual_summary& left = d_room.left;
            left.energy = equations.matrix[phase][phase];
            const double alone =
                equations.matrix[shift][shift] -
                equations.matrix[shift][phase] * equations.matrix[shift][phase] / left.energy;
            const auto hold = [&](int which, double off, double sigma) {
                const double prior =
                    sum.of[triangle + unknowns] / left.energy / (sigma * sigma + 1e-12);
                equations.matrix[which][which] += prior;
                equations.right[which] -= prior * off;
            };
            const packet_state& state = d_room.state;
            const double points = d_arrays.length / d_plan.fine_step;
            hold(drift, (d_prior.rate_error - state.rate) * points, d_prior.rate_sigma * points);
            if (d_room.phases.wanders) { // A wandering phase hides these, so they stay.
                hold(deviation, 0, 0);
                hold(slope, 0, 0);
            } else {
                hold(deviation, 2 * pi * (state.deviation - d_prior.deviation_error),
                     2 * pi * d_prior.deviation_sigma);
            }
            left.misfit = equations.solve();
            const double* x = equations.solution;
            left.step = {x[shift] * d_plan.fine_step, -x[drift] / points, x[deviation] / (2 * pi),
                         x[slope] / (2 * pi * d_arrays.length)};
            left.coupling = fmax(equations.inverse_at(shift) * alone, 1.0);
        });
    }

    /// From the scatter of the chunks' sums around that step.
    GPUDSP_COLLECTIVE void measure_noise()
    {
        const auto& equations = d_room.equations;
        const auto x = [&](int which) { return static_cast<float>(equations.solution[which]); };
        const auto sum = Group::sum(d_chunks, [&](int k) {
            const float* of = d_room.chunks[k].of;
            const float t = d_cut.time(k), delay = x(shift) + x(drift) * t;
            const float turn = x(phase) + x(slope) * t + x(deviation) * swing(k);
            const auto square = [](float value) { return value * value; };
            return terms<float, 8>{{square(of[fit_room::gain_x]),
                                    square(of[fit_room::gain_y] - turn * of[fit_room::energy] +
                                           delay * of[fit_room::turning]),
                                    square(of[fit_room::slope_x] - turn * of[fit_room::turning] +
                                           delay * of[fit_room::slopes]),
                                    square(of[fit_room::slope_y]), square(of[fit_room::slope_x]),
                                    square(of[fit_room::bend_x]), of[fit_room::slopes],
                                    of[fit_room::bends]}};
        });
        Group::once([&] {
            const auto [in_gain, in_phase, in_delay, in_tilt, unstepped, in_bend, slopes, bends] =
                sum.of;
            residual_summary& left = d_room.left;
            const bool wanders = d_room.phases.wanders;
            const double points = d_arrays.length / d_plan.fine_step;
            const double fitted_away = d_chunks / (d_chunks - 2.0);
            const double rounding = 1e-10 * left.energy / points;
            left.noise =
                fitted_away * (in_gain + (wanders ? in_gain : in_phase)) / left.energy + rounding;
            // Only one part of the sum moves the delay, but few chunks need both for a measure.
            const bool is_enough = d_chunks >= 128 || wanders;
            left.slope_noise =
                fitted_away * (in_delay + (is_enough ? in_delay : in_tilt)) / slopes + rounding;
            left.worst_noise = fmax(fmax(left.noise, left.slope_noise),
                                    2.0 * fmaxf(unstepped / slopes, in_bend / bends));
            left.shift_variance = equations.inverse_at(shift) * left.slope_noise / 2;
            // The slope comes from differences, so a step misses by a few percent.
            left.rate_sigma =
                hypot(sqrt(equations.inverse_at(drift) * left.slope_noise / 2), 0.03 * x(drift)) /
                points;
            left.deviation_sigma =
                wanders ? 0.01 : sqrt(equations.inverse_at(deviation) * left.noise / 2) / (2 * pi);
        });
    }

    /// A packet that is really coherent stands out at least as far as it does in d.
    GPUDSP_COLLECTIVE bool stands_out(const code_peak& peak, double leeway) const
    {
        const residual_summary& left = d_room.left;
        return 4 * leeway * left.energy > left.noise * peak.significance * peak.significance;
    }

    /// Where d has its peak, in samples from the lag.
    GPUDSP_COLLECTIVE static double plain_delay(const code_peak& peak)
    {
        return (peak.rd_after - peak.rd_before) / (2 * curvature_of(peak));
    }
    GPUDSP_COLLECTIVE static double curvature_of(const code_peak& peak)
    {
        return 2 * peak.rd - peak.rd_before - peak.rd_after;
    }

    /// Whether shaping is like a filter.
    GPUDSP_COLLECTIVE bool is_linear() const { return d_plan.index <= 0.45; }

    /// Whether the first path is one of an even pair that stands for a flaw of the replica. A
    /// filter's pair flanks the strongest path.
    GPUDSP_COLLECTIVE bool is_mirrored(const code_peak& peak) const
    {
        const channel_model& channel = d_room.paths.best;
        const auto centre =
            static_cast<float>((plain_delay(peak) - d_room.state.shift) / d_plan.fine_step);
        return channel.is_mirrored(centre) &&
               (fabsf(channel.delay[channel.strongest()] - centre) < 0.1F * d_plan.lobe);
    }

    /// Whether the demodulator's time is the better one: if the replica has the wrong shape, or if
    /// another channel or a phase that cannot be followed makes the fit less certain.
    GPUDSP_COLLECTIVE bool plain_is_better(const code_peak& peak) const
    {
        const residual_summary& left = d_room.left;
        const channel_model& channel = d_room.paths.best;
        if (d_plan.lobe < fit_plan::narrowest_lobe || is_mirrored(peak) ||
            (!is_linear() && channel.paths > (channel.is_blurred() ? 1
                                              : channel.banded     ? 2
                                                                   : 5)))
            return true;
        const double plain = peak.slope_variance / (curvature_of(peak) * curvature_of(peak));
        const double step = d_plan.fine_step;
        // Echoes move the plain estimate unseen, so beside them it must win by more.
        return left.shift_variance * step * step >
               (channel.paths == 1 ? 1.3 : 10) * plain + 0.01 * 0.01;
    }

    GPUDSP_COLLECTIVE void report(code_peak& peak, bool known, double variance, double squared_gain,
                                  float scale)
    {
        if (!known && !stands_out(peak, d_room.phases.wanders ? 0.25 : 1))
            return;
        const residual_summary& left = d_room.left;
        const channel_model& channel = d_room.paths.best;
        const packet_state &state = d_room.state, &last = left.step;
        const int step = d_plan.fine_step;
        // Decimation weakens the packet as it does the replica.
        const double power =
            squared_gain * (step == 1 ? d_room.paths.correlation.energy() / d_arrays.length : 1);
        coherent_fit fit;
        fit.delay = state.shift + last.shift + double{channel.delay[channel.first()]} * step;
        fit.frequency = (state.frequency + last.frequency) * d_plan.sample_rate;
        fit.sigma = static_cast<float>(sqrt(variance) * step);
        fit.amplitude = static_cast<float>(sqrt(power) * scale);
        fit.snr = static_cast<float>(power / (left.noise * step));
        fit.length = static_cast<float>(d_arrays.length);
        fit.rate_error = static_cast<float>(state.rate + last.rate);
        fit.rate_sigma = static_cast<float>(left.rate_sigma);
        fit.deviation_error = static_cast<float>(state.deviation + last.deviation);
        fit.deviation_sigma = static_cast<float>(left.deviation_sigma);
        fit.paths = !known && plain_is_better(peak) ? 0 : static_cast<std::uint8_t>(channel.paths);
        // The delay then serves only to show how far echoes may have moved the plain one.
        if (fit.paths == 0 &&
            (channel.paths == 1 || d_plan.lobe < fit_plan::narrowest_lobe || is_mirrored(peak)))
            fit.delay = plain_delay(peak);
        const auto is_finite = [](double value) { return fabs(value) < 1e38; };
        fit.valid = is_finite(fit.delay) && is_finite(fit.sigma) && is_finite(fit.snr) &&
                    is_finite(fit.frequency) && fit.snr > 0 && fit.rate_sigma > 0 &&
                    fabsf(fit.rate_error) < 0.1F;
        peak.fit = fit;
    }

    const packet_arrays<Group>& d_arrays;
    const fit_plan& d_plan;
    fit_room& d_room;
    transmitter_prior d_prior;
    int d_chunks;
    chunking d_cut{};
};

} // namespace gr::gpudsp
