// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"

namespace gr::gpudsp::classify {

/// The symbol rate of a keyed carrier, in cycles a sample of its own. It is `guess`, unless the
/// edges of the pulses show another unit. Cyclic features favour the rate of the bits, or one of
/// its harmonics, where a code has few widths.
double pulse_rate(const isolated& signal, double guess);

} // namespace gr::gpudsp::classify
