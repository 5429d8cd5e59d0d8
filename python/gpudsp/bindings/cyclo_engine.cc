// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/cyclo.h>

#include "engines.h"

namespace gr::gpudsp::bindings {

void bind_cyclo_engine(py::module_& module)
{
    module.def(
        "cyclo_engine",
        [](std::int64_t channels, std::int64_t frames, const py::object& window, bool conjugate,
           bool coherence, const std::string& format, const std::string& backend, int threads,
           bool results_on_device) {
            const cyclo_config config{channels,  frames,    to_window(window),
                                      conjugate, coherence, parse_sample_format(format)};
            const py::gil_scoped_release released;
            return cyclo_engine::make(config, {backend, threads, results_on_device});
        },
        "channels"_a, "frames"_a, "window"_a = "hamming", "conjugate"_a = false,
        "coherence"_a = false, "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1,
        "results_on_device"_a = false);
}

} // namespace gr::gpudsp::bindings
