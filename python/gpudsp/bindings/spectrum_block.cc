// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectrum_averager.h>

#include "blocks.h"

namespace gr::gpudsp::bindings {

void bind_spectrum_block(py::module_& module)
{
    const std::string doc = R"(Averaged power spectra of a stream.

Gives one float vector for every `averages` frames: fft_size bins from -sample_rate / 2 upward,
or fft_size // 2 bins from 0 for real input. Power is averaged before the logarithm.

Args:
    fft_size: Samples in a frame, 16 to 2**24.
    averages: Frames in an output.
    overlap: Fraction of a frame shared with the next, at least 0 and below 1.
    window: rectangular, hann, hamming, blackman_harris, flattop, kaiser, kaiser:BETA, or taps.
    scaling: power, density (per hertz), rms or amplitude.
    decibels: Give dB relative to full scale, never below -300.
    sample_rate: Hz, until an rx_rate tag says otherwise.
    partial: Also give the unfinished average before a gap, a retune or the end.)" +
                            common_arguments_doc;

    stream_block_class<spectrum_averager>(module, "spectrum_averager", doc.c_str())
        .def(py::init([](std::int64_t fft_size, std::int64_t averages, double overlap,
                         const py::object& window, const std::string& scaling, bool decibels,
                         double sample_rate, const std::string& format, const std::string& backend,
                         int threads, double settling_time, bool partial) {
                 spectrum_config config;
                 config.fft_size = fft_size;
                 config.averages = averages;
                 config.overlap = overlap;
                 config.window = to_window(window);
                 config.scaling = parse_spectrum_scaling(scaling);
                 config.decibels = decibels;
                 config.sample_rate = sample_rate;
                 config.format = parse_sample_format(format);
                 config.partial = partial;
                 return spectrum_averager::make(config, {backend, threads, settling_time});
             }),
             "fft_size"_a, "averages"_a, "overlap"_a = 0.0, "window"_a = "hann",
             "scaling"_a = "power", "decibels"_a = true, "sample_rate"_a = 1.0, "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0,
             "partial"_a = false)
        .def("bins", &spectrum_averager::bins, "Floats in an output vector.");
}

} // namespace gr::gpudsp::bindings
