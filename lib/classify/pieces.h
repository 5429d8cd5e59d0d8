// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// Widens each steady carrier over side bands that come and go. `offset`, at 0 Hz, may be one.
void join_side_bands(std::vector<candidate>& all, cfloat offset, const spectrogram& picture,
                     slicer& slices);

/// Replaces the pieces of each transmission by one candidate: the halves of a signal on the band's
/// edge, the tones of FSK, the pulses of a keyed packet, the words of speech and the symbols of an
/// idle cell.
void join_pieces(std::vector<candidate>& all, const spectrogram& picture, slicer& slices);

} // namespace gr::gpudsp::classify
