// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/channel_model.h"

namespace gr::gpudsp {

struct path_room {
    static constexpr int most_bins = 2 * most_fine_lags, most_rivals = 48;

    /// Given: the samples' correlation with the replica around lag 0, and its own from lag 0 on.
    /// The first has the plan's lags, or twice as many for a wide fit.
    kernel_complex cross[most_bins], own[most_fine_lags];

    channel_model best, tried, stepped, chosen, grown;
    double energy; ///< Of the replica.

    kernel_complex roots[most_bins], cross_spectrum[most_bins], response[most_bins];
    kernel_complex left[most_bins];
    float passed[most_bins], power[most_bins], blur[channel_model::blurs][most_bins];
    float scores[most_bins];
    double cost;
    normal_equations<channel_model::most_unknowns> equations;
    float step[channel_model::most_unknowns];

    /// Every model that has been fitted.
    struct rival {
        double cost;
        float price, delay, variance;
    } rivals[most_rivals];
    int rival_count;
};

/// Fits paths to a correlation by least squares, and takes as many as the evidence bears.
///
/// It works on the correlation's spectrum, where a delay is a phase. The top of the band is left
/// out, since a receiver's filter and aliasing spoil it. Noise is the power in one fine point.
template <class Group>
class path_fit
{
public:
    /// `carrier` is in cycles a point. The noise was measured with `freedom` complex values.
    /// `clipped` is the share of the samples that are.
    GPUDSP_COLLECTIVE path_fit(path_room& room, const fit_plan& plan, kernel_complex* work,
                               float carrier, int freedom, float clipped, bool wide)
        : d_room(room), d_columns(work), d_lags(plan.fine_lags), d_bins(2 * d_lags),
          d_lobe(plan.lobe), d_carrier(carrier), d_freedom(freedom),
          d_always_shaped(plan.modulation != keying::fsk), d_knows_shape(plan.bit_blur > 0),
          d_wide(wide), d_clipped(clipped)
    {
    }

    /// Fits one path near lag 0.
    GPUDSP_COLLECTIVE void start()
    {
        transform();
        Group::once([&] {
            d_room.tried = {d_lobe, 1, d_always_shaped, {}, {}, {}, {}, 0, false, {}};
            d_room.rival_count = 0;
        });
        d_power = squared(d_room.cross[given_lags() / 2]) / (d_room.energy * d_room.energy) + 1e-20;
        d_noise = flaw * d_power;
        descend();
        Group::once([&] { d_room.best = d_room.tried; });
    }

    /// Adds paths and the filter while they stand out from this noise. Says whether any did.
    GPUDSP_COLLECTIVE bool grow(double noise)
    {
        d_power = fmax(d_power, -d_room.best.cost);
        // The replica has aliases that a receiver's samples lack.
        const double aliases = coarseness() * coarseness() * sqrtf(coarseness());
        const double cut_off = d_wide ? cutting_flaw * last_sidelobes() : 0;
        d_noise = noise / d_room.energy +
                  (flaw * aliases + clipping_flaw * d_clipped + cut_off) * d_power;
        Group::once([&] {
            d_room.tried = d_room.best;
            d_room.rival_count = 0;
        });
        fit_gains(d_room.tried);
        Group::once([&] {
            d_room.chosen = d_room.best = d_room.tried;
            note_rival();
        });
        bool grew = false;
        for (int round = 0; round < channel_model::most_paths + 3; ++round) {
            if (d_room.best.paths < channel_model::most_paths) {
                try_another_path();
                if (!d_always_shaped)
                    try_a_split();
            }
            if (!d_room.best.shaped)
                try_the_filter();
            // A band that cuts into the packet always gives one of those something to explain.
            if (!d_room.best.banded && (d_room.rival_count > 1 || d_room.best.paths > 1))
                try_the_band();
            if (d_room.best.paths > 1 || d_room.best.banded)
                try_with_less();
            if (!has_improved() && may_hide_an_echo() &&
                d_room.best.paths < channel_model::most_paths)
                try_an_echo_instead();
            if (!has_improved())
                break;
            Group::once([&] { d_room.best = d_room.chosen; });
            grew = true;
            if (needs_more_lags())
                break;
        }
        return grew;
    }

