// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/slice.h"

namespace gr::gpudsp::classify {

/// Power density of frames that overlap by half, row after row.
struct spectrogram {
    band range;
    std::size_t hop = 0, bins = 0;
    values cells;

    std::size_t frames() const { return cells.size() / bins; }
    double frequency(double bin) const { return range.low + bin * range.width() / bins; }
};

/// What each bin holds while no burst is on it, continuous signals included.
values background_of(const spectrogram& picture);

/// A burst that fills most of the segment has raised the background. The quietest interval bounds
/// it.
values background_beside(const spectrogram& picture, values background);

/// Connected cells that stand above the background.
struct patch {
    span time;
    band place;
    double peak = 0;    ///< The frequency with the most energy.
    double level = 0;   ///< The highest density.
    double energy = 0;  ///< Power times samples.
    bool skirt = false; ///< It touches a stronger patch.
};

/// Those with the most energy first.
std::vector<patch> find_patches(const spectrogram& picture, const values& background);

} // namespace gr::gpudsp::classify
