// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cycles.h>

#include "cyclo/zoom.h"

namespace gr::gpudsp {

/// The likeliest symbol rate among the zoom's `lines`, then the cycles that the windows gave, and
/// then the zoom's other cycles. Windows place a cycle to within `tolerance`.
std::vector<cycle> symbol_rate_first(const std::vector<band_line>& lines,
                                     std::vector<cycle> of_windows, double tolerance);

} // namespace gr::gpudsp
