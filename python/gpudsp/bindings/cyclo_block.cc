// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/spectral_correlation.h>

#include "blocks.h"
#include "cyclo.h"

namespace gr::gpudsp::bindings {

void bind_cyclo_block(py::module_& module)
{
    const std::string doc = R"(Spectral correlation of a stream.

Gives an alpha profile for every N = frames * channels / 4 samples: 2N floats, value i being the
largest |S| over all frequencies at the cycle frequency (i - N) / N * sample_rate.

With frequency_bins and alpha_bins, a second output gives the surface as frequency_bins rows of
alpha_bins floats. Rows divide -sample_rate / 2 to sample_rate / 2 evenly, columns -sample_rate to
sample_rate, and each bin holds the largest |S| that falls in it.

Args:
    channels: Samples in a frame, a power of two from 16 to 1024.
    frames: Frames in a window, a power of two from 16 to 4096.
    window: A name such as hann, blackman_harris, flattop or kaiser:BETA, or taps.
    conjugate: Give the conjugate spectral correlation, which shows twice a BPSK carrier.
    coherence: Divide by the levels of the two channels, which gives 0 to 1.
    frequency_bins: Rows of the surface, up to 2 * channels; 0 for no surface.
    alpha_bins: Columns of the surface, up to 2N; 0 for no surface.
    sample_rate: Hz, for the output's tags, until an rx_rate tag says otherwise.
    method: fam, the FFT accumulation method, or ssca, the strip spectral correlation analyzer.
    averages: Windows in an output, which is their mean.
    frequency_range: (low, high) in hertz from the stream's centre. Only this part is computed.
    alpha_range: The same for cycle frequencies. A dictionary with either or both of these two
        keys on the message port `region` changes them.)" +
                            common_arguments_doc;

    stream_block_class<spectral_correlation>(module, "spectral_correlation", doc.c_str())
        .def(py::init([](std::int64_t channels, std::int64_t frames, const py::object& window,
                         bool conjugate, bool coherence, const std::string& format,
                         const std::string& backend, std::int64_t frequency_bins,
                         std::int64_t alpha_bins, double sample_rate, int threads,
                         double settling_time, const std::string& method, std::int64_t averages,
                         const given_range& frequency_range, const given_range& alpha_range) {
                 return spectral_correlation::make({channels, frames, to_window(window), conjugate,
                                                    coherence, parse_sample_format(format),
                                                    frequency_bins, alpha_bins,
                                                    parse_cyclo_method(method), averages,
                                                    to_region(frequency_range, alpha_range)},
                                                   sample_rate, {backend, threads, settling_time});
             }),
             "channels"_a = 256, "frames"_a = 32, "window"_a = "hamming", "conjugate"_a = false,
             "coherence"_a = false, "format"_a = "cf32", "backend"_a = "auto", py::kw_only(),
             "frequency_bins"_a = 0, "alpha_bins"_a = 0, "sample_rate"_a = 1.0, "threads"_a = 1,
             "settling_time"_a = 0.0, "method"_a = "fam", "averages"_a = 1,
             "frequency_range"_a = py::none(), "alpha_range"_a = py::none())
        .def(
            "set_region",
            [](spectral_correlation& block, const given_range& frequency,
               const given_range& alpha) { block.set_region(to_region(frequency, alpha)); },
            "frequency_range"_a = py::none(), "alpha_range"_a = py::none(),
            "Sets both ranges, in hertz, from the next output that is begun. None is all.")
        .def(
            "region",
            [](const spectral_correlation& block) {
                const auto [frequency, alpha] = block.region();
                return std::pair{std::pair{frequency.low, frequency.high},
                                 std::pair{alpha.low, alpha.high}};
            },
            "The frequency range and the alpha range, in hertz.")
        .def("profile_size", &spectral_correlation::profile_size, "Floats in an alpha profile.");
}

} // namespace gr::gpudsp::bindings
