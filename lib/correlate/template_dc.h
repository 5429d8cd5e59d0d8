// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "correlate/template_plan.h"
#include "dsp/dc_logic.h"

namespace gr::gpudsp {

/// Tells a DC offset from the carrier of a transmitter that sends one of these templates. There is
/// no plan for a template with a mean that repeats without end, since that mean is as steady as DC.
std::optional<dc_plan> plan_dc(const template_config& config, const template_plan& plan);

} // namespace gr::gpudsp
