// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/fir_filter.h>

#include "blocks.h"
#include "filter.h"

#include <algorithm>

namespace gr::gpudsp::bindings {

namespace {

const char* const doc = R"(A FIR filter with a frequency shift and decimation.

Gives one complex float for every `decimation` samples, with the alignment and phase of GNU
Radio's freq_xlating_fir_filter_ccc.

Args:
    taps: 1 to 2**20 real or complex numbers.
    decimation: 1 to 2**20.
    offset: The frequency that is moved to 0 before the filter, in Hz from the centre.
    sample_rate: Hz, of the input, until an rx_rate tag says otherwise.
    method: direct, fft, or auto for the faster.
    most_taps: Room for set_taps(). 0 gives twice the taps, or 2048 if that is more.)";

py::list to_list(const filter_taps& taps)
{
    const bool real =
        std::all_of(taps.begin(), taps.end(), [](const auto& tap) { return tap.imag() == 0; });
    py::list numbers;
    for (const std::complex<double>& tap : taps)
        numbers.append(real ? py::cast(tap.real()) : py::cast(tap));
    return numbers;
}

} // namespace

void bind_filter_block(py::module_& module)
{
    stream_block_class<fir_filter>(module, "fir_filter", (doc + common_arguments_doc).c_str())
        .def(py::init([](const py::object& taps, std::int64_t decimation, double offset,
                         double sample_rate, const std::string& method, std::int64_t most_taps,
                         const std::string& format, const std::string& backend, int threads,
                         double settling_time) {
                 return fir_filter::make({to_taps(taps), decimation, offset, sample_rate,
                                          parse_sample_format(format), parse_filter_method(method),
                                          most_taps},
                                         {backend, threads, settling_time});
             }),
             "taps"_a, "decimation"_a = 1, "offset"_a = 0.0, "sample_rate"_a = 1.0,
             "method"_a = "auto", "most_taps"_a = 0, "format"_a = "cf32", "backend"_a = "auto",
             "threads"_a = 1, "settling_time"_a = 0.0)
        .def(
            "set_taps",
            [](fir_filter& block, const py::object& taps) { block.set_taps(to_taps(taps)); },
            "taps"_a, "Replaces the taps from the first output not yet computed.")
        .def(
            "taps", [](const fir_filter& block) { return to_list(block.taps()); },
            "The taps as they were last given: floats if all are real, else complex numbers.")
        .def("set_offset", &fir_filter::set_offset, "offset"_a,
             "Moves the shift, with no jump in phase.")
        .def(
            "method",
            [](const fir_filter& block) {
                return block.method() == filter_method::fft ? "fft" : "direct";
            },
            "The method in use: direct or fft.");
}

} // namespace gr::gpudsp::bindings
