// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/mimo_detector.h>
#include <gnuradio/gpudsp/ofdm_demodulator.h>
#include <gnuradio/gpudsp/ofdm_modulator.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

namespace {

const std::string layout_doc = R"(

Args:
    fft_size: 128, 256, 512, 1024, 1536 or 2048. The sample rate is 15 kHz times this.
    antennas: 1 to 8. Each has an input and an output.
    prefix: normal (14 symbols to a subframe) or extended (12).
    subcarriers: An even number; None for LTE's 72, 180, 300, 600, 900 or 1200.)";

const std::string backend_doc = R"(
    backend: auto, cpu, cuda or cuda:N.
    threads: CPU threads, 1 to 256.
)";

void bind_ofdm(py::module_& module)
{
    const std::string demodulator_doc =
        "Turns LTE samples into one complex vector, [symbol][subcarrier], for each subframe." +
        layout_doc + "\n    start: The sample at which a subframe begins." + common_arguments_doc;
    stream_block_class<ofdm_demodulator>(module, "ofdm_demodulator", demodulator_doc.c_str())
        .def(py::init([](int fft_size, int antennas, const std::string& prefix,
                         std::optional<int> subcarriers, std::int64_t start,
                         const std::string& format, const std::string& backend, int threads,
                         double settling_time) {
                 return ofdm_demodulator::make(
                     {fft_size, antennas, parse_cyclic_prefix(prefix, "ofdm_demodulator"),
                      subcarriers.value_or(0), parse_sample_format(format)},
                     start, {backend, threads, settling_time});
             }),
             "fft_size"_a = 2048, "antennas"_a = 1, "prefix"_a = "normal",
             "subcarriers"_a = py::none(), "start"_a = 0, "format"_a = "cf32", "backend"_a = "auto",
             py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0);

    const std::string modulator_doc =
        "Turns one complex vector, [symbol][subcarrier], for each subframe into LTE samples." +
        layout_doc + backend_doc;
    stream_block_class<ofdm_modulator>(module, "ofdm_modulator", modulator_doc.c_str())
        .def(py::init([](int fft_size, int antennas, const std::string& prefix,
                         std::optional<int> subcarriers, const std::string& backend, int threads) {
                 return ofdm_modulator::make({fft_size, antennas,
                                              parse_cyclic_prefix(prefix, "ofdm_modulator"),
                                              subcarriers.value_or(0)},
                                             {backend, threads});
             }),
             "fft_size"_a = 2048, "antennas"_a = 1, "prefix"_a = "normal",
             "subcarriers"_a = py::none(), "backend"_a = "auto", py::kw_only(), "threads"_a = 1);
}

void bind_mimo(py::module_& module)
{
    const std::string doc =
        R"(Separates layers that several antennas received, a subframe at a time.

The inputs are [symbol][subcarrier] for each antenna, then the channel as
[subcarrier][antenna][layer]. The outputs are [symbol][subcarrier] for each layer, then the linear
SINR as floats, [subcarrier][layer], which may be left unconnected.

Args:
    antennas: 1 to 8.
    layers: 1 to `antennas`.
    noise_variance: At each antenna, for symbols of mean power 1.
    method: mmse, or zf for zero forcing.
    subcarriers: Each has its own channel matrix.
    symbols: Those in a vector, which share the matrices.)" +
        backend_doc;
    stream_block_class<mimo_detector>(module, "mimo_detector", doc.c_str())
        .def(py::init([](int antennas, int layers, double noise_variance, const std::string& method,
                         int subcarriers, int symbols, const std::string& backend, int threads) {
                 return mimo_detector::make({antennas, layers, noise_variance,
                                             parse_mimo_method(method, "mimo_detector"),
                                             subcarriers, symbols},
                                            {backend, threads});
             }),
             "antennas"_a, "layers"_a, "noise_variance"_a, "method"_a = "mmse",
             "subcarriers"_a = 1200, "symbols"_a = 14, "backend"_a = "auto", py::kw_only(),
             "threads"_a = 1)
        .def("set_noise_variance", &mimo_detector::set_noise_variance, "variance"_a);
}

} // namespace

void bind_baseband_blocks(py::module_& module)
{
    bind_ofdm(module);
    bind_mimo(module);
}

} // namespace gr::gpudsp::bindings
