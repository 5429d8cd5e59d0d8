// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/tag_locator.h>

#include "blocks.h"
#include "blocks/adapter/message_outlet.h"
#include "site.h"

namespace gr::gpudsp::bindings {

void bind_locator_block(py::module_& module)
{
    py::class_<tag_locator, gr::block, gr::basic_block, tag_locator::sptr> bound(
        module, "tag_locator", R"(Turns several stations' `detections` into `positions`.

A detection needs station, code, time_seconds, time_fraction and time_sigma. What is still waiting
comes out when all senders have ended, or on the symbol `drain`. read_site gives the arguments from
a file.

Args:
    stations: Maps names to (latitude, longitude, height), in degrees and metres on WGS84. A fourth
        number is the seconds by which the station's clock is ahead, roughly.
    beacons: Maps codes' names to (latitude, longitude, height).
    tag_height: Metres above the ellipsoid.
    height_sigma: Metres by which tags may differ from that; 0 fixes the height.
    max_clock_error: Seconds between two clocks at the start; under half the shortest period.
    clock_span: Seconds before and after a packet in which beacons count.
    clock_wander: RMS random change of a clock's relative rate in one second.
    timing_error: Seconds, added in quadrature to each time_sigma.
    max_error: Metres of semi-major axis above which the status is poor_geometry.
    max_delay: Seconds for which a slow station is awaited.
    refractive_index: Of the air.
    max_variance_factor: The most that the fits' residuals may scale the variances by; 1 for never.
)");
    define_site_constructor(bound, &tag_locator::make)
        .def("dropped", &tag_locator::dropped, "Malformed and late messages so far.");

    py::class_<message_outlet>(module, "MessageOutlet",
                               "A message port for a Python block, which waits for slow readers.")
        .def(py::init<gr::basic_block&, const std::string&>(), "owner"_a, "port"_a)
        .def("publish", &message_outlet::publish, py::call_guard<py::gil_scoped_release>());
}

} // namespace gr::gpudsp::bindings
