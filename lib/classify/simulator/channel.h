// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/simulator/modulators.h"
#include "classify/simulator/simulator.h"

namespace gr::gpudsp::classify {

/// What a path and a receiver make of `sent`. `snr` is Es/N0 in dB, or without symbols the ratio
/// within the band. A `steady` signal's carrier wanders little.
scene received(waveform sent, double snr, bool steady, const order& wanted);

} // namespace gr::gpudsp::classify
