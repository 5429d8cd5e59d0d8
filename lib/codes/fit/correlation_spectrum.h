// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/channel_model.h"

namespace gr::gpudsp {

struct correlation_room {
    static constexpr int most_bins = 2 * most_fine_lags;

    /// Given: the samples' correlation with the replica around lag 0, and its own from lag 0 on.
    /// The first has the plan's lags, or twice as many for a wide fit.
    kernel_complex cross[most_bins], own[most_fine_lags];

    /// Given where it matters: the correlation of the noise with itself.
    kernel_complex noise[lag_tile];

    /// The spectra of the first two, times `passed` and over the replica's energy.
    kernel_complex cross_spectrum[most_bins];
    float power[most_bins];

    kernel_complex roots[most_bins], channel[most_bins];
    float passed[most_bins], blur[channel_model::blurs][most_bins];

    /// Of the replica.
    GPUDSP_INLINE double energy() const { return own[0].x; }
};

/// The parts of their power that a model's filters and the noise lose from a packet's main lobe to
/// its skirts. A receiver's filter takes as much of the noise, and an echo none.
struct spectral_droop {
    float of_model, of_noise;
    float sigma;      ///< Of the noise's.
    float distortion; ///< The part of the filtered packet's energy that the bare replica misses.
};

/// A packet's correlation as a spectrum, where a delay is a phase. The top of the band is left out,
/// since a receiver's filter and aliasing spoil it.
template <class Group>
class correlation_spectrum
{
public:
    GPUDSP_COLLECTIVE correlation_spectrum(correlation_room& in, const fit_plan& plan, bool is_wide)
        : room(in), lags(plan.fine_lags), bins(2 * lags), lobe(plan.lobe), wide(is_wide)
    {
    }

    /// `carrier` is in cycles a point.
    GPUDSP_COLLECTIVE void transform(float carrier) const
    {
        const int given = wide ? bins : lags;
        Group::each(bins, [&](int i) { room.roots[i] = phasor(static_cast<double>(i) / bins); });
        Group::each(bins, [&](int bin) {
            const int step = (bin + lags) % bins;
            double cross[2] = {}, own = -room.energy() / 2;
            for (int lag = 0, root = 0; lag < given; ++lag) {
                const kernel_complex turn = room.roots[root];
                const kernel_complex term = conjugate_product(room.cross[lag], turn);
                cross[0] += term.x, cross[1] += term.y;
                if (lag < lags)
                    own += conjugate_product(room.own[lag], turn).x;
                root += root + step < bins ? step : step - bins;
            }
            const float edge_part = limited((fabsf(frequency(bin)) - 0.24F) / 0.2F, 0.0F, 1.0F);
            const float passed = room.passed[bin] = (1 + turned(edge_part / 2).x) / 2;
            const double scale = passed / (room.energy() * bins);
            const kernel_complex sum{static_cast<float>(cross[0] * scale),
                                     static_cast<float>(cross[1] * scale)};
            room.cross_spectrum[bin] = product(sum, room.roots[step * (given / 2) % bins]);
            room.power[bin] = static_cast<float>(2 * own * scale);
            for (int i = 0; i < channel_model::blurs; ++i)
                room.blur[i][bin] = channel_model::blur_at(i, lobe * (frequency(bin) - carrier));
        });
    }

    /// Cycles a point.
    GPUDSP_COLLECTIVE float frequency(int bin) const
    {
        return static_cast<float>(bin - lags) / bins;
    }

    /// One value of a spectrum's inverse transform.
    GPUDSP_COLLECTIVE kernel_complex at_lag(const kernel_complex* spectrum, int lag) const
    {
        const int step = (lag % bins + bins) % bins;
        kernel_complex sum{0, 0};
        for (int bin = 0, root = step % 2 * lags; bin < bins; ++bin) {
            sum = plus(sum, product(spectrum[bin], room.roots[root]));
            root += root + step < bins ? step : step - bins;
        }
        return sum;
    }

    /// The squared gain of the replica alone, at this delay.
    GPUDSP_COLLECTIVE double matched_power(float delay) const
    {
        const auto sum = Group::sum(bins, [&](int bin) {
            const kernel_complex term =
                product(room.cross_spectrum[bin], turned(frequency(bin) * delay));
            return terms<float, 3>{{term.x, term.y, room.power[bin]}};
        });
        return squared({sum.of[0] / sum.of[2], sum.of[1] / sum.of[2]});
    }

    /// The power of the replica's own correlation where that is cut off, over its peak's. It is
    /// large if the packet's spectrum has lines.
    GPUDSP_COLLECTIVE float last_sidelobes() const
    {
        const int count = lags / 4;
        const float scale = 1 / room.own[0].x;
        const auto sum = Group::sum(count, [&](int i) {
            return terms<float, 1>{{squared(scaled(room.own[lags - 1 - i], scale))}};
        });
        return sum.of[0] / count;
    }

