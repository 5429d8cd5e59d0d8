// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/radio_source.h>
#include <gnuradio/gpudsp/replay_source.h>

#include "blocks.h"
#include "blocks/adapter/message_senders.h"

namespace gr::gpudsp::bindings {

namespace {

void bind_stream_block(py::module_& module)
{
    py::class_<stream_block, gr::block, gr::basic_block, std::shared_ptr<stream_block>>(
        module, "stream_block", "What every block that reads samples can be asked.")
        .def("backend", &stream_block::backend, "The back end in use: cpu or cuda:N.")
        .def("error", &stream_block::error,
             "Why the block ended its flowgraph, or an empty string.")
        .def("samples_read", &stream_block::samples_read, "Samples read since the start.")
        .def("gaps", &stream_block::gaps, "How often rx_time has jumped from the predicted time.")
        .def("samples_lost", &stream_block::samples_lost, "Samples that the gaps would have held.")
        .def("samples_not_finite", &stream_block::samples_not_finite,
             "Samples with a NaN or an infinity.")
        .def("retunes", &stream_block::retunes, "Changes of frequency or sample rate.")
        .def("set_sample_rate", &stream_block::set_sample_rate, "sample_rate"_a,
             "Acts as an rx_rate tag on the next sample.")
        .def("set_center_frequency", &stream_block::set_center_frequency, "frequency"_a,
             "Acts as an rx_freq tag on the next sample.")
        .def("end_after", &stream_block::end_after, "count"_a = 0,
             "Ends the flowgraph once `count` samples have been read, with every result so far "
             "delivered.");
}

void bind_replay_source(py::module_& module)
{
    py::class_<replay_source, gr::sync_block, gr::block, gr::basic_block, replay_source::sptr>(
        module, "replay_source", "A source for benchmarks, which repeats an array of samples.")
        .def(py::init([](const py::array& pattern, std::uint64_t count, bool copy) {
                 const auto flat = py::array::ensure(pattern, py::array::c_style);
                 const auto* bytes = static_cast<const char*>(flat.data());
                 const py::ssize_t items = std::max<py::ssize_t>(flat.shape(0), 1);
                 return replay_source::make({bytes, bytes + flat.nbytes()}, flat.nbytes() / items,
                                            count, copy);
             }),
             "pattern"_a, "count"_a, "copy"_a = false)
        .def("first_progress", &replay_source::first_progress,
             "When the reader first took items, by time.monotonic(), and how many.");
}

void bind_radio_source(py::module_& module)
{
    py::class_<radio_source, gr::sync_block, gr::block, gr::basic_block, radio_source::sptr>(
        module, "radio_source",
        "Stands in a flowgraph for a radio's source block, and reports its failures. With "
        "`check_time`, losses that the driver hides or misdates become true jumps of rx_time.")
        .def(py::init(&radio_source::make), "radio"_a, "sample_rate"_a, "check_time"_a = true,
             py::keep_alive<1, 2>())
        .def("error", &radio_source::error,
             "Why the block ended its flowgraph, or an empty string.")
        .def("samples_received", &radio_source::samples_received,
             "Samples that the radio has delivered.")
        .def("samples_missing", &radio_source::samples_missing,
             "Samples that the host's clock has shown to be missing.")
        .def("first_overflow", &radio_source::first_overflow,
             "How many samples had gone out when the flowgraph first had no room, or None.");
}

} // namespace

PYBIND11_MODULE(_blocks, module)
{
    py::module_::import("gnuradio.gr");
    module.def(
        "owners", [](const gr::basic_block& block) { return block.weak_from_this().use_count(); },
        "block"_a, "How many C++ objects keep a block alive. A flowgraph's edges are among them.");
    module.def("sender_starts", &sender_starts, "sender"_a,
               "For a Python block's start(): its subscribers then do not end before it does.");
    module.def("sender_stops", &sender_stops, "sender"_a, "For the same block's stop().");
    bind_stream_block(module);
    bind_replay_source(module);
    bind_radio_source(module);
    bind_cell_blocks(module);
    bind_baseband_blocks(module);
    bind_classifier_block(module);
    bind_cyclo_block(module);
    bind_filter_block(module);
    bind_fsk_blocks(module);
    bind_tracker_block(module);
    bind_locator_block(module);
    bind_peak_reducer_block(module);
    bind_cycle_block(module);
    bind_spectrum_block(module);
    bind_template_block(module);
}

} // namespace gr::gpudsp::bindings
