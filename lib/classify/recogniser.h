// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/namer.h"

namespace gr::gpudsp::classify {

/// The signals among a segment's candidates: noise is dropped, and the rest labelled.
std::vector<detection> recognise(series samples, finder& search, namer& names);

} // namespace gr::gpudsp::classify
