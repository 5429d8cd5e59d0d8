// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectrum_averager.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

namespace {

const char* const doc = R"(Averaged power spectra of a stream.

Gives one float vector for every `averages` frames: fft_size bins from -sample_rate / 2 upward,
or fft_size // 2 bins from 0 for real input. Power is averaged before the logarithm. Any message
on the port `reset` restarts the averaging.

Args:
    fft_size: Samples in a frame, 16 to 2**24.
    averages: Frames in an output.
    overlap: Fraction of a frame shared with the next, at least 0 and below 1.
    window: A name such as hann, blackman_harris, flattop or kaiser:BETA, or taps.
    scaling: power, density (per hertz), rms or amplitude.
    decibels: Give dB relative to full scale, never below -300.
    sample_rate: Hz, until an rx_rate tag says otherwise.
    partial: Also give the unfinished average before a gap, a retune or the end.
    averaging: linear, exponential, max_hold or min_hold.
    taps_per_channel: 2 to 32 for a polyphase filter bank in place of the plain window.
    kurtosis: Give the spectral kurtosis on a second output.
    excision: Blank bins whose kurtosis is not that of noise, at this false-alarm rate.
    inputs: With 2, the outputs are both spectra, the complex cross-spectrum and the coherence.
    calibration: dB added to every level: what full scale is in dBm.)";

py::array_t<double> bin_centres(const spectrum_averager& block)
{
    const frequency_axis axis = block.axis();
    py::array_t<double> centres(static_cast<py::ssize_t>(block.bins()));
    double* hertz = centres.mutable_data();
    for (std::size_t bin = 0; bin < block.bins(); ++bin)
        hertz[bin] = axis.first + axis.step * static_cast<double>(bin);
    return centres;
}

} // namespace

void bind_spectrum_block(py::module_& module)
{
    using block = spectrum_averager;
    stream_block_class<block>(module, "spectrum_averager", (doc + common_arguments_doc).c_str())
        .def(py::init([](std::int64_t fft_size, std::int64_t averages, double overlap,
                         const py::object& window, const std::string& scaling, bool decibels,
                         double sample_rate, const std::string& format, const std::string& backend,
                         int threads, double settling_time, bool partial,
                         const std::string& averaging, int taps_per_channel, bool kurtosis,
                         double excision, int inputs, double calibration) {
                 return block::make({fft_size, averages, overlap, to_window(window),
                                     parse_spectrum_scaling(scaling), decibels, sample_rate,
                                     parse_sample_format(format), partial, false,
                                     parse_spectrum_averaging(averaging), taps_per_channel,
                                     kurtosis, excision, inputs, calibration},
                                    {backend, threads, settling_time});
             }),
             "fft_size"_a, "averages"_a, "overlap"_a = 0.0, "window"_a = "hann",
             "scaling"_a = "power", "decibels"_a = true, "sample_rate"_a = 1.0, "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0,
             "partial"_a = false, "averaging"_a = "linear", "taps_per_channel"_a = 1,
             "kurtosis"_a = false, "excision"_a = 0.0, "inputs"_a = 1, "calibration"_a = 0.0)
        .def("bins", &block::bins, "Bins in an output vector.")
        .def("frequencies", &bin_centres, "The bins' centres, in hertz from the stream's centre.")
        .def("enbw", &block::enbw, "A bin's equivalent noise bandwidth in hertz.")
        .def("set_averages", &block::set_averages, "averages"_a,
             "Takes effect when the output in progress is finished.")
        .def("set_calibration", &block::set_calibration, "calibration"_a,
             "Sets the dB that are added to every level.")
        .def("restart_averaging", &block::restart_averaging,
             "Discards the output in progress, and what the running modes remember.");
}

} // namespace gr::gpudsp::bindings
