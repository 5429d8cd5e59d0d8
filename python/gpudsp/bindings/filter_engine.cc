// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"
#include "filter.h"

namespace gr::gpudsp::bindings {

void bind_filter_engine(py::module_& module)
{
    module.def(
        "filter_engine",
        [](const py::object& taps, std::int64_t decimation, double offset, double sample_rate,
           const std::string& method, const std::string& format, const std::string& backend,
           int threads, bool results_on_device) -> std::unique_ptr<row_engine> {
            const filter_config config{to_taps(taps),
                                       decimation,
                                       offset,
                                       sample_rate,
                                       parse_sample_format(format),
                                       parse_filter_method(method)};
            const py::gil_scoped_release released;
            return filter_engine::make(config, {backend, threads, results_on_device});
        },
        "taps"_a, "decimation"_a = 1, "offset"_a = 0.0, "sample_rate"_a = 1.0, "method"_a = "auto",
        "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1, "results_on_device"_a = false);
}

} // namespace gr::gpudsp::bindings
