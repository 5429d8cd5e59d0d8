// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <algorithm>
#include <cstdint>

namespace gr::gpudsp {

/// The indices from `begin` up to but not including `end`.
template <class Index>
struct basic_interval {
    Index begin = 0, end = 0;

    GPUDSP_INLINE Index size() const { return end - begin; }
    GPUDSP_INLINE bool holds(Index index) const { return index >= begin && index < end; }

    /// Its size is below 0 if the two are apart.
    basic_interval<std::int64_t> within(const basic_interval& other) const
    {
        return {static_cast<std::int64_t>(std::max(begin, other.begin)),
                static_cast<std::int64_t>(std::min(end, other.end))};
    }
    std::int64_t overlap(const basic_interval& other) const { return within(other).size(); }
};

/// Positions in a stream. They may lie outside it.
using interval = basic_interval<std::int64_t>;

/// The indices below `count` over which `score(index)` has the largest sum, by Kadane's method.
/// Empty if no score is above 0.
template <class Index, class Score>
basic_interval<Index> best_interval(Index count, const Score& score)
{
    basic_interval<Index> best;
    double sum = 0, highest = 0;
    for (Index i = 0, begin = 0; i < count; ++i) {
        sum += score(i);
        if (sum <= 0) {
            sum = 0;
            begin = i + 1;
        } else if (sum > highest) {
            highest = sum;
            best = {begin, i + 1};
        }
    }
    return best;
}

} // namespace gr::gpudsp
