// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/correlation_spectrum.h"
#include "codes/fit/normal_equations.h"

namespace gr::gpudsp {

struct solver_room {
    static constexpr int most_bins = correlation_room::most_bins;
    static constexpr int most_unknowns = channel_model::most_unknowns + 2; ///< With a bend.

    /// Of the model that was linearised last: its response, and what it leaves of the spectrum.
    kernel_complex response[most_bins], left[most_bins];
    double cost;

    normal_equations<most_unknowns> equations;
    float step[most_unknowns], scores[most_bins];
    channel_model stepped;

    /// Paths too close to be told apart look like one, plus a share of its second derivative.
    struct bend {
        double cost;    ///< With that derivative.
        float size;     ///< Of its share, in squared fine points.
        float variance; ///< Of the share's real part, for noise of 1.
    } bent;
};

/// Fits the values of one channel model to a correlation, by least squares with weak priors.
template <class Group>
class channel_solver
{
public:
    /// `work` has room for a spectrum for each unknown.
    GPUDSP_COLLECTIVE channel_solver(const correlation_spectrum<Group>& spectrum, solver_room& room,
                                     kernel_complex* work, bool always_shaped)
        : d_spectrum(spectrum), d_room(room), d_columns(work), d_bins(spectrum.bins),
          d_lobe(spectrum.lobe), d_always_shaped(always_shaped)
    {
    }

    double power = 0, noise = 0; ///< Of the packet and of the noise, as costs.

    GPUDSP_COLLECTIVE_CALL void fit_gains(channel_model& model)
    {
        linearise(model, 2 * model.paths);
        Group::once([&] {
            model.cost = solve(model);
            for (int p = 0; p < model.paths; ++p)
                model.gain[p] = plus(model.gain[p], solved_pair(2 * p));
        });
    }

    /// Takes a model to its nearest minimum by Gauss and Newton's method, with the gains solved
    /// anew after each step (variable projection). The further it is above the cost `to_beat`, the
    /// sooner it stops. Costs are below 0.
    GPUDSP_COLLECTIVE_CALL void descend(channel_model& model, double to_beat = 0)
    {
        constexpr int most_steps = 12, most_halvings = 3;
        channel_model& next = d_room.stepped;
        fit_gains(model);
        for (int steps = 0; steps < most_steps; ++steps) {
            linearise(model, model.unknowns());
            Group::once([&] {
                const auto& equations = d_room.equations;
                next.cost = solve(model);
                model.variance =
                    static_cast<float>(equations.inverse_at(2 * model.paths + model.first()) / 2);
                float longest = d_lobe / 4;
                for (int p = 0; p < model.paths; ++p)
                    longest = fmaxf(longest, fabs(equations.solution[2 * model.paths + p]));
                for (int i = 0; i < equations.size; ++i)
                    d_room.step[i] = equations.solution[i] * d_lobe / (4 * longest);
            });
            const double promised = model.cost - next.cost;
            const double least = (model.unknowns() == 3 ? 1e-3 : 0.02) * noise;
            if (!(promised > fmax(least, steps > 0 ? (model.cost - to_beat) / 20 : 0)))
                return;
            for (int halvings = 0;; ++halvings) {
                Group::once([&] {
                    (next = model).move(d_room.step, 1.0F / (1 << halvings), d_lobe / d_bins);
                    arrange(next);
                });
                fit_gains(next);
                if (next.cost < model.cost)
                    break;
                if (halvings == most_halvings || promised < noise / 10)
                    return;
            }
            Group::once([&] { model = next; });
        }
    }

    /// Sets a model's cost to what one step promises.
    GPUDSP_COLLECTIVE void foresee(channel_model& model)
    {
        linearise(model, model.unknowns());
        Group::once([&] { model.cost = solve(model); });
    }

    /// What a path's bend would do for a fitted model, if all else may move too.
    GPUDSP_COLLECTIVE_CALL solver_room::bend bend_of(const channel_model& model, int path)
    {
        const int unknown = model.unknowns();
        linearise(model, unknown + 2, path);
        Group::once([&] {
            // No close pair bends a path by much more than this prior allows.
            const double prior = noise * 200 / (d_lobe * d_lobe * d_lobe * d_lobe);
            for (const int i : {unknown, unknown + 1})
                d_room.equations.matrix[i][i] += prior;
            d_room.bent.cost = solve(model);
            d_room.bent.size = sqrtf(squared(solved_pair(unknown)));
            d_room.bent.variance = static_cast<float>(d_room.equations.inverse_at(unknown) / 2);
        });
        return d_room.bent;
    }

