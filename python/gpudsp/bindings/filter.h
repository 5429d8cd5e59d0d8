// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/filter.h>

#include "common.h"

#include <pybind11/complex.h>

namespace gr::gpudsp::bindings {

inline filter_taps to_taps(const py::object& given)
{
    using array = py::array_t<std::complex<double>, py::array::c_style | py::array::forcecast>;
    const auto taps = array::ensure(given);
    if (!taps || taps.ndim() != 1)
        throw py::value_error("fir_filter: taps must be a sequence of real or complex numbers");
    return {taps.data(), taps.data() + taps.size()};
}

} // namespace gr::gpudsp::bindings
