// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cyclo/ordered_sum.h"
#include "dsp/passes.h"

#include <algorithm>
#include <cfloat>
#include <cstdint>

namespace gr::gpudsp {

/// Sets the mark of each row that holds a NaN or an infinity. Column: a value of the row.
struct mark_spoilt_rows {
    const float* rows;
    int size;
    int* marks;

    GPUDSP_INLINE void operator()(int row, int value) const
    {
        if (fabsf(rows[static_cast<std::size_t>(row) * size + value]) <= FLT_MAX)
            return;
#ifdef __CUDA_ARCH__
        marks[row] = 1;
#else
        __atomic_store_n(marks + row, 1, __ATOMIC_RELAXED);
#endif
    }
};

/// One step of averaging: rows in, means of `averages` of them out, and the rest carried over.
/// It is a pass over every group and value.
struct averaging_step {
    const float* rows;
    const int* marks; ///< 1 for a row that is left out, and otherwise 0.
    float* means;
    std::uint64_t* left_out; ///< If not null, gets the marked rows of each mean.
    /// The sum of the `carried` rows before these, followed by the sum of their marks.
    const double* carried_in;
    double* carried_out;
    int size; ///< Floats in a row.
    int count, carried, averages;

    /// The means that the rows add to. The last may stay unfinished.
    GPUDSP_INLINE int groups() const { return ceil_div(carried + count, averages); }

    GPUDSP_INLINE void operator()(int group, int value) const
    {
        const int first = group * averages - carried;
        const int end = std::min(first + averages, count);
        int marked = first < 0 ? static_cast<int>(carried_in[size]) : 0;
        const double sum =
            ordered_sum(first < 0 ? carried_in[value] : 0, std::max(first, 0), end, [&](int row) {
                const float term = rows[static_cast<std::size_t>(row) * size + value];
                marked += marks[row];
                return marks[row] == 0 ? term : 0.0F;
            });
        if (end - first == averages) {
            means[static_cast<std::size_t>(group) * size + value] =
                static_cast<float>(sum / (averages - marked));
            if (value == 0 && left_out != nullptr)
                left_out[group] = marked;
        } else {
            carried_out[value] = sum;
            if (value == 0)
                carried_out[size] = marked;
        }
    }
};

} // namespace gr::gpudsp
