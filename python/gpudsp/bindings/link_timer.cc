// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"

#include "core/device.h"

namespace gr::gpudsp::bindings {

void bind_link_timer(py::module_& module)
{
    module.def(
        "upload_timer",
        [](const std::string& backend, std::size_t bytes) {
            const std::shared_ptr<device> gpu = device::open({backend}, "upload_timer");
            const auto from = gpu->allocate_host<char>(bytes);
            const auto to = gpu->allocate<char>(bytes);
            std::fill_n(from.data(), bytes, 1);
            return py::cpp_function([=] {
                const auto began = std::chrono::steady_clock::now();
                gpu->copy(to.data(), from.data(), bytes, stream_id::upload);
                gpu->synchronize();
                return std::chrono::duration<double>(std::chrono::steady_clock::now() - began)
                    .count();
            });
        },
        "backend"_a, "bytes"_a, "A function that times one upload from pinned memory, in seconds.");
}

} // namespace gr::gpudsp::bindings
