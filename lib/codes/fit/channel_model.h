// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/fit_job.h"

namespace gr::gpudsp {

/// What a receiver's filter passes, in cycles a lobe. Each edge is a step that a Gaussian has
/// smoothed, as that of a windowed sinc nearly is.
struct pass_band {
    static constexpr int most_unknowns = 4;

    /// A band that cut off a tone would serve as a free equaliser, and stand in for echoes.
    static constexpr float narrowest = 0.4F;

    float low, high, softness;

    /// An analogue filter delays its edges more than its middle: its phase has a cubic term.
    float dispersion;
    bool disperses;

    GPUDSP_INLINE int unknowns() const { return disperses ? 4 : 3; }

    /// The gain, and its derivatives by the edges, the softness's logarithm and the dispersion.
    struct response {
        kernel_complex gain, by[most_unknowns];
    };
    GPUDSP_INLINE response at(float cycles) const
    {
        const float a = (cycles - low) / softness, b = (high - cycles) / softness;
        const float rise = (1 + erff(a)) / 2, fall = (1 + erff(b)) / 2;
        const auto bell = [](float x) { return 0.56419F * expf(-fminf(x * x, 30)); };
        const float by_a = bell(a) * fall, by_b = bell(b) * rise;
        response at{{rise * fall, 0},
                    {{-by_a / softness, 0}, {by_b / softness, 0}, {-a * by_a - b * by_b, 0}}};
        if (!disperses)
            return at;
        // The term adds no delay between the tones, so a packet that is too weak to show it has the
        // same time. It grows more slowly beyond the edges.
        const float outward = cycles / (high - low);
        const float cubic = cycles * (0.25F - cycles * cycles) / (1 + 2 * outward * outward);
        const kernel_complex turn = turned(dispersion * cubic);
        at.gain = scaled(turn, at.gain.x);
        for (int i = 0; i < 3; ++i)
            at.by[i] = scaled(turn, at.by[i].x);
        at.by[3] = scaled({-at.gain.y, at.gain.x}, static_cast<float>(2 * pi) * cubic);
        return at;
    }

    GPUDSP_INLINE void move(const float* step, float part, float sharpest)
    {
        low = fminf(low + limited(part * step[0], -0.2F, 0.2F), -narrowest);
        high = fmaxf(high + limited(part * step[1], -0.2F, 0.2F), narrowest);
        softness = limited(softness * expf(limited(part * step[2], -0.7F, 0.7F)), sharpest, 0.8F);
        if (disperses)
            dispersion = limited(dispersion + part * step[3], 0.0F, 1.0F);
    }
};

/// A channel: paths in order of delay, which may share an even filter for a transmitter's shaping,
/// and a receiver's band. Either would pass for a cluster of paths.
struct channel_model {
    static constexpr int most_paths = 5, blurs = 3;
    static constexpr int most_unknowns = 3 * most_paths + blurs + pass_band::most_unknowns;

    float lobe; ///< Fine points.
    int paths;
    bool shaped;
    float delay[most_paths]; ///< Fine points.
    kernel_complex gain[most_paths];
    float shape[blurs]; ///< The share of each of three Gaussian filters.
    float variance;     ///< Of the first() delay, for noise of 1.
    double cost;        ///< The energy that is left, but for a constant.
    bool banded;
    pass_band band;

    /// The unknowns are the gains' two parts, the delays, the shaping and the band, in that order.
    GPUDSP_INLINE int band_unknown() const { return 3 * paths + (shaped ? blurs : 0); }
    GPUDSP_INLINE int unknowns() const { return band_unknown() + (banded ? band.unknowns() : 0); }

    /// Adds a part of a step to all but the gains.
    GPUDSP_INLINE void move(const float* step, float part, float sharpest_edge)
    {
        for (int p = 0; p < paths; ++p)
            delay[p] += part * step[2 * paths + p];
        for (int i = 0; i < blurs && shaped; ++i)
            shape[i] += part * step[3 * paths + i];
        if (banded)
            band.move(step + band_unknown(), part, sharpest_edge);
    }

    GPUDSP_INLINE float span() const { return delay[paths - 1] - delay[0]; }

    /// A gentle edge looks much like a close echo.
    GPUDSP_INLINE bool has_soft_band() const { return banded && band.softness > 0.2F; }

    GPUDSP_INLINE void unshape()
    {
        shaped = false;
        for (float& share : shape)
            share = 0;
    }

    /// The first of the two neighbours that are closest.
    GPUDSP_INLINE int closest() const
    {
        int close = 0;
        for (int p = 1; p + 1 < paths; ++p)
            if (delay[p + 1] - delay[p] < delay[close + 1] - delay[close])
                close = p;
        return close;
    }

