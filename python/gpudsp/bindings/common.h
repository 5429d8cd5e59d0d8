// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/complex.h>
#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using pybind11::literals::operator""_a;

namespace gr::gpudsp::bindings {

template <class T>
using dense_array = py::array_t<T, py::array::c_style | py::array::forcecast>;

} // namespace gr::gpudsp::bindings
