// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cyclo.h>

#include "common.h"

#include <optional>

namespace gr::gpudsp::bindings {

/// A low and a high edge, or None for all.
using given_range = std::optional<std::pair<double, double>>;

inline cyclo_region to_region(const given_range& frequency, const given_range& alpha)
{
    const auto range = [](const given_range& given) {
        return given ? cyclo_region::range{given->first, given->second} : cyclo_region::range{};
    };
    return {range(frequency), range(alpha)};
}

} // namespace gr::gpudsp::bindings