    /// The lag at which a model leaves the most, and the cost that a path there would explain.
    struct leftover {
        int lag;
        float cost;
    };
    GPUDSP_COLLECTIVE leftover most_left_by(const channel_model& model)
    {
        const int most = d_spectrum.range_of(model), span = d_spectrum.widest_span();
        const int low = limited(static_cast<int>(model.delay[model.paths - 1]) - span, -most, most);
        const int count = limited(static_cast<int>(model.delay[0]) + span, low, most) - low + 1;
        linearise(model, 0);
        Group::each(count, [&](int i) {
            d_room.scores[i] = squared(d_spectrum.at_lag(d_room.left, low + i));
        });
        const int top = place_of_largest(d_room.scores, 0, count, 0);
        return {low + top, d_room.scores[top]};
    }

    /// Gives a model a band, if its response does this much more harm than good beyond some edges.
    GPUDSP_COLLECTIVE_CALL void find_edges(channel_model& model, double least_harm)
    {
        fit_gains(model);
        linearise(model, 0);
        Group::once([&] {
            const correlation_room& given = d_spectrum.room;
            float saved = 0, edges[2];
            for (int side = 0; side < 2; ++side) {
                float sum = 0, most = 0;
                edges[side] = (side - 0.5F) * d_lobe;
                for (int i = 0; i < d_bins / 2; ++i) {
                    const int bin = side == 0 ? i : d_bins - 1 - i;
                    const kernel_complex response = d_room.response[bin];
                    sum += given.power[bin] * squared(response) -
                           2 * conjugate_product(given.cross_spectrum[bin], response).x;
                    const float edge = d_spectrum.frequency(bin) * d_lobe;
                    if (sum > most && fabsf(edge) >= pass_band::narrowest) {
                        most = sum;
                        edges[side] = edge;
                    }
                }
                saved += most;
            }
            model.banded = saved > least_harm;
            model.band = {edges[0], edges[1], 0.15F, 0, false};
        });
    }

    /// Keeps the paths in order, apart, and within the lags. One member calls it.
    GPUDSP_COLLECTIVE_CALL void arrange(channel_model& model) const
    {
        const float gap = d_always_shaped ? d_lobe : fmaxf(d_lobe / 20, 0.25F);
        const float most = d_spectrum.range_of(model);
        for (int p = 1; p < model.paths; ++p)
            if (const float lack = model.delay[p - 1] + gap - model.delay[p]; lack > 0) {
                model.delay[p - 1] -= lack / 2;
                model.delay[p] += lack / 2;
            }
        for (int p = 0; p < model.paths; ++p)
            model.delay[p] = fmaxf(fminf(model.delay[p], most + p * gap),
                                   p == 0 ? -most : model.delay[p - 1] + gap);
    }

private:
    /// Sets the normal equations of a step in a model's first `size` unknowns. Two more than it has
    /// are the bend of path `bent`.
    GPUDSP_COLLECTIVE_CALL void linearise(const channel_model& model, int size, int bent = -1)
    {
        const correlation_room& given = d_spectrum.room;
        const int paths = model.paths;
        const bool all = size > 2 * paths;
        Group::each(d_bins, [&](int bin) {
            const auto column = [&](int i) -> kernel_complex& {
                return d_columns[i * d_bins + bin];
            };
            const auto set_pair = [&](int i, kernel_complex value) {
                column(i) = value;
                column(i + 1) = {-value.y, value.x};
            };
            const pass_band::response band = d_spectrum.band_at(model, bin);
            const float shape = d_spectrum.shape_at(model, bin);
            const kernel_complex filter = scaled(band.gain, shape);
            const float cycles = d_spectrum.frequency(bin), radians = 2 * pi * cycles;
            kernel_complex bare{0, 0};
            for (int p = 0; p < paths; ++p) {
                const kernel_complex delayed = turned(-cycles * model.delay[p]);
                const kernel_complex unit = product(delayed, filter);
                const kernel_complex path = product(unit, model.gain[p]);
                bare = plus(bare, product(delayed, model.gain[p]));
                set_pair(2 * p, unit);
                if (all)
                    column(2 * paths + p) = scaled({path.y, -path.x}, radians);
                if (p == bent)
                    set_pair(size - 2, scaled(path, -radians * radians));
            }
            for (int i = 0; i < channel_model::blurs && all && model.shaped; ++i)
                column(3 * paths + i) = scaled(product(bare, band.gain), given.blur[i][bin]);
            for (int i = 0; i < pass_band::most_unknowns; ++i)
                if (all && model.banded && i < model.band.unknowns())
                    column(model.band_unknown() + i) = scaled(product(bare, band.by[i]), shape);
            const kernel_complex response = d_room.response[bin] = product(bare, filter);
            d_room.left[bin] = minus(given.cross_spectrum[bin], scaled(response, given.power[bin]));
        });
        if (size > 0)
            add_up(size);
    }