    GPUDSP_INLINE bool has_close_paths() const
    {
        return paths > 1 && delay[closest() + 1] - delay[closest()] < 0.7F * lobe;
    }

    /// The packet was found at lag 0, so far larger gains elsewhere only cancel each other.
    GPUDSP_INLINE bool has_huge_far_path() const
    {
        float near = 0, far = 0;
        for (int p = 0; p < paths; ++p) {
            float& largest = fabsf(delay[p]) < 1.5F * lobe ? near : far;
            largest = fmaxf(largest, squared(gain[p]));
        }
        return near > 0 && far > 9 * near;
    }

    /// Close paths far ahead of a band's peak stand for its ringing, where that is cut off.
    GPUDSP_INLINE bool mimics_ringing() const
    {
        return banded && paths > 2 && delay[1] < -5 * lobe && delay[1] - delay[0] < lobe;
    }

    GPUDSP_INLINE void merge_closest()
    {
        const int close = closest();
        const float early = squared(gain[close]), late = squared(gain[close + 1]);
        delay[close] += (delay[close + 1] - delay[close]) * late / (early + late + 1e-30F);
        remove(close + 1);
    }

    /// A path's power, or the less that it has with close neighbours that cancel it.
    GPUDSP_INLINE float power(int path) const
    {
        kernel_complex together{0, 0}, slope{0, 0};
        for (int p = 0; p < paths; ++p)
            if (const float apart = (delay[p] - delay[path]) / lobe; fabsf(apart) < 0.5F) {
                together = plus(together, gain[p]);
                slope = plus(slope, scaled(gain[p], 2.4F * apart));
            }
        return fminf(squared(gain[path]), 4 * (squared(together) + squared(slope)));
    }

    GPUDSP_INLINE int strongest() const
    {
        int best = 0;
        for (int p = 1; p < paths; ++p)
            best = power(p) > power(best) ? p : best;
        return best;
    }

    /// What lies earlier and over 15 dB below the strongest path is more likely a flaw of the
    /// model.
    GPUDSP_INLINE int first() const
    {
        const float least = 0.03F * power(strongest());
        int p = 0;
        while (power(p) < least)
            ++p;
        return p;
    }

    /// The gain of Gaussian filter `i` at so many cycles in a lobe, less 1.
    GPUDSP_INLINE static float blur_at(int i, float cycles)
    {
        const float width = static_cast<float>(2 * pi * 0.12) * (1 << i) * cycles;
        return expf(-width * width / 2) - 1;
    }

    /// Whether the filter takes a good part of the packet, which aliasing or a receiver does not.
    GPUDSP_INLINE bool is_blurred() const
    {
        float change = 0;
        for (int i = 0; i < blurs; ++i)
            change += shape[i] * blur_at(i, 0.5F);
        return change < -0.2F;
    }

    /// Those within 20 dB of the strongest path.
    GPUDSP_INLINE int echoes() const
    {
        const float least = 0.01F * power(strongest());
        int count = -1;
        for (int p = 0; p < paths; ++p)
            count += power(p) >= least ? 1 : 0;
        return count;
    }

    /// Whether the first path has a twin as far after `centre` as it is before. Shaping that the
    /// replica lacks gives such pairs if the deviation is wide, and a channel hardly ever does.
    GPUDSP_INLINE bool is_mirrored(float centre) const
    {
        const int p = first();
        for (int twin = p + 1; twin < paths; ++twin)
            if ((twin > p + 1 || delay[twin] - delay[p] > 1.2F * lobe) &&
                fabsf((delay[p] + delay[twin]) / 2 - centre) < 0.1F * lobe &&
                squared(minus(gain[p], gain[twin])) < 0.1F * squared(gain[p]))
                return true;
        return false;
    }

    GPUDSP_INLINE void add(float at)
    {
        int p = paths++;
        for (; p > 0 && delay[p - 1] > at; --p) {
            delay[p] = delay[p - 1];
            gain[p] = gain[p - 1];
        }
        delay[p] = at;
        gain[p] = {0, 0};
    }

    GPUDSP_INLINE void split(int path, float aside)
    {
        const float at = delay[path];
        remove(path);
        add(at - aside);
        add(at + aside);
    }

    GPUDSP_INLINE void remove(int path)
    {
        --paths;
        for (int p = path; p < paths; ++p) {
            delay[p] = delay[p + 1];
            gain[p] = gain[p + 1];
        }
    }
};

} // namespace gr::gpudsp
