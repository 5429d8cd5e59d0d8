// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "configs.h"
#include "device_array.h"

#include <chrono>

namespace gr::gpudsp::bindings {

void bind_stream_engines(py::module_& module);
void bind_baseband_arrays(py::module_& module);
void bind_spectrum_measurements(py::module_& module);
void bind_timers(py::module_& module);

/// The memory of a NumPy array, which must outlive the result, or of any DLPack producer.
inline device_array array_in(py::handle given)
{
    return py::isinstance<py::array>(given) ? device_array::over(given.cast<py::array>())
                                            : device_array::borrow(given);
}

/// The seconds that each of `count` calls of work(its number) takes, one clock reading included.
template <class Work>
py::array_t<double> time_each(std::size_t count, Work work)
{
    py::array_t<double> seconds(static_cast<py::ssize_t>(count));
    double* times = seconds.mutable_data();
    std::fill_n(times, count, 0); // No page fault is timed.
    {
        const py::gil_scoped_release released;
        for (std::size_t i = 0; i < count; ++i) {
            const auto began = std::chrono::steady_clock::now();
            work(i);
            times[i] =
                std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
        }
    }
    return seconds;
}

} // namespace gr::gpudsp::bindings
