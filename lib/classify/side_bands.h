// SPDX-License-Identifier: GPL-3.0-or-later
// Evidence that what lies beside a carrier is its modulation.
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// Whether `side` is mirrored about `centre` at the same strength. The product of two side bands
/// holds the square of their carrier.
bool is_side_band(band side, span time, double centre, slicer& slices);

/// How far within `room` a bare `carrier` has side bands, or 0. They may lie under the noise: those
/// of AM are in phase with the carrier and those of narrow FM in quadrature, while noise is both.
double faint_side_bands(const candidate& carrier, double room, slicer& slices);

} // namespace gr::gpudsp::classify
