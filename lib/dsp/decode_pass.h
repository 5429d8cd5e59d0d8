// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/passes.h"
#include "dsp/stream_view.h"

namespace gr::gpudsp {

/// Turns samples into cf32 without their DC offset. A column is a sample, from `first` on.
struct decode_pass {
    stream_view input;
    dc_view dc;
    std::int64_t first;
    kernel_complex* output;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        output[column] = with_stored_type(
            input.format, [&](auto type) { return input.at<decltype(type)>(first + column, dc); });
    }
};

} // namespace gr::gpudsp
