// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/templates.h>

#include "common.h"
#include "core/arguments.h"

#include <pybind11/complex.h>

namespace gr::gpudsp::bindings {

/// Templates from a mapping of names to sequences, or from a sequence of them, named 0, 1, ...
inline std::vector<named_template> to_templates(const py::object& given)
{
    if (!py::isinstance<py::iterable>(given) || py::isinstance<py::str>(given))
        throw py::value_error("template_correlator: templates must map names to sequences");
    const py::object items = py::hasattr(given, "items")
                                 ? given.attr("items")()
                                 : py::module_::import("builtins").attr("enumerate")(given);
    std::vector<named_template> templates;
    for (const py::handle item : items) {
        const auto [key, value] = item.cast<std::pair<py::object, py::object>>();
        const std::string name = py::str(key);
        const auto values =
            py::array_t<std::complex<float>, py::array::c_style | py::array::forcecast>::ensure(
                value);
        if (!values || values.ndim() != 1)
            throw py::value_error(
                text("template_correlator: template \"", name,
                     "\" must be a sequence of numbers; put a lone one in a list"));
        templates.push_back({name, {values.data(), values.data() + values.size()}});
    }
    return templates;
}

/// A grid that was given, or none for one from max_offset.
inline std::vector<double> to_frequencies(const std::optional<std::vector<double>>& given)
{
    if (given && given->empty())
        throw py::value_error("template_correlator: frequencies is empty; give some, or None");
    return given.value_or(std::vector<double>{});
}

} // namespace gr::gpudsp::bindings
