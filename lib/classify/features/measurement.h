// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/workspace.h"

namespace gr::gpudsp::classify {

/// A version of the model's format takes so many features, from the first on. New ones go at the
/// end, with a new version, so that every model keeps its meaning.
struct feature_counts {
    int of_signal, of_guess;
};
constexpr feature_counts features_by_version[] = {{140, 58}, {320, 85}};
constexpr int model_version = 2;
constexpr int feature_count = features_by_version[model_version - 1].of_signal;
constexpr int guess_feature_count = features_by_version[model_version - 1].of_guess;
constexpr int most_labels = 256, most_layers = 8;

/// An isolated signal in a group's memory.
struct signal_view {
    complex_view samples;
    double width; ///< Cycles a sample.
    float snr;
    bool is_burst;
    /// A narrow part of its band over a longer time, or nothing. It has two samples to its width.
    complex_view strip;

    /// A number of reciprocal bandwidths, in samples.
    GPUDSP_INLINE int lag(double widths) const { return std::max(nearest(widths / width), 1); }
};

/// Rates are in cycles a sample of the isolated signal.
struct measurement {
    float features[feature_count];
    float odds[most_labels];
    double symbol_rate; ///< If it has symbols.
    double block_rate;  ///< If a prefix shows; in cycles a sample of the strip if `in_strip`.
    double chirp_rate;  ///< If they are chirps.
    float rate_odds;    ///< The probability that `symbol_rate` is one.
    float line_share;   ///< Of its power, in its strongest line.
    bool in_strip;
    bool flat;     ///< Its spectrum keeps its level up to its edges.
    bool gaussian; ///< Neither a line nor its moments tell it from noise.
};

constexpr std::size_t workspace_bytes_a_sample = 340;

/// Enough for a signal with so many samples, its strip's included.
constexpr std::size_t workspace_bytes(std::size_t samples)
{
    return workspace_bytes_a_sample * samples + 400 * std::min<std::size_t>(samples, 4096) + 400000;
}

} // namespace gr::gpudsp::classify
