// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// Drops what the receiver made: images, harmonics, clicks, and the ripple and spurs of its floor.
/// `noise` is the usual density of that floor, and `offset` the power of the constant at 0 Hz.
void drop_artefacts(std::vector<candidate>& all, slicer& slices, band range, double noise,
                    double offset);

} // namespace gr::gpudsp::classify
