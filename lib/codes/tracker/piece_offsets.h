// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/dc_logic.h"

namespace gr::gpudsp {

/// The DC offsets of pieces that were copied end to end. A column is a block of the copy.
struct piece_offsets_pass {
    static constexpr int shift = dc_plan::least_shift;

    dc_view of_stream;
    std::int64_t newest; ///< The last sample whose offset is known.
    const std::int64_t* origins;
    std::int64_t size, copied; ///< Samples in a piece, and in all.
    kernel_complex* offsets;

    GPUDSP_INLINE void operator()(int, int column) const
    {
        const std::int64_t middle = (2 * std::int64_t{column} + 1) << (shift - 1);
        const std::int64_t place = middle < copied ? middle : copied - 1;
        const std::int64_t position = origins[place / size] + place % size;
        offsets[column] = of_stream.at(position < 0 ? 0 : position < newest ? position : newest);
    }
};

} // namespace gr::gpudsp
