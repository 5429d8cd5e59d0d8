// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <string>

namespace gr::gpudsp {

/// How one sample is stored: complex or real, then the type of each component.
/// Integers are scaled to [-1, 1); cu8 has its zero at 127.5.
enum class sample_format { cf32, ci16, ci8, cu8, rf32, ri16, ri8 };

/// Throws std::invalid_argument for a name that is not a format.
sample_format parse_sample_format(const std::string& name);

std::string to_string(sample_format format);

/// Bytes in one sample, both components of a complex one.
std::size_t item_size(sample_format format);

constexpr bool is_complex(sample_format format) { return format < sample_format::rf32; }

} // namespace gr::gpudsp
