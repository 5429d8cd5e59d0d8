// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <algorithm>

namespace gr::gpudsp {

/// The least of 4, 5, 6 or 7 times a power of two that holds `count`. These transform quickly.
constexpr std::size_t transform_size(std::size_t count)
{
    const std::size_t unit = std::max<std::size_t>(next_power_of_two(count) / 8, 4);
    return round_up(std::max<std::size_t>(count, 16), unit);
}

} // namespace gr::gpudsp
