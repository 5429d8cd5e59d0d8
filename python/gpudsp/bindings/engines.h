// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/stream_engine.h>

#include "device_array.h"

#include <chrono>

namespace gr::gpudsp::bindings {

void bind_cell_engine(py::module_& module);
void bind_baseband_arrays(py::module_& module);
void bind_low_latency(py::module_& module);
void bind_classifier_engine(py::module_& module);
void bind_cyclo_engine(py::module_& module);
void bind_filter_engine(py::module_& module);
void bind_fsk_engine(py::module_& module);
void bind_cycle_engine(py::module_& module);
void bind_link_timer(py::module_& module);
void bind_locator_engine(py::module_& module);
void bind_spectrum_engine(py::module_& module);
void bind_spectrum_measurements(py::module_& module);
void bind_template_engine(py::module_& module);

/// Samples, with the arrays that were borrowed to read them.
struct held_samples : samples {
    std::vector<device_array> arrays;
};

/// The samples in `inputs`: for each of the engine's inputs a contiguous array in the engine's
/// format, from NumPy or any DLPack producer. They must outlive the result.
held_samples view_of(const stream_engine& job, const py::args& inputs);

/// Runs the whole of `input` through `job` with the GIL released, and leaves `job` reset.
template <class Result, class Sink>
void run_stream(engine<Result>& job, const samples& input, Sink&& sink)
{
    const py::gil_scoped_release released;
    try {
        feed(job, input, sink);
        finish(job, sink);
    } catch (...) {
        job.reset();
        throw;
    }
    job.reset();
}

/// Seconds that one whole run takes, with every result collected.
template <class Result>
double time_stream(engine<Result>& job, const py::args& inputs)
{
    const held_samples input = view_of(job, inputs);
    const auto began = std::chrono::steady_clock::now();
    run_stream(job, input, [](const Result&) {});
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

} // namespace gr::gpudsp::bindings
