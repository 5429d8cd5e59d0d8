// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo.h"
#include "engines.h"

namespace gr::gpudsp::bindings {

void bind_cyclo_engine(py::module_& module)
{
    module.def(
        "cyclo_engine",
        [](std::int64_t channels, std::int64_t frames, const py::object& window, bool conjugate,
           bool coherence, const std::string& format, const std::string& backend, int threads,
           bool results_on_device, const std::string& method, std::int64_t averages,
           const given_range& frequency_range, const given_range& alpha_range, double sample_rate,
           std::int64_t signal_length) -> std::unique_ptr<row_engine> {
            cyclo_config config{channels,  frames,    to_window(window),
                                conjugate, coherence, parse_sample_format(format)};
            config.method = parse_cyclo_method(method);
            config.averages = averages;
            config.region = to_region(frequency_range, alpha_range).per_sample(sample_rate);
            config.signal_length = signal_length;
            const py::gil_scoped_release released;
            return cyclo_engine::make(config, {backend, threads, results_on_device});
        },
        "channels"_a, "frames"_a, "window"_a = "hamming", "conjugate"_a = false,
        "coherence"_a = false, "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1,
        "results_on_device"_a = false, "method"_a = "fam", "averages"_a = 1,
        "frequency_range"_a = py::none(), "alpha_range"_a = py::none(), "sample_rate"_a = 1.0,
        "signal_length"_a = 0);
}

} // namespace gr::gpudsp::bindings
