// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cells.h>

#include "common.h"

namespace gr::gpudsp::bindings {

/// None stands for all.
inline std::vector<int> to_ids(const std::optional<std::vector<int>>& given, radio_system system)
{
    if (given && given->empty())
        throw py::value_error(to_string(system) + "_search: ids is empty; give some, or None");
    return given.value_or(std::vector<int>{});
}

} // namespace gr::gpudsp::bindings
