// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/channel_solver.h"
#include "codes/fit/rival_models.h"

namespace gr::gpudsp {

struct path_room {
    correlation_room correlation;
    solver_room solver;
    channel_model best, tried, chosen, grown;
    rival_models rivals;
};

/// Chooses a channel model: it takes as many paths and filters as the evidence bears. Noise is the
/// power in one fine point.
template <class Group>
class path_fit
{
public:
    /// The noise was measured with `freedom` complex values. `clipped` is the share of the samples
    /// that are.
    GPUDSP_COLLECTIVE path_fit(path_room& room, const fit_plan& plan, kernel_complex* work,
                               int freedom, float clipped, bool wide)
        : spectrum(room.correlation, plan, wide), d_room(room),
          d_always_shaped(plan.modulation != keying::fsk), d_is_smooth(plan.bit_blur > 0),
          d_solver(spectrum, room.solver, work, d_always_shaped), d_lobe(plan.lobe),
          d_freedom(freedom), d_clipped(clipped)
    {
    }

    const correlation_spectrum<Group> spectrum;

    /// Fits one path near lag 0. `carrier` is in cycles a point.
    GPUDSP_COLLECTIVE void start(float carrier)
    {
        spectrum.transform(carrier);
        Group::once([&] {
            d_room.best = {};
            d_room.best.lobe = d_lobe;
            d_room.best.paths = 1;
            d_room.best.shaped = d_always_shaped;
        });
        d_solver.power = spectrum.matched_power(0) + 1e-20;
        d_solver.noise = flaw * d_solver.power;
        d_solver.descend(d_room.best);
    }

