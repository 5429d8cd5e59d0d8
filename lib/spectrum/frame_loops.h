// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/sample_format.h>

#include "core/numbers.h"

/// The CPU's passes over one frame, compiled for each vector instruction set.
namespace gr::gpudsp::frame_loops {

/// Decodes `count` samples and multiplies them by `taps`. A complex sample gives two floats.
void apply_window(sample_format format, const void* stored, const float* taps, std::size_t count,
                  float* out);

void add_power(const cfloat* bins, std::size_t count, double* sums);

} // namespace gr::gpudsp::frame_loops
