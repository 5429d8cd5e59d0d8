// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/arguments.h"

#include <pmt/pmt.h>

namespace gr::gpudsp {

/// A visitor that reads a dictionary, and throws std::invalid_argument at an unusable field.
struct field_reader {
    const pmt::pmt_t& message;

    template <class Value>
    void operator()(const char* name, Value& value) const
    {
        const pmt::pmt_t stored = pmt::dict_ref(message, pmt::intern(name), pmt::PMT_NIL);
        const auto require = [&](bool holds) {
            if (!holds)
                throw std::invalid_argument(text("its ", name, " is missing or unusable"));
        };
        if constexpr (std::is_integral_v<Value>) {
            require(pmt::is_integer(stored));
            value = static_cast<Value>(pmt::to_long(stored));
        } else if constexpr (std::is_floating_point_v<Value>) {
            require(pmt::is_real(stored) && std::isfinite(pmt::to_double(stored)));
            value = static_cast<Value>(pmt::to_double(stored));
        } else {
            require(pmt::is_symbol(stored));
            value = pmt::symbol_to_string(stored);
        }
    }
};

} // namespace gr::gpudsp
