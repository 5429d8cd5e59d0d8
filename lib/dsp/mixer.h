// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/complex.h"

namespace gr::gpudsp {

/// Multiplies x[n] by exp(j 2 pi (frequency n + phase)).
void rotate(cfloat* x, std::size_t count, double frequency, double phase = 0);

} // namespace gr::gpudsp
