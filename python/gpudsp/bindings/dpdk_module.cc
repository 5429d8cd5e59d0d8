// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/dpdk_source.h>

#include "common.h"

namespace gr::gpudsp::bindings {

namespace {

py::dict counts_of(const dpdk_source& block)
{
    const packet_counts counts = block.counts();
    return py::dict("accepted"_a = counts.accepted, "malformed"_a = counts.malformed,
                    "late"_a = counts.late, "ignored"_a = counts.ignored,
                    "overflows"_a = block.overflows(), "gaps"_a = counts.gaps,
                    "samples_lost"_a = counts.samples_lost);
}

} // namespace

PYBIND11_MODULE(_dpdk, module)
{
    py::module_::import("gnuradio.gr");
    py::class_<dpdk_source, gr::sync_block, gr::block, gr::basic_block, dpdk_source::sptr>(
        module, "dpdk_source", "The block that gpudsp.dpdk_source() makes.")
        .def(py::init([](const dpdk_config& config) {
            const py::gil_scoped_release released;
            return dpdk_source::make(config);
        }))
        .def("counts", &counts_of,
             "A dictionary: accepted, malformed, late, ignored, overflows, gaps, samples_lost.")
        .def("error", &dpdk_source::error,
             "Why the block ended its flowgraph, or an empty string.");
}

} // namespace gr::gpudsp::bindings
