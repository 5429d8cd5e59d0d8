// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/cycle_detector.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

void bind_cycle_block(py::module_& module)
{
    const std::string doc = R"(Finds significant cycle frequencies, such as symbol rates.

Publishes a dictionary on `cycles` for each, strongest first within a report. Its keys are alpha,
strength, margin, sample, count, time_seconds, time_fraction and, if known, center_frequency.

Args:
    sample_rate: Hz, until an rx_rate tag says otherwise.
    window_size: Samples analysed coherently: a power of two from 1024 to 2**20.
    averages: Windows in a report. They overlap by half.
    conjugate: Find conjugate cycle frequencies, such as twice the carrier of BPSK.
    false_alarm_rate: The most false cycle frequencies in a report, on average.)" +
                            common_arguments_doc;

    stream_block_class<cycle_detector>(module, "cycle_detector", doc.c_str())
        .def(py::init([](double sample_rate, std::int64_t window_size, std::int64_t averages,
                         bool conjugate, double false_alarm_rate, const std::string& format,
                         const std::string& backend, int threads, double settling_time) {
                 return cycle_detector::make({window_size, averages, conjugate, false_alarm_rate,
                                              parse_sample_format(format)},
                                             sample_rate, {backend, threads, settling_time});
             }),
             "sample_rate"_a = 1.0, "window_size"_a = 16384, "averages"_a = 16,
             "conjugate"_a = false, "false_alarm_rate"_a = 1e-3, "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0);
}

} // namespace gr::gpudsp::bindings