    /// Whether a band rings, or a path lies, too near the end of the correlation. Cutting that off
    /// leaves what clusters of huge paths seem to explain, so the fit must be done again, wide.
    GPUDSP_COLLECTIVE bool needs_more_lags() const
    {
        const channel_model& best = d_room.best;
        const float furthest = fmaxf(-best.delay[0], best.delay[best.paths - 1]);
        return !d_wide && (best.banded || furthest > 0.7F * (d_lags / 2.0F - 8));
    }

    /// The variance of the first path's delay, with the doubt that other models leave. `noise` may
    /// be less than what grow() was given, since only a part of the band moves a lone path.
    GPUDSP_COLLECTIVE double variance(double noise) const
    {
        const channel_model& best = d_room.best;
        const int first = best.first();
        // With few points to a lobe, aliasing bends the correlation between them.
        const double flaws = flaw * d_power * powf(coarseness(), 4);
        const double unit = noise / d_room.energy + (best.paths > 1 ? flaws : 0);
        double weights = 1, sum = best.variance[first] * unit;
        for (int i = 0; i < d_room.rival_count; ++i) {
            const path_room::rival& other = d_room.rivals[i];
            const double behind = other.cost / d_noise + other.price - worth(best);
            const double apart = other.delay - best.delay[first];
            // A far path that noise nearly fakes would swamp the variance of every clean packet.
            const double doubt = best.paths > 1 || may_hide_an_echo()
                                     ? wide_doubt
                                     : narrow_doubt / (best.shaped ? 2 : 1);
            if (other.cost != best.cost &&
                behind < (fabs(apart) < d_lobe / 2 ? doubt : narrow_doubt / 2)) {
                const double weight = exp(-fmax(behind, 0.0) / 2);
                weights += weight;
                sum += weight * (other.variance * unit + apart * apart);
            }
        }
        // Each echo that shows makes it likelier that one hides close behind the first path. How
        // far that can move it goes with the fourth root of the noise.
        const double hidden = 0.06 * best.echoes() * d_lobe;
        sum += weights * hidden * hidden * sqrt(fmax(d_noise, flaws) / squared(best.gain[first]));
        // Clipping mixes the paths, and hides a close echo altogether.
        const double mixed = (best.unknowns() > 3 ? 0.15 : 0.015) * d_lobe;
        // A path at the end of the range stands for one beyond it.
        const double beyond = best.delay[0] < d_lobe / 2 - range_of(best) &&
                                      best.power(0) > 0.003F * best.power(best.strongest())
                                  ? best.delay[first] + d_lags
                                  : 0;
        const double aliasing = 0.001 * fminf(coarseness() * coarseness(), 6);
        return sum / weights + d_clipped * mixed * mixed + beyond * beyond / 4 +
               aliasing * aliasing;
    }

    /// The squared gain of the replica alone, at the strongest path.
    GPUDSP_COLLECTIVE double matched_power() const
    {
        const float delay = d_room.best.delay[d_room.best.strongest()];
        const auto sum = Group::sum(d_bins, [&](int bin) {
            const kernel_complex term =
                product(d_room.cross_spectrum[bin], turned(frequency(bin) * delay));
            return terms<float, 3>{{term.x, term.y, d_room.power[bin]}};
        });
        return squared({sum.of[0] / sum.of[2], sum.of[1] / sum.of[2]});
    }

