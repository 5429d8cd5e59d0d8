// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/place_search.h"
#include "locate/pseudoranges.h"
#include "locate/scatter_meter.h"

namespace gr::gpudsp {

/// What a tag's earlier fixes say about its next one.
class tag_memory
{
public:
    /// By which a tag's variances may exceed the stations', as under trees or among rocks.
    static constexpr std::array<double, 8> noise_factors{1, 3, 10, 40, 200, 1e3, 1e4, 1e5};
    using by_noise = std::array<double, noise_factors.size()>;

    struct occasion {
        double time, variance; ///< The second is the mean of a fix's arrivals.
        double aloft_share;    ///< Of the site's tags
        double steadiness;     ///< Of the site's errors, from 0 to 1
    };

    double last_heard() const { return d_heard; }
    void hear(double time) { d_heard = time; }

    const tag_track& track() const { return d_track; }

    /// The track as it would be if the fixes that it has lately refused were right.
    struct rival_track {
        tag_track track;
        double odds = 0; ///< Against the track itself
        int fixes = 0;   ///< That only the rival has taken in

        void serialize(archive& kept) { kept(track, odds, fixes); }
    };
    const rival_track& rival() const { return d_rival; }
    void set_rival(rival_track rival) { d_rival = std::move(rival); }

    /// The site's prior of the height, and the others that it may be instead.
    std::vector<place_priors::height> heights(const height_prior& site, const occasion& now) const;

    /// Notes a fix, and says whether its height may be a steady echo instead: no spare station has
    /// checked it since the tag left the site's height.
    bool doubts_height(const place_verdict& verdict, bool is_aloft);

    /// Notes a fix before follow(), and says whether a lasting wrong time has moved it: the tag
    /// seemed to leap faster than it could fly, stayed there, and has not leapt back.
    bool doubts_leap(const place_verdict& verdict, double time);

    double noise_factor() const;

    /// By the log-likelihood of a fix's residuals under each of noise_factors.
    void weigh_noise(const by_noise& log_likelihoods);

    /// Notes a residual of a fix with one spare station, and says whether the tag's noise
    /// is a steady error instead: noise would not keep to one sign.
    bool doubts_noise(double residual);

    /// Whether the station's time was dropped from the last fix.
    bool suspects(std::size_t station) const { return d_suspect == station; }

    /// Follows a verdict on the track as it was `expected`, and says whether the track took it in.
    bool follow(const place_verdict& verdict, const tag_track& expected, const occasion& now,
                const std::vector<std::size_t>& stations);

    /// From the last four transmissions at the same stations, or none. Noise makes successive bends
    /// of a track alternate, which no flight does at each packet.
    std::vector<scatter_meter::reading> jitter(double time, const pseudoranges& ranges);

    void serialize(archive& kept);

private:
    struct heard_ranges {
        double time = 0;
        std::vector<std::size_t> stations;
        std::vector<double> metres;

        void serialize(archive& kept) { kept(time, stations, metres); }
    };

    double d_heard = 0;
    tag_track d_track;
    int d_misses = 0; ///< Fixes in a row that the track has refused.
    rival_track d_rival;
    struct leap {
        double east = 0, north = 0, time = 0;
    };
    std::optional<leap> d_refused_leap,
        d_leap; ///< Of the first miss, and the sum of those that lasted
    bool d_is_height_checked = false;
    double d_aloft_chance = 0, d_height = 0, d_height_variance = 0;
    std::optional<occasion> d_height_found;
    by_noise d_noise{0.965, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005, 0.005};
    int d_same_signs = 0; ///< Residuals in a row, with their sign
    std::optional<std::size_t> d_suspect;
    std::deque<heard_ranges> d_recent;
};

} // namespace gr::gpudsp
