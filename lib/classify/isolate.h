// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// Of a long signal, no more reciprocal bandwidths than this are isolated.
constexpr std::size_t most_bins = 12288;

/// Filters and decimates `place` out of `time`, and finds where the signal begins and ends.
/// `noise` is the density under it; `carrier` is a constant to put back at 0 Hz.
candidate isolate(slicer& slices, presence kind, span time, band place, band range, double noise,
                  cfloat carrier = {});

/// Gives a long signal that is like noise its strip. What is isolated of it may hold too few blocks
/// of OFDM, whose prefix any part of the band shows.
void add_strip(isolated& signal, slicer& slices, span time, band place);

} // namespace gr::gpudsp::classify
