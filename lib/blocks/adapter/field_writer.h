// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pmt/pmt.h>

#include <optional>
#include <type_traits>

namespace gr::gpudsp {

/// Builds a PMT dictionary from the fields that a visit_...() function names.
struct field_writer {
    pmt::pmt_t message = pmt::make_dict();

    template <class Value>
    void operator()(const char* name, const Value& value)
    {
        message = pmt::dict_add(message, pmt::intern(name), stored(value));
    }

private:
    template <class Value>
    static pmt::pmt_t stored(const Value& value)
    {
        if constexpr (std::is_integral_v<Value>)
            return pmt::from_long(static_cast<long>(value));
        else if constexpr (std::is_floating_point_v<Value>)
            return pmt::from_double(value);
        else
            return pmt::intern(value);
    }

    template <class Value>
    static pmt::pmt_t stored(const std::optional<Value>& value)
    {
        return value ? stored(*value) : pmt::PMT_NIL;
    }
};

} // namespace gr::gpudsp
