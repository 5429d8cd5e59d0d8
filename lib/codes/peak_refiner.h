// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/peak_logic.h"
#include "dsp/interpolation.h"
#include "dsp/thread_group.h"

namespace gr::gpudsp {

/// Refines one candidate at the full rate. A `Group` is one CPU thread or one block of a GPU:
/// Group::sum(count, term) adds term(0) to term(count - 1), and gives every member the total.
template <class Group>
class peak_refiner
{
public:
    GPUDSP_COLLECTIVE peak_refiner(const search_view& view, const candidate& start)
        : d_view(view), d_code(view.codes[start.code]), d_replica(view.replicas + d_code.replica)
    {
        d_peak.code = start.code;
        d_peak.carrier = view.carrier;
        d_lag = start.lag;
        d_window = (start.lag - view.geometry.margin) / view.geometry.hop;
    }

    /// Whether there is a peak near the candidate that passes the threshold.
    GPUDSP_COLLECTIVE bool refine()
    {
        const search_geometry& geometry = d_view.geometry;
        if (!climb())
            return false;
        d_peak.significance = significance();
        const auto score =
            static_cast<float>(d_peak.polarity * d_peak.rd) / sqrtf(d_peak.rr * d_peak.dd);
        if (!((geometry.by_score ? score : d_peak.significance) >= geometry.threshold))
            return false;
        measure_noise();
        measure_prominence();
        d_peak.lag = d_view.origin + d_lag;
        return true;
    }

    GPUDSP_COLLECTIVE const code_peak& peak() const { return d_peak; }

private:
    /// The correlation at the lag, and its change `step` samples to either side. Summing the
    /// changes themselves keeps their precision where a bit is long and the peak flat.
    struct probe {
        float rd, to_before, to_after, d, dd;
    };

    GPUDSP_COLLECTIVE probe probe_at(int step) const
    {
        const float* r = d_replica;
        const float* d = d_view.d + d_lag;
        const auto sums = Group::sum(d_code.length, [=](int n) {
            return terms<float, 5>{{r[n] * d[n], r[n] * (d[n - step] - d[n]),
                                    r[n] * (d[n + step] - d[n]), d[n], d[n] * d[n]}};
        });
        return {sums.of[0], sums.of[1], sums.of[2], sums.of[3], sums.of[4]};
    }

    /// Walks uphill in shrinking steps to the best whole lag. A peak further off than the reach
    /// belongs to another candidate.
    GPUDSP_COLLECTIVE bool climb()
    {
        constexpr int most_probes = 32;
        const int start = d_lag;
        int step = d_view.geometry.decimation;
        for (int probes = 0; probes < most_probes; ++probes) {
            const probe here = probe_at(step);
            if (probes == 0)
                d_peak.polarity = here.rd < d_code.replica_mean * here.d ? -1 : 1;
            const float before = here.to_before * d_peak.polarity;
            const float after = here.to_after * d_peak.polarity;
            if (before > 0 || after > 0) {
                d_lag += before > after ? -step : step;
            } else if (!(before + after < 0)) {
                return false;
            } else if (step > 1) {
                d_lag += static_cast<int>(rintf(parabola_vertex<float>(before, after, step)));
                step = ceil_div(step, 4);
            } else {
                keep(here);
                return true;
            }
            if (abs(d_lag - start) > d_view.geometry.reach())
                return false;
        }
        return false;
    }

    GPUDSP_COLLECTIVE void keep(const probe& top)
    {
        d_peak.rd = top.rd;
        d_peak.rd_before = d_peak.rd + top.to_before;
        d_peak.rd_after = d_peak.rd + top.to_after;
        d_peak.rr = d_code.energy;
        d_peak.dd = top.dd;
    }

