// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "locate/beacon_clocks.h"

namespace gr::gpudsp {

constexpr std::size_t fewest_stations = 3;

/// Fills in the status, the place with its errors, `used` and `outlier` of a fix, from at least
/// `fewest_stations` pseudoranges.
void multilaterate(const locator_config& config, const pseudoranges& ranges, position_fix& fix);

} // namespace gr::gpudsp
