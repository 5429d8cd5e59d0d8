// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/window.h>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using pybind11::literals::operator""_a;

namespace gr::gpudsp::bindings {

/// A window's name, a name and a parameter as SciPy takes them, or a sequence of taps.
inline window_spec to_window(const py::object& window)
{
    if (py::isinstance<py::str>(window))
        return window.cast<std::string>();
    if (py::isinstance<py::tuple>(window) && py::len(window) > 0 &&
        py::isinstance<py::str>(window[py::int_(0)])) {
        std::string name;
        for (const py::handle part : window)
            name += (name.empty() ? "" : ":") + py::str(part).cast<std::string>();
        return name;
    }
    const py::array given = py::array::ensure(window);
    if (given && given.dtype().kind() == 'c')
        throw py::value_error("gpudsp: window is complex, but its taps must be real");
    const auto taps =
        py::array_t<double, py::array::c_style | py::array::forcecast>::ensure(window);
    if (!taps || taps.ndim() != 1)
        throw py::value_error("gpudsp: window must be a name or a sequence of numbers");
    return std::vector<double>(taps.data(), taps.data() + taps.size());
}

} // namespace gr::gpudsp::bindings
