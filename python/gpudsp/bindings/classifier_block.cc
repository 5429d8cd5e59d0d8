// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/modulation_classifier.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

void bind_classifier_block(py::module_& module)
{
    const std::string doc = R"(Finds the signals of a stream, and names their modulations.

Each is a dictionary on the port `signals`: label, confidence, center_frequency, bandwidth,
symbol_rate, start, count, frequency_offset, power, snr, time_seconds and time_fraction.

Args:
    sample_rate: Hz, until an rx_rate tag says otherwise.
    model: A file of `gpudsp train`; empty for the built-in model.
    fft_size: Bins in which bursts are sought: a power of two, 64 to 8192.
    segment: Samples examined at once: 64 fft_size to 2^24.
    report_interval: Seconds between reports of a signal that goes on; 0 reports it when it ends.)" +
                            common_arguments_doc;

    stream_block_class<modulation_classifier>(module, "modulation_classifier", doc.c_str())
        .def(py::init([](double sample_rate, const py::object& model, std::int64_t fft_size,
                         std::int64_t segment, double report_interval, const std::string& format,
                         const std::string& backend, int threads, double settling_time) {
                 const std::string path = model.is_none() ? "" : py::str(model).cast<std::string>();
                 return modulation_classifier::make({sample_rate, parse_sample_format(format), path,
                                                     fft_size, segment, report_interval},
                                                    {backend, threads, settling_time});
             }),
             "sample_rate"_a, "model"_a = "", "fft_size"_a = 256, "segment"_a = 1 << 20,
             "report_interval"_a = 1.0, "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1,
             "settling_time"_a = 0.0)
        .def("dc_power", &modulation_classifier::dc_power,
             "The highest power of a bare carrier at 0 Hz, which is not published; or 0.");
}

} // namespace gr::gpudsp::bindings