    GPUDSP_COLLECTIVE void add_up(int size)
    {
        // Entry (i, j) of the triangle. Row `size` is the right side, and then the cost.
        const auto row_of = [](int entry) {
            return static_cast<int>((sqrtf(8.0F * entry + 2) - 1) / 2);
        };
        const float* weight = d_spectrum.room.power;
        Group::tabulate((size + 1) * (size + 2) / 2, d_bins,
                        [&](int entry) {
                            const int i = row_of(entry), j = entry - i * (i + 1) / 2;
                            const kernel_complex* a =
                                j < size ? d_columns + j * d_bins : d_room.response;
                            const kernel_complex* b = i < size   ? d_columns + i * d_bins
                                                      : j < size ? d_room.left
                                                                 : d_spectrum.room.cross_spectrum;
                            return [=](int bin) {
                                const double dot =
                                    double{a[bin].x} * b[bin].x + double{a[bin].y} * b[bin].y;
                                return i < size   ? weight[bin] * dot
                                       : j < size ? dot
                                                  : weight[bin] * a[bin].power() - 2 * dot;
                            };
                        },
                        [&](int entry, double sum) {
                            const int i = row_of(entry), j = entry - i * (i + 1) / 2;
                            (i < size   ? d_room.equations.matrix[i][j]
                             : j < size ? d_room.equations.right[j]
                                        : d_room.cost) = sum;
                            if (entry == 0)
                                d_room.equations.size = size;
                        });
    }

    /// Adds the priors to the equations, solves them, and returns the cost after that step. They
    /// keep two close paths from cancelling with huge gains, and a step within bounds.
    GPUDSP_COLLECTIVE_CALL double solve(const channel_model& model)
    {
        auto& equations = d_room.equations;
        double cost = d_room.cost;
        const auto hold = [&](int unknown, double value, double prior) {
            cost += prior * value * value;
            if (unknown < equations.size) {
                equations.matrix[unknown][unknown] += prior;
                equations.right[unknown] -= prior * value;
            }
        };
        const double gain_prior = noise / (10 * power);
        for (int p = 0; p < model.paths; ++p) {
            hold(2 * p, model.gain[p].x, gain_prior);
            hold(2 * p + 1, model.gain[p].y, gain_prior);
            hold(2 * model.paths + p, 0, 2 * noise / (d_lobe * d_lobe));
        }
        // FSK's shaping takes shares of about 1 in all. Larger ones would mimic an echo in phase.
        for (int i = 0; i < channel_model::blurs && model.shaped; ++i)
            hold(3 * model.paths + i, model.shape[i], (d_always_shaped ? 0.125 : 2) * noise);
        for (int i = model.band_unknown(); i < model.unknowns(); ++i)
            hold(i, 0, 4 * noise);
        return cost - equations.solve();
    }

    GPUDSP_COLLECTIVE kernel_complex solved_pair(int unknown) const
    {
        const double* x = d_room.equations.solution + unknown;
        return {static_cast<float>(x[0]), static_cast<float>(x[1])};
    }

    const correlation_spectrum<Group>& d_spectrum;
    solver_room& d_room;
    kernel_complex* d_columns; ///< [unknown][bin]
    int d_bins;
    float d_lobe;
    bool d_always_shaped;
};

} // namespace gr::gpudsp