    GPUDSP_COLLECTIVE float significance() const
    {
        const search_geometry& geometry = d_view.geometry;
        const float* d = d_view.d + d_lag;
        const std::int8_t* levels = d_view.levels + d_code.levels;
        const auto reach = static_cast<float>(bit_filter_reach * geometry.samples_per_bit);
        const double samples_per_bit = geometry.samples_per_bit;
        const double first_centre = geometry.bit_centre;
        const auto sums = Group::sum(d_code.bits, [=](int bit) {
            const double centre = first_centre + bit * samples_per_bit;
            const int whole = static_cast<int>(centre);
            const auto part = static_cast<float>(centre - whole);
            float sum = 0, weights = 0;
            for (int t = -static_cast<int>(reach); t <= static_cast<int>(reach) + 1; ++t) {
                const float weight = fmaxf(reach - fabsf(static_cast<float>(t) - part), 0.0F);
                sum += weight * d[whole + t];
                weights += weight;
            }
            const double m = sum / weights;
            return terms<double, 3>{{levels[bit] * m, m, m * m}};
        });
        const double mean = sums.of[1] / d_code.bits;
        const double variance = fmax(sums.of[2] / d_code.bits - mean * mean, least_variance);
        return static_cast<float>(d_peak.polarity * (sums.of[0] - d_code.level_mean * sums.of[1]) /
                                  (d_code.level_norm * sqrt(variance)));
    }

    /// The peak's position errs by the noise in the correlation's slope. That slope is a sum over
    /// the packet, so the scatter of its pieces, with the fitted replica taken out, measures it.
    /// A piece runs between bits' centres, where the replica is flat.
    GPUDSP_COLLECTIVE void measure_noise()
    {
        const float* r = d_replica;
        const float* d = d_view.d + d_lag;
        const float* u = d_view.u + d_lag;
        const double samples_per_bit = d_view.geometry.samples_per_bit;
        const int piece_bits = d_code.bits < 128 ? 1 : d_code.bits < 1024 ? 2 : 4;
        const int length = d_code.length;
        const auto gain = static_cast<float>(d_peak.rd / d_peak.rr);
        const auto sums = Group::sum((d_code.bits - 1) / piece_bits, [=](int piece) {
            const int begin = static_cast<int>((piece * piece_bits + 0.5) * samples_per_bit);
            const int end = static_cast<int>(((piece + 1) * piece_bits + 0.5) * samples_per_bit);
            float noise = 0, shift = 0;
            for (int n = begin; n < end; ++n) {
                const float slope = 0.5F * (r[n + 1] - r[n - 1]);
                noise += slope * (d[n] - gain * r[n]);
                shift += slope * slope;
            }
            return terms<double, 3>{
                {double{noise} * noise, double{noise} * shift, double{shift} * shift}};
        });
        // The part that follows the replica's own slope is the packet's fractional delay.
        const double delay_part = sums.of[2] > 0 ? sums.of[1] * sums.of[1] / sums.of[2] : 0;
        d_peak.slope_variance = static_cast<float>(fmax(sums.of[0] - delay_part, 0.0));
        d_peak.ru = Group::sum(length, [=](int n) { return terms<float, 1>{{r[n] * u[n]}}; }).of[0];
    }

    /// Blocks all over the window each give the packet's power over theirs. A mean that favours the
    /// highest of those ratios finds the quiet between packets.
    GPUDSP_COLLECTIVE void measure_prominence()
    {
        constexpr int points = 64, most_blocks = 128;
        const search_geometry& geometry = d_view.geometry;
        const auto step = static_cast<int>(geometry.samples_per_bit);
        const int span =
            static_cast<int>(geometry.bank.cells * cell_peak::lags) * geometry.decimation +
            d_code.length;
        const int whole = span / (points * step),
                  blocks = whole < most_blocks ? whole : most_blocks;
        const float* d = d_view.d + geometry.window_begin(d_window);
        const float* u = d_view.u + geometry.window_begin(d_window);
        const double power = double{d_peak.ru} * d_peak.ru / d_peak.rr / d_code.length;
        const auto sums = Group::sum(blocks, [=](int block) {
            const int first = block * (span / blocks);
            const float* own = u + first;
            double energy = 0;
            for (int i = 0; i < points; ++i)
                energy += double{own[i * step]} * own[i * step];
            // d is 0 outside the stream, and where zeros fill a gap.
            const bool is_live = d[first] != 0 && d[first + (points - 1) * step] != 0;
            const double ratio = is_live ? fmin(power * points / energy, 1e6) : 0;
            const double weight = ratio * ratio * ratio * ratio;
            return terms<double, 2>{{weight * ratio, weight}};
        });
        d_peak.prominence = sums.of[1] > 0 ? static_cast<float>(sums.of[0] / sums.of[1]) : 0;
    }

    const search_view& d_view;
    const code_entry d_code;
    const float* d_replica;
    int d_lag, d_window;
    code_peak d_peak;
};

} // namespace gr::gpudsp
