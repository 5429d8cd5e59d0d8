// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/finder.h"
#include "classify/network.h"
#include "core/thread_pool.h"

namespace gr::gpudsp::classify {

/// A signal in one segment. Rates and frequencies are in cycles a sample.
struct detection {
    presence kind = presence::burst;
    span time;
    band place;
    double power = 0, snr = 0;
    std::string label;
    double confidence = 0;
    double symbol_rate = 0; ///< 0 if it has none.
};

/// The signals among a segment's candidates: noise is dropped, and the rest labelled.
std::vector<detection> recognise(series samples, finder& search, const model& trained,
                                 thread_pool& pool);

} // namespace gr::gpudsp::classify
