// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/stream_block.h>

#include "common.h"

namespace gr::gpudsp::bindings {

template <class Block>
using stream_block_class =
    py::class_<Block, stream_block, gr::block, gr::basic_block, std::shared_ptr<Block>>;

/// The end of every stream block's list of arguments.
inline const std::string common_arguments_doc = R"(
    format: cf32, ci16, ci8, cu8, rf32, ri16 or ri8. An input item is one sample.
    backend: auto, cpu, cuda or cuda:N.
    threads: CPU threads, 1 to 256.
    settling_time: Seconds to discard at the start and after each gap or retune.
)";

void bind_cell_blocks(py::module_& module);
void bind_baseband_blocks(py::module_& module);
void bind_classifier_block(py::module_& module);
void bind_cyclo_block(py::module_& module);
void bind_filter_block(py::module_& module);
void bind_fsk_blocks(py::module_& module);
void bind_locator_block(py::module_& module);
void bind_peak_reducer_block(py::module_& module);
void bind_cycle_block(py::module_& module);
void bind_spectrum_block(py::module_& module);
void bind_tracker_block(py::module_& module);
void bind_template_block(py::module_& module);

} // namespace gr::gpudsp::bindings