    /// The channel as a filter for Group::correlate(): the sum of replica[n - last + i]
    /// conj(taps[i]).
    struct filter {
        int last, count;
    };
    GPUDSP_COLLECTIVE filter write_taps(kernel_complex* taps)
    {
        const channel_model& best = d_room.best;
        const int strongest = best.strongest();
        const int spare =
            d_lags - static_cast<int>(best.delay[best.paths - 1] - best.delay[0]) / 2 - 2;
        const int reach = best.banded ? limited(spare, 8, 2 * d_lags / 3) : edge_of(best);
        const int last = static_cast<int>(rintf(best.delay[best.paths - 1])) + reach;
        const int count = last - static_cast<int>(rintf(best.delay[0])) + reach + 1;
        Group::each(d_bins, [&](int bin) {
            // The strongest path is all but on the grid, and so can fill the top of the band.
            kernel_complex sum{0, 0};
            for (int p = 0; p < best.paths; ++p) {
                const kernel_complex within = turned(-frequency(bin) * best.delay[p]);
                const kernel_complex above = turned(-frequency(bin) * rintf(best.delay[p]));
                const float passed = d_room.passed[bin];
                const float filled = p == strongest ? 1 - passed : 0;
                sum = plus(sum, product(best.gain[p],
                                        plus(scaled(within, passed), scaled(above, filled))));
            }
            d_room.left[bin] = scaled(sum, shape_at(best, bin) * band_at(best, bin).gain / d_bins);
        });
        Group::each(count, [&](int i) {
            const kernel_complex tap = at_lag(d_room.left, last - i);
            taps[i] = {tap.x, -tap.y};
        });
        return {last, count};
    }

private:
    /// The part of a packet's energy that a flaw of the model may pass off as a path, over its
    /// price.
    static constexpr double flaw = 3e-6, clipping_flaw = 3e-4, cutting_flaw = 4e-4;

    /// In units of noise, so these are logarithms of likelihoods.
    static constexpr double path_price = 12, filter_price = 8, hint = 5;
    static constexpr double band_price = 10, soft_band_price = 14;
    static constexpr double wide_doubt = 8, narrow_doubt = 4;

    /// Lags that a path reaches on either side, through interpolation and the filter.
    GPUDSP_COLLECTIVE int edge_of(const channel_model& model) const
    {
        return 8 + (model.shaped ? static_cast<int>(d_lobe) : 0);
    }

    GPUDSP_COLLECTIVE int given_lags() const { return d_wide ? d_bins : d_lags; }

    /// How far from lag 0 a path may lie.
    GPUDSP_COLLECTIVE int range_of(const channel_model& model) const
    {
        return d_wide ? 3 * d_lags / 4 : d_lags / 2 - edge_of(model);
    }

    /// The replica's own correlation ends a little beyond this distance between two paths.
    GPUDSP_COLLECTIVE int widest_span() const { return d_wide ? 5 * d_lags / 6 : d_lags; }

    /// The power of the replica's own correlation where that is cut off, over its peak's. It is
    /// large
    /// if the packet's spectrum has lines.
    GPUDSP_COLLECTIVE float last_sidelobes() const
    {
        const int count = d_lags / 4;
        const float scale = 1 / d_room.own[0].x;
        return Group::sum(count,
                          [&](int i) {
                              return terms<float, 1>{
                                  {squared(scaled(d_room.own[d_lags - 1 - i], scale)) / count}};
                          })
            .of[0];
    }

    /// By which a lobe has fewer than 8 points.
    GPUDSP_COLLECTIVE float coarseness() const { return fmaxf(8 / d_lobe, 1); }

    GPUDSP_COLLECTIVE bool has_improved() const
    {
        return worth(d_room.chosen) < worth(d_room.best);
    }

    /// Whether the best model has a gentle filter that the transmitter does not account for.
    GPUDSP_COLLECTIVE bool may_hide_an_echo() const
    {
        const channel_model& best = d_room.best;
        return !d_always_shaped &&
               (best.has_soft_band() || (best.shaped && (best.banded || d_knows_shape)));
    }

    GPUDSP_COLLECTIVE float frequency(int bin) const
    {
        return static_cast<float>(bin - d_lags) / d_bins;
    }

    /// exp(j 2 pi frequency lag), for bins in turn.
    GPUDSP_COLLECTIVE kernel_complex at_lag(const kernel_complex* spectrum, int lag) const
    {
        const int step = (lag % d_bins + d_bins) % d_bins;
        kernel_complex sum{0, 0};
        for (int bin = 0, root = step % 2 * d_lags; bin < d_bins; ++bin) {
            sum = plus(sum, product(spectrum[bin], d_room.roots[root]));
            root += root + step < d_bins ? step : step - d_bins;
        }
        return sum;
    }

