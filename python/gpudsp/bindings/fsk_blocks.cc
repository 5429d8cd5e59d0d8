// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/code_correlator.h>
#include <gnuradio/gpudsp/fsk_demod.h>
#include <gnuradio/gpudsp/fsk_receiver.h>
#include <gnuradio/gpudsp/toa_estimator.h>

#include "search_blocks.h"

namespace gr::gpudsp::bindings {

namespace {

void bind_demod(py::module_& module)
{
    const std::string doc =
        R"(Demodulates binary FSK into two float streams, aligned with the input.

They are d = (|f1| - |f0|) / (|f1| + |f0|) and u = |f1| - |f0|, where f1 and f0 are the outputs of
a band-pass and a one-bit matched filter for each tone. u may be left unconnected.

Args:)" +
        signal_doc + offset_doc + common_arguments_doc;

    stream_block_class<fsk_demod>(module, "fsk_demod", doc.c_str())
        .def(py::init([](double sample_rate, double bit_rate, std::optional<double> deviation,
                         double offset, const std::string& format, const std::string& backend,
                         int threads, double settling_time, const std::string& modulation,
                         std::optional<double> bt) {
                 return fsk_demod::make(signal_arguments{sample_rate, bit_rate, deviation, offset,
                                                         format, modulation, bt}
                                            .checked("fsk_demod"),
                                        {backend, threads, settling_time});
             }),
             "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(), "offset"_a = 0.0,
             "format"_a = "cf32", "backend"_a = "auto", py::kw_only(), "threads"_a = 1,
             "settling_time"_a = 0.0, "modulation"_a = "fsk", "bt"_a = py::none());
}

void bind_correlator(py::module_& module)
{
    const std::string doc = R"(Searches the streams d and u of an fsk_demod for many codes at once.

Publishes a dictionary on `peaks` for each packet: code, lag, time_seconds, time_fraction,
sample_rate, polarity, rd_before, rd, rd_after, rr, dd, ru, slope_variance and significance.

Args:)" + codes_doc + signal_doc +
                            criterion_doc + R"(
    backend: auto, cpu, cuda or cuda:N.
    threads: CPU threads, 1 to 256.
)";

    search_block_class<code_correlator>(module, "code_correlator", doc)
        .def(py::init([](const py::object& codes, double sample_rate, double bit_rate,
                         std::optional<double> deviation, double false_alarm_rate,
                         std::optional<double> threshold, const std::string& backend, int threads,
                         const std::string& modulation, std::optional<double> bt,
                         std::size_t longest_code) {
                 code_search_config config{
                     to_codes(codes, "code_correlator"),
                     signal_arguments{sample_rate, bit_rate, deviation, 0, "cf32", modulation, bt}
                         .checked("code_correlator"),
                     false_alarm_rate, threshold};
                 config.longest_code = longest_code;
                 return code_correlator::make(config, {backend, threads});
             }),
             "codes"_a, "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(),
             "false_alarm_rate"_a = 1e-4, "threshold"_a = py::none(), "backend"_a = "auto",
             py::kw_only(), "threads"_a = 1, "modulation"_a = "fsk", "bt"_a = py::none(),
             "longest_code"_a = 0);
}

void bind_estimator(py::module_& module)
{
    const std::string doc = R"(Turns a code_correlator's `peaks` into fsk_receiver's `detections`.

Args:)" + signal_doc + R"(
    format: That of the demodulator's input. Real samples scale SNR and power differently.
    backend: Checked as for other blocks; the few operations for a peak run on the CPU.
)";

    py::class_<toa_estimator, gr::block, gr::basic_block, toa_estimator::sptr>(
        module, "toa_estimator", doc.c_str())
        .def(py::init([](double sample_rate, double bit_rate, std::optional<double> deviation,
                         const std::string& format, const std::string& backend,
                         const std::string& modulation, std::optional<double> bt) {
                 resolve_backend(backend);
                 return toa_estimator::make(
                     signal_arguments{sample_rate, bit_rate, deviation, 0, format, modulation, bt}
                         .checked("toa_estimator"));
             }),
             "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(), "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "modulation"_a = "fsk", "bt"_a = py::none())
        .def("dropped", &toa_estimator::dropped, "Malformed messages so far.");
}

void bind_receiver(py::module_& module)
{
    const std::string doc =
        R"(Finds FSK or PSK packets of many codes at once, and times their arrivals.

Publishes a dictionary on `detections` for each packet, in order of arrival: code, sample,
time_seconds, time_fraction, time_sigma (s), score, polarity, snr (dB), power (dB) and
frequency_offset.

Args:)" +
        codes_doc + signal_doc + offset_doc + carriers_doc + criterion_doc + common_arguments_doc;

    search_block_class<fsk_receiver>(module, "fsk_receiver", doc)
        .def(py::init([](const py::object& codes, double sample_rate, double bit_rate,
                         std::optional<double> deviation, const py::object& offset,
                         double false_alarm_rate, std::optional<double> threshold,
                         const std::string& format, const std::string& backend, int threads,
                         double settling_time, const std::string& modulation,
                         std::optional<double> bt, const std::string& refine,
                         std::optional<double> max_offset, std::size_t longest_code) {
                 return fsk_receiver::make(receiver_arguments{codes, sample_rate, bit_rate,
                                                              deviation, offset, false_alarm_rate,
                                                              threshold, format, modulation, bt,
                                                              refine, max_offset, longest_code}
                                               .checked("fsk_receiver"),
                                           {backend, threads, settling_time});
             }),
             "codes"_a, "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(), "offset"_a = 0.0,
             "false_alarm_rate"_a = 1e-4, "threshold"_a = py::none(), "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0,
             "modulation"_a = "fsk", "bt"_a = py::none(), "refine"_a = "plain",
             "max_offset"_a = py::none(), "longest_code"_a = 0);
}

} // namespace

void bind_fsk_blocks(py::module_& module)
{
    bind_demod(module);
    bind_correlator(module);
    bind_estimator(module);
    bind_receiver(module);
}

} // namespace gr::gpudsp::bindings
