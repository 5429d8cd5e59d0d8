// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/fit_job.h"

namespace gr::gpudsp {

/// How a packet differs from the ideal one at its peak's lag and carrier.
struct packet_state {
    double shift;     ///< Samples by which its middle is late.
    double rate;      ///< The part by which its bits are too fast.
    double deviation; ///< The part by which its phase turns too far in a bit.
    double frequency; ///< Cycles a sample.
};

/// A packet at any instant, in samples from its peak's lag.
class replica
{
public:
    /// `wander` holds the turns that are added at the centres of `chunks` equal parts, or is null.
    GPUDSP_INLINE replica(const fit_plan& plan, const fit_code& code, int polarity,
                          const packet_state& state, const float* wander = nullptr, int chunks = 0)
        : d_code(code), d_modulation(plan.modulation), d_polarity(polarity),
          d_speed((1 + state.rate) / plan.samples_per_bit),
          d_start(state.shift + code.bits / 2.0 * (plan.samples_per_bit - 1 / d_speed)),
          d_index(polarity * plan.index * (state.deviation + (code.recorded != nullptr ? 0 : 1))),
          d_frequency(state.frequency), d_samples_per_bit(plan.samples_per_bit),
          d_blur(plan.bit_blur), d_corner(plan.corner), d_wander(wander), d_chunks(chunks)
    {
    }

    /// The points, `step` samples apart, that the packet covers.
    GPUDSP_INLINE chunking cut(int step, int chunks) const
    {
        const int first = static_cast<int>(floor(d_start / step)) - 1;
        const int last = static_cast<int>(ceil((d_start + d_code.bits / d_speed) / step)) + 1;
        return {first, last + 1 - first, chunks};
    }

    /// The turns that a deviation of twice the size would add, on average over a chunk.
    GPUDSP_INLINE float mean_turns(double index, int chunk, int chunks) const
    {
        constexpr int points = 16;
        float sum = 0;
        for (int i = 0; i < points; ++i)
            sum += balance_at((chunk + (i + 0.5) / points) * d_code.bits / chunks);
        return static_cast<float>(d_polarity * index) * sum / points;
    }

    /// `width` is the samples over which PSK's level is averaged, so that edges fall between them.
    GPUDSP_INLINE kernel_complex at(double position, float width) const
    {
        const double place = (position - d_start) * d_speed;
        double turns = d_frequency * position;
        if (d_wander != nullptr)
            turns += wander_at(static_cast<float>(place));
        float level = 1;
        if (d_modulation == keying::fsk) {
            if (place < 0 || place >= d_code.bits)
                return {0, 0};
            const int bit = static_cast<int>(place);
            const auto part = static_cast<float>(place - bit);
            const float rounding =
                d_blur > 0 && d_code.recorded == nullptr ? corners(bit, part) : 0;
            turns += d_index * (d_code.balance[bit] + double{part * level_of(bit) + rounding});
        } else if (d_code.recorded == nullptr) {
            level = mean_level(place, width * static_cast<float>(d_speed));
        }
        const kernel_complex carrier = turned_far(turns);
        return d_code.recorded != nullptr ? product(carrier, recorded_at(place))
                                          : scaled(carrier, level);
    }

    /// The same through a binomial filter of 3 or 5 taps, `spacing` samples apart.
    GPUDSP_INLINE kernel_complex smoothed(double position, int taps, float spacing) const
    {
        kernel_complex sum{0, 0};
        float weight = taps == 3 ? 0.25F : 0.0625F;
        for (int i = 0; i < taps; ++i) {
            const int aside = i - taps / 2;
            sum = plus(sum, scaled(at(position + aside * spacing, spacing), weight));
            weight *= static_cast<float>(taps - 1 - i) / (i + 1);
        }
        return sum;
    }

private:
    GPUDSP_INLINE float level_of(int bit) const
    {
        return bit >= 0 && bit < d_code.bits ? d_code.balance[bit + 1] - d_code.balance[bit] : 0;
    }

    GPUDSP_INLINE float balance_at(double place) const
    {
        const int bit = static_cast<int>(place);
        return d_code.balance[bit] + static_cast<float>(place - bit) * level_of(bit);
    }

    /// What GFSK's filter adds to the balance.
    GPUDSP_INLINE float corners(int bit, float part) const
    {
        const float reach = fit_plan::corner_reach * d_blur;
        const float scale = fit_plan::corner_steps / d_blur;
        float sum = 0;
        for (int k = -static_cast<int>(reach); k - part < reach; ++k) {
            const float distance = fminf(fabsf(k - part), reach) * scale;
            const int i = static_cast<int>(distance);
            sum += (level_of(bit + k) - level_of(bit + k - 1)) *
                   (d_corner[i] + (distance - i) * (d_corner[i + 1] - d_corner[i]));
        }
        return sum * d_blur;
    }

    /// Over `width` bits, which is less than one. Inverted DPSK reverses every other level.
    GPUDSP_INLINE float mean_level(double place, float width) const
    {
        const double end = place + width / 2;
        const int bit = static_cast<int>(floor(end));
        const float share = fminf(static_cast<float>(end - bit) / width, 1);
        const float sum = share * level_of(bit) + d_polarity * (1 - share) * level_of(bit - 1);
        return d_polarity < 0 && (bit & 1) != 0 ? -sum : sum;
    }

    GPUDSP_INLINE float wander_at(float place) const
    {
        const float knot = limited(place * d_chunks / d_code.bits - 0.5F, 0.0F, d_chunks - 1.001F);
        const int k = static_cast<int>(knot);
        return d_wander[k] + (knot - k) * (d_wander[k + 1] - d_wander[k]);
    }

    /// By Lagrange's cubic.
    GPUDSP_INLINE kernel_complex recorded_at(double place) const
    {
        const double position = place * d_samples_per_bit;
        const int whole = static_cast<int>(floor(position));
        const auto t = static_cast<float>(position - whole);
        const float weights[4] = {-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                  -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
        kernel_complex sum{0, 0};
        for (int i = 0; i < 4; ++i)
            if (const int n = whole - 1 + i; n >= 0 && n < d_code.recorded_length)
                sum = plus(sum, scaled(d_code.recorded[n], weights[i]));
        return {sum.x, sum.y * d_polarity};
    }

    fit_code d_code;
    keying d_modulation;
    int d_polarity;
    double d_speed; ///< Bits a sample.
    double d_start, d_index, d_frequency, d_samples_per_bit;
    float d_blur;
    const float* d_corner;
    const float* d_wander;
    int d_chunks;
};

} // namespace gr::gpudsp