    GPUDSP_COLLECTIVE void transform()
    {
        Group::each(d_bins,
                    [&](int i) { d_room.roots[i] = phasor(static_cast<double>(i) / d_bins); });
        Group::each(d_bins, [&](int bin) {
            const int step = (bin + d_lags) % d_bins;
            double cross[2] = {}, own = -d_room.own[0].x / 2.0;
            for (int lag = 0, root = 0; lag < given_lags(); ++lag) {
                const kernel_complex turn = d_room.roots[root];
                const kernel_complex term = conjugate_product(d_room.cross[lag], turn);
                cross[0] += term.x, cross[1] += term.y;
                if (lag < d_lags)
                    own += conjugate_product(d_room.own[lag], turn).x;
                root += root + step < d_bins ? step : step - d_bins;
            }
            const float edge_part = limited((fabsf(frequency(bin)) - 0.24F) / 0.2F, 0.0F, 1.0F);
            const float passed = d_room.passed[bin] = (1 + turned(edge_part / 2).x) / 2;
            const double scale = passed / (double{d_room.own[0].x} * d_bins);
            const kernel_complex sum{static_cast<float>(cross[0] * scale),
                                     static_cast<float>(cross[1] * scale)};
            d_room.cross_spectrum[bin] =
                product(sum, d_room.roots[step * (given_lags() / 2) % d_bins]);
            d_room.power[bin] = static_cast<float>(2 * own * scale);
            for (int i = 0; i < channel_model::blurs; ++i)
                d_room.blur[i][bin] =
                    channel_model::blur_at(i, d_lobe * (frequency(bin) - d_carrier));
            if (bin == 0)
                d_room.energy = d_room.own[0].x;
        });
    }

    GPUDSP_COLLECTIVE float shape_at(const channel_model& model, int bin) const
    {
        float sum = 1;
        for (int i = 0; i < channel_model::blurs && model.shaped; ++i)
            sum += model.shape[i] * d_room.blur[i][bin];
        return sum;
    }

    GPUDSP_COLLECTIVE pass_band::response band_at(const channel_model& model, int bin) const
    {
        return model.banded ? model.band.at(d_lobe * frequency(bin)) : pass_band::response{1, {}};
    }

    /// Priors keep two close paths from cancelling with huge gains, and a step within bounds.
    GPUDSP_COLLECTIVE double gain_prior() const { return d_noise / (10 * d_power); }
    GPUDSP_COLLECTIVE double delay_prior() const { return 2 * d_noise / (d_lobe * d_lobe); }
    GPUDSP_COLLECTIVE double shape_prior() const { return d_noise / 8; }
    GPUDSP_COLLECTIVE double band_prior() const { return 4 * d_noise; }

