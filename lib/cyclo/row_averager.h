// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "dsp/passes.h"

#include <algorithm>

namespace gr::gpudsp {

/// One step of averaging: rows in, means of `averages` of them out, and the rest carried over.
/// It is a pass over every group and value.
struct averaging_step {
    const float* rows;
    float* means;
    const double* carried_in; ///< The sum of the `carried` rows before these.
    double* carried_out;
    int size; ///< Floats in a row.
    int count, carried, averages;

    /// The means that the rows add to. The last may stay unfinished.
    GPUDSP_INLINE int groups() const { return ceil_div(carried + count, averages); }

    /// Adds in the stream's order, so that the cut into steps changes no bit.
    GPUDSP_INLINE void operator()(int group, int value) const
    {
        const int first = group * averages - carried;
        const int end = std::min(first + averages, count);
        double sum = first < 0 ? carried_in[value] : 0;
        for (int row = std::max(first, 0); row < end; ++row)
            sum += rows[static_cast<std::size_t>(row) * size + value];
        if (end - first == averages)
            means[static_cast<std::size_t>(group) * size + value] =
                static_cast<float>(sum / averages);
        else
            carried_out[value] = sum;
    }
};

template <>
void launch_pass(cuda_device& gpu, const averaging_step& pass, int rows, int columns);

} // namespace gr::gpudsp
