// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "common.h"

#include <dlpack/dlpack.h>

namespace gr::gpudsp::bindings {

/// An array in host or GPU memory, our own or borrowed. No work that writes it is pending.
struct device_array {
    std::shared_ptr<void> owner;
    void* data = nullptr;
    DLDevice where{kDLCPU, 0};
    DLDataType type{kDLFloat, 32, 1};
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides; ///< In elements. Empty if the array is contiguous.

    /// Uninitialised.
    static device_array allocate(device& memory, std::vector<std::int64_t> shape,
                                 DLDataType type = {kDLFloat, 32, 1});

    /// The memory of anything with `__dlpack__`, once its library has finished writing it.
    static device_array borrow(const py::handle& producer);

    /// The memory of a NumPy array, which must be contiguous and outlive the result.
    static device_array over(const py::array& array);

    bool on_gpu() const
    {
        return where.device_type == kDLCUDA || where.device_type == kDLCUDAManaged;
    }
    std::string backend() const;
    std::string type_name() const;
    std::size_t bytes() const;
    void require_contiguous() const;

    /// Shares host memory, and copies a GPU's.
    py::array to_numpy() const;
};

/// The calling thread's means to allocate and copy on "cpu" or "cuda:N", activated.
device& memory_of(const std::string& backend);

void bind_device_array(py::module_& module);

} // namespace gr::gpudsp::bindings