    /// Sets the normal equations of a step from the model: of its gains, or of all its unknowns.
    GPUDSP_COLLECTIVE_CALL void linearise(const channel_model& model, bool all)
    {
        const int paths = model.paths;
        const int size = all ? model.unknowns() : 2 * paths;
        Group::each(d_bins, [&](int bin) {
            const auto column = [&](int i) -> kernel_complex& {
                return d_columns[i * d_bins + bin];
            };
            const pass_band::response band = band_at(model, bin);
            const float blurred = shape_at(model, bin), shape = blurred * band.gain;
            const float radians = 2 * pi * frequency(bin);
            kernel_complex sum{0, 0};
            for (int p = 0; p < paths; ++p) {
                const kernel_complex unit = turned(-frequency(bin) * model.delay[p]);
                const kernel_complex path = product(unit, model.gain[p]);
                sum = plus(sum, path);
                column(2 * p) = scaled(unit, shape);
                column(2 * p + 1) = scaled({-unit.y, unit.x}, shape);
                if (all)
                    column(2 * paths + p) = scaled({path.y, -path.x}, shape * radians);
            }
            for (int i = 0; i < channel_model::blurs && all && model.shaped; ++i)
                column(3 * paths + i) = scaled(sum, d_room.blur[i][bin] * band.gain);
            for (int i = 0; i < pass_band::unknowns && all && model.banded; ++i)
                column(model.band_unknown() + i) = scaled(sum, band.by[i] * blurred);
            d_room.response[bin] = sum = scaled(sum, shape);
            d_room.left[bin] = minus(d_room.cross_spectrum[bin], scaled(sum, d_room.power[bin]));
        });
        // Entry (i, j) of the triangle. Row `size` is the right side, and then the cost.
        const auto row_of = [](int entry) {
            return static_cast<int>((sqrtf(8.0F * entry + 2) - 1) / 2);
        };
        const float* power = d_room.power;
        Group::tabulate((size + 1) * (size + 2) / 2, d_bins,
                        [&](int entry) {
                            const int i = row_of(entry), j = entry - i * (i + 1) / 2;
                            const kernel_complex* a =
                                j < size ? d_columns + j * d_bins : d_room.response;
                            const kernel_complex* b = i < size   ? d_columns + i * d_bins
                                                      : j < size ? d_room.left
                                                                 : d_room.cross_spectrum;
                            return [=](int bin) {
                                const double dot =
                                    double{a[bin].x} * b[bin].x + double{a[bin].y} * b[bin].y;
                                return i < size   ? power[bin] * dot
                                       : j < size ? dot
                                                  : power[bin] * a[bin].power() - 2 * dot;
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

    /// Adds the priors to the equations, solves them, and returns the cost after that step.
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
        for (int p = 0; p < model.paths; ++p) {
            hold(2 * p, model.gain[p].x, gain_prior());
            hold(2 * p + 1, model.gain[p].y, gain_prior());
            hold(2 * model.paths + p, 0, delay_prior());
        }
        for (int i = 0; i < channel_model::blurs && model.shaped; ++i)
            hold(3 * model.paths + i, model.shape[i], shape_prior());
        for (int i = model.band_unknown(); i < model.unknowns(); ++i)
            hold(i, 0, band_prior());
        return cost - equations.solve();
    }

    GPUDSP_COLLECTIVE_CALL void fit_gains(channel_model& model)
    {
        linearise(model, false);
        Group::once([&] {
            model.cost = solve(model);
            const double* step = d_room.equations.solution;
            for (int p = 0; p < model.paths; ++p)
                model.gain[p] = plus(model.gain[p], {static_cast<float>(step[2 * p]),
                                                     static_cast<float>(step[2 * p + 1])});
        });
    }

    /// Keeps the paths in order, apart, and within the lags.
    GPUDSP_COLLECTIVE_CALL void arrange(channel_model& model) const
    {
        const float gap = d_always_shaped ? d_lobe : fmaxf(d_lobe / 20, 0.25F),
                    most = range_of(model);
        for (int p = 1; p < model.paths; ++p)
            if (const float lack = model.delay[p - 1] + gap - model.delay[p]; lack > 0) {
                model.delay[p - 1] -= lack / 2;
                model.delay[p] += lack / 2;
            }
        for (int p = 0; p < model.paths; ++p)
            model.delay[p] = fmaxf(fminf(model.delay[p], most + p * gap),
                                   p == 0 ? -most : model.delay[p - 1] + gap);
    }

    /// Takes `tried` to its nearest minimum by Gauss and Newton's method, with the gains solved
    /// anew after each step (variable projection).
    GPUDSP_COLLECTIVE_CALL void descend()
    {
        constexpr int most_steps = 12, most_halvings = 3;
        channel_model &model = d_room.tried, &next = d_room.stepped;
        fit_gains(model);
        for (int steps = 0; steps < most_steps; ++steps) {
            linearise(model, true);
            Group::once([&] {
                next.cost = solve(model);
                float longest = d_lobe / 4;
                for (int p = 0; p < model.paths; ++p) {
                    const int unknown = 2 * model.paths + p;
                    model.variance[p] =
                        static_cast<float>(d_room.equations.inverse_at(unknown) / 2);
                    longest = fmaxf(longest, fabs(d_room.equations.solution[unknown]));
                }
                for (int i = 0; i < d_room.equations.size; ++i)
                    d_room.step[i] = d_room.equations.solution[i] * d_lobe / (4 * longest);
            });
            const double promised = model.cost - next.cost;
            if (!(promised > (model.paths == 1 && !model.banded ? 1e-4 : 0.02) * d_noise))
                return;
            for (int halvings = 0;; ++halvings) {
                Group::once([&] {
                    next = model;
                    const float part = 1.0F / (1 << halvings);
                    for (int p = 0; p < model.paths; ++p)
                        next.delay[p] += part * d_room.step[2 * model.paths + p];
                    for (int i = 0; i < channel_model::blurs && model.shaped; ++i)
                        next.shape[i] += part * d_room.step[3 * model.paths + i];
                    if (model.banded)
                        next.band.move(d_room.step + model.band_unknown(), part, d_lobe / d_bins);
                    arrange(next);
                });
                fit_gains(next);
                if (next.cost < model.cost)
                    break;
                if (halvings == most_halvings || promised < d_noise / 10)
                    return;
            }
            Group::once([&] { model = next; });
        }
    }

    /// Noise that is measured from few values is often too low, so the price rises.
    GPUDSP_COLLECTIVE double price(const channel_model& model) const
    {
        // A path that presses against its neighbour stands for a lopsided pulse.
        for (int p = 1; p < model.paths && d_always_shaped; ++p)
            if (model.delay[p] - model.delay[p - 1] < 1.05F * d_lobe)
                return 1e30;
        if (model.delay[model.paths - 1] - model.delay[0] > widest_span() + 1 ||
            model.has_huge_far_path() || model.mimics_ringing())
            return 1e30;
        const double raise = 1 + path_price / d_freedom;
        return raise * (path_price * (model.paths - 1) + (model.shaped ? filter_price : 0) +
                        (model.has_soft_band() ? soft_band_price
                         : model.banded        ? band_price
                                               : 0));
    }

    /// The lower the better.
    GPUDSP_COLLECTIVE double worth(const channel_model& model) const
    {
        return model.cost / d_noise + price(model);
    }

    GPUDSP_COLLECTIVE_CALL void note_rival()
    {
        const channel_model& model = d_room.tried;
        if (d_room.rival_count < path_room::most_rivals)
            d_room.rivals[d_room.rival_count++] = {model.cost, static_cast<float>(price(model)),
                                                   model.delay[model.first()],
                                                   model.variance[model.first()]};
    }

    /// Fits the best model after a change, and chooses it if it beats the others so far.
    template <class Change>
    GPUDSP_COLLECTIVE void try_change(Change change)
    {
        Group::once([&] {
            change(d_room.tried = d_room.best);
            arrange(d_room.tried);
        });
        descend();
        Group::once([&] {
            note_rival();
            if (worth(d_room.tried) < worth(d_room.chosen) - 1e-3)
                d_room.chosen = d_room.tried;
        });
    }

    /// Where the most is left.
    GPUDSP_COLLECTIVE void try_another_path()
    {
        const channel_model& best = d_room.best;
        const int most = range_of(best), span = widest_span();
        const int low = limited(static_cast<int>(best.delay[best.paths - 1]) - span, -most, most);
        const int count = limited(static_cast<int>(best.delay[0]) + span, low, most) - low + 1;
        linearise(d_room.best, false);
        Group::each(count,
                    [&](int i) { d_room.scores[i] = squared(at_lag(d_room.left, low + i)); });
        int top = 0;
        for (int i = 1; i < count; ++i)
            top = d_room.scores[i] > d_room.scores[top] ? i : top;
        if (d_room.scores[top] > (hint + 1) * d_noise)
            try_change([&](channel_model& model) { model.add(low + top); });
    }

    /// Two close paths leave little that looks like a third, so neighbours are tried on each.
    GPUDSP_COLLECTIVE void try_a_split()
    {
        const channel_model& best = d_room.best;
        const float aside = fmaxf(d_lobe / 8, 0.5F);
        double lowest = best.cost - hint * d_noise;
        int split = -1;
        for (int p = 0; p < best.paths; ++p) {
            Group::once([&] {
                channel_model& model = d_room.grown = best;
                if (model.paths + 1 < channel_model::most_paths)
                    model.add(best.delay[p] - aside);
                else
                    model.delay[p] -= aside / 2;
                model.add(best.delay[p] + aside);
            });
            fit_gains(d_room.grown);
            if (d_room.grown.cost < lowest) {
                lowest = d_room.grown.cost;
                split = p;
            }
        }
        if (split >= 0)
            try_change([&](channel_model& model) {
                model.delay[split] -= aside / 2;
                model.add(best.delay[split] + aside / 2);
            });
    }

    GPUDSP_COLLECTIVE void try_the_filter()
    {
        Group::once([&] { (d_room.grown = d_room.best).shaped = true; });
        linearise(d_room.grown, true);
        Group::once([&] { d_room.grown.cost = solve(d_room.grown); });
        if (d_room.grown.cost < d_room.best.cost - hint * d_noise)
            try_change([](channel_model& model) { model.shaped = true; });
        // The filter may stand in for a path that was taken earlier.
        if (d_room.best.has_close_paths())
            try_change([](channel_model& model) {
                model.shaped = true;
                model.merge_closest();
            });
    }

    /// The band may stand in for the filter and for paths that were taken earlier.
    GPUDSP_COLLECTIVE void try_the_band()
    {
        channel_model& bare = d_room.grown;
        Group::once([&] {
            bare = d_room.best;
            if (!d_always_shaped)
                bare.unshape();
        });
        for (;;) {
            try_with_edges(bare);
            if (!bare.has_close_paths())
                return;
            Group::once([&] {
                bare.banded = false;
                bare.merge_closest();
            });
        }
    }

    GPUDSP_COLLECTIVE_CALL void try_with_edges(channel_model& bare)
    {
        fit_gains(bare);
        linearise(bare, false);
        Group::once([&] { find_edges(bare); });
        if (bare.banded)
            try_change([&](channel_model& model) { model = bare; });
    }

    /// Two paths in phase, in place of the strongest and the gentle filter.
    GPUDSP_COLLECTIVE void try_an_echo_instead()
    {
        try_change([&](channel_model& model) {
            const int strongest = model.strongest();
            model.unshape();
            model.banded = false;
            model.delay[strongest] -= d_lobe / 5;
            model.add(model.delay[strongest] + 2 * d_lobe / 5);
        });
        Group::once([&] { d_room.grown = d_room.tried; });
        try_with_edges(d_room.grown);
    }

    /// Gives a linearised model a band, if its response does more harm than good beyond some edges.
    GPUDSP_COLLECTIVE_CALL void find_edges(channel_model& model) const
    {
        float saved = 0, edges[2];
        for (int side = 0; side < 2; ++side) {
            float sum = 0, most = 0;
            edges[side] = side - 0.5F;
            for (int i = 0; i < d_bins; ++i) {
                const int bin = side == 0 ? i : d_bins - 1 - i;
                const kernel_complex response = d_room.response[bin];
                sum += d_room.power[bin] * squared(response) -
                       2 * conjugate_product(d_room.cross_spectrum[bin], response).x;
                if (sum > most) {
                    most = sum;
                    edges[side] = frequency(bin);
                }
            }
            saved += most;
        }
        model.banded = saved > hint / 2 * d_noise && edges[0] < edges[1];
        model.band = {edges[0] * d_lobe, edges[1] * d_lobe, 0.15F};
    }

    /// Later changes may have made the first path, a close one, the filter or the band needless.
    GPUDSP_COLLECTIVE void try_with_less()
    {
        const channel_model& best = d_room.best;
        if (best.paths > (best.shaped || best.banded ? 1 : 2))
            try_change([](channel_model& model) { model.remove(model.first()); });
        if (best.shaped && !d_always_shaped)
            try_change([](channel_model& model) { model.unshape(); });
        if (best.banded && best.has_close_paths())
            try_change([](channel_model& model) { model.merge_closest(); });
        if (best.banded && best.paths > 1)
            try_change([](channel_model& model) { model.banded = false; });
    }

    path_room& d_room;
    kernel_complex* d_columns; ///< [unknown][bin]
    int d_lags, d_bins;
    float d_lobe, d_carrier;
    int d_freedom;
    bool d_always_shaped; ///< PSK's pulse is never given, and so hides close paths.
    bool d_knows_shape, d_wide;
    float d_clipped;
    double d_power = 0, d_noise = 0; ///< Of the packet and of the noise, as costs.
};

} // namespace gr::gpudsp
