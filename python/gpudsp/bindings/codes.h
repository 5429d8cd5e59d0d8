// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "common.h"
#include "core/arguments.h"

namespace gr::gpudsp::bindings {

/// Codes from a mapping of names to sequences of 0 and 1.
inline std::vector<named_code> to_codes(const py::object& mapping, const std::string& owner)
{
    if (!py::hasattr(mapping, "items"))
        throw py::value_error(owner + ": codes must map names to sequences of 0 and 1");
    std::vector<named_code> codes;
    for (const py::handle item : mapping.attr("items")()) {
        const auto [key, value] = item.cast<std::pair<py::object, py::object>>();
        const std::string name = py::str(key);
        const auto bits =
            py::array_t<double, py::array::c_style | py::array::forcecast>::ensure(value);
        const auto is_bit = [](double bit) { return bit == 0 || bit == 1; };
        if (!bits || bits.ndim() != 1 ||
            !std::all_of(bits.data(), bits.data() + bits.size(), is_bit))
            throw py::value_error(
                text(owner, ": code \"", name, "\" must be a sequence of 0 and 1"));
        codes.push_back({name, {bits.data(), bits.data() + bits.size()}});
    }
    return codes;
}

} // namespace gr::gpudsp::bindings
