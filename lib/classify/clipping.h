// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// Searches again wherever a signal clips the receiver, since its products hide other signals and
/// tie them together. What is weaker is replaced by all that clipping does not explain. `noise` is
/// the usual density of the floor.
void sort_out_clipping(std::vector<candidate>& all, const spectrogram& picture, slicer& slices,
                       double noise);

} // namespace gr::gpudsp::classify
