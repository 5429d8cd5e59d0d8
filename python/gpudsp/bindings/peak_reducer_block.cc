// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/peak_reducer.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

void bind_peak_reducer_block(py::module_& module)
{
    const char* doc = R"(Shortens float vectors for display, keeping each stretch's maximum.

No narrow peak is lost. A stretch that holds a NaN gives NaN. Tags are passed on; frequency_axis
and alpha_axis are restated for the middles of the stretches.

Args:
    input_size: Floats in an input vector, 1 to 2**24.
    output_size: Floats in an output vector, 1 to input_size.
)";

    py::class_<peak_reducer, gr::sync_block, gr::block, gr::basic_block, peak_reducer::sptr>(
        module, "peak_reducer", doc)
        .def(py::init(&peak_reducer::make), "input_size"_a, "output_size"_a);
}

} // namespace gr::gpudsp::bindings