    /// With a `sigma` of 0. `decimated` says that the samples have passed a cubic B-spline, as the
    /// replica has.
    GPUDSP_COLLECTIVE_CALL spectral_droop droop_of(const channel_model& model, float carrier,
                                                   bool decimated) const
    {
        const auto sum = Group::sum(bins, [&](int bin) {
            const float cycles = frequency(bin);
            float noise = 1;
            for (int lag = 1; lag < lag_tile; ++lag)
                noise +=
                    2 * (1 - static_cast<float>(lag) / lag_tile) / room.noise[0].x *
                    conjugate_product(room.noise[lag], room.roots[(bin + lags) * lag % bins]).x;
            if (decimated)
                noise *= expf(13.2F * cycles * cycles); // Nearly sinc^-8.
            const float gain = squared(scaled(band_at(model, bin).gain, shape_at(model, bin)));
            const float main = fmaxf(room.power[bin], 0), change = sqrtf(gain) - 1;
            const float skirt = main * gain * powf(cycles - carrier, 4);
            return terms<float, 8>{{main, main * gain, main * noise, skirt, skirt * gain,
                                    skirt * noise, main * change, main * change * change}};
        });
        const auto [main, main_gain, main_noise, skirt, skirt_gain, skirt_noise, change,
                    change_squared] = sum.of;
        return {1 - skirt_gain * main / (skirt * main_gain),
                1 - skirt_noise * main / (skirt * main_noise), 0,
                (change_squared - change * change / main) / main_gain};
    }

    /// By which a lobe has fewer than 8 points.
    GPUDSP_COLLECTIVE float coarseness() const { return fmaxf(8 / lobe, 1); }

    /// How far from lag 0 a path may lie.
    GPUDSP_COLLECTIVE int range_of(const channel_model& model) const
    {
        return wide ? 3 * lags / 4 : lags / 2 - edge_of(model);
    }

    /// The replica's own correlation ends a little beyond this distance between two paths.
    GPUDSP_COLLECTIVE int widest_span() const { return wide ? 5 * lags / 6 : lags; }

    GPUDSP_COLLECTIVE float shape_at(const channel_model& model, int bin) const
    {
        float sum = 1;
        for (int i = 0; i < channel_model::blurs && model.shaped; ++i)
            sum += model.shape[i] * room.blur[i][bin];
        return sum;
    }

    GPUDSP_COLLECTIVE pass_band::response band_at(const channel_model& model, int bin) const
    {
        return model.banded ? model.band.at(lobe * frequency(bin))
                            : pass_band::response{{1, 0}, {}};
    }

    /// A channel as a filter for Group::correlate(): the sum of replica[n - last + i]
    /// conj(taps[i]).
    struct filter {
        int last, count;
    };
    GPUDSP_COLLECTIVE filter write_taps(const channel_model& model, kernel_complex* taps) const
    {
        const int strongest = model.strongest();
        const int spare = lags - static_cast<int>(model.span()) / 2 - 2;
        const int reach = model.banded ? limited(spare, 8, 2 * lags / 3) : edge_of(model);
        const int last = static_cast<int>(rintf(model.delay[model.paths - 1])) + reach;
        const int count = last - static_cast<int>(rintf(model.delay[0])) + reach + 1;
        Group::each(bins, [&](int bin) {
            // The strongest path is all but on the grid, and so can fill the top of the band.
            kernel_complex sum{0, 0};
            for (int p = 0; p < model.paths; ++p) {
                const kernel_complex within = turned(-frequency(bin) * model.delay[p]);
                const kernel_complex above = turned(-frequency(bin) * rintf(model.delay[p]));
                const float passed = room.passed[bin];
                const float filled = p == strongest ? 1 - passed : 0;
                sum = plus(sum, product(model.gain[p],
                                        plus(scaled(within, passed), scaled(above, filled))));
            }
            room.channel[bin] =
                scaled(product(sum, band_at(model, bin).gain), shape_at(model, bin) / bins);
        });
        Group::each(count, [&](int i) {
            const kernel_complex tap = at_lag(room.channel, last - i);
            taps[i] = {tap.x, -tap.y};
        });
        return {last, count};
    }

    correlation_room& room;
    const int lags, bins;
    const float lobe;
    const bool wide;

private:
    /// Lags that a path reaches on either side, through interpolation and the shaping.
    GPUDSP_COLLECTIVE int edge_of(const channel_model& model) const
    {
        return 8 + (model.shaped ? static_cast<int>(lobe) : 0);
    }
};

} // namespace gr::gpudsp