    /// Changes the model while that stands out from this noise. Says whether it did.
    GPUDSP_COLLECTIVE bool grow(double noise)
    {
        channel_model& best = d_room.best;
        d_solver.power = fmax(d_solver.power, -best.cost);
        const double cut_off = spectrum.wide ? cutting_flaw * spectrum.last_sidelobes() : 0;
        d_solver.noise = noise / spectrum.room.energy() + aliasing(2.5F) +
                         (clipping_flaw * d_clipped + cut_off) * d_solver.power;
        if (best.paths > 1 || best.banded)
            d_solver.descend(best);
        else
            d_solver.fit_gains(best);
        Group::once([&] {
            d_room.chosen = best;
            d_room.rivals.clear();
            d_room.rivals.add(best, worth(best));
        });
        bool grew = false;
        for (int round = 0; round < channel_model::most_paths + 3; ++round) {
            const bool has_room = best.paths < channel_model::most_paths;
            if (has_room)
                try_another_path();
            if (has_room && !d_always_shaped && !has_improved())
                try_a_split();
            if (!best.shaped)
                try_shaping();
            // A band that cuts into the packet always gives one of those something to explain.
            if (!best.banded && (d_room.rivals.count() > 1 || best.paths > 1))
                try_a_band();
            if (best.banded && !best.band.disperses)
                try_dispersion();
            try_with_less();
            if (!has_improved() && has_room && may_hide_an_echo())
                try_an_echo_instead();
            if (!has_improved())
                break;
            Group::once([&] { best = d_room.chosen; });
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
        return !spectrum.wide && (best.banded || furthest > 0.7F * (spectrum.lags / 2.0F - 8));
    }

    /// Whether the best model has a gentle filter, which two close paths resemble.
    GPUDSP_COLLECTIVE bool may_hide_an_echo() const
    {
        return !d_always_shaped && (d_room.best.shaped || d_room.best.has_soft_band());
    }

    /// The variance of the first path's delay, with the doubt that other models leave. `noise` may
    /// be less than what grow() was given, since only a part of the band moves a lone path. `droop`
    /// counts if the model may hide an echo.
    GPUDSP_COLLECTIVE double variance(double noise, const spectral_droop& droop)
    {
        const channel_model& best = d_room.best;
        const int first = best.first();
        // With few points to a lobe, aliasing bends the correlation between them.
        const double flaws = best.paths > 1 ? aliasing(4) : 0;
        double sum = d_room.rivals.variance(
            best, worth(best), noise / spectrum.room.energy() + flaws, reach_of_doubt(droop));
        // An echo under a wider band is too dear a rival, but shows in a droop that the noise
        // lacks.
        if (best.has_soft_band() && may_hide_an_echo() && best.echoes() == 0)
            sum +=
                0.1 * d_lobe * d_lobe * fmaxf(droop.of_model - droop.of_noise - 2 * droop.sigma, 0);
        // Each echo that shows makes it likelier that one hides close behind the first path. A pair
        // of equal paths is late by the root of twice its bend.
        if (const int echoes = best.echoes(); echoes > 0) {
            const float variance = d_solver.bend_of(best, first).variance;
            sum += 0.025 * echoes * 2 * sqrt(variance * fmax(d_solver.noise, flaws));
        }
        // Clipping mixes the paths, and hides a close echo altogether.
        const double mixed = (best.unknowns() > 3 ? 0.15 : 0.015) * d_lobe;
        // A path at the end of the range stands for one beyond it.
        const double beyond = best.delay[0] < d_lobe / 2 - spectrum.range_of(best) &&
                                      best.power(0) > 0.003F * best.power(best.strongest())
                                  ? best.delay[first] + spectrum.lags
                                  : 0;
        const double least = 0.001 * fminf(spectrum.coarseness() * spectrum.coarseness(), 6);
        return sum + d_clipped * mixed * mixed + beyond * beyond / 4 + least * least;
    }

private:
    /// The part of a packet's energy that a flaw of the model may pass off as a path, over its
    /// price.
    static constexpr double flaw = 3e-6, clipping_flaw = 3e-4, cutting_flaw = 4e-4;

    /// In units of noise, so these are logarithms of likelihoods.
    static constexpr double path_price = 12, shaping_price = 8, hint = 5;
    static constexpr double band_price = 10, soft_band_price = 14, dispersion_price = 6;
    static constexpr double forbidden = 1e30;

    /// The replica has aliases that a receiver's samples lack, or has them at another phase. They
    /// grow with this power of the coarseness, and do not cancel where paths do.
    GPUDSP_COLLECTIVE double aliasing(float exponent) const
    {
        const channel_model& best = d_room.best;
        double apart = 0;
        for (int p = 0; p < best.paths; ++p)
            apart += squared(best.gain[p]);
        return flaw * powf(spectrum.coarseness(), exponent) *
               limited(apart, d_solver.power, 4 * d_solver.power);
    }

    /// How far behind the best model a rival still counts. A path that noise nearly fakes must not,
    /// or it would swamp the variance of clean packets.
    GPUDSP_COLLECTIVE double reach_of_doubt(const spectral_droop& droop) const
    {
        const channel_model& best = d_room.best;
        if (best.paths > 1 || best.has_soft_band())
            return 8;
        if (!may_hide_an_echo())
            return best.shaped ? 2 : 4;
        // Shaping needs no echo to explain it if the noise has it too, or if aliases can.
        const bool is_explained = best.banded ? droop.of_model < droop.of_noise + 0.02F
                                              : droop.of_noise > 0.6F * droop.of_model ||
                                                    droop.distortion * d_solver.power <
                                                        (d_is_smooth ? 0 : 70 * aliasing(2.5F));
        return is_explained ? 0 : 8;
    }

    GPUDSP_COLLECTIVE bool has_improved() const
    {
        return worth(d_room.chosen) < worth(d_room.best);
    }

    /// Whether a cost that is foreseen makes a model worth fitting.
    GPUDSP_COLLECTIVE bool is_promising(double cost) const
    {
        return cost < d_room.best.cost - hint * d_solver.noise;
    }

    /// Noise that is measured from few values is often too low, so the price rises.
    GPUDSP_COLLECTIVE double price(const channel_model& model) const
    {
        // A path that presses against its neighbour stands for a lopsided pulse.
        for (int p = 1; p < model.paths && d_always_shaped; ++p)
            if (model.delay[p] - model.delay[p - 1] < 1.05F * d_lobe)
                return forbidden;
        if (model.span() > spectrum.widest_span() + 1 || model.has_huge_far_path() ||
            model.mimics_ringing())
            return forbidden;
        double sum = path_price * (model.paths - 1) + (model.shaped ? shaping_price : 0);
        if (model.banded)
            sum += (model.has_soft_band() ? soft_band_price : band_price) +
                   (model.band.disperses ? dispersion_price : 0);
        return sum * (1 + path_price / d_freedom);
    }

    /// The lower the better.
    GPUDSP_COLLECTIVE double worth(const channel_model& model) const
    {
        return model.cost / d_solver.noise + price(model);
    }

    /// Fits the best model after a change, and chooses it if it beats the others so far.
    template <class Change>
    GPUDSP_COLLECTIVE void try_change(Change change)
    {
        channel_model& tried = d_room.tried;
        Group::once([&] {
            change(tried = d_room.best);
            d_solver.arrange(tried);
        });
        judge_tried();
    }

    GPUDSP_COLLECTIVE_CALL void judge_tried()
    {
        channel_model& tried = d_room.tried;
        // A price that forbids the model may fall away as it is fitted.
        const double paid = price(tried) < forbidden ? price(tried) : 0;
        d_solver.descend(tried, (worth(d_room.chosen) - paid) * d_solver.noise);
        Group::once([&] {
            d_room.rivals.add(tried, worth(tried));
            if (worth(tried) < worth(d_room.chosen) - 1e-3)
                d_room.chosen = tried;
        });
    }

    /// The same, if the first step after the change is promising.
    template <class Change>
    GPUDSP_COLLECTIVE void try_if_promising(Change change)
    {
        Group::once([&] { change(d_room.tried = d_room.best); });
        d_solver.foresee(d_room.tried);
        if (is_promising(d_room.tried.cost))
            try_change(change);
    }

    GPUDSP_COLLECTIVE void try_another_path()
    {
        const auto left = d_solver.most_left_by(d_room.best);
        if (left.cost > (hint + 1) * d_solver.noise)
            try_change([&](channel_model& model) { model.add(left.lag); });
    }

    /// Two close paths leave little that looks like a third, but they bend the one that stands for
    /// them.
    GPUDSP_COLLECTIVE void try_a_split()
    {
        for (int p = 0; p < d_room.best.paths; ++p)
            if (const solver_room::bend bend = d_solver.bend_of(d_room.best, p);
                is_promising(bend.cost))
                try_change([&](channel_model& model) {
                    model.split(p, limited(sqrtf(2 * bend.size), d_lobe / 16, d_lobe / 4));
                });
    }

    GPUDSP_COLLECTIVE void try_shaping()
    {
        try_if_promising([](channel_model& model) { model.shaped = true; });
        // It may stand in for a path that was taken earlier.
        if (d_room.best.has_close_paths())
            try_change([](channel_model& model) {
                model.shaped = true;
                model.merge_closest();
            });
    }

    /// A band may stand in for the shaping and for paths that were taken earlier.
    GPUDSP_COLLECTIVE void try_a_band()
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
        d_solver.find_edges(bare, hint / 2 * d_solver.noise);
        if (!bare.banded)
            return;
        try_change([&](channel_model& model) { model = bare; });
        // Without its dispersion, an analogue filter may lose to the paths that mimic it.
        channel_model& tried = d_room.tried;
        Group::once([&] { tried.band.disperses = true; });
        d_solver.foresee(tried);
        if (worth(tried) < worth(d_room.chosen) + hint)
            judge_tried();
    }

    /// So may the dispersion of an analogue filter.
    GPUDSP_COLLECTIVE void try_dispersion()
    {
        try_if_promising([](channel_model& model) { model.band.disperses = true; });
        if (d_room.best.has_close_paths())
            try_change([](channel_model& model) {
                model.band.disperses = true;
                model.merge_closest();
            });
    }

    /// Two paths in phase, in place of one and the gentle filter.
    GPUDSP_COLLECTIVE void try_an_echo_instead()
    {
        try_change([&](channel_model& model) {
            model.unshape();
            model.banded = false;
            model.split(model.strongest(), d_lobe / 5);
        });
        Group::once([&] { d_room.grown = d_room.tried; });
        try_with_edges(d_room.grown);
    }

    /// Later changes may have made the first path, a close one, or a filter needless.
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
    bool d_always_shaped; ///< PSK's pulse is never given, and so hides close paths.
    bool d_is_smooth;     ///< GFSK has next to no aliases.
    channel_solver<Group> d_solver;
    float d_lobe;
    int d_freedom;
    float d_clipped;
};

} // namespace gr::gpudsp
