// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/tag_track.h"

namespace gr::gpudsp {

/// What is thought of a transmission before its times are looked at.
struct place_priors {
    struct height {
        height_prior prior;
        double chance;
    };
    std::vector<height> heights;       ///< The site's own comes first.
    std::vector<double> wrong_chances; ///< Of each arrival
    tag_track track;                   ///< Predicted
    double max_error = 0;
    bool is_aloft_rare = true; ///< At this site
};

struct place_verdict {
    /// ok, ambiguous, unchecked, off_track or inconsistent. The last has at most a rough `fit`.
    fix_status status = fix_status::inconsistent;
    std::optional<place_fit> fit; ///< Its covariance includes the rivals near it.
    place_fit likeliest;          ///< To learn from. `fit` keeps to the site's height for longer.
    std::vector<std::size_t> used, dropped;
    std::size_t height = 0;  ///< Which of the priors the likeliest has.
    bool left_track = false; ///< Whether the track cannot have led here.
    /// Over all explanations: how probable another height is, and its mean and variance.
    double aloft_chance = 0, aloft_height = 0, aloft_variance = 0;
    /// Where only the track can check the place: its density if the tag went there, and if a time
    /// is wrong.
    double moved_density = 0, wrong_density = 0;
    bool fits_one_wrong = false; ///< Whether one wrong time would put it on the track.
    /// What to add to the covariance for a wrong time that is too small for the track to show.
    Eigen::Matrix2d unseen = Eigen::Matrix2d::Zero();

    Eigen::VectorXd residuals{}; ///< Of all the arrivals, at the likeliest place.
    Eigen::Matrix2Xd gain{};     ///< Of the used ones, on `fit`.
};

/// Weighs every way to explain the arrivals: which are wrong, at what height, and at which crossing
/// of the hyperbolas. The track helps to choose and to check, but does not move the place.
place_verdict search_places(const arrivals& heard, const place_priors& priors);

} // namespace gr::gpudsp
