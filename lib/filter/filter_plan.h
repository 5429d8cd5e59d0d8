// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/filter.h>

#include "filter/filter_kernels.h"

namespace gr::gpudsp {

/// Throws std::invalid_argument unless there are 1 to `most` taps, all finite as floats.
void validate_taps(const filter_taps& taps, std::int64_t most);

/// config.most_taps, with its default filled in.
std::int64_t room_for_taps(const filter_config& config);

/// Never smaller for more taps.
int filter_fft_size(std::int64_t taps, bool on_gpu);

filter_shape choose_shape(const filter_config& config, bool on_gpu);

/// What filter_kernels::load() takes. The taps are moved up to the mixer's frequency, so that the
/// mixer itself runs at the output's rate.
std::vector<cfloat> filter_weights(const filter_taps& taps, const oscillator& mixer,
                                   const filter_shape& shape);

} // namespace gr::gpudsp
