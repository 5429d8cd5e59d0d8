// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/spectrum.h>

#include "engines.h"

namespace gr::gpudsp::bindings {

void bind_spectrum_engine(py::module_& module)
{
    module.def(
        "spectrum_engine",
        [](std::int64_t fft_size, std::int64_t averages, double overlap, const py::object& window,
           const std::string& scaling, double sample_rate, const std::string& format,
           const std::string& backend, int threads, bool results_on_device,
           const std::string& averaging, int taps_per_channel, bool kurtosis, double excision,
           int inputs, double calibration) -> std::unique_ptr<row_engine> {
            spectrum_config config;
            config.fft_size = fft_size;
            config.averages = averages;
            config.overlap = overlap;
            config.window = to_window(window);
            config.scaling = parse_spectrum_scaling(scaling);
            config.decibels = false;
            config.sample_rate = sample_rate;
            config.format = parse_sample_format(format);
            config.nyquist_bin = true;
            config.averaging = parse_spectrum_averaging(averaging);
            config.taps_per_channel = taps_per_channel;
            config.kurtosis = kurtosis;
            config.excision = excision;
            config.inputs = inputs;
            config.calibration = calibration;
            const py::gil_scoped_release released;
            return spectrum_engine::make(config, {backend, threads, results_on_device});
        },
        "fft_size"_a, "averages"_a, "overlap"_a = 0.0, "window"_a = "hann", "scaling"_a = "power",
        "sample_rate"_a = 1.0, "format"_a = "cf32", "backend"_a = "auto", "threads"_a = 1,
        "results_on_device"_a = false, "averaging"_a = "linear", "taps_per_channel"_a = 1,
        "kurtosis"_a = false, "excision"_a = 0.0, "inputs"_a = 1, "calibration"_a = 0.0);
}

} // namespace gr::gpudsp::bindings
