// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/replica.h"

namespace gr::gpudsp {

/// A peak's samples and its replica on the fit's two grids. Point 0 of an array is the peak's lag.
template <class Group>
class packet_arrays
{
public:
    GPUDSP_COLLECTIVE packet_arrays(const fit_job& job, const code_peak& peak,
                                    kernel_complex* scratch)
        : plan(job.plan), code(job.codes[peak.code]), polarity(peak.polarity),
          length(code.bits * plan.samples_per_bit), fine(scratch + plan.pad),
          other(fine + plan.array_size), model(other + plan.array_size),
          work(scratch + 3 * plan.array_size), d_job(job), d_lag(peak.lag),
          d_carrier(plan.offset + peak.carrier / plan.sample_rate)
    {
    }

    GPUDSP_COLLECTIVE int coarse_step() const { return plan.coarse_step * plan.fine_step; }
    GPUDSP_COLLECTIVE int points(int step) const { return static_cast<int>(length / step) + 1; }

    GPUDSP_COLLECTIVE replica replica_of(const packet_state& state, const float* wander = nullptr,
                                         int chunks = 0) const
    {
        return {plan, code, polarity, state, wander, chunks};
    }

    /// The arrays' pads hold a packet that is this far off, with the lags around it. NaN counts as
    /// 0.
    GPUDSP_COLLECTIVE void keep_within_arrays(packet_state& state) const
    {
        const auto keep = [](double& value, double most) {
            value = fabs(value) <= most ? value : value > 0 ? most : value < 0 ? -most : 0;
        };
        keep(state.shift, 28.0 * coarse_step());
        keep(state.rate, fmin(32 * coarse_step() / length, 0.05));
        keep(state.deviation, 0.5);
        keep(state.frequency, 0.5);
    }

    /// A few of the packet's samples show their scale, and the share of them that are at an integer
    /// format's limit.
    struct level {
        float scale, clipped;
    };
    GPUDSP_COLLECTIVE_CALL level find_level() const
    {
        constexpr int count = 64;
        const stream_view samples = d_job.samples;
        terms<float, 2> sum{};
        with_stored_type(samples.format, [&](auto type) {
            sum = Group::sum(count, [&](int i) {
                const auto n = static_cast<std::int64_t>(length * (i + 0.5) / count);
                const kernel_complex x = samples.template at<decltype(type)>(d_lag + n);
                const float size = fmaxf(fabsf(x.x), fabsf(x.y));
                return terms<float, 2>{{size / count, size > 0.98F ? 1.0F / count : 0}};
            });
        });
        return {frame_scale(sum.of[0]), plan.can_clip ? sum.of[1] : 0};
    }

    /// Sets `count` points of `to` from `first` on to the samples at baseband, `step` apart and
    /// divided by `scale`. They are read up to `reach` beyond the packet.
    GPUDSP_COLLECTIVE_CALL void read(kernel_complex* to, int first, int count, int step, int reach,
                                     bool sharp, float scale) const
    {
        const interval wanted{d_lag - reach, d_lag + static_cast<std::int64_t>(length) + reach + 1};
        const stream_view samples = d_job.samples;
        const dc_view dc = d_job.dc;
        const std::int64_t lag = d_lag;
        const float gain = 1 / scale;
        with_stored_type(samples.format, [&](auto type) {
            decimate(to, first, count, step, sharp, d_carrier, [=](int n) {
                if (!wanted.holds(lag + n))
                    return kernel_complex{0, 0};
                constexpr float most = 1e4F; // No impulse may overflow a sum.
                const kernel_complex x = samples.template at<decltype(type)>(lag + n, dc);
                return kernel_complex{limited(x.x * gain, -most, most),
                                      limited(x.y * gain, -most, most)};
            });
        });
    }

    /// Mixes `source` down by `frequency`, and filters it by a B-spline: a cubic one if `sharp`, or
    /// else a triangle.
    template <class Source>
    GPUDSP_COLLECTIVE void decimate(kernel_complex* to, int first, int count, int step, bool sharp,
                                    double frequency, Source source) const
    {
        const int reach = step == 1 ? 0 : (sharp ? 2 * step : step) - 1;
        kernel_complex* taps = work + reach;
        Group::each(2 * reach + 1, [=](int i) {
            const float t = fabsf(static_cast<float>(i - reach)) / step;
            const float cubic =
                t < 1 ? 2.0F / 3 - t * t * (1 - t / 2) : (2 - t) * (2 - t) * (2 - t) / 6;
            taps[i - reach] =
                scaled(phasor(frequency * (reach - i)), (sharp && step > 1 ? cubic : 1 - t) / step);
        });
        Group::each(count, [=](int i) {
            const int centre = (first + i) * step;
            kernel_complex sum = reach == 0 ? source(centre) : kernel_complex{0, 0};
            for (int t = -reach; t <= reach && reach > 0; ++t)
                sum = plus(sum, product(source(centre + t), taps[t]));
            if (frequency != 0)
                sum = product(sum, turned_far(-frequency * centre));
            to[first + i] = sum;
        });
    }

    /// Sets `model` to the replica on the coarse grid, and returns its chunks.
    GPUDSP_COLLECTIVE_CALL chunking model_coarsely(const replica& packet, int chunks) const
    {
        const int step = coarse_step();
        const chunking parts = packet.cut(step, chunks);
        kernel_complex* to = model;
        Group::each(parts.length, [=](int i) {
            const double position = (parts.first + i) * step;
            to[parts.first + i] =
                step == 1 ? packet.at(position, 1) : packet.smoothed(position, 3, step / 2.0F);
        });
        return parts;
    }

    /// The same on the fine grid, as wide as the samples' filter makes it, with zeros around it.
    GPUDSP_COLLECTIVE chunking model_finely(const replica& packet, int chunks) const
    {
        const int step = plan.fine_step, pad = plan.pad;
        kernel_complex* to = model;
        Group::each(points(step) + 2 * pad, [=](int i) {
            const double position = (i - pad) * step;
            to[i - pad] =
                step == 1 ? packet.at(position, 1) : packet.smoothed(position, 5, step * 0.57735F);
        });
        return packet.cut(step, chunks);
    }

    const fit_plan& plan;
    const fit_code code;
    const int polarity;
    const double length; ///< Of the ideal packet, in samples.

    /// `other` follows `fine`, so that the two can serve as one.
    kernel_complex *const fine, *const other, *const model, *const work;

private:
    const fit_job& d_job;
    std::int64_t d_lag;
    double d_carrier; ///< Cycles a sample.
};

} // namespace gr::gpudsp
